//! Which definitions an object file has to hold.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Item, Linkage, Program, UnitId};

/// Who else may refer to a program's symbols.
#[derive(Clone, Copy, Debug)]
pub enum World<'a> {
    /// Other Thrust objects may.
    Open,
    /// Only foreign code may, and whoever asks for one of these symbols.
    Closed { keep: &'a [String] },
}

impl Program {
    /// Whether every object that uses a definition carries a copy of it.
    pub fn is_copied(&self, item: Item) -> bool {
        !self.linkage(item).is_exported() || self.units[self.unit(item)].is_library
    }

    /// What the object of one source file defines, in the order of [`Self::items`]. Kernels are left out.
    /// It also carries copies of what `keep` names.
    pub fn unit_definitions(&self, unit: UnitId, keep: &[String]) -> Vec<Item> {
        let is_kept = |item: Item| keep.iter().any(|symbol| symbol == self.symbol(item));
        let is_root =
            |&item: &Item| self.unit(item) == unit && (self.linkage(item).is_exported() || self.is_startup(item));
        self.reach(self.items().filter(|item| is_root(item) || (self.is_copied(*item) && is_kept(*item))), |item| {
            (!self.is_kernel(item) && (self.unit(item) == unit || self.is_copied(item))).then_some(item)
        })
    }

    /// The definitions that something outside the program can refer to, or that run by themselves.
    pub fn roots(&self, world: World) -> Vec<Item> {
        // Assembly can name any symbol.
        let has_assembly = self.units.iter().any(|unit| unit.assembly.is_some())
            || self.functions.iter().any(|function| matches!(function.definition, crate::Definition::Assembly(_)));
        let is_root = |&item: &Item| match world {
            _ if self.is_startup(item) => true,
            World::Closed { keep } if keep.iter().any(|symbol| symbol == self.symbol(item)) => true,
            _ if self.is_copied(item) => false,
            World::Closed { .. } if !has_assembly => {
                self.linkage(item) != Linkage::Public || self.symbol(item) == "main"
            }
            _ => true,
        };
        self.items().filter(|&item| self.defines(item) && !self.is_kernel(item)).filter(is_root).collect()
    }

    /// For each import that names a symbol of this program, that definition.
    pub fn resolved_imports(&self) -> FxHashMap<Item, Item> {
        let exported = self.items().filter(|&item| self.defines(item) && self.linkage(item).is_exported());
        let by_symbol: FxHashMap<&str, Item> = exported.map(|item| (self.symbol(item), item)).collect();
        let imports = self.items().filter(|&item| !self.defines(item));
        imports.filter_map(|import| Some((import, *by_symbol.get(self.symbol(import))?))).collect()
    }

    /// The definitions that `roots` lead to, in the order of [`Self::items`]. `follow` may replace an item, or drop it.
    pub fn reach(
        &self,
        roots: impl IntoIterator<Item = Item>,
        mut follow: impl FnMut(Item) -> Option<Item>,
    ) -> Vec<Item> {
        let mut pending: Vec<Item> = roots.into_iter().collect();
        let mut seen = FxHashSet::default();
        while let Some(item) = pending.pop() {
            if let Some(item) = follow(item).filter(|&item| self.defines(item) && seen.insert(item)) {
                self.for_each_reference(item, |next| pending.push(next));
            }
        }
        self.items().filter(|item| seen.contains(item)).collect()
    }

    fn is_kernel(&self, item: Item) -> bool {
        matches!(item, Item::Function(id) if self.gpu.kernel(id).is_some())
    }

    fn is_startup(&self, item: Item) -> bool {
        matches!(item, Item::Function(id) if self.functions[id].startup.is_some())
    }
}
