//! Copying a body while replacing some of its instructions.

use index_vec::{IndexVec, index_vec};
use thrust_ir::{Body, Op, RegionId, TypeId, Types, Value};

use crate::Emitter;

/// What a pass did with an instruction.
pub enum Step {
    /// Nothing: it is copied.
    Keep,
    /// Its users get this value instead.
    Replace(Value),
    /// It is dealt with, and no copied instruction uses it.
    Done,
}

/// Locals keep their ids.
pub struct Rewriter<'a> {
    pub old: &'a Body,
    pub out: Emitter<'a>,
    copies: IndexVec<Value, Option<Value>>,
}

/// Offers `pass` each instruction in order, except the `If`s, `Loop`s and `Block`s themselves.
pub fn rewrite(types: &mut Types, old: &Body, mut pass: impl FnMut(&mut Rewriter<'_>, Value) -> Step) -> Body {
    let mut rewriter = Rewriter::new(types, old);
    rewriter.copy_region(Body::ROOT, &mut pass);
    rewriter.out.finish()
}

impl<'a> Rewriter<'a> {
    pub fn new(types: &'a mut Types, old: &'a Body) -> Rewriter<'a> {
        let mut out = Emitter::new(types);
        for local in &old.locals {
            out.add_local(local.clone());
        }
        Rewriter { old, out, copies: index_vec![None; old.insts.len()] }
    }

    /// What stands for an old value.
    pub fn get(&self, old: Value) -> Value {
        self.copies[old].expect("an operand is copied before its user")
    }

    pub fn set(&mut self, old: Value, new: Value) {
        self.copies[old] = Some(new);
    }

    /// An old operation that has no regions, on the new values.
    pub fn translated(&self, old: Value) -> Op {
        let mut op = self.old[old].op.clone();
        op.for_each_operand_mut(|operand| *operand = self.get(*operand));
        if let Op::Break(target) | Op::Continue(target) = &mut op {
            *target = self.get(*target);
        }
        op
    }

    /// Copies an instruction that has no regions.
    pub fn copy(&mut self, old: Value) -> Value {
        let new = self.out.push(self.translated(old), self.old[old].ty);
        self.set(old, new);
        new
    }

    /// Appends an old region's instructions to the open region, and gives its result.
    pub fn copy_region(&mut self, region: RegionId, pass: &mut impl FnMut(&mut Self, Value) -> Step) -> Option<Value> {
        let old = self.old;
        for &value in &old.regions[region].insts {
            self.out.span = old[value].span;
            if old[value].op.regions().next().is_some() {
                self.copy_structure(value, pass);
            } else {
                match pass(self, value) {
                    Step::Keep => _ = self.copy(value),
                    Step::Replace(new) => self.set(value, new),
                    Step::Done => {}
                }
            }
            if self.out.is_terminated() {
                return None;
            }
        }
        old.regions[region].result.map(|result| self.get(result))
    }

    fn nested(&mut self, region: RegionId, pass: &mut impl FnMut(&mut Self, Value) -> Step) -> RegionId {
        let span = self.out.span;
        self.out.open();
        let result = self.copy_region(region, pass);
        self.out.span = span;
        self.out.close(result)
    }

    fn copy_structure(&mut self, value: Value, pass: &mut impl FnMut(&mut Self, Value) -> Step) {
        let (op, ty) = (&self.old[value].op, self.old[value].ty);
        if let Op::If { condition, then, otherwise } = *op {
            let condition = self.get(condition);
            self.copies[value] = match self.out.bits(condition) {
                Some(bit) => self.copy_region(if bit == 0 { otherwise } else { then }, pass),
                None => {
                    let (then, otherwise) = (self.nested(then, pass), self.nested(otherwise, pass));
                    Some(self.out.place_if(condition, then, otherwise, ty)).filter(|_| ty != TypeId::VOID)
                }
            };
            return;
        }
        let label = self.out.label();
        self.set(value, label);
        let regions: Vec<RegionId> = op.regions().map(|region| self.nested(region, pass)).collect();
        match regions[..] {
            [body, step] => self.out.place_loop(label, body, step),
            _ => _ = self.out.place_block(label, regions[0]),
        }
    }
}
