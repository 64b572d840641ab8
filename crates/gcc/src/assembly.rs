//! Assembly, from LLVM's templates to GCC's.

use thrust_ir::{Assembly, FunctionId, Type, TypeId, UnitId};

use crate::File;
use crate::constant::string;

impl File<'_> {
    pub fn top_level_assembly(&self, unit: UnitId) -> String {
        let Some(assembly) = &self.program.units[unit].assembly else { return String::new() };
        // GCC believes that the section is still its own afterwards.
        let text = format!(".text\n{}\n.text", self.in_dialect(assembly, &assembly.text));
        format!("__asm__({});\n", string(text.as_bytes()))
    }

    pub fn assembly_function(&mut self, id: FunctionId, assembly: &Assembly, identifier: &str) -> String {
        let signature = self.program.signature(id);
        let prototype = self.prototype(signature, identifier, |index| format!("_{index}"));
        let input = |(index, &ty): (usize, &TypeId)| format!("\"{}\"(_{index})", self.register_class(ty));
        let inputs = signature.parameters.iter().enumerate().map(input).collect::<Vec<_>>().join(", ");
        let text = string(self.in_dialect(assembly, &template(&assembly.text, self.is_x86())).as_bytes());
        let clobbers = self.clobbers(assembly);
        let statement = |output: &str| format!("__asm__ volatile({text} : {output} : {inputs} : {clobbers});");
        let body = if signature.result == TypeId::VOID {
            statement("")
        } else {
            let output = format!("\"=&{}\"(_result)", self.register_class(signature.result));
            format!("{} _result; {} return _result;", self.ty(signature.result), statement(&output))
        };
        // The assembler's errors name this line.
        format!("\n{}{prototype} {{ {body} }}\n", self.line_directive(assembly.span))
    }

    fn clobbers(&self, assembly: &Assembly) -> String {
        // GCC refuses a register that the target lacks. It keeps no operand in the vector registers of AVX-512.
        let is_wanted = |name: &&str| match self.contents.arch {
            "x86_64" => name.strip_prefix("xmm").is_none_or(|number| matches!(number.parse::<u8>(), Ok(..16))),
            "i386" => !name.starts_with(['r', 'x']),
            _ => false,
        };
        let registers = assembly.x86_clobbers();
        let names = ["cc", "memory"].into_iter().chain(registers.iter().map(String::as_str).filter(is_wanted));
        names.map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
    }

    fn register_class(&self, ty: TypeId) -> char {
        match self.contents.arch {
            _ if !matches!(self.program.types[ty], Type::Float(_) | Type::Vector { .. }) => 'r',
            "x86_64" | "i386" => 'x',
            "aarch64" | "aarch64_be" | "arm" | "thumb" => 'w',
            _ => 'f',
        }
    }

    /// The assembler takes the `%` that GCC writes before a register in either dialect.
    fn in_dialect(&self, assembly: &Assembly, text: &str) -> String {
        let switches = assembly.intel_syntax && self.is_x86();
        if switches { format!(".intel_syntax noprefix; {text}\n.att_syntax prefix") } else { text.into() }
    }
}

/// Where a target has dialects, GCC reads braces as a choice between them.
fn template(text: &str, has_dialects: bool) -> String {
    let (mut converted, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '$' if letters.next_if_eq(&'$').is_some() => converted.push('$'),
            '$' if letters.next_if_eq(&'{').is_some() => {
                let inside: String = letters.by_ref().take_while(|&letter| letter != '}').collect();
                converted += &match inside.split_once(':').unwrap_or((&inside, "")) {
                    ("", "uid") => "%=".into(),
                    (number, modifier) => format!("%{modifier}{number}"),
                };
            }
            '$' if letters.peek().is_some_and(char::is_ascii_digit) => converted.push('%'),
            '{' | '|' | '}' if has_dialects => converted.extend(['%', letter]),
            '%' => converted += "%%",
            _ => converted.push(letter),
        }
    }
    converted
}

#[test]
fn operands_and_literal_signs_are_told_apart() {
    assert_eq!(
        template("add $$1, ${0:k}; mov %rax, $12 {k1} L${:uid}", true),
        "add $1, %k0; mov %%rax, %12 %{k1%} L%="
    );
}
