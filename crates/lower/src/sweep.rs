//! Removing instructions and locals that nothing needs.

use index_vec::{IndexVec, index_vec};
use thrust_ir::{Access, BinaryOp, Body, LocalId, Op, RegionId, Value};

use crate::emitter::is_pure;

/// The first `kept_locals` locals keep their ids; the others are numbered anew.
pub fn sweep(body: &mut Body, kept_locals: usize) {
    sweep_with(body, kept_locals, false);
}

pub(crate) fn sweep_with(body: &mut Body, kept_locals: usize, keep_faults: bool) {
    let mut marker = Marker {
        body,
        keep_faults,
        parents: index_vec![None; body.insts.len()],
        writes: index_vec![Vec::new(); body.locals.len()],
        needed: Vec::new(),
    };
    marker.scan(Body::ROOT, None);
    let live = marker.propagate();
    body.regions.iter_mut().for_each(|region| region.insts.retain(|&value| live[value]));

    let mut numbers: IndexVec<LocalId, Option<LocalId>> = index_vec![None; body.locals.len()];
    let old_locals = std::mem::take(&mut body.locals);
    for (id, local) in old_locals.iter_enumerated().take(kept_locals) {
        numbers[id] = Some(body.locals.push(local.clone()));
    }
    for (value, inst) in body.insts.iter_mut_enumerated() {
        if !live[value] {
            inst.op = Op::Unreachable;
        } else if let Op::Local(local) = &mut inst.op {
            *local = *numbers[*local].get_or_insert_with(|| body.locals.push(old_locals[*local].clone()));
        }
    }
}

struct Marker<'a> {
    body: &'a Body,
    keep_faults: bool,
    parents: IndexVec<Value, Option<Value>>,
    /// Plain writes to each local, which matter only if its address has another use.
    writes: IndexVec<LocalId, Vec<Value>>,
    needed: Vec<Value>,
}

impl Marker<'_> {
    /// The local that an address lies in, if a fault there need not be kept.
    fn local_under(&self, mut address: Value) -> Option<LocalId> {
        loop {
            match self.body[address].op {
                Op::Local(local) => return Some(local),
                Op::Field { base, .. } => address = base,
                Op::Element { base, .. } if !self.keep_faults => address = base,
                _ => return None,
            }
        }
    }

    fn scan(&mut self, region: RegionId, parent: Option<Value>) {
        use BinaryOp::{Divide, Remainder, ShiftLeft, ShiftRight};
        for &value in &self.body.regions[region].insts {
            self.parents[value] = parent;
            let op = &self.body[value].op;
            op.regions().for_each(|nested| self.scan(nested, Some(value)));
            let is_needed = match *op {
                Op::Store { address: to, access: Access::PLAIN, .. }
                | Op::Copy { to, volatile: false, .. }
                | Op::FillBytes { to, .. } => match self.local_under(to) {
                    Some(local) => {
                        self.writes[local].push(value);
                        false
                    }
                    None => true,
                },
                Op::Load { address, access: Access::PLAIN } => self.keep_faults && self.local_under(address).is_none(),
                Op::Binary(Divide | Remainder | ShiftLeft | ShiftRight, ..) => self.keep_faults,
                Op::If { .. } => false,
                _ => !is_pure(op),
            };
            if is_needed {
                self.needed.push(value);
            }
        }
    }

    fn propagate(mut self) -> IndexVec<Value, bool> {
        let mut live = index_vec![false; self.body.insts.len()];
        while let Some(value) = self.needed.pop() {
            if std::mem::replace(&mut live[value], true) {
                continue;
            }
            let op = &self.body[value].op;
            op.for_each_operand(|operand| self.needed.push(operand));
            self.needed.extend(self.parents[value]);
            self.needed.extend(op.regions().filter_map(|region| self.body.regions[region].result));
            if let Op::Local(local) = *op {
                self.needed.append(&mut self.writes[local]);
            }
        }
        live
    }
}
