//! How a group too large for the caches reads and writes memory.

use thrust_tensor::AxisId;

use super::element::Element;
use super::frame::Frame;
use super::number::{Condition, Int};

/// From this size on, an output and its inputs lie beyond the second cache.
const FAR_BYTES: i64 = 4 << 20;
/// An output of this size would push itself and the inputs out of the last cache.
const STREAMED_BYTES: i64 = 10 << 20;
/// What a core consumes while memory answers.
const AHEAD_BYTES: i64 = 1024;

#[derive(Clone, Copy)]
pub struct Traffic<'c> {
    /// Whether stores pass the caches by.
    pub streams: Condition<'c>,
    /// How many elements ahead the lines are asked for, or 0.
    pub ahead: Int<'c>,
}

fn output_bytes<'c>(frame: &Frame<'c>) -> Int<'c> {
    frame.volume(&frame.stored_axes()) * frame.output.element.bytes()
}

fn is_far<'c>(frame: &Frame<'c>) -> Condition<'c> {
    frame.code.int(FAR_BYTES).at_most(output_bytes(frame))
}

impl<'c> Traffic<'c> {
    pub fn cached(frame: &Frame<'c>) -> Traffic<'c> {
        Traffic { streams: frame.code.fact(false), ahead: frame.code.int(0) }
    }

    pub fn outgrows_caches(frame: &Frame<'c>) -> Condition<'c> {
        frame.code.int(STREAMED_BYTES).at_most(output_bytes(frame))
    }

    /// For an output that is written in scattered runs of that length, which the processor does not foresee.
    pub fn in_blocks(frame: &Frame<'c>, run: Int<'c>) -> Traffic<'c> {
        Traffic { streams: Traffic::outgrows_caches(frame), ahead: is_far(frame).choose(run, 0) }
    }

    pub fn in_order(frame: &Frame<'c>) -> Traffic<'c> {
        let code = frame.code;
        let mut streams = Traffic::outgrows_caches(frame) & code.fact(frame.short.is_none());
        if streams.known() != Some(false) {
            let answer = code.computed(code.query("thrust_rt_streams_well", &[], code.ty(Element::S64, None)));
            // An output in the place of an input is in the cache already.
            let inputs = frame.inputs.iter().map(|input| input.differs_from(frame.output));
            streams = inputs.fold(streams & code.int(0).less(answer), |all, differs| all & differs);
        }
        Traffic { streams, ahead: is_far(frame).choose(AHEAD_BYTES / frame.output.element.bytes(), 0) }
    }
}

/// How many rows ahead a reduction asks for, or 0. Short rows side by side look like no stream to the processor.
pub fn rows_ahead<'c>(frame: &Frame<'c>, k: AxisId) -> Int<'c> {
    let (code, bytes) = (frame.code, frame.inputs.first().map_or(1, |input| input.element.bytes()));
    let row = frame.extent(k).max(1) * bytes;
    let is_far = code.int(FAR_BYTES).at_most(frame.volume(&frame.free_axes()) * row);
    (is_far & row.at_most(AHEAD_BYTES)).choose(code.int(2 * AHEAD_BYTES).div_ceil(row).round_up(4), 0)
}
