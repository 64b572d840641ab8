//! What plain variables are known to hold, while code is being written.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use thrust_ir::{Access, Body, LocalId, Op, Types, Value};

/// For each local, whether it holds one value that only plain loads and stores of the whole touch.
pub(crate) fn plain_locals(types: &Types, body: &Body) -> IndexVec<LocalId, bool> {
    let mut plain = index_vec![false; body.locals.len()];
    for (id, local) in body.locals.iter_enumerated() {
        plain[id] = !types.is_aggregate(local.ty);
    }
    let mut escape = |value: Value| {
        if let Op::Local(local) = body[value].op {
            plain[local] = false;
        }
    };
    body.walk(Body::ROOT, &mut |_, inst| match inst.op {
        Op::Load { access: Access::PLAIN, .. } => {}
        Op::Store { value, access: Access::PLAIN, .. } => escape(value),
        ref op => {
            op.for_each_operand(&mut escape);
            op.regions().filter_map(|region| body.regions[region].result).for_each(&mut escape);
        }
    });
    plain
}

/// A point in the history of a [`Known`].
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    changes: usize,
    stores: usize,
}

#[derive(Default)]
pub(crate) struct Known {
    values: FxHashMap<LocalId, Value>,
    /// What each change replaced.
    changes: Vec<(LocalId, Option<Value>)>,
    stores: Vec<LocalId>,
}

impl Known {
    pub fn get(&self, local: LocalId) -> Option<Value> {
        self.values.get(&local).copied()
    }

    pub fn learn(&mut self, local: LocalId, value: Value) {
        self.changes.push((local, self.values.insert(local, value)));
    }

    pub fn store(&mut self, local: LocalId, value: Value) {
        self.stores.push(local);
        self.learn(local, value);
    }

    pub fn forget(&mut self, local: LocalId) {
        if let Some(old) = self.values.remove(&local) {
            self.changes.push((local, Some(old)));
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { changes: self.changes.len(), stores: self.stores.len() }
    }

    /// Goes back to what was known at a mark.
    pub fn undo(&mut self, mark: Mark) {
        for (local, old) in self.changes.drain(mark.changes..).rev() {
            match old {
                Some(old) => self.values.insert(local, old),
                None => self.values.remove(&local),
            };
        }
    }

    /// Forgets the locals that were stored to between two marks.
    pub fn forget_stored(&mut self, from: Mark, to: Mark) {
        (from.stores..to.stores).for_each(|store| self.forget(self.stores[store]));
    }
}
