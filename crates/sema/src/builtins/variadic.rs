//! Reading the extra arguments of a variadic function.

use thrust_ir::{Local, LocalId, Op, TypeId, Value};
use thrust_syntax::ast::Expr;

use super::{Builtin, Use};
use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::types::{Ty, TyKind};

/// The 64-bit words of the largest `va_list`, which is AArch64's.
const LIST_WORDS: u32 = 4;

pub(super) const BUILTINS: &[Builtin] = &[
    ("arbitraryArgs", 0, own_list),
    ("arbitraryArg", 1, |this, call| {
        let list = own_list(this, call)?;
        next(this, call, list, call.argument(0))
    }),
    ("arbitraryArgFrom", 2, |this, call| {
        let list = this.expect(call.argument(0), Ty::PTR)?;
        next(this, call, list, call.argument(1))
    }),
    ("arbitraryArgsCount", 0, count),
    ("arbitraryArgsStart", 0, |this, call| {
        require_list(this, call)?;
        Some(this.operation(&[], Ty::PTR, call.span, |this, _, _| this.start_argument_list().1))
    }),
    ("arbitraryArgsCopy", 1, |this, call| {
        let list = this.expect(call.argument(0), Ty::PTR)?;
        Some(this.operation(&[list], Ty::PTR, call.span, |this, values, _| {
            let (_, to) = this.new_argument_list();
            this.builder.effect(Op::VaCopy { to, from: values[0] });
            to
        }))
    }),
    ("arbitraryArgsEnd", 1, |this, call| {
        let list = this.expect(call.argument(0), Ty::PTR)?;
        Some(this.operation(&[list], Ty::VOID, call.span, |this, values, void| {
            this.builder.push(Op::VaEnd(values[0]), void)
        }))
    }),
];

fn require_list(this: &mut Analyzer, call: Use) -> Option<LocalId> {
    this.frame.body.argument_list.or_else(|| {
        let diagnostic = error("E0047", format!("`{}` is outside a variadic function", call.name)).at(call.span, "");
        this.fail(diagnostic.help("add `@arbitraryArgs` to the function"))
    })
}

fn own_list<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    let list = require_list(this, call)?;
    Some(this.operation(&[], Ty::PTR, call.span, move |this, _, _| this.list_address(list)))
}

fn count<'a>(this: &mut Analyzer<'a>, call: Use<'a>) -> Option<NodeId> {
    require_list(this, call)?;
    if !this.instances[&this.frame.body.function?].signature.counted {
        let diagnostic = error("E0047", "this function has no count of its arguments").at(call.span, "");
        return this.fail(diagnostic.help("remove its `@noArgCount`"));
    }
    Some(this.operation(&[], Ty::USIZE, call.span, |this, _, _| {
        let address = this.builder.local_address(&mut this.program.types, LocalId::new(0));
        this.builder.load(&this.program.types, address)
    }))
}

fn next<'a>(this: &mut Analyzer<'a>, call: Use<'a>, list: NodeId, written: &'a Expr<'a>) -> Option<NodeId> {
    let ty = this.sized_type(written)?;
    let is_readable = match this.types.kind(ty) {
        TyKind::Scalar(_) | TyKind::Pointer { .. } => true,
        TyKind::Thin { .. } | TyKind::Function(_) => call.name == "arbitraryArg",
        _ => false,
    };
    if !is_readable {
        let diagnostic = error("E0057", format!("`{}` cannot be read from an argument list", this.show(ty)));
        return this.fail(diagnostic.at(written.span, "").help("read a `ptr`, and cast that"));
    }
    let wide = this.operation(&[list], this.promoted(ty), call.span, |this, values, ty| {
        this.builder.push(Op::VaArg(values[0]), ty)
    });
    Some(this.convert_number(wide, ty))
}

impl Analyzer<'_> {
    fn list_address(&mut self, list: LocalId) -> Value {
        let address = self.builder.local_address(&mut self.program.types, list);
        self.builder.reinterpret(address, TypeId::PTR)
    }

    fn new_argument_list(&mut self) -> (LocalId, Value) {
        let list = self.builder.add_local(Local::temporary(self.program.types.array(TypeId::U64, LIST_WORDS)));
        (list, self.list_address(list))
    }

    /// A new list at this function's first extra argument, and its address.
    pub fn start_argument_list(&mut self) -> (LocalId, Value) {
        let (list, address) = self.new_argument_list();
        self.builder.effect(Op::VaStart(address));
        (list, address)
    }
}
