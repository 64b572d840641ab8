//! Assembly in functions and outside them.

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Assembly, FloatType, Type, TypeId};

use super::Generator;
use super::calls::Operand;
use super::function::Frame;
use crate::Result;

/// LLVM hands this number back with an error in the text.
fn cookie(span: Span) -> u64 {
    u64::from(span.end - span.start) << 32 | u64::from(span.start)
}

pub fn span_of_cookie(cookie: u64) -> Span {
    Span::new(cookie as u32, (cookie as u32).saturating_add((cookie >> 32) as u32))
}

impl Generator<'_> {
    pub(super) fn add_top_level_assembly(&self) {
        for assembly in self.part.units.iter().filter_map(|&unit| self.program.units[unit].assembly.as_ref()) {
            if assembly.intel_syntax && self.target.family() == "x86" {
                self.module.add_assembly(&format!(".intel_syntax noprefix\n{}\n.att_syntax", assembly.text));
            } else {
                self.module.add_assembly(&assembly.text);
            }
        }
    }
}

impl Frame<'_, '_> {
    pub fn assembly_body(&mut self, assembly: &Assembly) -> Result<()> {
        let (map, result, is_x86) = (&self.shared.map, self.signature.result, self.shared.target.family() == "x86");
        if let Some(&ty) = self.signature.parameters.iter().chain([&result]).find(|&&ty| map.ir.is_aggregate(ty)) {
            let error = Diagnostic::error(format!("`{}` does not fit in a register", map.ir.name(ty)));
            return Err(error.at(self.source.span, "").help("give the assembly a pointer to it").into());
        }
        // The text may write its result before it has read every operand.
        let mut constraints: Vec<String> =
            (result != TypeId::VOID).then(|| format!("=&{}", self.register_class(result))).into_iter().collect();
        constraints.extend(self.signature.parameters.iter().map(|&ty| self.register_class(ty).to_owned()));
        let (flags, registers): (&[&str], _) =
            if is_x86 { (&["dirflag", "flags", "fpsr"], assembly.x86_clobbers()) } else { (&["cc"], Vec::new()) };
        let clobbers = flags.iter().copied().chain(registers.iter().map(String::as_str)).chain(["memory"]);
        constraints.extend(clobbers.map(|name| format!("~{{{name}}}")));

        let arguments: Vec<_> = self.parameter_values().map(|(value, ty)| self.as_stored(value, ty)).collect();
        let ty = map.memory(result).function(&arguments.iter().map(|value| value.ty()).collect::<Vec<_>>(), false);
        let settings = Assembly {
            intel_syntax: assembly.intel_syntax && is_x86,
            side_effects: assembly.side_effects || result == TypeId::VOID,
            ..assembly.clone()
        };
        let call = self.builder.call(ty, ty.assembly(&assembly.text, &constraints.join(","), &settings), &arguments);
        let position = map.context.int(64).const_int(cookie(assembly.span).into());
        map.context.annotate(call, "srcloc", map.context.node(&[position.metadata()]));
        let is_bool = map.ir.lane(result) == TypeId::BOOL;
        let value = if is_bool { self.builder.resize(call, map.value(result), false) } else { call };
        self.give(Some(Operand::Value(value)));
        Ok(())
    }

    fn register_class(&self, ty: TypeId) -> &'static str {
        let types = &self.shared.program.types;
        match (self.shared.target.family(), &types[ty], types.layout(ty).size) {
            ("nvvm", Type::Float(FloatType::F64), _) => "d",
            ("nvvm", _, ..=2) => "h",
            ("nvvm", Type::Int(_) | Type::Pointer { .. }, 8) => "l",
            ("x86", Type::Vector { .. }, 64) => "v",
            ("x86", Type::Float(_) | Type::Vector { .. }, _) => "x",
            ("aarch64" | "arm", Type::Float(_) | Type::Vector { .. }, _) => "w",
            ("nvvm" | "riscv" | "mips" | "ppc" | "s390" | "loongarch" | "sparc", Type::Float(_), _) => "f",
            _ => "r",
        }
    }
}
