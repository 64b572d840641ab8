//! Reductions. Several lanes of a workgroup share each line, and meet in shared memory.
//!
//! Long lines are also cut into parts, each with a workgroup. The kernel then runs once for each pass, leaving that
//! pass's partial results in a buffer, and once more to store.

use thrust_ir::{BinaryOp, CompareOp, Coordinate, Op, Reduction, TypeId, Value};
use thrust_lower::Emitter;

use super::device::{
    Device, Kernels, accumulate, barrier, clamp, compose, coordinate, divide, divide_by, element, least, number,
};
use super::host::{Host, Launcher, divide_up, long};
use super::reducer::{PARTIAL_BYTES, Reducer, State};
use super::{ITEMS, axes_except, known_count, reads_along};
use crate::scalar::Evaluator;
use crate::symbols::zeroed;
use crate::{AxisId, ExprId, Group};

/// A lane gets at least so many elements of a part, and at most so many.
const ROUNDS: [u32; 2] = [16, 4096];
/// Enough to fill a large device.
const WANTED_GROUPS: u32 = 512;
/// A lane adds in blocks of so many, so that rounding errors grow slowly.
const BLOCK: u32 = 64;

#[derive(Clone)]
struct Schedule {
    axis: AxisId,
    outer: Vec<AxisId>,
    /// For each line. A power of two.
    lanes: u32,
    /// Whether neighbouring items are lanes of one line, rather than of neighbouring lines.
    is_along: bool,
    may_cut: bool,
    passes: Vec<Vec<ExprId>>,
}

pub fn plan(kernels: &mut Kernels<'_>, axis: AxisId) -> Launcher {
    let (group, schedule) = (kernels.group, Schedule::of(kernels.group, axis));
    let mut shared = Vec::new();
    for id in schedule.passes.concat().into_iter().filter(|_| schedule.lanes > 1) {
        shared.push((Reducer::of(group, id).ty, ITEMS));
    }
    shared.sort();
    shared.dedup();
    // Positions get an array of their own, since the values may be `s32` too.
    let has_positions = schedule.passes.concat().into_iter().any(|id| Reducer::of(group, id).has_position());
    shared.extend((has_positions && schedule.lanes > 1).then_some((TypeId::S32, ITEMS)));
    let extras = if schedule.may_cut { vec![kernels.pointer(TypeId::U32), TypeId::S32, TypeId::S32] } else { vec![] };
    let kernel = kernels.add("reduce", &extras, &shared, |out, device| schedule.write(out, &device));
    Box::new(move |out, host| schedule.launch(out, host, kernel))
}

/// Where an item stands.
struct Place {
    item: Value,
    lane: Value,
    line: Value,
    /// The first element of its part, and the end.
    range: [Value; 2],
}

/// The kernel's parameters for lines that may be cut.
#[derive(Clone, Copy)]
struct Cut {
    partials: Value,
    parts: Value,
    /// The pass to run. Earlier ones are read from the partials. It is -1 if the lines are whole.
    stage: Value,
}

impl Schedule {
    fn of(group: &Group, axis: AxisId) -> Schedule {
        let outer = axes_except(group, &[axis]);
        let (length, lines) = (known_count(group, &[axis]), known_count(group, &outer));
        let is_along = outer.is_empty() || reads_along(group, axis);
        let power = |count: u64| count.min(ITEMS.into()).next_power_of_two() as u32;
        // Reading across lines takes a warp's worth of them, if there are that many.
        let room = ITEMS / if is_along { 1 } else { lines.map_or(32, power).min(32) };
        let unknown = if lines.is_some_and(|lines| lines <= WANTED_GROUPS.into()) { ITEMS } else { 32 };
        let lanes = length.map_or(unknown, |length| power(length / 8)).min(room);
        let is_busy = lines.is_some_and(|lines| lines / u64::from(ITEMS / lanes) > (WANTED_GROUPS / 2).into());
        let uncut_rounds = if is_busy { ROUNDS[1] } else { 2 * ROUNDS[0] };
        let may_cut = length.is_none_or(|length| length > (lanes * uncut_rounds).into());
        Schedule { axis, outer, lanes, is_along, may_cut, passes: group.passes() }
    }

    fn lines_in_group(&self) -> u32 {
        ITEMS / self.lanes
    }

    fn launch(&self, out: &mut Emitter<'_>, host: &mut Host<'_>, kernel: thrust_ir::FunctionId) {
        let (lines, length) = (host.count(out, &self.outer), host.count(out, &[self.axis]));
        let groups = divide_up(out, lines, self.lines_in_group());
        if !self.may_cut {
            return host.launch(out, kernel, &[groups], &[]);
        }
        let [most, fewest] = ROUNDS.map(|rounds| divide_up(out, length, self.lanes * rounds));
        let (wanted, one) = (long(out, WANTED_GROUPS), long(out, 1));
        let wanted = out.div(wanted, groups);
        let wanted = least(out, wanted, most);
        let is_enough = out.less(fewest, wanted);
        let parts = out.select(is_enough, wanted, fewest);
        let is_whole = out.compare(CompareOp::LessOrEqual, parts, one);
        out.when(is_whole, |out| {
            // The partials are not touched, so any buffer will do.
            let whole = out.negate(one);
            host.launch(out, kernel, &[groups], &[host.output(), one, whole]);
        });
        let is_cut = out.not(is_whole);
        out.when(is_cut, |out| {
            let results = out.mul(lines, parts);
            let bytes = out.binary_with(
                BinaryOp::Multiply,
                results,
                self.passes.concat().len() as u128 * u128::from(PARTIAL_BYTES),
            );
            host.with_buffer(out, bytes, |out, host, partials| {
                for stage in 0..=self.passes.len() {
                    let rows = if stage < self.passes.len() || host.group.stores_rows() { parts } else { one };
                    let stage = long(out, stage as u32);
                    host.launch(out, kernel, &[groups, rows], &[partials, parts, stage]);
                }
            });
        });
    }

    fn write(&self, out: &mut Emitter<'_>, device: &Device<'_>) {
        let (group, item) = (device.at.group, coordinate(out, Coordinate::LocalId, 0));
        let (slow, fast) = divide_by(out, item, if self.is_along { self.lanes } else { self.lines_in_group() });
        let (lane, own_line) = if self.is_along { (fast, slow) } else { (slow, fast) };
        let (workgroup, lines) = (coordinate(out, Coordinate::GroupId, 0), device.count(out, &self.outer));
        let line = compose(out, workgroup, self.lines_in_group(), own_line);
        let (exists, line) = (out.less(line, lines), clamp(out, line, lines));
        let is_first_lane = out.compare_with(CompareOp::Equal, lane, 0);
        let speaks = out.and(exists, is_first_lane);

        let cut = device.extras.first_chunk().map(|&[partials, parts, stage]| Cut { partials, parts, stage });
        let (length, part) = (device.count(out, &[self.axis]), coordinate(out, Coordinate::GroupId, 1));
        let range = cut.map_or([number(out, 0), length], |cut| part_of(out, length, cut.parts, part));
        let (place, mut at) = (Place { item, lane, line, range }, device.enter(out, &device.at, &self.outer, line));
        let all = self.passes.concat();
        let partial = |out: &mut Emitter<'_>, cut: Cut, id: ExprId, part: Value| {
            let first = out.mul(place.line, cut.parts);
            let (result, which) = (out.add(first, part), all.iter().position(|&it| it == id).expect("it is listed"));
            let which = number(out, which as u32);
            let slot = compose(out, result, all.len() as u32, which);
            Reducer::of(group, id).partial(out, cut.partials, slot)
        };
        for (stage, pass) in (0..).zip(&self.passes) {
            let states: Vec<State> = pass.iter().map(|&id| Reducer::of(group, id).start(out)).collect();
            let is_done =
                cut.map_or(out.constant(0, TypeId::BOOL), |cut| out.compare_with(CompareOp::Greater, cut.stage, stage));
            let gather = |out: &mut Emitter<'_>| {
                let (Some(cut), step) = (cut, number(out, self.lanes)) else { return };
                out.count(lane, cut.parts, step, |out, part| {
                    for state in &states {
                        let places = partial(out, cut, state.reducer.id, part);
                        state.absorb_from(out, &places);
                    }
                });
            };
            out.branch(is_done, gather, |out| self.run_pass(out, &at, &place, &states));
            states.iter().for_each(|state| self.meet(out, device, &place, state));
            if let Some(cut) = cut {
                let is_last = out.compare_with(CompareOp::Equal, cut.stage, stage);
                out.when(is_last, |out| {
                    out.when(speaks, |out| {
                        for state in &states {
                            let places = partial(out, cut, state.reducer.id, part);
                            state.write_to(out, &places);
                        }
                    });
                    out.effect(Op::Return(None));
                });
            }
            states.iter().for_each(|state| at.values[state.reducer.id] = Some(state.result(out)));
        }
        if group.stores_rows() {
            out.when(exists, |out| self.each(out, &at, &place, |out, at| device.store(out, at)));
        } else {
            out.when(speaks, |out| device.store(out, at));
        }
    }

    /// Goes through this lane's elements.
    fn each<'a>(
        &self,
        out: &mut Emitter<'_>,
        at: &Evaluator<'a>,
        place: &Place,
        body: impl FnOnce(&mut Emitter<'_>, Evaluator<'a>),
    ) {
        let (first, step) = (out.add(place.range[0], place.lane), number(out, self.lanes));
        out.count(first, place.range[1], step, |out, round| body(out, at.at(self.axis, round)));
    }

    fn run_pass(&self, out: &mut Emitter<'_>, at: &Evaluator<'_>, place: &Place, states: &[State]) {
        let is_long = known_count(at.group, &[self.axis]).is_none_or(|length| length > (self.lanes * BLOCK).into());
        let is_blocked = |state: &State| is_long && state.reducer.kind == Reduction::Sum;
        let blocks: Vec<_> =
            states.iter().map(|state| is_blocked(state).then(|| zeroed(out, state.reducer.ty))).collect();
        let carry = |out: &mut Emitter<'_>| {
            for (state, block) in states.iter().zip(&blocks).filter_map(|(state, &block)| Some((state, block?))) {
                state.absorb_from(out, &[block]);
                let zero = out.constant(0, state.reducer.ty);
                out.store(block, zero);
            }
        };
        self.each(out, at, place, |out, mut at| {
            let round = at.rounds[self.axis].expect("it is entered");
            for (state, block) in states.iter().zip(&blocks) {
                let value = at.value(out, state.reducer.operand);
                match *block {
                    Some(block) => _ = accumulate(out, block, value),
                    None => state.absorb(out, &[value, round]),
                }
            }
            let in_block = out.binary_with(BinaryOp::And, round, (self.lanes * (BLOCK - 1)).into());
            let ends_block = out.compare_with(CompareOp::Equal, in_block, 0);
            out.when(ends_block, carry);
        });
        carry(out);
    }

    /// Leaves the whole line's result with each of its lanes.
    fn meet(&self, out: &mut Emitter<'_>, device: &Device<'_>, place: &Place, state: &State) {
        let Some(&positions) = device.shared.last() else { return };
        let ty = out.types.array(state.reducer.ty, ITEMS);
        let values = *device.shared.iter().find(|&&array| out.pointee(array) == ty).expect("each type has an array");
        let spacing = if self.is_along { 1 } else { self.lines_in_group() };
        let of_lane = |out: &mut Emitter<'_>, distance: Value| {
            let index = compose(out, distance, spacing, place.item);
            [values, positions].map(|array| element(out, array, index))
        };
        let here = number(out, 0);
        let own = of_lane(out, here);
        state.write_to(out, &own);
        barrier(out);
        for distance in (0..self.lanes.ilog2()).rev().map(|level| 1 << level) {
            let distance = number(out, distance);
            let has_partner = out.less(place.lane, distance);
            out.when(has_partner, |out| {
                let partner = of_lane(out, distance);
                state.absorb_from(out, &partner);
                state.write_to(out, &own);
            });
            barrier(out);
        }
        let back = out.negate(place.lane);
        let first = of_lane(out, back);
        state.variables.iter().zip(first).for_each(|(&variable, from)| out.copy(variable, from));
        // The next reduction writes the arrays again.
        barrier(out);
    }
}

/// The first element and the end of one of so many nearly equal parts.
fn part_of(out: &mut Emitter<'_>, length: Value, parts: Value, part: Value) -> [Value; 2] {
    let (size, longer) = divide(out, length, parts);
    [part, out.binary_with(BinaryOp::Add, part, 1)].map(|part| {
        let (even, extra) = (out.mul(part, size), least(out, part, longer));
        out.add(even, extra)
    })
}
