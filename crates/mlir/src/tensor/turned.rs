//! Inputs that are contiguous along another axis than the output. They are turned round in blocks, and read from there.

use thrust_tensor::{AxisId, ExprId, ExprKind, Size};

use super::analysis::Subject;
use super::element::Element;
use super::frame::Frame;
use super::memory::Scratch;
use super::number::{Int, Range};
use super::point::{Point, Sweep, View};
use super::traffic::Traffic;
use super::{nest, transpose};

/// A block's rows, and the bytes of each. Within the caches, long stores count most, and beyond them long reads.
const CACHED_BLOCK: (i64, i64) = (128, 512);
const STREAMED_BLOCK: (i64, i64) = (512, 256);
const MOST_LOADS: usize = 4;

pub struct Turned {
    /// The loads are contiguous along it.
    pub axis: AxisId,
    loads: Vec<ExprId>,
}

impl Turned {
    pub fn find(subject: Subject<'_>, vector: AxisId) -> Option<Turned> {
        let is_long = |axis| subject.known_extent(axis).is_none_or(|extent| extent >= 8);
        let along = |id: ExprId| match &subject.exprs[id].kind {
            ExprKind::Load { index, guard: None, .. } if index.lookups.is_empty() => {
                let is_strided = !matches!(index.stride(vector), Size::Const(0..=4));
                index
                    .strides
                    .iter()
                    .find(|term| is_strided && term.1 == Size::Const(1) && is_long(term.0))
                    .map(|term| term.0)
            }
            _ => None,
        };
        let mut loads = subject.round(&subject.roots(), vector);
        let axis = loads.iter().find_map(|&id| along(id)).filter(|_| is_long(vector))?;
        loads.retain(|&id| along(id) == Some(axis));
        loads.truncate(MOST_LOADS);
        Some(Turned { axis, loads })
    }

    /// A block's extents: along [`Self::axis`], and along the vectors.
    pub fn block<'c>(&self, frame: &Frame<'c>) -> (Int<'c>, Int<'c>) {
        let widest =
            self.loads.iter().map(|&id| frame.element(id).bytes()).fold(frame.output.element.bytes(), i64::max);
        let streams = Traffic::outgrows_caches(frame);
        let columns = streams.choose(STREAMED_BLOCK.1 / widest, CACHED_BLOCK.1 / widest);
        (streams.choose(STREAMED_BLOCK.0, CACHED_BLOCK.0), columns)
    }

    pub fn store<'c>(&self, point: &Point<'_, 'c>, sweep: Sweep, rows: Range<'c>, columns: Range<'c>) {
        let (frame, code) = (point.frame, point.frame.code);
        let (height, width) = self.block(frame);
        let bytes: i64 = self.loads.iter().map(|&id| frame.element(id).bytes()).sum();
        let (mut point, mut block) =
            (point.clone(), code.scratch(Scratch::Left, Element::Unsigned(8), height * width * bytes));
        point.traffic = Traffic::in_blocks(frame, width);
        block.exists().then(|| {
            columns.blocks(width, |columns| {
                let corner = point.at(self.axis, rows.start).at(sweep.axis, columns.start);
                for &id in &self.loads {
                    let ExprKind::Load { input, index, .. } = &frame.group.exprs[id].kind else { continue };
                    block = block.of(frame.element(id));
                    let from = (corner.locate(frame.inputs[*input], index), frame.size(index.stride(sweep.axis)));
                    transpose::copy(code, (block, width), from, rows.length(), columns.length());
                    let origin = block.at(code.int(0) - rows.start * width - columns.start);
                    point.read_from(id, View { origin, strides: vec![(self.axis, width), (sweep.axis, code.int(1))] });
                    block = block.at(height * width);
                }
                nest::store_rows(&point, (self.axis, rows), sweep, columns);
            })
        });
    }
}
