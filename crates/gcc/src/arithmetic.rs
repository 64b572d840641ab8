//! Operators and conversions, as C expressions. Each takes and gives text that binds tighter than any binary operator.

use thrust_ir::{BinaryOp, CompareOp, IntType, TypeId, UnaryOp, fold};

use crate::File;
use crate::constant::integer;
use crate::types::{int_name, maths_suffix};

/// A type in which arithmetic wraps: unsigned, and too wide for C to promote it to `int`.
pub fn wrapping(int: IntType) -> String {
    int_name(IntType { bits: int.bits.max(32), signed: false })
}

fn operator(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
    }
}

fn can_overflow(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::ShiftLeft)
}

pub fn relation(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Equal => "==",
        CompareOp::NotEqual => "!=",
        CompareOp::Less => "<",
        CompareOp::LessOrEqual => "<=",
        CompareOp::Greater => ">",
        CompareOp::GreaterOrEqual => ">=",
    }
}

impl File<'_> {
    pub fn unary(&mut self, op: UnaryOp, ty: TypeId, operand: &str) -> String {
        match (op, self.program.types.int(ty)) {
            (UnaryOp::Negate, Some(int)) => format!("({})-({}){operand}", int_name(int), wrapping(int)),
            (UnaryOp::Negate, None) if ty == TypeId::BOOL => operand.into(),
            (UnaryOp::Negate, None) => format!("(-{operand})"),
            (UnaryOp::Not, Some(int)) => format!("({})~{operand}", int_name(int)),
            (UnaryOp::Not, None) => format!("!{operand}"),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, ty: TypeId, left: &str, right: &str) -> String {
        let (types, sign) = (&self.program.types, operator(op));
        match (types.int(ty), types.float(ty)) {
            (_, Some(float)) if op == BinaryOp::Remainder => {
                format!("__builtin_fmod{}({left}, {right})", maths_suffix(float))
            }
            (Some(int), _) if can_overflow(op) && (int.signed || int.bits < 32) => {
                let wide = wrapping(int);
                format!("({})(({wide}){left} {sign} ({wide}){right})", int_name(int))
            }
            _ if types.layout(ty).size < 4 => format!("({})({left} {sign} {right})", self.ty(ty)),
            _ => format!("({left} {sign} {right})"),
        }
    }

    /// `None` for what has to be done lane by lane.
    pub fn vector_binary(&mut self, op: BinaryOp, ty: TypeId, left: &str, right: &str) -> Option<String> {
        let (int, sign) = (self.program.types.int(self.program.types.lane(ty)), operator(op));
        match int {
            // The lanes that pad a vector may hold zero.
            _ if op == BinaryOp::Remainder || (op == BinaryOp::Divide && int.is_some()) => None,
            Some(int) if int.signed && can_overflow(op) => {
                let lane = int_name(IntType { signed: false, ..int });
                let unsigned = self.vector_of(&lane, ty, &format!("_unsigned{}", ty.index()));
                Some(format!("({})(({unsigned}){left} {sign} ({unsigned}){right})", self.ty(ty)))
            }
            _ => Some(format!("({left} {sign} {right})")),
        }
    }

    /// `ty` is the type of the operands.
    pub fn compare(&self, op: CompareOp, ty: TypeId, left: &str, right: &str) -> String {
        // C orders only the addresses within one object.
        let cast = if self.program.types.pointee(ty).is_some() { "(usize)" } else { "" };
        format!("({cast}{left} {} {cast}{right})", relation(op))
    }

    pub fn convert(&mut self, from: TypeId, to: TypeId, operand: &str) -> String {
        let types = &self.program.types;
        match (types.float(from), types.int(to)) {
            (Some(_), Some(int)) => format!("{}({operand})", self.saturation(from, int)),
            (Some(_), None) if to == TypeId::BOOL => format!("({operand} >= 1)"),
            (None, None) if to == TypeId::BOOL => format!("(_Bool)({operand} & 1)"),
            _ => format!("({}){operand}", self.ty(to)),
        }
    }

    /// The name of a function that turns a float into the nearest integer toward zero.
    fn saturation(&mut self, from: TypeId, to: IntType) -> String {
        let (types, result) = (&self.program.types, int_name(to));
        let name = format!("_{}_to_{result}", types.name(from));
        if let Some(float) = types.float(from)
            && self.helpers.insert(name.clone())
        {
            let power = 2f64.powi(to.bits as i32 - i32::from(to.signed));
            let [above, lowest] = [power, to.min() as f64].map(|limit| self.scalar(from, fold::from_f64(float, limit)));
            let [most, least] = [to.max(), to.truncate(to.min() as u128)].map(|bits| integer(to, bits));
            // Of the forms that never convert a number out of range, this one vectorises best.
            let fits =
                if to.signed { format!("__builtin_fabs{}(x)", maths_suffix(float)) } else { "x > 0 && x".into() };
            let ends = format!("n = x >= {above} ? {most} : n; return x <= {lowest} ? {least} : n;");
            let head = format!("HELPER {result} {name}({} x)", self.ty(from));
            self.declarations += &format!("{head} {{ {result} n = {fits} < {above} ? x : 0; {ends} }}\n");
        }
        name
    }

    pub fn reinterpret(&mut self, from: TypeId, to: TypeId, operand: &str) -> String {
        let types = &self.program.types;
        let casts = |ty| types.pointee(ty).is_some() || types.int(ty).is_some();
        let (source, target) = (self.ty(from), self.ty(to));
        if casts(from) && casts(to) {
            format!("({target}){operand}")
        } else {
            format!("((union {{ {source} from; {target} to; }}){{{operand}}}).to")
        }
    }
}
