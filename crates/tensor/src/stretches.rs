//! Stretches of straight code, within which operations can be fused. Between them, tensors lie in variables.
//!
//! A branch or a loop that neither touches a tensor nor jumps out belongs to the stretch around it.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Access, Body, Inst, Local, LocalId, Op, RegionId, TypeId, Types, Value};

use crate::holders::Holders;

/// Gives the instructions that end a stretch. Afterwards each tensor value but null is used in its own stretch only.
pub fn separate(types: &mut Types, holders: &mut Holders, body: &mut Body) -> FxHashSet<Value> {
    let mut finder = Finder { types, holders, body, depths: FxHashMap::default(), ends: FxHashSet::default() };
    finder.region(Body::ROOT, 1);
    let ends = finder.ends;
    let homes = index_vec![0; body.insts.len()];
    let mut mover = Mover { types, body, ends: &ends, homes, stretch: 0, variables: FxHashMap::default() };
    mover.load(Body::ROOT);
    mover.store(Body::ROOT);
    ends
}

struct Finder<'a> {
    types: &'a Types,
    holders: &'a mut Holders,
    body: &'a Body,
    depths: FxHashMap<Value, usize>,
    ends: FxHashSet<Value>,
}

impl Finder<'_> {
    /// The depth of the outermost instruction that the region jumps to, or 0 if it touches a tensor or returns.
    fn region(&mut self, region: RegionId, depth: usize) -> usize {
        let mut outermost = usize::MAX;
        for &value in &self.body.regions[region].insts {
            let inst = &self.body[value];
            if inst.op.regions().next().is_some() {
                self.depths.insert(value, depth);
            }
            let inner = inst.op.regions().map(|nested| self.region(nested, depth + 1)).min();
            if inner.is_some_and(|inner| inner < depth) {
                self.ends.insert(value);
            }
            outermost = outermost.min(match inst.op {
                Op::Break(target) | Op::Continue(target) => self.depths[&target],
                Op::Return(_) => 0,
                _ if self.holders.touches(self.types, self.body, inst) => 0,
                _ => inner.unwrap_or(usize::MAX),
            });
        }
        outermost
    }
}

struct Mover<'a> {
    types: &'a mut Types,
    body: &'a mut Body,
    ends: &'a FxHashSet<Value>,
    homes: IndexVec<Value, usize>,
    stretch: usize,
    variables: FxHashMap<Value, LocalId>,
}

impl Mover<'_> {
    /// Appends the address of a value's variable, and an access to it.
    fn access(&mut self, value: Value, insts: &mut Vec<Value>, op: impl FnOnce(Value) -> (Op, TypeId)) -> Value {
        let Inst { ty, span, .. } = self.body[value];
        let local = *self.variables.entry(value).or_insert_with(|| self.body.locals.push(Local::temporary(ty)));
        let address = self.body.insts.push(Inst { op: Op::Local(local), ty: self.types.pointer(ty), span });
        let (op, ty) = op(address);
        let access = self.body.insts.push(Inst { op, ty, span });
        insts.extend([address, access]);
        access
    }

    fn load(&mut self, region: RegionId) {
        let (mut insts, mut loaded) = (Vec::new(), FxHashMap::default());
        self.stretch += 1;
        for value in std::mem::take(&mut self.body.regions[region].insts) {
            let mut op = self.body[value].op.clone();
            op.for_each_operand_mut(|operand| {
                let (old, ty) = (*operand, self.body[*operand].ty);
                let is_tensor = self.types.as_tensor(ty).is_some() && self.body.constant(old).is_none();
                if is_tensor && self.homes[old] != self.stretch {
                    let load = |address| (Op::Load { address, access: Access::PLAIN }, ty);
                    *operand = *loaded.entry(old).or_insert_with(|| self.access(old, &mut insts, load));
                }
            });
            if self.ends.contains(&value) {
                op.regions().for_each(|nested| self.load(nested));
                self.stretch += 1;
                loaded.clear();
            }
            (self.body.insts[value].op, self.homes[value]) = (op, self.stretch);
            insts.push(value);
        }
        self.body.regions[region].insts = insts;
    }

    fn store(&mut self, region: RegionId) {
        let mut insts = Vec::new();
        for value in std::mem::take(&mut self.body.regions[region].insts) {
            insts.push(value);
            self.body[value].op.regions().for_each(|nested| self.store(nested));
            if self.variables.contains_key(&value) {
                self.access(value, &mut insts, |address| {
                    (Op::Store { address, value, access: Access::PLAIN }, TypeId::VOID)
                });
            }
        }
        self.body.regions[region].insts = insts;
    }
}
