//! Expressions and places. Divisors, shift counts and indices are masked into their defined range.

use super::{Generator, Visible};
use crate::program::Operator::*;
use crate::program::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// Not into a packed struct, where the pointer would be misaligned.
    Address,
}

type Wanted<'a> = &'a dyn Fn(&Type) -> bool;

pub(super) fn is_int(ty: &Type) -> bool {
    matches!(ty, Type::Int(_))
}

impl Generator {
    /// Small numbers, the ends of the range and the neighbours of powers of two are where faults are.
    pub(super) fn number(&mut self, int: Int) -> u128 {
        match self.random.u32(..6) {
            _ if int == Int::PARAMETER => self.random.u128(..128),
            0 | 1 => self.random.u128(..10),
            2 => self.random.u128(1..4).wrapping_neg(),
            3 => {
                let any = self.random.u32(..int.bits);
                (1 << self.pick(&[any, int.bits - 1, int.bits / 2])) + self.random.u128(..3) - 1
            }
            _ => self.random.u128(..),
        }
    }

    pub(super) fn expression(&mut self, ty: &Type, depth: u32) -> Expr {
        let existing = match ty {
            Type::Int(int) => return self.integer(*int, depth),
            Type::Bool => return self.condition(depth),
            _ if self.one_in(3) => self.call(Some(ty), depth),
            _ if self.one_in(3) => None,
            _ => self.read(&|found| found == ty, depth),
        };
        existing.unwrap_or_else(|| {
            let types = parts(ty, &self.structs);
            let values = types.iter().map(|part| self.expression(part, depth.saturating_sub(2))).collect();
            Expr { ty: ty.clone(), kind: ExprKind::Aggregate(values) }
        })
    }

    pub(super) fn integer(&mut self, int: Int, depth: u32) -> Expr {
        let (below, ty) = (depth.saturating_sub(1), Type::Int(int));
        let made = match self.random.u32(..if depth == 0 { 5 } else { 24 }) {
            0 => None,
            1..3 => self.read(&|found| *found == ty, depth).or_else(|| self.converted(int, depth)),
            3..5 => self.converted(int, depth),
            5 => Some(Expr::int(int, ExprKind::Not(self.integer(int, below).into()))),
            6 if int.is_signed => Some(Expr::int(int, ExprKind::Negate(self.integer(int, below).into()))),
            7 | 8 => Some(self.any_integer(below).cast(int)),
            9 => Some(self.condition(below).cast(int)),
            10 => self.increment(&|found| *found == ty, below),
            11 | 12 => self.call(Some(&ty), below).or_else(|| self.converted(int, depth)),
            13 if self.one_in(2) => {
                let operands = Box::new([self.any_integer(below), self.any_integer(0)]);
                Some(Expr::int(int, ExprKind::Float(self.pick(&[Add, Subtract, Multiply]), operands)))
            }
            _ => {
                let left = self.integer(int, below);
                let (operator, right) = self.operation(int, below);
                Some(left.with(operator, right))
            }
        };
        made.unwrap_or_else(|| Expr::literal(int, self.number(int)))
    }

    fn any_integer(&mut self, depth: u32) -> Expr {
        let int = self.int();
        self.integer(int, depth)
    }

    /// Any integer in sight, as that type.
    fn converted(&mut self, to: Int, depth: u32) -> Option<Expr> {
        let value = self.read(&is_int, depth)?;
        let widens = |from: Int| from.is_signed == to.is_signed && from.bits < to.bits && from != Int::PARAMETER;
        Some(match value.ty {
            Type::Int(from) if widens(from) && !from.name.ends_with("size") => {
                Expr::int(to, ExprKind::Widen(value.into()))
            }
            _ => value.cast(to),
        })
    }

    /// An operator with a right operand for which it is defined.
    pub(super) fn operation(&mut self, int: Int, depth: u32) -> (Operator, Expr) {
        let operator = self.pick(&[
            Add, Add, Subtract, Subtract, Multiply, Multiply, Xor, Xor, And, Or, Divide, Remainder, ShiftLeft,
            ShiftRight,
        ]);
        let (operand, literal) = (self.integer(int, depth), |value| Expr::literal(int, value));
        let operand = match (operator, &operand.kind) {
            (Divide | Remainder, ExprKind::Literal(value)) if *value != 0 && *value != u128::MAX => operand,
            // One more than a multiple of four is neither 0 nor -1.
            (Divide | Remainder, _) => {
                operand.with(Or, literal(1)).with(And, Expr::int(int, ExprKind::Not(literal(2).into())))
            }
            (ShiftLeft | ShiftRight, ExprKind::Literal(value)) => literal(value % u128::from(int.bits)),
            (ShiftLeft | ShiftRight, _) => operand.with(And, literal(u128::from(int.bits) - 1)),
            _ => operand,
        };
        (operator, operand)
    }

    pub(super) fn condition(&mut self, depth: u32) -> Expr {
        let below = depth.saturating_sub(1);
        let made = match self.random.u32(..if depth == 0 { 3 } else { 10 }) {
            0 => self.read(&|found| *found == Type::Bool, depth),
            1 => Some(Expr { ty: Type::Bool, kind: ExprKind::Cast(self.any_integer(below).into()) }),
            3 => Some(Expr { ty: Type::Bool, kind: ExprKind::Not(self.condition(below).into()) }),
            4 | 5 => {
                let operator = self.pick(&[AndAlso, AndAlso, OrElse, OrElse, Equal, NotEqual]);
                Some(self.condition(below).with(operator, self.condition(below)))
            }
            6 => self.call(Some(&Type::Bool), below),
            _ => None,
        };
        made.unwrap_or_else(|| {
            let operator = self.pick(&[Less, LessOrEqual, Greater, GreaterOrEqual, Less, Greater, Equal, NotEqual]);
            let int = self.int();
            self.integer(int, below).compared(operator, self.integer(int, below))
        })
    }

    pub(super) fn increment(&mut self, wanted: Wanted<'_>, depth: u32) -> Option<Expr> {
        let (place, ty) = self.place(Access::Write, wanted, depth)?;
        Some(Expr { ty, kind: ExprKind::Increment { place, is_up: self.one_in(2), is_prefix: self.one_in(2) } })
    }

    /// A call with that result, or any call. The type of one without a result means nothing.
    pub(super) fn call(&mut self, wanted: Option<&Type>, depth: u32) -> Option<Expr> {
        if self.functions.is_empty() || self.calls_left == 0 {
            return None;
        }
        let function = self.random.usize(..self.functions.len());
        let Function { is_generic, parameters, result, .. } = self.functions[function].clone();
        let type_argument = is_generic.then(|| self.int());
        let result = result.map(|result| result.substitute(type_argument));
        let converts = wanted.is_some_and(is_int) && result.as_ref().is_some_and(is_int);
        if wanted.is_some() && wanted != result.as_ref() && !converts {
            return None;
        }
        self.calls_left -= 1;
        let mut argument = |parameter: &Variable| match parameter.ty.substitute(type_argument) {
            Type::Pointer(target) => {
                let (place, _) = self.place(Access::Address, &|found| *found == *target, depth)?;
                Some(Expr { ty: Type::Pointer(target), kind: ExprKind::Address(place) })
            }
            ty => Some(self.expression(&ty, depth.saturating_sub(1))),
        };
        let Some(arguments) = parameters.iter().map(&mut argument).collect() else {
            self.calls_left += 1;
            return None;
        };
        let kind = ExprKind::Call { function, type_argument, arguments, is_respelled: self.one_in(3) };
        let call = Expr { ty: result.unwrap_or(Type::Bool), kind };
        Some(if let Some(Type::Int(int)) = wanted { call.cast(*int) } else { call })
    }

    fn read(&mut self, wanted: Wanted<'_>, depth: u32) -> Option<Expr> {
        self.place(Access::Read, wanted, depth).map(|(place, ty)| Expr { ty, kind: ExprKind::Read(place) })
    }

    /// Picks a variable first, so that a large one does not crowd out the others.
    pub(super) fn place(&mut self, access: Access, wanted: Wanted<'_>, depth: u32) -> Option<(Place, Type)> {
        let target = |variable: &Variable| match &variable.ty {
            Type::Pointer(target) => (**target).clone(),
            other => other.clone(),
        };
        let usable = |Visible { variable, is_writable }: &&Visible| {
            (*is_writable || access == Access::Read) && self.holds(&target(variable), access, wanted)
        };
        let roots: Vec<Variable> = self.visible.iter().filter(usable).map(|each| each.variable.clone()).collect();
        let root = self.random.choice(roots)?;
        let (mut ty, mut path) = (target(&root), Vec::new());
        loop {
            let inner = self.inner_parts(&ty, access).into_iter().enumerate();
            let inner: Vec<(usize, Type)> = inner.filter(|(_, part)| self.holds(part, access, wanted)).collect();
            if inner.is_empty() || wanted(&ty) && self.one_in(3) {
                return Some((Place { root, path, is_respelled: self.one_in(3) }, ty));
            }
            let (position, part) = self.pick(&inner);
            path.push(match ty {
                Type::Array(_, count) => Step::Index(self.index(count, depth)),
                _ => Step::Field(position),
            });
            ty = part;
        }
    }

    fn inner_parts(&self, ty: &Type, access: Access) -> Vec<Type> {
        match ty {
            Type::Struct(id, _) if access == Access::Address && self.structs[*id].is_packed => Vec::new(),
            _ => parts(ty, &self.structs),
        }
    }

    fn holds(&self, ty: &Type, access: Access, wanted: Wanted<'_>) -> bool {
        wanted(ty) || self.inner_parts(ty, access).iter().any(|part| self.holds(part, access, wanted))
    }

    fn index(&mut self, count: usize, depth: u32) -> Expr {
        if depth == 0 || self.one_in(3) {
            return Expr::literal(Int::U8, self.random.usize(..count) as u128);
        }
        // An index expects a type of its own, which the last cast keeps from the arithmetic.
        let inside = self.any_integer(depth - 1).cast(Int::U32).with(Remainder, Expr::literal(Int::U32, count as u128));
        Expr::int(self.pick(&Int::ALL), ExprKind::Cast(inside.into()))
    }
}
