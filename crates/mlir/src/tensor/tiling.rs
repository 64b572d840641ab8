//! Cutting a nest of loops into boxes, one for each task.

use thrust_tensor::AxisId;

use super::frame::Frame;
use super::number::{Int, Range};

/// Work is a cost times the elements that it is paid for. This much takes a few microseconds, and less is not worth
/// handing to another thread.
const LEAST_WORK: i64 = 200_000;
/// Beyond this many tasks, they grow instead, since memory streams best in long runs.
pub const ENOUGH_TASKS: i64 = 128;

/// The work of a task, out of that total. It does not depend on the number of threads.
pub fn task_work(total: Int<'_>) -> Int<'_> {
    (total / ENOUGH_TASKS).max(LEAST_WORK)
}

#[derive(Clone, Copy)]
struct Cut<'c> {
    axis: AxisId,
    extent: Int<'c>,
    size: Int<'c>,
    count: Int<'c>,
}

/// The innermost axis first.
#[derive(Clone, Default)]
pub struct Tiling<'c>(Vec<Cut<'c>>);

/// A range for each axis that was cut.
pub struct Tile<'c>(Vec<(AxisId, Range<'c>)>);

impl<'c> Tiling<'c> {
    /// Cuts an axis into parts of that size, which is above 0.
    pub fn cut(&mut self, frame: &Frame<'c>, axis: AxisId, size: Int<'c>) {
        let extent = frame.extent(axis);
        self.0.push(Cut { axis, extent, size, count: extent.div_ceil(size).max(1) });
    }

    /// Cuts `axes`, last first, into even boxes of about that many rounds, whose sides are multiples of `unit`.
    pub fn cut_all(&mut self, frame: &Frame<'c>, axes: &[AxisId], mut rounds: Int<'c>, unit: impl Fn(AxisId) -> i64) {
        for &axis in axes.iter().rev() {
            let extent = frame.extent(axis).max(1);
            let size = extent.div_ceil((extent / rounds.max(1)).max(1)).round_up(unit(axis));
            self.cut(frame, axis, size);
            rounds = rounds / size.min(extent);
        }
    }

    pub fn tasks(&self, frame: &Frame<'c>) -> Int<'c> {
        self.0.iter().fold(frame.code.int(1), |tasks, cut| tasks * cut.count)
    }

    pub fn tile(&self, mut task: Int<'c>) -> Tile<'c> {
        let ranges = self.0.iter().map(|cut| {
            if cut.count.is(1) {
                return (cut.axis, cut.extent.range());
            }
            let start = task % cut.count * cut.size;
            task = task / cut.count;
            (cut.axis, Range { start, end: (start + cut.size).min(cut.extent) })
        });
        Tile(ranges.collect())
    }
}

impl<'c> Tile<'c> {
    pub fn range(&self, frame: &Frame<'c>, axis: AxisId) -> Range<'c> {
        self.0.iter().find(|cut| cut.0 == axis).map_or_else(|| frame.whole(axis), |cut| cut.1)
    }
}
