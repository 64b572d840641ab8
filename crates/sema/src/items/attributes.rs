//! Which attributes and modifiers exist, where they may stand, and what their arguments mean.

use std::ops::RangeInclusive;

use thrust_ir::{Access, Convention, Ordering, ThreadModel};
use thrust_syntax::ast::{Attribute, ExprKind, Modifier, Modifiers};

use crate::analyzer::{Analyzer, count, error, warning};

const MAX_ALIGNMENT: u64 = 128;

/// A set of the kinds of declaration that attributes stand on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Site(u8);

impl Site {
    pub const FUNCTION: Site = Site(1);
    pub const INTRINSIC: Site = Site(2);
    pub const ASSEMBLY: Site = Site(4);
    pub const FUNCTION_TYPE: Site = Site(8);
    pub const GLOBAL: Site = Site(16);
    pub const VARIABLE: Site = Site(32);
    pub const STRUCT: Site = Site(64);
    /// An enum or an alias.
    pub const OTHER: Site = Site(128);
    const CODE: Site = Site::FUNCTION.or(Site::ASSEMBLY);
    const ITEM: Site = Site(!(Site::FUNCTION_TYPE.0 | Site::VARIABLE.0));

    const fn or(self, other: Site) -> Site {
        Site(self.0 | other.0)
    }
}

/// Each with where it has an effect and how many arguments it takes.
#[rustfmt::skip]
const ATTRIBUTES: &[(&str, Site, RangeInclusive<usize>)] = &[
    ("@public", Site::ITEM, 0..=0),
    ("@extern", Site::CODE.or(Site::GLOBAL), 1..=1),
    ("@entrypoint", Site::CODE, 0..=0),
    ("@linkage", Site::CODE.or(Site::GLOBAL), 1..=1),
    ("@convention", Site::CODE.or(Site::FUNCTION_TYPE), 1..=1),
    ("@arbitraryArgs", Site::FUNCTION.or(Site::FUNCTION_TYPE).or(Site::INTRINSIC), 0..=0),
    ("@noArgCount", Site::FUNCTION.or(Site::FUNCTION_TYPE), 0..=0),
    ("@promote", Site::FUNCTION, 0..=usize::MAX),
    ("@constructor", Site::FUNCTION, 0..=0),
    ("@destructor", Site::FUNCTION, 0..=0),
    ("@deallocator", Site::FUNCTION, 0..=0),
    ("@dealloc", Site::VARIABLE, 0..=1),
    ("@heap", Site::VARIABLE, 0..=0),
    ("@align", Site::VARIABLE.or(Site::GLOBAL).or(Site::STRUCT), 1..=1),
    ("@packed", Site::STRUCT, 0..=0),
    ("@inline", Site::CODE, 0..=0),
    ("@alwaysInline", Site::CODE, 0..=0),
    ("@noInline", Site::CODE, 0..=0),
    ("@hot", Site::CODE, 0..=0),
    ("@minSize", Site::CODE, 0..=0),
    ("@optFuzzing", Site::CODE, 0..=0),
    ("@noReturn", Site::CODE.or(Site::INTRINSIC), 0..=0),
    ("@noUnwind", Site::CODE, 0..=0),
    ("@preciseFloatingPoint", Site::CODE, 0..=0),
    ("@fastMath", Site::FUNCTION, 0..=0),
    ("@weakStack", Site::CODE, 0..=0),
    ("@strongStack", Site::CODE, 0..=0),
    ("@safeStack", Site::CODE, 0..=0),
    ("@thunk", Site::CODE, 0..=0),
    ("@pure", Site::CODE, 0..=0),
    ("@kernel", Site::FUNCTION, 1..=3),
    ("@shared", Site::VARIABLE, 0..=0),
    ("@cuda", Site::FUNCTION, 0..=0),
    ("@simd", Site::CODE.or(Site::INTRINSIC), 0..=0),
    ("@asmSyntax", Site::ASSEMBLY, 1..=1),
    ("@asmSideEffects", Site::ASSEMBLY, 0..=0),
    ("@asmAlignStack", Site::ASSEMBLY, 0..=0),
    ("@asmThrowErrors", Site::ASSEMBLY, 0..=0),
];

const CONFLICTS: &[(&str, &str, &str)] = &[
    ("@inline", "@noInline", "E0033"),
    ("@alwaysInline", "@noInline", "E0033"),
    ("@inline", "@alwaysInline", "E0033"),
    ("@weakStack", "@strongStack", "E0033"),
    ("@fastMath", "@preciseFloatingPoint", "E0033"),
    ("@cuda", "@convention", "E0033"),
    ("@constructor", "@destructor", "E0012"),
];

/// The ordering that a modifier names.
pub(crate) fn ordering(modifier: Modifier) -> Option<Ordering> {
    Some(match modifier {
        Modifier::AtomicFree => Ordering::Unordered,
        Modifier::AtomicRelax => Ordering::Relaxed,
        Modifier::AtomicGrab => Ordering::Acquire,
        Modifier::AtomicDrop => Ordering::Release,
        Modifier::AtomicSync => Ordering::AcquireRelease,
        Modifier::AtomicStrict => Ordering::Sequential,
        _ => return None,
    })
}

pub(super) fn thread_model(modifiers: Modifiers) -> Option<ThreadModel> {
    let named = modifiers.iter().find_map(|(modifier, _)| match modifier {
        Modifier::ThreadDyn => Some(ThreadModel::GeneralDynamic),
        Modifier::ThreadLDyn => Some(ThreadModel::LocalDynamic),
        Modifier::ThreadInit => Some(ThreadModel::InitialExec),
        Modifier::ThreadExec => Some(ThreadModel::LocalExec),
        _ => None,
    });
    named.or(modifiers
        .iter()
        .any(|&(modifier, _)| modifier == Modifier::LazyThread)
        .then_some(ThreadModel::GeneralDynamic))
}

impl<'a> Analyzer<'a> {
    pub fn attribute(&self, attributes: &'a [Attribute<'a>], word: &str) -> Option<&'a Attribute<'a>> {
        attributes.iter().find(|attribute| self.text(attribute.name) == word)
    }

    pub fn check_attributes(&mut self, attributes: &'a [Attribute<'a>], site: Site) {
        for (position, attribute) in attributes.iter().enumerate() {
            let (word, span) = (self.text(attribute.name), attribute.span);
            let Some((_, sites, arity)) = ATTRIBUTES.iter().find(|known| known.0 == word) else {
                let diagnostic = error("E0001", format!("unknown attribute `{word}`")).at(attribute.name.span, "");
                return self.report(diagnostic.suggest(word, ATTRIBUTES.iter().map(|known| known.0)));
            };
            let earlier = &attributes[..position];
            let conflict = CONFLICTS.iter().find_map(|&(a, b, code)| {
                let other = if word == a { b } else { Some(a).filter(|_| word == b)? };
                Some((self.attribute(earlier, other)?, other, code))
            });
            if let Some(first) = self.attribute(earlier, word) {
                let diagnostic = error("E0033", format!("`{word}` is repeated")).at(span, "");
                return self.report(diagnostic.also(first.span, "first given here"));
            } else if let Some((first, other, code)) = conflict {
                self.report(error(code, format!("`{word}` contradicts `{other}`")).at(span, "").also(first.span, ""));
            } else if !arity.contains(&attribute.arguments.len()) {
                let takes = match (*arity.start(), *arity.end()) {
                    (least, most) if least == most => count(most, "argument"),
                    (least, most) => format!("{least} to {}", count(most, "argument")),
                };
                self.report(error("E0012", format!("`{word}` takes {takes}")).at(span, ""));
            } else if sites.0 & site.0 == 0 {
                self.warn(warning("W0001", format!("`{word}` has no effect here")).at(span, ""));
            }
        }
    }

    /// The string that an attribute takes, with its span.
    pub fn attribute_text(
        &mut self,
        attributes: &'a [Attribute<'a>],
        word: &str,
    ) -> Option<(&'a str, thrust_diagnostics::Span)> {
        let argument = self.attribute(attributes, word)?.arguments.first()?;
        if let ExprKind::String(bytes) = argument.kind
            && let Ok(text) = std::str::from_utf8(bytes.strip_suffix(&[0]).unwrap_or(bytes))
            && !text.is_empty()
            && !text.contains(char::is_control)
        {
            return Some((text, argument.span));
        }
        self.fail(error("E0012", format!("`{word}` takes a name in quotes")).at(argument.span, ""))
    }

    /// What `@align` asks for, or 1.
    pub fn alignment(&mut self, attributes: &'a [Attribute<'a>]) -> u32 {
        match self.attribute(attributes, "@align").and_then(|attribute| attribute.arguments.first()) {
            None => 1,
            Some(argument) => match argument.kind {
                ExprKind::Int(bytes) if bytes.is_power_of_two() && bytes <= MAX_ALIGNMENT => bytes as u32,
                _ => {
                    let message = format!("an alignment is a literal power of two, at most {MAX_ALIGNMENT}");
                    self.report(error("E0012", message).at(argument.span, ""));
                    1
                }
            },
        }
    }

    pub fn convention(&mut self, attributes: &'a [Attribute<'a>]) -> Convention {
        let (convention, span) =
            match (self.attribute(attributes, "@cuda"), self.attribute_text(attributes, "@convention")) {
                (Some(cuda), _) => (Convention::PTX_KERNEL, cuda.span),
                (None, None) => return Convention::C,
                (None, Some((name, span))) => (
                    Convention::named(name).unwrap_or_else(|| {
                        let diagnostic =
                            warning("W0002", format!("unknown calling convention `{name}`")).at(span, "`C` is used");
                        self.warn(diagnostic.suggest(name, Convention::all().map(|known| known.name)));
                        Convention::C
                    }),
                    span,
                ),
            };
        if !self.options.target.has_convention(convention) {
            let message =
                format!("the convention `{}` does not exist on {}", convention.name, self.options.target.arch());
            let for_kernels = "compile this file with `-target-triple nvptx64-nvidia-cuda`, or use `@kernel`";
            let help = (convention == Convention::PTX_KERNEL).then_some(for_kernels);
            self.report(error("E0024", message).at(span, "").maybe_help(help));
        }
        convention
    }

    /// How the modifiers say that memory is read and written.
    pub fn access(&mut self, modifiers: Modifiers) -> Access {
        let is_atomic = |modifier: Modifier| ordering(modifier).is_some() || modifier == Modifier::AtomicNone;
        let mut orderings = modifiers.iter().filter(|&&(modifier, _)| is_atomic(modifier));
        let first = orderings.next();
        if let (Some(first), Some(second)) = (first, orderings.next()) {
            self.report(error("E0033", "there is already an ordering").at(second.1, "").also(first.1, "this one"));
        }
        Access {
            volatile: modifiers.iter().any(|&(modifier, _)| modifier == Modifier::Volatile),
            ordering: first.and_then(|&(modifier, _)| ordering(modifier)),
        }
    }
}
