//! Regions as structured control flow.

use rspirv::dr::Operand;
use rspirv::spirv::{self, LoopControl, SelectionControl, Word};
use thrust_ir::{GpuOp, Op, RegionId, Value};

use crate::entry::Translator;
use crate::writer::ids;

impl Translator<'_, '_> {
    /// Says whether the end is reached, which leaves a block open.
    pub fn region(&mut self, region: RegionId) -> bool {
        let body = self.body;
        for &value in &body.regions[region].insts {
            let inst = &body[value];
            // Constants and addresses are written where they are used.
            if matches!(inst.op, Op::Const(_)) || self.types.pointee(inst.ty).is_some() {
                continue;
            }
            self.mark_line(inst.span);
            match inst.op {
                Op::If { condition, then, otherwise } => self.branch(condition, [then, otherwise]),
                Op::Loop { body, step } => self.repeat(body, step),
                Op::Break(_) => self.jump(self.loops[self.loops.len() - 1].0),
                Op::Continue(_) => self.jump(self.loops[self.loops.len() - 1].1),
                Op::Return(_) => self.statement(spirv::Op::Return, vec![]),
                Op::Unreachable => self.statement(spirv::Op::Unreachable, vec![]),
                Op::Store { address, value, access } => self.store(address, value, access),
                Op::Gpu(GpuOp::Barrier) => self.barrier(),
                _ => {
                    let id = self.expression(inst);
                    self.values.insert(value, id);
                }
            }
            if inst.op.is_terminator() {
                return false;
            }
        }
        true
    }

    fn jump(&mut self, to: Word) {
        self.statement(spirv::Op::Branch, ids(&[to]));
    }

    fn blocks_of(&mut self, label: Word, region: RegionId, next: Word) {
        self.start_block(label);
        if self.region(region) {
            self.jump(next);
        }
    }

    fn branch(&mut self, condition: Value, arms: [RegionId; 2]) {
        let (condition, merge) = (self.get(condition), self.writer.id());
        let labels = arms.map(|arm| if self.body.regions[arm].insts.is_empty() { merge } else { self.writer.id() });
        if labels == [merge; 2] {
            return;
        }
        self.statement(spirv::Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
        self.statement(spirv::Op::BranchConditional, ids(&[condition, labels[0], labels[1]]));
        for (label, arm) in labels.into_iter().zip(arms).filter(|&(label, _)| label != merge) {
            self.blocks_of(label, arm, merge);
        }
        self.start_block(merge);
    }

    fn repeat(&mut self, body: RegionId, step: RegionId) {
        let [header, first, next, merge] = [(); 4].map(|()| self.writer.id());
        self.jump(header);
        self.start_block(header);
        self.statement(
            spirv::Op::LoopMerge,
            vec![Operand::IdRef(merge), Operand::IdRef(next), LoopControl::NONE.into()],
        );
        self.jump(first);
        self.loops.push((merge, next));
        self.blocks_of(first, body, next);
        self.blocks_of(next, step, header);
        self.loops.pop();
        self.start_block(merge);
    }
}
