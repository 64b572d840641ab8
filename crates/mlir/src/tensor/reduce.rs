//! Reductions that one thread takes from start to end, and the choice among the ways to reduce.

use thrust_ir::Reduction;
use thrust_tensor::{AxisId, ExprId, ExprKind, Size};

use super::accumulator::Pass;
use super::analysis::{HEAVY_COST, Subject};
use super::element::Element;
use super::frame::Frame;
use super::memory::{Address, Lanes};
use super::number::Range;
use super::point::{Point, Sweep, View};
use super::{nest, spread, traffic};
use crate::builder::Value;

/// The terms that one lane adds up before they join the total, which keeps a sum as accurate as a pairwise one.
const BLOCK_ROUNDS: i64 = 32;
/// Where no wider type can hold the total, blocks are nested this deep.
const SUM_LEVELS: u32 = 3;
/// The cost of merging the lanes of a vector.
const COLLAPSE_COST: f64 = 12.0;
/// Up to this extent, columns are reduced in registers.
const LONGEST_SHORT_AXIS: i64 = 16;
/// Fewer rows than this are cut for the threads to share, if they have that many elements.
const FEW_ROWS: i64 = 8;
const LONG_ROW: i64 = 1 << 15;
/// From this cost on, a value is kept between passes.
const KEPT_COST: i64 = 10;
/// Memory delivers several streams faster than one, and the rows share what is the same for all.
pub const ROWS_ABREAST: i64 = 4;
const ABREAST_REGISTERS: i64 = 2;
/// Rows of a constant length below this are summed faster one by one, which reads memory in order.
const SHORTEST_ABREAST: i64 = 512;

pub fn emit(frame: &Frame<'_>, k: AxisId) {
    let (free, extent) = (frame.free_axes(), frame.bound(k));
    let is_short = extent.is_some_and(|extent| extent <= LONGEST_SHORT_AXIS);
    let axis = vector_axis(frame.subject, k);
    if axis == k || (is_short && frame.stores_rows()) {
        let is_few = frame.volume(&free).known().is_some_and(|rows| rows < FEW_ROWS);
        if is_few && extent.is_none_or(|extent| extent >= LONG_ROW) {
            spread::emit(frame, k);
        } else {
            nest::emit(frame, frame.stores_rows().then_some(k), None);
        }
    } else if is_short {
        nest::emit(frame, Some(axis), None);
    } else {
        spread::emit(frame, axis);
    }
}

/// The axis along which vectors cost least for each element.
fn vector_axis(subject: Subject<'_>, k: AxisId) -> AxisId {
    let round = subject.round(&subject.operands_of(&subject.passes().concat()), k);
    let lanes = subject.register_lanes(&round, Element::S32);
    let cost = |axis: AxisId| {
        let extent = subject.bound(axis).map_or(1e6, |extent| extent.max(1) as f64);
        let vectors = (extent / lanes as f64).ceil();
        let collapse = if axis == k { COLLAPSE_COST } else { 0.0 };
        (vectors * (1 + subject.cost(&round, axis)) as f64 + collapse) / extent
    };
    // Vectors across rows pay only if something is read along them.
    let is_read_along =
        |axis| round.iter().filter_map(|&id| subject.load_index(id)).any(|index| index.stride(axis) != Size::Const(0));
    let others = subject.free_axes().into_iter().rev().filter(|&axis| is_read_along(axis));
    others.fold(k, |best, axis| if cost(axis) < cost(best) { axis } else { best })
}

/// Gives `point` the value of that reduction, and of the others that can share its loop.
pub fn in_place(point: &mut Point<'_, '_>, id: ExprId) {
    let (frame, code) = (point.frame, point.frame.code);
    let axes = frame.exprs[id].axes;
    let mut members = frame.passes().into_iter().find(|pass| pass.contains(&id)).unwrap_or_default();
    members.retain(|&member| frame.exprs[member].axes == axes && !point.has(member));
    let pass = Pass::new(frame, &members);
    // Looking for what is the same in all rounds finds only earlier passes.
    point.prepare(&pass.operands());
    let range = frame.whole(pass.axis);
    let (state, elements) = match point.vector_in(axes) {
        Some((_, lanes)) => (down_columns(point, &pass, range, lanes.count), pass.elements(false)),
        None => (along_row(point, &pass, range), pass.elements(true)),
    };
    for (id, place) in pass.results() {
        point.set(id, code.convert(state[place], elements[place], frame.element(id)));
    }
    for (id, origin) in kept_by(point, &pass.operands()) {
        point.read_from(id, View { origin, strides: vec![(pass.axis, code.int(1))] });
    }
}

/// A block's state for each lane of `point`.
pub fn down_columns<'c>(point: &Point<'_, 'c>, pass: &Pass<'c>, range: Range<'c>, lanes: i64) -> Vec<Value<'c>> {
    let empty = pass.empty(range.start, Some(lanes));
    point.frame.code.fold(range, 1, &empty, |position, state| pass.step(&mut point.at(pass.axis, position), state))
}

/// Vectors of several registers give a light loop independent chains of additions.
pub fn sweep_for(subject: Subject<'_>, pass: &Pass<'_>, axis: AxisId) -> Sweep {
    let round = subject.round(&pass.operands(), axis);
    let cost = subject.cost(&round, axis) + 2 * pass.elements(false).len() as i64;
    let mut lanes = subject.register_lanes(&round, pass.widest_element());
    let registers = if cost < HEAVY_COST / 2 {
        4
    } else if cost < 2 * HEAVY_COST {
        2
    } else {
        1
    };
    // A short axis would leave most of a long vector empty.
    let may_be_short = subject.passes().len() > 1 && axis == pass.axis;
    let fills = |count: i64| match subject.bound(axis) {
        Some(extent) => extent % (count * lanes) == 0 || extent > 4 * count * lanes,
        None => count == 2 || !may_be_short,
    };
    lanes *= [4, 2].into_iter().find(|&count| count <= registers && fills(count)).unwrap_or(1);
    let lanes = subject.fitting_lanes(axis, lanes);
    Sweep { axis, lanes, always_masked: cost >= HEAVY_COST && subject.vectors.has_mask_registers(), is_regular: true }
}

/// The longest vector of any pass along a row.
pub fn most_lanes(frame: &Frame<'_>, k: AxisId) -> i64 {
    frame.passes().iter().map(|pass| sweep_for(frame.subject, &Pass::new(frame, pass), k).lanes).max().unwrap_or(1)
}

/// The total of a range of the reducing axis, which starts at a multiple of any number of lanes.
pub fn along_row<'c>(point: &Point<'_, 'c>, pass: &Pass<'c>, range: Range<'c>) -> Vec<Value<'c>> {
    along_rows(std::slice::from_ref(point), pass, sweep_for(point.frame.subject, pass, pass.axis), range)
}

/// The totals of several rows, one after another.
fn along_rows<'c>(rows: &[Point<'_, 'c>], pass: &Pass<'c>, sweep: Sweep, range: Range<'c>) -> Vec<Value<'c>> {
    let (frame, kept, size) = (rows[0].frame, kept_by(&rows[0], &pass.operands()), pass.elements(false).len());
    // While the last of several passes works in the cache, memory would be idle.
    let passes = frame.passes();
    let is_last = passes.len() > 1 && pass.results().any(|(id, _)| passes[passes.len() - 1].contains(&id));
    let rows_ahead = match rows {
        [row] if is_last => row.rows_together,
        _ if passes.len() == 1 => traffic::rows_ahead(frame, pass.axis),
        _ => frame.code.int(0),
    };
    let next_row = frame.free_axes().pop().filter(|_| !rows_ahead.is(0));
    let loads = frame.round(&frame.operands_of(&passes.concat()), pass.axis);
    let step = |mut point: Point<'_, 'c>, state: &[Value<'c>]| {
        for &(id, row) in &kept {
            row.at(point.position(pass.axis)).store_lanes(point.value(id), Lanes::all(sweep.lanes));
        }
        next_row.into_iter().for_each(|axis| point.prefetch(&loads, axis, rows_ahead));
        pass.step(&mut point, state)
    };
    let block = |block: Range<'c>| {
        let empty = pass.empty(block.start, Some(sweep.lanes)).repeat(rows.len());
        let states = rows[0].carrying_sweep(sweep, block, &empty, |first, states| {
            rows.iter().zip(states.chunks(size)).flat_map(|(row, state)| step(row.beside(&first), state)).collect()
        });
        states.chunks(size).flat_map(|state| pass.widen(&pass.collapse(state))).collect::<Vec<_>>()
    };
    let length = range.length().known().or(frame.bound(pass.axis));
    let sizes =
        (1..=if pass.has_f64_sum() { SUM_LEVELS } else { 1 }).map(|level| BLOCK_ROUNDS.pow(level) * sweep.lanes);
    let sizes: Vec<_> = sizes.filter(|&size| length.is_none_or(|length| length > size)).collect();
    in_blocks(pass, rows.len(), &sizes, range, &block)
}

/// Merges what `block` gives for that many rows, in blocks of the first size, which lie in blocks of the next.
fn in_blocks<'c>(
    pass: &Pass<'c>,
    rows: usize,
    sizes: &[i64],
    range: Range<'c>,
    block: &dyn Fn(Range<'c>) -> Vec<Value<'c>>,
) -> Vec<Value<'c>> {
    let Some((&size, smaller)) = sizes.split_last() else { return block(range) };
    let empty = pass.widen(&pass.empty(range.start, None));
    range.carrying_blocks(size, &empty.repeat(rows), |range, totals| {
        let new = in_blocks(pass, rows, smaller, range, block);
        totals
            .chunks(empty.len())
            .zip(new.chunks(empty.len()))
            .flat_map(|(total, new)| pass.merge(total, new))
            .collect()
    })
}

/// Whether the group is one light pass over each of many rows.
pub fn suits_rows_abreast(subject: Subject<'_>) -> bool {
    let (passes, free) = (subject.passes(), subject.free_axes());
    let (Some(k), Some(&last), [pass]) = (subject.reducing_axis(), free.last(), &passes[..]) else { return false };
    let [only] = pass[..] else { return false };
    let is_short_sum = matches!(subject.reduction(only), Some((Reduction::Sum, _)))
        && subject.known_extent(k).is_some_and(|length| length < SHORTEST_ABREAST);
    subject.known_extent(last).is_none_or(|rows| rows >= 4 * ROWS_ABREAST)
        && !is_short_sum
        && subject.exprs[only].axes.contains(last)
        && subject.cost(&subject.round(&subject.operands_of(pass), k), k) < HEAVY_COST / 2
}

/// Reduces and stores those rows, a few at a time.
pub fn abreast<'c>(point: &Point<'_, 'c>, axis: AxisId, rows: Range<'c>) {
    let (frame, code) = (point.frame, point.frame.code);
    let pass = Pass::new(frame, &frame.passes()[0]);
    let (sweep, elements) = (sweep_for(frame.subject, &pass, pass.axis), pass.elements(true));
    let register = frame.register_lanes(&frame.round(&pass.operands(), pass.axis), pass.widest_element());
    let sweep = Sweep { lanes: sweep.lanes.min(ABREAST_REGISTERS * register), ..sweep };
    rows.blocks(ROWS_ABREAST, |few| {
        // Past the edge, the last row is read again.
        let mut rows: Vec<_> =
            (0..ROWS_ABREAST).map(|row| point.at(axis, (few.start + row).min(few.end - 1))).collect();
        rows.iter_mut().for_each(|row| row.prepare(&pass.operands()));
        let totals = along_rows(&rows, &pass, sweep, frame.whole(pass.axis));
        let mut point = point.clone();
        for (id, place) in pass.results() {
            let results = code.address(code.stack(8 * ROWS_ABREAST), elements[place]);
            (0..)
                .zip(totals.chunks(elements.len()))
                .for_each(|(row, total): (i64, _)| results.at(row).store(total[place]));
            point.read_from(
                id,
                View { origin: results.at(code.int(0) - few.start), strides: vec![(axis, code.int(1))] },
            );
        }
        code.each(few, 1, |row| nest::store(&mut point.at(axis, row)));
    });
}

/// What the pass with these operands has to leave for later ones.
pub fn kept_by<'c>(point: &Point<'_, 'c>, operands: &[ExprId]) -> Vec<(ExprId, Address<'c>)> {
    let computed = point.frame.needed(operands.iter().copied(), |id| point.has(id));
    point.kept.iter().copied().filter(|kept| computed.contains(&kept.0)).collect()
}

/// The costly expressions along a row that more than one pass needs.
pub fn worth_keeping(subject: Subject<'_>, k: AxisId) -> Vec<ExprId> {
    let mut passes: Vec<_> = subject.passes().iter().map(|pass| subject.operands_of(pass)).collect();
    passes.extend(subject.stores_rows().then(|| subject.roots()));
    let (mut seen, mut kept) = (vec![false; subject.exprs.len()], Vec::new());
    for roots in passes {
        let is_outside = |id: ExprId| !subject.exprs[id].axes.contains(k) || seen[id.index()];
        let fresh = subject.needed(roots.iter().copied(), is_outside);
        for id in fresh.iter().flat_map(|&id| subject.exprs[id].kind.operands()).chain(roots) {
            let is_plain = matches!(subject.exprs[id].kind, ExprKind::Index(_) | ExprKind::Within(_));
            if seen[id.index()]
                && !is_plain
                && !kept.contains(&id)
                && subject.cost(&subject.round(&[id], k), k) >= KEPT_COST
            {
                kept.push(id);
            }
        }
        fresh.into_iter().for_each(|id| seen[id.index()] = true);
    }
    kept
}
