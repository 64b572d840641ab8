//! Which definitions go into which module, and who can see them there.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Definition, Inlining, Item, Kernel, Linkage, Program, UnitId, World};

use crate::{OptLevel, Options};

/// Instructions in a module at `O0`. Small modules share the cores well, and each is freed before the next is built.
const CHUNK_SIZE: usize = 24_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    Internal,
    /// For the program's other modules only.
    Hidden,
    /// One of several equal copies. `needed` says that another module relies on this one.
    Copy {
        needed: bool,
    },
    /// As its linkage says.
    Exported,
    /// Defined in another module, and here only to be inlined.
    ForInlining,
}

/// The contents of one LLVM module.
#[derive(Clone, Debug)]
pub struct Part {
    options: Options,
    pub(crate) definitions: Vec<(Item, Exposure)>,
    /// The files whose top-level assembly it holds. The first also gives the module its name.
    pub(crate) units: Vec<UnitId>,
    /// The kernels that are its entry points.
    pub(crate) kernels: Vec<Kernel>,
    /// Whether it is linked with every definition of the program, rather than with whatever the user chooses.
    pub(crate) is_linked_whole: bool,
}

impl Part {
    fn new(options: &Options, definitions: Vec<(Item, Exposure)>, units: Vec<UnitId>) -> Part {
        Part { options: options.clone(), definitions, units, kernels: Vec::new(), is_linked_whole: false }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn definitions(&self) -> &[(Item, Exposure)] {
        &self.definitions
    }

    pub fn units(&self) -> &[UnitId] {
        &self.units
    }

    /// Two parts that can see what they use of each other. The first keeps the top-level assembly.
    pub fn divide(&self, program: &Program, is_second: impl Fn(Item) -> bool) -> (Part, Part) {
        let own = self.definitions.iter().filter(|(_, exposure)| *exposure != Exposure::ForInlining);
        let (first, second) = own.partition(|(item, _)| !is_second(*item));
        let half = |definitions, units| Part { definitions, units, ..self.clone() };
        let mut halves = [half(first, self.units.clone()), half(second, Vec::new())];
        let imports = program.resolved_imports();
        let shared = connect(program, &mut halves, |item| imports.get(&item).copied().unwrap_or(item));
        for (item, exposure) in halves.iter_mut().flat_map(|half| &mut half.definitions) {
            match exposure {
                Exposure::Internal if shared.contains(item) => *exposure = Exposure::Hidden,
                Exposure::Copy { needed } => *needed |= shared.contains(item),
                _ => {}
            }
        }
        halves.into()
    }

    pub fn defines_symbol(&self, program: &Program, symbol: &str) -> bool {
        self.definitions.iter().any(|&(item, how)| how != Exposure::ForInlining && program.symbol(item) == symbol)
    }

    /// The object of one source file. `keep` names what code that joins it later refers to.
    pub fn of_unit(program: &Program, unit: UnitId, options: &Options, keep: &[String]) -> Part {
        let exposure = |item| match program.linkage(item) {
            Linkage::Private => Exposure::Internal,
            _ if program.is_copied(item) => {
                Exposure::Copy { needed: keep.iter().any(|kept| kept == program.symbol(item)) }
            }
            _ => Exposure::Exported,
        };
        let definitions = program.unit_definitions(unit, keep).into_iter().map(|item| (item, exposure(item))).collect();
        Part::new(options, definitions, vec![unit])
    }

    /// Kernels and all that they call, for NVPTX.
    pub fn of_kernels(program: &Program, kernels: &[Kernel], options: &Options) -> Part {
        let roots: Vec<Item> = kernels.iter().map(|kernel| Item::Function(kernel.function)).collect();
        let items = program.reach(roots.iter().copied(), |item| match item {
            Item::Function(id) => Some(Item::Function(*program.gpu.substitutes.get(&id).unwrap_or(&id))),
            Item::Global(_) => Some(item),
        });
        let exposure = |item| if roots.contains(&item) { Exposure::Exported } else { Exposure::Internal };
        let definitions = items.into_iter().map(|item| (item, exposure(item))).collect();
        Part { kernels: kernels.to_vec(), ..Part::new(options, definitions, Vec::new()) }
    }

    /// Modules that together define everything that the program uses, each thing once.
    pub fn of_program<'a>(program: &Program, options_of: impl Fn(UnitId) -> &'a Options, world: World) -> Vec<Part> {
        let (roots, imports) = (program.roots(world), program.resolved_imports());
        let resolve = |item| imports.get(&item).copied().unwrap_or(item);
        let live = program.reach(roots.iter().copied(), |item| Some(resolve(item)));
        let mut parts = Vec::new();
        for (options, units) in group_units(program, options_of) {
            let members: FxHashSet<UnitId> = units.iter().copied().collect();
            let items = live.iter().copied().filter(|&item| members.contains(&program.unit(item))).collect();
            // Assembly may use labels that only the same module has.
            let has_assembly = units.iter().any(|&unit| program.units[unit].assembly.is_some());
            let splits = options.opt == OptLevel::O0 && options.passes.is_none() && !has_assembly;
            for chunk in if splits { cut_into_chunks(program, items) } else { vec![items] } {
                let definitions = chunk.into_iter().map(|item| (item, Exposure::Internal)).collect();
                parts.push(Part { is_linked_whole: true, ..Part::new(options, definitions, units.clone()) });
            }
        }
        let shared = if parts.len() > 1 { connect(program, &mut parts, resolve) } else { FxHashSet::default() };
        let roots: FxHashSet<Item> = roots.into_iter().collect();
        for (item, exposure) in parts.iter_mut().flat_map(|part| &mut part.definitions) {
            let needed = shared.contains(item);
            // Even a closed world may be a static library, which is linked beside others with the same copies.
            let merges = match world {
                World::Open => program.linkage(*item) != Linkage::Private,
                World::Closed { .. } => needed && program.linkage(*item) == Linkage::Shared,
            };
            *exposure = match world {
                _ if *exposure == Exposure::ForInlining => continue,
                World::Closed { keep } if keep.iter().any(|symbol| symbol == program.symbol(*item)) => {
                    Exposure::Exported
                }
                _ if roots.contains(item) && !program.is_copied(*item) => Exposure::Exported,
                _ if merges => Exposure::Copy { needed },
                _ if needed => Exposure::Hidden,
                _ => Exposure::Internal,
            };
        }
        parts
    }
}

/// The files that have equal options, in the order of each group's first file.
fn group_units<'a>(program: &Program, options_of: impl Fn(UnitId) -> &'a Options) -> Vec<(&'a Options, Vec<UnitId>)> {
    let mut groups: Vec<(&Options, Vec<UnitId>)> = Vec::new();
    for unit in program.units.indices() {
        let options = options_of(unit);
        match groups.iter_mut().find(|(other, _)| *other == options) {
            Some((_, units)) => units.push(unit),
            None => groups.push((options, vec![unit])),
        }
    }
    groups.iter_mut().for_each(|(_, units)| units.sort_by_key(|&unit| program.units[unit].is_library));
    groups
}

/// Cuts functions into runs of about [`CHUNK_SIZE`]. A global goes with the first function that uses it.
fn cut_into_chunks(program: &Program, items: Vec<Item>) -> Vec<Vec<Item>> {
    let mut unplaced: FxHashSet<Item> = items.iter().copied().filter(|item| matches!(item, Item::Global(_))).collect();
    let (mut chunks, mut chunk, mut size) = (Vec::new(), Vec::new(), 0);
    for &item in &items {
        let Item::Function(id) = item else { continue };
        if size >= CHUNK_SIZE {
            chunks.push(std::mem::take(&mut chunk));
            size = 0;
        }
        program.for_each_reference(item, |used| chunk.extend(unplaced.take(&used)));
        chunk.push(item);
        size += program.functions[id].body().map_or(1, |body| body.insts.len() + 10);
    }
    chunk.extend(items.iter().filter(|item| unplaced.contains(item)));
    chunks.push(chunk);
    chunks
}

/// Lends each part the functions that have to be inlined into it, and finds what one part uses from another.
fn connect(program: &Program, parts: &mut [Part], resolve: impl Fn(Item) -> Item) -> FxHashSet<Item> {
    let homes: FxHashMap<Item, usize> = (parts.iter().enumerate())
        .flat_map(|(index, part)| part.definitions.iter().map(move |&(item, _)| (item, index)))
        .collect();
    let must_inline = |item| match item {
        Item::Function(id) => {
            let function = &program.functions[id];
            function.hints.inlining == Some(Inlining::Always) && matches!(function.definition, Definition::Code(_))
        }
        Item::Global(_) => false,
    };
    let mut shared = FxHashSet::default();
    for (index, part) in parts.iter_mut().enumerate() {
        let (mut seen, mut next) = (FxHashSet::default(), 0);
        while let Some(&(item, _)) = part.definitions.get(next) {
            next += 1;
            program.for_each_reference(item, |used| {
                let used = resolve(used);
                if homes.get(&used).is_some_and(|&home| home != index) && seen.insert(used) {
                    shared.insert(used);
                    if must_inline(used) {
                        part.definitions.push((used, Exposure::ForInlining));
                    }
                }
            });
        }
    }
    shared
}
