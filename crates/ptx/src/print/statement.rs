//! Directives, declarations and functions.

use std::fmt::{Result, Write};

use super::Printer;
use crate::*;

impl Printer<'_, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement<'_>]) -> Result {
        for statement in statements {
            let outdent = usize::from(matches!(statement.kind, StatementKind::Label(_)));
            self.line(statement.span, self.depth.saturating_sub(outdent), statement.blank_line_before)?;
            self.statement(&statement.kind, statement.span)?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &StatementKind<'_>, span: Span) -> Result {
        match statement {
            StatementKind::Version(version) => write!(self, ".version {version}"),
            StatementKind::Target(options) => {
                self.write_str(".target ")?;
                self.joined(options.iter().map(|option| option.text))
            }
            StatementKind::AddressSize(bits) => write!(self, ".address_size {bits}"),
            StatementKind::Pragma(pragmas) => self.pragmas(pragmas),
            StatementKind::Declaration(declaration) => self.declaration(declaration, ";"),
            StatementKind::Function(function) => self.function(function),
            StatementKind::Alias { alias, target } => write!(self, ".alias {}, {};", alias.text, target.text),
            StatementKind::File(file) => {
                write!(self, ".file {} \"{}\"", file.index, file.path)?;
                self.optional(", ", file.timestamp.or(file.size.and(Some(0))), "")?;
                self.optional(", ", file.size, "")
            }
            StatementKind::Section(section) => self.section(section),
            StatementKind::Dwarf(text) => {
                self.in_line_comment = true;
                write!(self, "@@DWARF{}{text}", if text.is_empty() { "" } else { " " })
            }
            StatementKind::IntermediateSource(blocks) => {
                self.write_str(".nv_intermediate_source_section {")?;
                self.closed_by_brace(span.end, |printer| blocks.iter().try_for_each(|block| printer.code_block(block)))
            }
            StatementKind::Metadata(text) => write!(self, ".metadata_section {{{text}}}"),
            StatementKind::Block(block) => self.block(block),
            StatementKind::Label(label) => write!(self, "{}:", label.text),
            StatementKind::Instruction(instruction) => self.instruction(instruction),
            StatementKind::Loc(loc) => self.loc(loc),
            StatementKind::LocIntermediate(position) => self.position(".loc_intermediate", position),
            StatementKind::BranchTargets { label, targets } => {
                write!(self, "{}: .branchtargets ", label.text)?;
                self.list(
                    targets,
                    |target| target.span,
                    |printer, target| {
                        printer.write_str(target.name.text)?;
                        printer.optional("<", target.count, ">")
                    },
                )?;
                self.write_str(";")
            }
            StatementKind::CallTargets { label, targets } => {
                write!(self, "{}: .calltargets ", label.text)?;
                self.list(targets, |target| target.span, |printer, target| printer.write_str(target.text))?;
                self.write_str(";")
            }
            StatementKind::CallPrototype(prototype) => self.call_prototype(prototype),
            StatementKind::Invalid(text) => self.write_str(text),
        }
    }

    fn block(&mut self, block: &Block<'_>) -> Result {
        self.write_str("{")?;
        self.closed_by_brace(block.span.end, |printer| printer.statements(&block.statements))
    }

    fn pragmas(&mut self, pragmas: &[Pragma<'_>]) -> Result {
        self.write_str(".pragma ")?;
        self.joined(pragmas.iter().map(|pragma| format!("\"{}\"", pragma.text)))?;
        self.write_str(";")
    }

    fn attributes(&mut self, attributes: &[Attribute]) -> Result {
        if attributes.is_empty() {
            return Ok(());
        }
        self.write_str(" .attribute(")?;
        self.joined(attributes.iter().map(|attribute| match attribute.kind {
            AttributeKind::Managed => ".managed".to_owned(),
            AttributeKind::Unified(high, low) => format!(".unified({high:#x}, {low:#x})"),
        }))?;
        self.write_str(")")
    }

    fn declaration(&mut self, declaration: &Declaration<'_>, end: &str) -> Result {
        self.optional(".", declaration.linkage, " ")?;
        write!(self, ".{}", declaration.space)?;
        self.optional("[", declaration.bank, "]")?;
        self.attributes(&declaration.attributes)?;
        self.optional(" .align ", declaration.align, "")?;
        self.optional(" .", declaration.vector, "")?;
        write!(self, " .{} ", declaration.ty)?;
        if let Some(pointer) = declaration.pointer {
            self.write_str(if pointer.explicit { ".ptr " } else { "" })?;
            self.optional(".", pointer.space, " ")?;
            self.optional(".align ", pointer.align, " ")?;
        }
        self.list(&declaration.variables, |variable| variable.span, Self::variable)?;
        self.write_str(end)
    }

    fn variable(&mut self, variable: &Variable<'_>) -> Result {
        self.write_str(variable.name.text)?;
        self.optional("<", variable.count, ">")?;
        for extent in &variable.dimensions {
            self.write_str("[")?;
            self.optional("", *extent, "")?;
            self.write_str("]")?;
        }
        variable.initializer.iter().try_for_each(|initializer| {
            self.write_str(" = ")?;
            self.initializer(initializer)
        })
    }

    fn initializer(&mut self, initializer: &Initializer<'_>) -> Result {
        match &initializer.kind {
            InitializerKind::Value(value) => self.expression(value, 0),
            InitializerKind::Field { name, value } => write!(self, "{} = {value}", name.text),
            InitializerKind::List(elements) => {
                self.write_str("{")?;
                self.list(elements, |element| element.span, Self::initializer)?;
                self.write_str("}")
            }
        }
    }

    fn function(&mut self, function: &Function<'_>) -> Result {
        self.optional(".", function.linkage, " ")?;
        write!(self, ".{}", function.kind)?;
        self.attributes(&function.attributes)?;
        if !function.results.is_empty() {
            self.parameters_in_line(&function.results)?;
        }
        write!(self, " {}", function.name.text)?;
        if !function.parameters.is_empty() {
            self.write_str("(")?;
            for (index, parameter) in function.parameters.iter().enumerate() {
                self.line(parameter.span, self.depth + 1, false)?;
                self.declaration(parameter, if index + 1 < function.parameters.len() { "," } else { "" })?;
            }
            self.comments_before(function.parameter_list_span.unwrap_or_default().end, self.depth + 1)?;
            self.new_line(self.depth, false)?;
            self.write_str(")")?;
        } else if function.parameter_list_span.is_some() {
            self.write_str("()")?;
        }
        for directive in &function.directives {
            self.line(directive.span, self.depth, false)?;
            self.directive(&directive.kind)?;
        }
        let Some(body) = &function.body else { return self.write_str(";") };
        self.line(body.span, self.depth, false)?;
        self.block(body)
    }

    fn parameters_in_line(&mut self, parameters: &[Declaration<'_>]) -> Result {
        self.write_str(" (")?;
        self.list(parameters, |parameter| parameter.span, |printer, parameter| printer.declaration(parameter, ""))?;
        self.write_str(")")
    }

    fn directive(&mut self, directive: &DirectiveKind<'_>) -> Result {
        match directive {
            DirectiveKind::Flag(flag) => write!(self, ".{flag}"),
            DirectiveKind::Count(name, count) => write!(self, ".{name} {count}"),
            DirectiveKind::Shape(name, extents) => {
                write!(self, ".{name} ")?;
                self.joined(extents)
            }
            DirectiveKind::Pragma(pragmas) => self.pragmas(pragmas),
            DirectiveKind::Language(languages) => {
                self.write_str(".language ")?;
                self.joined(languages.iter().map(|language| match language {
                    Language::Name(name) => format!("\"{name}\""),
                    Language::Code(code) => code.to_string(),
                }))
            }
            DirectiveKind::Declaration(declaration) => self.declaration(declaration, ";"),
        }
    }

    fn call_prototype(&mut self, prototype: &CallPrototype<'_>) -> Result {
        write!(self, "{}: .callprototype", prototype.label.text)?;
        if !prototype.results.is_empty() {
            self.parameters_in_line(&prototype.results)?;
        }
        self.write_str(" _")?;
        self.parameters_in_line(&prototype.parameters)?;
        for directive in &prototype.directives {
            self.write_str(" ")?;
            self.directive(&directive.kind)?;
        }
        self.write_str(";")
    }

    fn position(&mut self, before: &str, Position { file, line, column }: &Position) -> Result {
        write!(self, "{before} {file} {line} {column}")
    }

    fn loc(&mut self, loc: &Loc<'_>) -> Result {
        self.position(".loc", &loc.position)?;
        let Some(inlining) = &loc.inlining else { return Ok(()) };
        write!(self, ", function_name {}", inlining.function_name.text)?;
        self.optional("+", inlining.offset, "")?;
        self.position(", inlined_at", &inlining.inlined_at)
    }

    fn section(&mut self, section: &Section<'_>) -> Result {
        write!(self, ".section {} {{", section.name.text)?;
        self.closed_by_brace(section.span.end, |printer| {
            section.lines.iter().try_for_each(|line| match &line.kind {
                SectionLineKind::Label(label) => {
                    printer.line(line.span, printer.depth - 1, false)?;
                    write!(printer, "{}:", label.text)
                }
                SectionLineKind::Data { width, values } => {
                    printer.line(line.span, printer.depth, false)?;
                    write!(printer, ".{width} ")?;
                    printer.list(values, |datum| datum.span, Self::datum)
                }
            })
        })
    }

    fn datum(&mut self, datum: &Datum<'_>) -> Result {
        match &datum.kind {
            DatumKind::Integer { negative, magnitude } => {
                write!(self, "{}{magnitude}", if *negative { "-" } else { "" })
            }
            DatumKind::Address { label, offset } => {
                self.write_str(label.text)?;
                self.optional("+", *offset, "")
            }
            DatumKind::Difference { end, start } => write!(self, "{}-{}", end.text, start.text),
        }
    }

    fn code_block(&mut self, block: &CodeBlock<'_>) -> Result {
        self.line(block.span, self.depth, false)?;
        self.write_str(".code_block {")?;
        self.closed_by_brace(block.span.end, |printer| {
            let CodeBlock { ir_name, file, source, .. } = block;
            let lines = [
                format!(".ir_name: \"{ir_name}\""),
                format!(".sourceFileName: {file}"),
                format!(".source_begin{source}.source_end"),
            ];
            lines.iter().try_for_each(|line| {
                printer.new_line(printer.depth, false)?;
                printer.write_str(line)
            })
        })
    }
}
