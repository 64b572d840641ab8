//! The kinds of token, and the reserved words.

use thrust_diagnostics::Span;

use crate::Symbol;
use crate::ast::{BinaryOp, Modifier, Scalar};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    /// Meaningful for words only.
    pub symbol: Symbol,
    pub span: Span,
}

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Identifier,
    /// A word that starts with `@`. Where no attribute can stand, it is an identifier.
    Attribute,
    Int, Float, Char, String, RawString, Assembly,

    As, Break, BreakAll, Const, Continue, ContinueAll, Defer, Deref, Directive, Elif, Else, Enum, False, Fixed, Fn, For,
    If, Import, Intrinsic, Load, Loop, Mut, New, Nullptr, Only, Ref, Return, Static, Struct, True, Type, Unreachable,
    Var, While, AtIf, AtElif, AtElse, Asm, GlobalAsm, Embedded, ImportC, Native,
    Scalar(Scalar), Ptr, Array, FnType, NativeVector,
    Modifier(Modifier),

    OpenParen, CloseParen, OpenBracket, CloseBracket, OpenBrace, CloseBrace, Comma, Semicolon, Colon, ColonColon, Dot,
    Arrow, FatArrow, Bang, Tilde, Increment, Decrement, Assign, Dots,
    Operator(BinaryOp),
    CompoundAssign(BinaryOp),

    /// Text that the lexer has reported.
    Invalid,
    End,
}

pub(crate) struct Word {
    pub text: &'static str,
    pub kind: Kind,
    pub unstable: bool,
}

const fn word(text: &'static str, kind: Kind) -> Word {
    Word { text, kind, unstable: false }
}

const fn scalar(scalar: Scalar) -> Word {
    word(scalar.text(), Kind::Scalar(scalar))
}

const fn modifier(text: &'static str, modifier: Modifier) -> Word {
    word(text, Kind::Modifier(modifier))
}

const fn unstable(text: &'static str, kind: Kind) -> Word {
    Word { text, kind, unstable: true }
}

#[rustfmt::skip]
pub(crate) const WORDS: &[Word] = &[
    word("and", Kind::Operator(BinaryOp::LogicalAnd)), word("or", Kind::Operator(BinaryOp::LogicalOr)),
    word("as", Kind::As), word("break", Kind::Break), word("breakall", Kind::BreakAll), word("const", Kind::Const),
    word("continue", Kind::Continue), word("continueall", Kind::ContinueAll), word("defer", Kind::Defer),
    word("deref", Kind::Deref), word("directive", Kind::Directive), word("elif", Kind::Elif), word("else", Kind::Else),
    word("enum", Kind::Enum), word("false", Kind::False), word("fixed", Kind::Fixed), word("fn", Kind::Fn),
    word("for", Kind::For), word("if", Kind::If), word("import", Kind::Import), word("intrinsic", Kind::Intrinsic),
    word("load", Kind::Load), word("loop", Kind::Loop), word("mut", Kind::Mut), word("new", Kind::New),
    word("nullptr", Kind::Nullptr), word("only", Kind::Only), word("ref", Kind::Ref), word("return", Kind::Return),
    word("static", Kind::Static), word("struct", Kind::Struct), word("true", Kind::True), word("type", Kind::Type),
    word("unreachable", Kind::Unreachable), word("var", Kind::Var), word("while", Kind::While),
    word("@if", Kind::AtIf), word("@elif", Kind::AtElif), word("@else", Kind::AtElse),
    word("ptr", Kind::Ptr), word("array", Kind::Array), word("Fn", Kind::FnType),

    scalar(Scalar::S8), scalar(Scalar::S16), scalar(Scalar::S32), scalar(Scalar::S64), scalar(Scalar::Ssize),
    scalar(Scalar::U8), scalar(Scalar::U16), scalar(Scalar::U32), scalar(Scalar::U64), scalar(Scalar::U128),
    scalar(Scalar::Usize), scalar(Scalar::F32), scalar(Scalar::F64), scalar(Scalar::F80), scalar(Scalar::F128),
    scalar(Scalar::Fppc128), scalar(Scalar::Bool), scalar(Scalar::Char), scalar(Scalar::Void),

    modifier("volatile", Modifier::Volatile), modifier("lazyThread", Modifier::LazyThread),
    modifier("threadInit", Modifier::ThreadInit), modifier("threadDyn", Modifier::ThreadDyn),
    modifier("threadExec", Modifier::ThreadExec), modifier("threadLDyn", Modifier::ThreadLDyn),
    modifier("atomicNone", Modifier::AtomicNone), modifier("atomicFree", Modifier::AtomicFree),
    modifier("atomicRelax", Modifier::AtomicRelax), modifier("atomicGrab", Modifier::AtomicGrab),
    modifier("atomicDrop", Modifier::AtomicDrop), modifier("atomicSync", Modifier::AtomicSync),
    modifier("atomicStrict", Modifier::AtomicStrict),

    unstable("asm", Kind::Asm), unstable("global_asm", Kind::GlobalAsm), unstable("embedded", Kind::Embedded),
    unstable("importC", Kind::ImportC), unstable("native", Kind::Native), unstable("NativeVector", Kind::NativeVector),
    unstable("@promote", Kind::Attribute), unstable("@asmAlignStack", Kind::Attribute),
    unstable("@asmSyntax", Kind::Attribute), unstable("@asmThrowErrors", Kind::Attribute),
    unstable("@asmSideEffects", Kind::Attribute),
    unstable("atomicStore", Kind::Identifier), unstable("atomicAdd", Kind::Identifier),
    unstable("atomicSubtract", Kind::Identifier), unstable("atomicAnd", Kind::Identifier),
    unstable("atomicOr", Kind::Identifier), unstable("atomicXor", Kind::Identifier),
    unstable("atomicNand", Kind::Identifier), unstable("atomicSignedMaximum", Kind::Identifier),
    unstable("atomicSignedMinimum", Kind::Identifier), unstable("atomicUnsignedMaximum", Kind::Identifier),
    unstable("atomicUnsignedMinimum", Kind::Identifier), unstable("atomicCompareAndSwap", Kind::Identifier),
];

#[cfg(test)]
mod tests {
    use super::{Kind, WORDS};

    #[test]
    fn the_editor_grammar_names_every_reserved_word() {
        let grammar = include_str!("../../../editors/vscode/thrust.tmLanguage.json");
        let named: Vec<&str> = grammar.split([':', '|', ')']).collect();
        for word in WORDS.iter().filter(|word| !matches!(word.kind, Kind::Attribute)) {
            assert!(named.contains(&word.text), "`{}` is not highlighted", word.text);
        }
    }
}
