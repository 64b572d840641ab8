//! Nested regions as basic blocks.

use thrust_ir::{Op, RegionId, TypeId, Value};

use super::function::Frame;
use crate::Result;
use crate::ffi::{Block, Val};

/// Where the jumps out of a loop or a block go. Each is made when the first jump needs it.
#[derive(Default)]
pub(super) struct Exits {
    end: Option<Block>,
    step: Option<Block>,
}

impl Frame<'_, '_> {
    /// Gives the region's result, if it has one and reaches its end.
    pub fn region(&mut self, id: RegionId) -> Result<Option<Val>> {
        let region = &self.body.regions[id];
        for &value in &region.insts {
            self.instruction(value)?;
            if !self.is_open {
                return Ok(None);
            }
        }
        Ok(region.result.map(|result| self.value(result)))
    }

    fn jump(&mut self, to: Block) {
        if std::mem::take(&mut self.is_open) {
            self.builder.jump(to);
        }
    }

    /// Goes on in a block that jumps lead to, if any does.
    fn join(&mut self, block: Option<Block>) {
        if let Some(block) = block {
            self.jump(block);
            self.enter(block);
        }
    }

    fn jump_target(&mut self, op: &Op) -> Option<Block> {
        let (&Op::Break(label) | &Op::Continue(label)) = op else { return None };
        let (context, exits) = (self.shared.context, self.exits.entry(label).or_default());
        let target = if matches!(op, Op::Break(_)) { &mut exits.end } else { &mut exits.step };
        Some(*target.get_or_insert_with(|| context.block()))
    }

    pub fn leave(&mut self, op: &Op) -> Val {
        self.is_open = false;
        match (self.jump_target(op), op) {
            (Some(target), _) => self.builder.jump(target),
            (None, &Op::Return(result)) => self.give(result.map(|result| self.operand(result, self.signature.result))),
            (None, _) => self.builder.unreachable(),
        }
    }

    /// Where a region goes that does nothing but jump. A debugger should stop at a `break` that the user wrote.
    fn shortcut(&mut self, region: RegionId, condition: Value) -> Option<Block> {
        let &[only] = &self.body.regions[region].insts[..] else { return None };
        let is_visible =
            self.shared.options.debug.is_some() && self.body[only].span.start > self.body[condition].span.start;
        if is_visible { None } else { self.jump_target(&self.body[only].op) }
    }

    pub fn choice(&mut self, condition: Value, regions: [RegionId; 2], ty: TypeId) -> Result<Val> {
        let (start, mut end, mut results) = (self.builder.block(), None, Vec::new());
        let mut arms = Vec::with_capacity(2);
        let targets = [0, 1].map(|side| {
            let region = &self.body.regions[regions[side]];
            // Two edges from one block could not bring different results.
            if region.insts.is_empty() && end.is_none() {
                results.extend(region.result.map(|result| (self.value(result), start)));
                return *end.insert(self.new_block());
            }
            self.shortcut(regions[side], condition).unwrap_or_else(|| {
                arms.push((self.new_block(), regions[side]));
                arms[arms.len() - 1].0
            })
        });
        self.builder.branch(self.value(condition), targets[0], targets[1]);
        self.is_open = false;
        for (block, region) in arms {
            self.enter(block);
            let result = self.region(region)?;
            if self.is_open {
                results.extend(result.map(|result| (result, self.builder.block())));
                let end = *end.get_or_insert_with(|| self.new_block());
                self.jump(end);
            }
        }
        self.join(end);
        if results.is_empty() {
            return Ok(Val::NONE);
        }
        let merged = self.builder.phi(self.shared.map.value(ty));
        results.into_iter().for_each(|(result, from)| merged.add_incoming(result, from));
        Ok(merged)
    }

    pub fn repeat(&mut self, label: Value, body: RegionId, step: RegionId) -> Result<()> {
        let top = self.new_block();
        self.join(Some(top));
        self.region(body)?;
        self.join(self.exits.get(&label).and_then(|exits| exits.step));
        if self.is_open {
            self.region(step)?;
            self.locate(self.body[label].span);
            self.jump(top);
        }
        self.finish(label);
        Ok(())
    }

    pub fn block(&mut self, label: Value, body: RegionId) -> Result<()> {
        self.region(body)?;
        self.finish(label);
        Ok(())
    }

    fn finish(&mut self, label: Value) {
        let end = self.exits.remove(&label).and_then(|exits| exits.end);
        self.join(end);
    }
}
