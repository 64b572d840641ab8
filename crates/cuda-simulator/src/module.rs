//! Loads PTX text: gives its variables their places, and its entries their decoded instructions.

use std::collections::HashMap;

use thrust_ptx::{Declaration, Function, Initializer, InitializerKind, StatementKind};

use crate::Result;
use crate::decode::{Decoder, Step, constant};
use crate::memory::{GlobalMemory, Space};

pub struct Entry {
    pub name: String,
    pub steps: Vec<Step>,
    /// As each item starts. Constants have registers too.
    pub registers: Vec<u64>,
    /// The offset and size of each.
    pub parameters: Vec<(usize, usize)>,
    pub required_size: Option<[u32; 3]>,
    pub shared_bytes: usize,
    pub local_bytes: usize,
}

/// Where dynamic shared memory starts: after all that an entry may declare.
pub const MAX_STATIC_SHARED_BYTES: usize = 48 << 10;

#[derive(Clone, Default)]
struct Symbols<'a> {
    addresses: HashMap<&'a str, u64>,
    /// For each [`Space`], the bytes that are taken.
    sizes: [usize; 4],
}

impl<'a> Symbols<'a> {
    fn declare(&mut self, declaration: &Declaration<'a>, memory: &mut GlobalMemory) -> Result<()> {
        let Some(space) = Space::named(declaration.space.name()) else { return Ok(()) };
        for variable in &declaration.variables {
            let size = declaration.size_of(variable) as usize;
            let address = match space {
                Space::Global => {
                    let mut bytes = Vec::new();
                    if let Some(initializer) = &variable.initializer {
                        flatten(initializer, declaration.element_size() as usize, &mut bytes)?;
                    }
                    bytes.resize(size, 0);
                    memory.insert(bytes)
                }
                Space::Shared if variable.dimensions == [None] => MAX_STATIC_SHARED_BYTES as u64,
                _ => {
                    let start = self.sizes[space as usize].next_multiple_of(declaration.alignment() as usize);
                    self.sizes[space as usize] = start + size;
                    start as u64
                }
            };
            self.addresses.insert(variable.name.text, address);
        }
        Ok(())
    }
}

fn flatten(initializer: &Initializer, element_bytes: usize, bytes: &mut Vec<u8>) -> Result<()> {
    match &initializer.kind {
        InitializerKind::Value(value) => constant(value).map(|bits| bytes.extend(&bits.to_le_bytes()[..element_bytes])),
        InitializerKind::List(parts) => parts.iter().try_for_each(|part| flatten(part, element_bytes, bytes)),
        InitializerKind::Field { .. } => Err("textures are not simulated".into()),
    }
}

pub fn load(text: &str, memory: &mut GlobalMemory) -> Result<Vec<Entry>> {
    let (module, errors) = thrust_ptx::parse_recovering(text);
    if let Some(error) = errors.into_iter().chain(thrust_ptx::check(&module)).find(|found| found.is_error()) {
        return Err(error.message);
    }
    let mut symbols = Symbols::default();
    for statement in &module.statements {
        if let StatementKind::Declaration(declaration) = &statement.kind {
            symbols.declare(declaration, memory)?;
        }
    }
    module.entries().map(|function| load_entry(text, function, symbols.clone(), memory)).collect()
}

fn load_entry<'a>(
    text: &'a str,
    function: &Function<'a>,
    mut symbols: Symbols<'a>,
    memory: &mut GlobalMemory,
) -> Result<Entry> {
    let mut parameters = Vec::new();
    for parameter in &function.parameters {
        symbols.declare(parameter, memory)?;
        let size = parameter.byte_size() as usize;
        parameters.push((symbols.sizes[Space::Parameter as usize] - size, size));
    }
    let (mut statements, mut instructions, mut tables) = (Vec::new(), Vec::new(), HashMap::new());
    function.body.iter().for_each(|body| body.walk(&mut |statement| statements.push(&statement.kind)));
    for statement in statements {
        match statement {
            StatementKind::Declaration(declaration) => symbols.declare(declaration, memory)?,
            StatementKind::Label(name) => _ = symbols.addresses.insert(name.text, instructions.len() as u64),
            StatementKind::Instruction(instruction) => instructions.push(instruction),
            StatementKind::BranchTargets { label, targets } => {
                tables.insert(label.text, targets.iter().map(|target| target.name.text).collect());
            }
            _ => {}
        }
    }
    let [_, shared_bytes, local_bytes, _] = symbols.sizes;
    if shared_bytes > MAX_STATIC_SHARED_BYTES {
        return Err(format!("`{}` declares too much shared memory", function.name.text));
    }
    let mut decoder = Decoder::new(text, symbols.addresses, tables);
    Ok(Entry {
        name: function.name.text.into(),
        steps: instructions.into_iter().map(|instruction| decoder.step(instruction)).collect::<Result<_>>()?,
        registers: decoder.registers,
        parameters,
        required_size: function.launch_bounds().required_threads,
        shared_bytes,
        local_bytes,
    })
}
