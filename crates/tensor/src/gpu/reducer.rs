//! One reduction's running result, and how two of them merge in any order.

use thrust_ir::{Reduction, TypeId, Value};
use thrust_lower::Emitter;

use super::device::{accumulate, element, number};
use crate::scalar::beats;
use crate::{ExprId, ExprKind, Group};

/// A value, and at the middle its position.
pub const PARTIAL_BYTES: u32 = 16;

#[derive(Clone, Copy)]
pub struct Reducer {
    pub id: ExprId,
    pub kind: Reduction,
    pub operand: ExprId,
    /// The operand's.
    pub ty: TypeId,
}

/// A reduction so far: a variable for the value, and for `ArgMin` and `ArgMax` another for its position.
pub struct State {
    pub reducer: Reducer,
    pub variables: Vec<Value>,
}

impl Reducer {
    pub fn of(group: &Group, id: ExprId) -> Reducer {
        let ExprKind::Reduce(kind, operand) = group.exprs[id].kind else { unreachable!("a pass reduces") };
        Reducer { id, kind, operand, ty: group.exprs[operand].ty }
    }

    pub fn has_position(self) -> bool {
        matches!(self.kind, Reduction::ArgMin | Reduction::ArgMax)
    }

    pub fn start(self, out: &mut Emitter<'_>) -> State {
        let seeks_least = matches!(self.kind, Reduction::Min | Reduction::ArgMin);
        let neutral = match out.types.int(self.ty) {
            _ if self.kind == Reduction::Sum => out.constant(0, self.ty),
            Some(int) => out.constant(if seeks_least { int.max() } else { int.min() as u128 }, self.ty),
            None => out.float(if seeks_least { f64::INFINITY } else { f64::NEG_INFINITY }, self.ty),
        };
        let position = self.has_position().then(|| number(out, i32::MAX as u32));
        State { reducer: self, variables: [neutral].into_iter().chain(position).map(|it| out.variable(it)).collect() }
    }

    /// Where the value and the position lie in a buffer of words.
    pub fn partial(self, out: &mut Emitter<'_>, partials: Value, slot: Value) -> [Value; 2] {
        let slots = out.types.array(TypeId::U32, PARTIAL_BYTES / 4);
        let (slots, index) = (out.types.pointer(slots), out.convert(slot, out.types.size_type(true)));
        let slots = out.reinterpret(partials, slots);
        let slot = out.offset(slots, index);
        [(0, self.ty), (PARTIAL_BYTES / 8, TypeId::S32)].map(|(word, ty)| {
            let (word, pointer) = (number(out, word), out.types.pointer(ty));
            let word = element(out, slot, word);
            out.reinterpret(word, pointer)
        })
    }
}

impl State {
    /// Takes in a value and, if it counts, its position.
    pub fn absorb(&self, out: &mut Emitter<'_>, new: &[Value]) {
        let kind = self.reducer.kind;
        if kind == Reduction::Sum {
            accumulate(out, self.variables[0], new[0]);
            return;
        }
        let old: Vec<Value> = self.variables.iter().map(|&variable| out.load(variable)).collect();
        let mut wins = beats(out, kind, new[0], old[0]);
        if self.reducer.has_position() {
            let (loses, is_earlier) = (beats(out, kind, old[0], new[0]), out.less(new[1], old[1]));
            let holds = out.not(loses);
            let wins_tie = out.and(holds, is_earlier);
            wins = out.or(wins, wins_tie);
        }
        for ((&variable, &new), old) in self.variables.iter().zip(new).zip(old) {
            let kept = out.select(wins, new, old);
            out.store(variable, kept);
        }
    }

    pub fn absorb_from(&self, out: &mut Emitter<'_>, places: &[Value]) {
        let new: Vec<Value> = places[..self.variables.len()].iter().map(|&place| out.load(place)).collect();
        self.absorb(out, &new);
    }

    pub fn write_to(&self, out: &mut Emitter<'_>, places: &[Value]) {
        places.iter().zip(&self.variables).for_each(|(&place, &variable)| out.copy(place, variable));
    }

    pub fn result(&self, out: &mut Emitter<'_>) -> Value {
        let value = out.load(self.variables[self.variables.len() - 1]);
        if self.reducer.has_position() { out.convert(value, TypeId::S64) } else { value }
    }
}
