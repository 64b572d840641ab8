//! Several passes over each of many rows, as in a softmax. A pass ends in a long chain of dependent operations, so
//! short rows go through it a few at a time, and the processor overlaps their chains.

use thrust_tensor::{AxisId, ExprId};

use super::frame::Frame;
use super::memory::Scratch;
use super::number::{Condition, Int, Range};
use super::point::{Point, View};
use super::reduce;

/// The rows that go together have this many elements at most, and so stay in the first cache.
const ELEMENTS_TOGETHER: i64 = 1024;
const MOST_ROWS: i64 = 32;

fn together<'c>(frame: &Frame<'c>, k: AxisId) -> Int<'c> {
    (frame.code.int(ELEMENTS_TOGETHER) / frame.extent(k).max(1)).min(MOST_ROWS).max(1)
}

/// The room for a row of kept values. It holds whole vectors, which loads can follow sooner than masked ones.
fn kept_length<'c>(frame: &Frame<'c>, k: AxisId) -> Int<'c> {
    frame.extent(k).round_up(reduce::most_lanes(frame, k))
}

/// Gives the point working memory for what its passes keep, and says whether there is any.
pub fn prepare<'c>(point: &mut Point<'_, 'c>, k: AxisId) -> Condition<'c> {
    let (frame, kept) = (point.frame, reduce::worth_keeping(point.frame.subject, k));
    point.rows_together = together(frame, k);
    let Some(widest) = kept.iter().map(|&id| frame.element(id).in_memory()).max_by_key(|element| element.bytes())
    else {
        return frame.code.fact(true);
    };
    let length = kept_length(frame, k) * point.rows_together;
    let memory = frame.code.scratch(Scratch::Results, widest, length * kept.len() as i64);
    point.kept =
        (0..).zip(kept).map(|(row, id): (i64, _)| (id, memory.at(length * row).of(frame.element(id)))).collect();
    memory.exists()
}

/// Runs all passes over those rows, and then `finish` on each.
pub fn run<'f, 'c>(point: &Point<'f, 'c>, (axis, rows): (AxisId, Range<'c>), finish: impl FnOnce(Point<'f, 'c>)) {
    let (frame, code) = (point.frame, point.frame.code);
    let k = frame.reducing_axis().expect("rows are reduced");
    let length = kept_length(frame, k);
    rows.blocks(point.rows_together, |few| {
        let mut point = point.clone();
        let row_of = |point: &Point<'f, 'c>, row: Int<'c>| {
            let mut point = point.at(axis, row);
            point.kept.iter_mut().for_each(|kept| kept.1 = kept.1.at((row - few.start) * length));
            point
        };
        for mut pass in frame.passes().into_iter().filter(|_| !together(frame, k).is(1)) {
            pass.retain(|&id| !point.has(id));
            let places =
                |&id: &ExprId| code.address(code.stack(8 * MOST_ROWS), frame.element(id)).at(code.int(0) - few.start);
            let (results, kept): (Vec<_>, _) =
                (pass.iter().map(places).collect(), reduce::kept_by(&point, &frame.operands_of(&pass)));
            code.each(few, 1, |row| {
                let mut point = row_of(&point, row);
                pass.iter().zip(&results).for_each(|(&id, results)| results.at(row).store(point.value(id)));
            });
            for (id, origin) in pass.into_iter().zip(results) {
                point.read_from(id, View { origin, strides: vec![(axis, code.int(1))] });
            }
            for (id, first) in kept {
                let origin = first.at(code.int(0) - few.start * length);
                point.read_from(id, View { origin, strides: vec![(axis, length), (k, code.int(1))] });
            }
        }
        code.each(few, 1, |row| {
            let mut point = row_of(&point, row);
            point.prepare(&frame.roots());
            finish(point);
        });
    });
}
