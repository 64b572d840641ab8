//! Builtins that describe the source, the target or the compiling machine, and those that report.

use super::{Builtin, Use, entry};
use crate::MachineFact;
use crate::analyzer::{Analyzer, error, warning};
use crate::expr::NodeId;
use crate::target::QUESTIONS;
use crate::types::Ty;

pub(super) const BUILTINS: &[Builtin] = &[
    ("staticAssert", 2, static_assert),
    ("compileError", 1, |this, call| {
        let message = message(this, call, 0)?;
        this.fail(error("E0019", message).at(call.span, ""))
    }),
    ("compileWarning", 1, |this, call| {
        let message = message(this, call, 0)?;
        this.report(warning("W0031", message).at(call.span, ""));
        nothing(this, call)
    }),
    ("stringLength", 1, |this, call| {
        let length = this.constant_text(call.argument(0), "the string")?.len();
        size(this, call, length as u64)
    }),
    ("file", 0, |this, call| {
        let path = this.sources.file(this.modules[this.frame.module].file).path().display().to_string();
        text(this, call, &path)
    }),
    ("fileLine", 0, |this, call| Some(this.literal(this.sources.locate(call.span)?.line.into(), Ty::U32, call.span))),
    ("currentFuncName", 0, |this, call| match this.frame.body.function {
        Some(function) => text(this, call, this.text(this.decls[this.instances[&function].decl].ast.name)),
        None => this.fail(error("E0019", "`currentFuncName` is outside any function").at(call.span, "")),
    }),
    ("compilerVersion", 0, |this, call| text(this, call, env!("CARGO_PKG_VERSION"))),
    ("debugBuild", 0, |this, call| truth(this, call, this.options.debug_build)),
    ("checkedBuild", 0, |this, call| truth(this, call, this.options.checked_build)),
    ("targetOS", 0, |this, call| text(this, call, this.options.target.os())),
    ("targetArch", 0, |this, call| text(this, call, this.options.target.arch())),
    ("targetVendor", 0, |this, call| text(this, call, this.options.target.vendor())),
    ("targetAbi", 0, |this, call| text(this, call, this.options.target.environment())),
    ("targetTriple", 0, |this, call| text(this, call, &this.options.target.triple)),
    ("targetCPU", 0, |this, call| text(this, call, &this.options.target.cpu)),
    ("targetCpuFeatures", 0, |this, call| text(this, call, &this.options.target.features.join(","))),
    ("hasFeature", 1, |this, call| {
        let name = message(this, call, 0)?;
        truth(this, call, this.options.target.features.iter().any(|feature| feature == name.trim_start_matches('+')))
    }),
    ("pointerWidth", 0, pointer_width),
    ("isizeWidth", 0, pointer_width),
    ("usizeWidth", 0, pointer_width),
    ("pointerAlign", 0, |this, call| size(this, call, this.options.target.layout.pointer.align)),
    ("maxAlignment", 0, |this, call| {
        let layout = &this.options.target.layout;
        size(this, call, layout.int_aligns.into_iter().chain(layout.float_aligns).max()?)
    }),
    ("hostOsName", 0, |this, call| text(this, call, std::env::consts::OS)),
    ("hostArch", 0, |this, call| text(this, call, std::env::consts::ARCH)),
    ("hostEndian", 0, |this, call| text(this, call, if cfg!(target_endian = "big") { "big" } else { "little" })),
    ("hostName", 0, |this, call| match this.host.machine_name() {
        Some(name) => text(this, call, &name),
        None => unavailable(this, call),
    }),
    ("currentTimestamp", 0, |this, call| machine_fact(this, call, MachineFact::Timestamp)),
    ("processorCount", 0, |this, call| machine_fact(this, call, MachineFact::ProcessorCount)),
    ("pageSize", 0, |this, call| machine_fact(this, call, MachineFact::PageSize)),
    ("cpuCacheLineSize", 0, |this, call| machine_fact(this, call, MachineFact::CacheLineSize)),
];

fn truth(this: &mut Analyzer, call: Use, value: bool) -> Option<NodeId> {
    Some(this.literal(value.into(), Ty::BOOL, call.span))
}

fn size(this: &mut Analyzer, call: Use, value: u64) -> Option<NodeId> {
    Some(this.integer_literal(value.into(), Ty::USIZE, call.span))
}

fn text(this: &mut Analyzer, call: Use, value: &str) -> Option<NodeId> {
    let bytes = this.arena.alloc_slice_copy(&[value.as_bytes(), &[0]].concat());
    Some(this.string_literal(bytes, call.span))
}

/// A `void` without effects, which is therefore never emitted.
fn nothing(this: &mut Analyzer, call: Use) -> Option<NodeId> {
    Some(this.bits(0, Ty::VOID, call.span))
}

fn message<'a>(this: &mut Analyzer<'a>, call: Use<'a>, position: usize) -> Option<String> {
    Some(String::from_utf8_lossy(&this.constant_text(call.argument(position), "this text")?).into_owned())
}

fn static_assert<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let (condition, message) = (this.expect(call.argument(0), Ty::BOOL)?, message(this, call, 1)?);
    let label = match this.evaluate(condition).map(|value| value.bits()) {
        Ok(Some(1)) => return nothing(this, call),
        Ok(_) => "this is false",
        Err(culprit) => culprit.map(|_| "this is not constant")?,
    };
    this.fail(error("E0019", format!("static assertion failed: {message}")).at(call.argument(0).span, label))
}

fn pointer_width<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    size(this, call, this.options.target.layout.pointer.size * 8)
}

pub(super) fn target_question<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    truth(this, call, entry(QUESTIONS, call)?(&this.options.target))
}

fn machine_fact(this: &mut Analyzer, call: Use, fact: MachineFact) -> Option<NodeId> {
    match this.host.machine_fact(fact) {
        Some(number) => size(this, call, number),
        None => unavailable(this, call),
    }
}

fn unavailable(this: &mut Analyzer, call: Use) -> Option<NodeId> {
    this.fail(error("E0048", format!("`{}` is not known on this machine", call.name)).at(call.span, ""))
}
