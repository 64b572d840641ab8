//! Checks the arguments of `printf`, `scanf` and their relatives against a literal format.

use thrust_diagnostics::Diagnostic;
use thrust_ir::{FloatType, FunctionId};

use super::ADDRESS_AND_VALUE;
use crate::analyzer::{Analyzer, count, warning};
use crate::expr::{Kind, NodeId};
use crate::types::{Ty, TyKind};

const PRINTERS: [&str; 5] = ["printf", "fprintf", "dprintf", "sprintf", "snprintf"];
const SCANNERS: [&str; 3] = ["scanf", "fscanf", "sscanf"];

/// What a conversion reads from the argument list, or for `scanf` what it stores through its argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Integer { bits: u32 },
    Single,
    Double,
    LongDouble,
    Pointer,
}

/// The widths of C's types on the target.
#[derive(Clone, Copy)]
struct Widths {
    pointer: u32,
    long: u32,
}

impl Widths {
    /// Of the integer that a conversion's size letters name.
    fn of(self, conversion: &str) -> u32 {
        match conversion {
            _ if conversion.contains("ll") || conversion.contains('j') => 64,
            _ if conversion.contains('l') => self.long,
            _ if conversion.contains(['z', 't']) => self.pointer,
            _ if conversion.contains("hh") => 8,
            _ if conversion.contains('h') => 16,
            _ => 32,
        }
    }
}

/// Splits a text that starts with `%` after its conversion's letter.
fn split_conversion(text: &str) -> Option<(&str, &str)> {
    text.split_at_checked(2 + text[1..].find(|c| !"-+ #0123456789.*hlLjzt".contains(c))?)
}

/// Each conversion that takes an argument, with its text. `None` for a format that goes beyond standard C.
fn printed(mut rest: &str, widths: Widths) -> Option<Vec<(&str, Reading)>> {
    let mut found = Vec::new();
    while let Some(start) = rest.find('%') {
        let (text, after) = split_conversion(&rest[start..])?;
        rest = after;
        found.extend(text.matches('*').map(|_| (text, Reading::Integer { bits: 32 })));
        let reading = match text.as_bytes()[text.len() - 1] {
            b'%' => continue,
            b'c' => Reading::Integer { bits: 32 },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => Reading::Integer { bits: widths.of(text).max(32) },
            letter if b"fFeEgGaA".contains(&letter) && text.contains('L') => Reading::LongDouble,
            letter if b"fFeEgGaA".contains(&letter) => Reading::Double,
            b's' | b'p' | b'n' => Reading::Pointer,
            _ => return None,
        };
        found.push((text, reading));
    }
    Some(found)
}

/// The same for `scanf`. `Pointer` is for what may be stored anywhere: text, and an address.
fn scanned(mut rest: &str, widths: Widths) -> Option<Vec<(&str, Reading)>> {
    let mut found = Vec::new();
    while let Some(start) = rest.find('%') {
        let (text, after) = split_conversion(&rest[start..])?;
        rest = after;
        let reading = match text.as_bytes()[text.len() - 1] {
            b'%' => continue,
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'n' => Reading::Integer { bits: widths.of(text) },
            letter if b"fFeEgGaA".contains(&letter) && text.contains('L') => Reading::LongDouble,
            letter if b"fFeEgGaA".contains(&letter) && text.contains('l') => Reading::Double,
            letter if b"fFeEgGaA".contains(&letter) => Reading::Single,
            b'c' | b's' | b'p' => Reading::Pointer,
            b'[' => {
                // A `]` that comes first belongs to the set.
                rest = rest.strip_prefix('^').unwrap_or(rest).get(1..)?.split_once(']')?.1;
                Reading::Pointer
            }
            _ => return None,
        };
        found.extend((!text.contains('*')).then_some((text, reading)));
    }
    Some(found)
}

impl Analyzer<'_> {
    /// Takes the extra arguments after their promotion.
    pub fn lint_format(&mut self, callee: FunctionId, format: NodeId, extra: &[NodeId]) -> Option<()> {
        let Kind::Text(bytes) = self.nodes[format].kind else { return None };
        let symbol = self.program.functions[callee].symbol.as_str();
        let scans = SCANNERS.contains(&symbol);
        (scans || PRINTERS.contains(&symbol)).then_some(())?;
        let pointer = self.types.int(Ty::USIZE)?.bits;
        let widths = Widths { pointer, long: if self.options.target.is_windows() { 32 } else { pointer } };
        let wanted = if scans { scanned } else { printed }(str::from_utf8(bytes).ok()?, widths)?;
        if wanted.len() != extra.len() {
            let message = format!("this format takes {}, but gets {}", count(wanted.len(), "argument"), extra.len());
            let diagnostic = warning("W0039", message).at(self.nodes[format].span, "");
            let help = bytes.contains(&b'{').then_some("formats are C's: `%d`, `%lld`, `%g`, `%s`");
            self.warn(diagnostic.maybe_help(help));
            return None;
        }
        let check = if scans { Self::misstored } else { Self::misread };
        for (&(text, reading), &argument) in wanted.iter().zip(extra) {
            if let Some(diagnostic) = check(self, text, reading, argument) {
                self.warn_of_value(diagnostic);
            }
        }
        Some(())
    }

    fn misstored(&self, conversion: &str, reading: Reading, argument: NodeId) -> Option<Diagnostic> {
        let (ty, span) = (self.ty(argument), self.nodes[argument].span);
        let place = match self.types.kind(ty) {
            TyKind::Pointer { to, .. } | TyKind::Thin { element: to, .. } => self.types.bare(to),
            _ => {
                let diagnostic = warning("W0039", format!("`{conversion}` needs an address to store at"));
                let help = format!("write `ref {}`", self.quote(span, "…"));
                return Some(diagnostic.at(span, "this is a value").help(help));
            }
        };
        let (room, suited) = match (self.types.int(place), place) {
            (Some(int), _) => {
                let size = match int.bits {
                    _ if place == Ty::USIZE || place == Ty::SSIZE => "z",
                    8 => "hh",
                    16 => "h",
                    32 => "",
                    _ => "ll",
                };
                (Reading::Integer { bits: int.bits }, format!("%{size}{}", if int.signed { 'd' } else { 'u' }))
            }
            (_, Ty::F32) => (Reading::Single, "%f".into()),
            (_, Ty::F64) => (Reading::Double, "%lf".into()),
            _ => return None,
        };
        let stored = match reading {
            _ if reading == room => return None,
            Reading::Pointer | Reading::LongDouble => return None,
            Reading::Integer { bits } => &format!("an integer of {bits} bits"),
            Reading::Single => "an `f32`",
            Reading::Double => "an `f64`",
        };
        let diagnostic = warning("W0039", format!("`{conversion}` stores {stored}"));
        Some(diagnostic.at(span, format!("this is `{}`", self.show(ty))).help(format!("read it with `{suited}`")))
    }

    fn misread(&self, conversion: &str, reading: Reading, argument: NodeId) -> Option<Diagnostic> {
        let (ty, span) = (self.ty(argument), self.nodes[argument].span);
        if reading != Reading::Pointer && self.implicit_place(argument).is_some() {
            let diagnostic = warning("W0039", format!("`{conversion}` gets an address")).at(span, "");
            return Some(diagnostic.help(ADDRESS_AND_VALUE));
        }
        let written = if let Kind::Convert(narrow) = self.nodes[argument].kind { self.ty(narrow) } else { ty };
        let (passed, suited) = match (self.types.int(ty), self.types.float(ty)) {
            (Some(int), _) => {
                let suited = match (int.bits, self.is_signed(written)) {
                    _ if ty == Ty::USIZE => Some("%zu"),
                    _ if ty == Ty::SSIZE => Some("%zd"),
                    (32, signed) => Some(if signed { "%d" } else { "%u" }),
                    (64, signed) => Some(if signed { "%lld" } else { "%llu" }),
                    _ => None,
                };
                (Some(Reading::Integer { bits: int.bits }), suited)
            }
            (_, Some(FloatType::F64)) => (Some(Reading::Double), Some("%g")),
            (_, Some(_)) => (Some(Reading::LongDouble), Some("%Lg")),
            _ if ty == Ty::STRING => (Some(Reading::Pointer), Some("%s")),
            _ if self.types.is_pointer_like(ty) => (Some(Reading::Pointer), Some("%p")),
            _ => (None, None),
        };
        let expected = match reading {
            _ if passed == Some(reading) => return None,
            Reading::Integer { bits } => &format!("an integer of {bits} bits"),
            Reading::Single | Reading::Double => "a float",
            Reading::LongDouble => "C's `long double`",
            Reading::Pointer if conversion.ends_with('s') => "a `CString`",
            Reading::Pointer => "a pointer",
        };
        let diagnostic = warning("W0039", format!("`{conversion}` expects {expected}"));
        let help = suited.map(|suited| format!("print it with `{suited}`, or cast it"));
        Some(diagnostic.at(span, format!("this is passed as `{}`", self.show(ty))).maybe_help(help))
    }
}
