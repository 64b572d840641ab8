//! `defer`. The rest of the block becomes a `Block` with the cleanup after it. A jump out notes where it was going and
//! leaves that `Block`, so each cleanup is emitted once however many ways lead through it.

use thrust_ir::{CompareOp, Local, LocalId, Op, RegionId, TypeId, Value};

use crate::analyzer::Analyzer;

/// Where a jump goes. Loops are counted from the outermost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Return,
    Break(usize),
    Continue(usize),
}

/// A `defer` whose block has not ended.
pub(super) struct Guard {
    label: Value,
    cleanup: RegionId,
    cleanup_finishes: bool,
    /// Holds the position in `exits` of the jump under way, or their number if there is none.
    selector: Option<LocalId>,
    exits: Vec<Exit>,
}

impl Analyzer<'_> {
    /// Runs what `check` emits when the current block is left.
    pub fn defer(&mut self, check: impl FnOnce(&mut Self)) {
        let body = &mut self.frame.body;
        let (is_reachable, outer) = (body.is_reachable, body.deferred_in.replace(body.loops.len()));
        self.builder.open();
        check(self);
        let (cleanup, body) = (self.builder.close(), &mut self.frame.body);
        let cleanup_finishes = std::mem::replace(&mut body.is_reachable, is_reachable);
        body.deferred_in = outer;
        if is_reachable {
            let label = self.builder.label();
            body.guards.push(Guard { label, cleanup, cleanup_finishes, selector: None, exits: Vec::new() });
            self.builder.open();
        }
    }

    /// Goes there, through the cleanups on the way.
    pub(super) fn jump(&mut self, exit: Exit) {
        if !self.emits() {
            self.frame.body.is_reachable = false;
            return;
        }
        let body = &mut self.frame.body;
        let outside = match exit {
            Exit::Return => 0,
            Exit::Break(position) | Exit::Continue(position) => body.loops[position].guards,
        };
        let op = match (body.guards[outside..].last_mut(), exit) {
            (Some(guard), _) => {
                let position = guard.exits.iter().position(|&known| known == exit).unwrap_or_else(|| {
                    guard.exits.push(exit);
                    guard.exits.len() - 1
                });
                let selector =
                    *guard.selector.get_or_insert_with(|| self.builder.add_local(Local::temporary(TypeId::U32)));
                let label = guard.label;
                self.select(selector, position);
                Op::Break(label)
            }
            (None, Exit::Break(position)) => Op::Break(body.loops[position].label),
            (None, Exit::Continue(position)) => Op::Continue(body.loops[position].label),
            (None, Exit::Return) => Op::Return(body.result.map(|local| {
                let (types, builder) = (&mut self.program.types, &mut self.builder);
                let address = builder.local_address(types, local);
                if types.is_aggregate(builder.pointee(types, address)) { address } else { builder.load(types, address) }
            })),
        };
        self.end_with(op);
    }

    fn select(&mut self, selector: LocalId, position: usize) {
        let address = self.builder.local_address(&mut self.program.types, selector);
        let position = self.builder.constant(position as u128, TypeId::U32);
        self.builder.store(address, position);
    }

    /// Ends the innermost guard: runs its cleanup, and then sends each jump on its way.
    pub(super) fn close_guard(&mut self) {
        let Some(Guard { label, cleanup, cleanup_finishes, selector, exits }) = self.frame.body.guards.pop() else {
            return;
        };
        let falls_through = self.frame.body.is_reachable;
        if let Some(selector) = selector.filter(|_| falls_through) {
            self.select(selector, exits.len());
        }
        let rest = self.builder.close();
        match selector {
            Some(_) => self.builder.place_label(label, Op::Block(rest)),
            None => self.builder.splice(rest),
        }
        if falls_through || selector.is_some() {
            self.builder.splice(cleanup);
        }
        if let Some(selector) = selector.filter(|_| cleanup_finishes) {
            for (position, &exit) in exits.iter().enumerate() {
                self.frame.body.is_reachable = true;
                if !falls_through && position + 1 == exits.len() {
                    self.jump(exit);
                    break;
                }
                let address = self.builder.local_address(&mut self.program.types, selector);
                let (taken, this) = (
                    self.builder.load(&self.program.types, address),
                    self.builder.constant(position as u128, TypeId::U32),
                );
                let is_taken = self.builder.compare(CompareOp::Equal, taken, this);
                self.builder.open();
                self.jump(exit);
                let then = self.builder.close();
                self.builder.when(is_taken, then);
            }
        }
        self.frame.body.is_reachable = falls_through && cleanup_finishes;
    }
}
