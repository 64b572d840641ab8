//! Checks the arguments of `printf` and its relatives against a literal format.

use thrust_diagnostics::Diagnostic;
use thrust_ir::{FloatType, FunctionId};

use crate::analyzer::{Analyzer, count, warning};
use crate::expr::{Kind, NodeId};
use crate::types::Ty;

const PRINTERS: [&str; 5] = ["printf", "fprintf", "dprintf", "sprintf", "snprintf"];

/// What a conversion reads from the argument list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Integer { bits: u32 },
    Double,
    LongDouble,
    Pointer,
}

/// Each conversion that takes an argument, with its text. `None` for a format that goes beyond standard C.
fn conversions(mut rest: &str, pointer_bits: u32, long_bits: u32) -> Option<Vec<(&str, Reading)>> {
    let mut found = Vec::new();
    while let Some(start) = rest.find('%') {
        let letter = start + 1 + rest[start + 1..].find(|c| !"-+ #0123456789.*hlLjzt".contains(c))?;
        let (text, after) = rest[start..].split_at_checked(letter + 1 - start)?;
        rest = after;
        found.extend(text.matches('*').map(|_| (text, Reading::Integer { bits: 32 })));
        let reading = match text.as_bytes()[text.len() - 1] {
            b'%' => continue,
            b'c' => Reading::Integer { bits: 32 },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => Reading::Integer {
                bits: match text {
                    _ if text.contains("ll") || text.contains('j') => 64,
                    _ if text.contains('l') => long_bits,
                    _ if text.contains(['z', 't']) => pointer_bits,
                    _ => 32,
                },
            },
            letter if b"fFeEgGaA".contains(&letter) && text.contains('L') => Reading::LongDouble,
            letter if b"fFeEgGaA".contains(&letter) => Reading::Double,
            b's' | b'p' | b'n' => Reading::Pointer,
            _ => return None,
        };
        found.push((text, reading));
    }
    Some(found)
}

impl Analyzer<'_> {
    /// Takes the extra arguments after their promotion.
    pub fn lint_format(&mut self, callee: FunctionId, format: NodeId, extra: &[NodeId]) -> Option<()> {
        let Kind::Text(bytes) = self.nodes[format].kind else { return None };
        PRINTERS.contains(&self.program.functions[callee].symbol.as_str()).then_some(())?;
        let pointer_bits = self.types.int(Ty::USIZE)?.bits;
        let long_bits = if self.options.target.is_windows() { 32 } else { pointer_bits };
        let wanted = conversions(str::from_utf8(bytes).ok()?, pointer_bits, long_bits)?;
        if wanted.len() != extra.len() {
            let message = format!("this format takes {}, but gets {}", count(wanted.len(), "argument"), extra.len());
            let diagnostic = warning("W0039", message).at(self.nodes[format].span, "");
            let help = bytes.contains(&b'{').then_some("formats are C's: `%d`, `%lld`, `%g`, `%s`");
            self.warn(diagnostic.maybe_help(help));
            return None;
        }
        for (&(text, reading), &argument) in wanted.iter().zip(extra) {
            if let Some(diagnostic) = self.misread(text, reading, argument) {
                self.warn_of_value(diagnostic);
            }
        }
        Some(())
    }

    fn misread(&self, conversion: &str, reading: Reading, argument: NodeId) -> Option<Diagnostic> {
        let (ty, span) = (self.ty(argument), self.nodes[argument].span);
        if reading != Reading::Pointer && self.implicit_place(argument).is_some() {
            let diagnostic = warning("W0039", format!("`{conversion}` gets an address")).at(span, "");
            return Some(diagnostic.help("`s.f` and `a[i]` are addresses; the values are `s->f` and `a->[i]`"));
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
            Reading::Double => "a float",
            Reading::LongDouble => "C's `long double`",
            Reading::Pointer if conversion.ends_with('s') => "a `CString`",
            Reading::Pointer => "a pointer",
        };
        let diagnostic = warning("W0039", format!("`{conversion}` expects {expected}"));
        let help = suited.map(|suited| format!("print it with `{suited}`, or cast it"));
        Some(diagnostic.at(span, format!("this is passed as `{}`", self.show(ty))).maybe_help(help))
    }
}
