//! A summary of each kernel.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::*;

/// `Display` gives a report for people, `Serialize` the same facts for programs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stats<'a> {
    pub version: Option<Version>,
    pub target: Vec<&'a str>,
    pub address_size: Option<u32>,
    pub kernels: Vec<KernelStats<'a>>,
}

/// What one kernel declares and does, without the functions it calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KernelStats<'a> {
    pub name: &'a str,
    pub parameters: Vec<ParameterStats<'a>>,
    /// With the padding that alignment needs, like the other byte counts.
    pub parameter_bytes: u64,
    /// Virtual registers by type, each lane of a vector counted. `ptxas` decides how many real ones they take.
    pub registers: BTreeMap<Type, u64>,
    /// Its own `.shared` variables, and those of the module that it names.
    pub shared_bytes: u64,
    /// Whether it names an array in `.shared` whose size the launch gives.
    pub dynamic_shared: bool,
    pub local_bytes: u64,
    pub launch_bounds: LaunchBounds,
    pub instructions: u64,
    pub categories: BTreeMap<Category, u64>,
    pub opcodes: BTreeMap<Opcode, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ParameterStats<'a> {
    pub name: &'a str,
    #[serde(rename = "type")]
    pub ty: Type,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<VectorWidth>,
    /// More than one for an array, which is how a structure is passed.
    pub elements: u64,
    pub bytes: u64,
    pub align: u64,
    pub offset: u64,
}

pub fn stats<'a>(module: &Module<'a>) -> Stats<'a> {
    let mut globals = FxHashMap::default();
    for statement in &module.statements {
        if let StatementKind::Declaration(declaration) = &statement.kind {
            globals.extend(declaration.variables.iter().map(|each| (each.name.text, (&**declaration, each))));
        }
    }
    Stats {
        version: module.version(),
        target: module.target().iter().map(|option| option.text).collect(),
        address_size: module.address_size(),
        kernels: module.entries().map(|kernel| kernel_stats(kernel, &globals)).collect(),
    }
}

type Globals<'m, 'a> = FxHashMap<&'a str, (&'m Declaration<'a>, &'m Variable<'a>)>;

fn kernel_stats<'a>(kernel: &Function<'a>, globals: &Globals<'_, 'a>) -> KernelStats<'a> {
    let mut stats = KernelStats { name: kernel.name.text, launch_bounds: kernel.launch_bounds(), ..Default::default() };
    // The names of the module that are counted already, or hidden by one of the kernel's own.
    let mut settled = FxHashSet::default();
    for parameter in &kernel.parameters {
        for variable in &parameter.variables {
            settled.insert(variable.name.text);
            stats.parameters.push(ParameterStats {
                name: variable.name.text,
                ty: parameter.ty,
                vector: parameter.vector,
                elements: variable.element_count(),
                bytes: parameter.size_of(variable),
                align: parameter.alignment(),
                offset: allocate(&mut stats.parameter_bytes, parameter, variable),
            });
        }
    }
    let Some(body) = &kernel.body else { return stats };
    body.walk(&mut |statement| match &statement.kind {
        StatementKind::Declaration(declaration) => {
            settled.extend(declaration.variables.iter().map(|variable| variable.name.text));
            declaration.variables.iter().for_each(|variable| stats.count_variable(declaration, variable));
        }
        StatementKind::Instruction(instruction) => {
            stats.instructions += 1;
            *stats.categories.entry(instruction.opcode.category()).or_default() += 1;
            *stats.opcodes.entry(instruction.opcode).or_default() += 1;
            for operand in &instruction.operands {
                operand.for_each_name(&mut |name| {
                    if let Some((declaration, variable)) = globals.get(name.text)
                        && settled.insert(name.text)
                    {
                        stats.count_variable(declaration, variable);
                    }
                });
            }
        }
        _ => {}
    });
    stats
}

/// Places a variable after the `used` bytes, and gives its offset.
fn allocate(used: &mut u64, declaration: &Declaration<'_>, variable: &Variable<'_>) -> u64 {
    let offset = used.checked_next_multiple_of(declaration.alignment()).unwrap_or(u64::MAX);
    *used = offset.saturating_add(declaration.size_of(variable));
    offset
}

impl KernelStats<'_> {
    fn count_variable(&mut self, declaration: &Declaration<'_>, variable: &Variable<'_>) {
        match declaration.space {
            StateSpace::Reg => {
                let lanes = variable.element_count().saturating_mul(declaration.vector.map_or(1, VectorWidth::lanes));
                let total = self.registers.entry(declaration.ty).or_default();
                *total = total.saturating_add(lanes);
            }
            StateSpace::Shared if variable.element_count() == 0 => self.dynamic_shared = true,
            StateSpace::Shared => _ = allocate(&mut self.shared_bytes, declaration, variable),
            StateSpace::Local => _ = allocate(&mut self.local_bytes, declaration, variable),
            _ => {}
        }
    }
}

impl fmt::Display for Stats<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.map(|version| format!("PTX {version}"));
        let target = self.target.iter().map(|option| option.to_string());
        let addresses = self.address_size.map(|bits| format!("{bits}-bit addresses"));
        let kernels = format!("{} kernel{}", self.kernels.len(), if self.kernels.len() == 1 { "" } else { "s" });
        writeln!(out, "{}", listed(version.into_iter().chain(target).chain(addresses).chain([kernels])))?;
        self.kernels.iter().try_for_each(|kernel| write!(out, "\n{kernel}"))
    }
}

impl fmt::Display for KernelStats<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "kernel {}", self.name)?;
        writeln!(out, "  parameters     {} bytes", self.parameter_bytes)?;
        for ParameterStats { name, ty, vector, elements, offset, .. } in &self.parameters {
            let vector = vector.map(|width| format!(".{width} ")).unwrap_or_default();
            let array = if *elements == 1 { String::new() } else { format!("[{elements}]") };
            writeln!(out, "    {offset:>6}  {vector}.{ty} {name}{array}")?;
        }
        let registers = self.registers.iter().map(|(ty, count)| format!("{count} .{ty}"));
        writeln!(out, "  registers      {}", listed(registers))?;
        let dynamic = if self.dynamic_shared { ", and dynamic" } else { "" };
        writeln!(out, "  shared         {} bytes{dynamic}", self.shared_bytes)?;
        writeln!(out, "  local          {} bytes", self.local_bytes)?;
        writeln!(out, "  launch bounds  {}", listed(describe(&self.launch_bounds)))?;
        writeln!(out, "  instructions   {}", self.instructions)?;
        for (category, count) in most_frequent_first(&self.categories) {
            let opcodes = most_frequent_first(&self.opcodes).filter(|(opcode, _)| opcode.category() == category);
            let opcodes = listed(opcodes.map(|(opcode, count)| format!("{opcode} {count}")));
            writeln!(out, "    {count:>6}  {category}: {opcodes}")?;
        }
        Ok(())
    }
}

fn most_frequent_first<K: Copy>(counts: &BTreeMap<K, u64>) -> impl Iterator<Item = (K, u64)> {
    let mut counts: Vec<_> = counts.iter().map(|(key, count)| (*key, *count)).collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter()
}

fn describe(bounds: &LaunchBounds) -> impl Iterator<Item = String> {
    let shape = |name, extents: Option<[u32; 3]>| extents.map(|[x, y, z]| format!(".{name} {x}x{y}x{z}"));
    let count = |name, count: Option<u32>| count.map(|count| format!(".{name} {count}"));
    let parts = [
        shape(ShapeDirective::ReqNTid, bounds.required_threads),
        shape(ShapeDirective::MaxNTid, bounds.max_threads),
        count(CountDirective::MinNCtaPerSm, bounds.min_blocks_per_multiprocessor),
        count(CountDirective::MaxNCtaPerSm, bounds.max_blocks_per_multiprocessor),
        count(CountDirective::MaxNReg, bounds.max_registers),
        shape(ShapeDirective::ReqNCtaPerCluster, bounds.required_cluster),
        count(CountDirective::MaxClusterRank, bounds.max_cluster_rank),
        bounds.explicit_cluster.then(|| ".explicitcluster".to_owned()),
        bounds.blocks_are_clusters.then(|| ".blocksareclusters".to_owned()),
    ];
    parts.into_iter().flatten()
}

fn listed(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| list + ", " + &item).unwrap_or_else(|| "none".to_owned())
}
