//! LLVM's portable intrinsics, each as a small C function.

use thrust_ir::{FloatType, FunctionId, IntType, Signature, Type, TypeId};

use crate::File;
use crate::arithmetic::wrapping;
use crate::types::{int_name, maths_suffix};

/// Those that `<math.h>` has under the same name.
const MATHS: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp10 exp2 fabs floor fma ldexp llrint llround log \
    log10 log2 lrint lround nearbyint pow powi rint round roundeven sin sinh sqrt tan tanh trunc";

/// The operands are `x`, `y` and `z`, of the unsigned type `U`. `S` is its signed twin, `W` holds it without being
/// promoted, `N` is its width and `TOP` its highest bit.
fn integer_formula(name: &str) -> Option<&'static str> {
    Some(match name {
        "abs" => "(S)x < 0 ? -(W)x : x",
        "smax" => "(S)x > (S)y ? x : y",
        "smin" => "(S)x < (S)y ? x : y",
        "umax" => "x > y ? x : y",
        "umin" => "x < y ? x : y",
        "scmp" => "((S)x > (S)y) - ((S)x < (S)y)",
        "ucmp" => "(x > y) - (x < y)",
        "expect" => "N <= 32 ? (U)__builtin_expect(x, y) : x",
        "ctpop" => "__builtin_popcountll(x) + __builtin_popcountll(HIGH)",
        "ctlz" => "HIGH ? __builtin_clzll(HIGH) : x ? __builtin_clzll(x) + N - 64 : N",
        "cttz" => "(u64)x ? __builtin_ctzll(x) : HIGH ? 64 + __builtin_ctzll(HIGH) : N",
        "bswap" => {
            "N > 64 ? (U)__builtin_bswap64(x) << N / 2 | __builtin_bswap64(HIGH) : __builtin_bswap64(x) >> (64 - N) % 64u"
        }
        "bitreverse" => "({ W r = 0; for (int bit = 0; bit < N; bit++) r = r << 1 | (x >> bit & 1); r; })",
        "fshl" => "z % N ? (W)x << z % N | y >> (N - z % N) : x",
        "fshr" => "z % N ? y >> z % N | (W)x << (N - z % N) : y",
        "uadd.sat" => "({ U r; __builtin_add_overflow(x, y, &r) ? (U)-1 : r; })",
        "usub.sat" => "x > y ? x - y : 0",
        "ushl.sat" => "(U)((W)x << y) >> y == x ? (W)x << y : (U)-1",
        "sadd.sat" => "({ S r; __builtin_add_overflow((S)x, (S)y, &r) ? TOP - ((S)x >= 0) : (U)r; })",
        "ssub.sat" => "({ S r; __builtin_sub_overflow((S)x, (S)y, &r) ? TOP - ((S)x >= 0) : (U)r; })",
        "sshl.sat" => "(S)((W)x << y) >> y == (S)x ? (W)x << y : TOP - ((S)x >= 0)",
        _ => return None,
    })
}

/// How a reduction joins two lanes, where that is no intrinsic of its own.
fn joining_formula(name: &str) -> Option<&'static str> {
    Some(match name {
        "add" => "(W)x + y",
        "mul" => "(W)x * y",
        "and" => "x & y",
        "or" => "x | y",
        "xor" => "x ^ y",
        "fadd" => "x + y",
        "fmul" => "x * y",
        _ => return None,
    })
}

fn float_formula(name: &str, float: FloatType, arity: usize) -> Option<String> {
    let suffix = maths_suffix(float);
    let ordered = |relation: char, negative_wins: &str| {
        format!("x {relation} y || (x == y && {negative_wins}__builtin_signbit(x)) ? x : y")
    };
    Some(match name {
        "fmuladd" => "x * y + z".into(),
        "canonicalize" => "x == x ? x : x + x".into(),
        "minimum" | "fminimum" => format!("x != x || y != y ? x + y : {}", ordered('<', "")),
        "maximum" | "fmaximum" => format!("x != x || y != y ? x + y : {}", ordered('>', "!")),
        "minnum" | "minimumnum" | "fmin" => format!("y != y ? x : {}", ordered('<', "")),
        "maxnum" | "maximumnum" | "fmax" => format!("y != y ? x : {}", ordered('>', "!")),
        _ if MATHS.split(' ').any(|known| known == name) => {
            format!("__builtin_{name}{suffix}({})", ["x", "y", "z"][..arity.min(3)].join(", "))
        }
        _ => return None,
    })
}

/// Those whose operands are no numbers to compute with.
fn whole_body(name: &str) -> Option<&'static str> {
    Some(match name {
        "assume" => "if (!_0) __builtin_unreachable();",
        "trap" | "debugtrap" | "ubsantrap" => "__builtin_trap();",
        "donothing" | "sideeffect" | "lifetime.start" | "lifetime.end" => "",
        "prefetch" => "__builtin_prefetch(_0);",
        "memcpy" | "memcpy.inline" => "if (_2) __builtin_memcpy(_0, _1, _2);",
        "memmove" => "if (_2) __builtin_memmove(_0, _1, _2);",
        "memset" | "memset.inline" => "if (_2) __builtin_memset(_0, _1, _2);",
        _ => return None,
    })
}

/// The name without `llvm.` and without the types that follow it.
fn base_name(name: &str) -> String {
    let is_type = |part: &&str| {
        let digits = part.trim_start_matches("ppc").trim_start_matches(['v', 'i', 'f', 'p']);
        digits.starts_with(|first: char| first.is_ascii_digit())
    };
    name.split('.').skip(1).take_while(|part| !is_type(part)).collect::<Vec<_>>().join(".")
}

impl File<'_> {
    pub fn intrinsic(&mut self, id: FunctionId, name: &str, identifier: &str) -> String {
        let (signature, base) = (self.program.signature(id), base_name(name));
        let Some(body) = whole_body(&base).map(String::from).or_else(|| self.numeric_body(&base, signature)) else {
            self.unsupported(&format!("intrinsic `{name}`"), self.program.functions[id].span);
            return String::new();
        };
        format!("HELPER {} {{ {body} }}\n", self.prototype(signature, identifier, |index| format!("_{index}")))
    }

    fn numeric_body(&mut self, name: &str, signature: &Signature) -> Option<String> {
        let (types, result) = (&self.program.types, self.ty(signature.result));
        let (&first, &last) = (signature.parameters.first()?, signature.parameters.last()?);
        let (lane, arity) = (types.lane(first), signature.parameters.len());
        let int = types.int(lane).or((lane == TypeId::BOOL).then_some(IntType { bits: 8, signed: false }));
        let formula = |name: &str| match types.float(lane) {
            Some(float) => float_formula(name, float, arity),
            None => integer_formula(name).map(|text| text.replace("HIGH", "(u64)(N > 64 ? x >> N / 2 : 0)")),
        };
        let names = int.map(integer_names).unwrap_or_default();
        let operand = if int.is_some() { "U" } else { "__auto_type" };
        if let Some(operation) = name.strip_suffix(".with.overflow") {
            return self.checked_body(operation, signature).map(|body| names + &body);
        }
        if let (Some(joining), &Type::Vector { count, .. }) = (name.strip_prefix("vector.reduce."), &types[last]) {
            let step = joining_formula(joining).map(String::from).or_else(|| formula(joining))?;
            let (vector, start, from) = if arity == 2 { ("_1", "_0", 0) } else { ("_0", "_0[0]", 1) };
            let each = format!("for (u32 i = {from}; i < {count}; i++) {{ {operand} y = {vector}[i]; x = {step}; }}");
            return Some(format!("{names}{operand} x = {start}; {each} return x;"));
        }
        let declare = |((index, &ty), name): ((usize, &TypeId), char)| {
            format!("{operand} {name} = _{index}{}; ", if types.lane(ty) == ty { "" } else { "[i]" })
        };
        let operands: String = signature.parameters.iter().enumerate().zip(['x', 'y', 'z']).map(declare).collect();
        let value = formula(name)?;
        Some(match types[signature.result] {
            Type::Vector { count, .. } => {
                let each = format!("for (u32 i = 0; i < {count}; i++) {{ {operands}all[i] = {value}; }}");
                format!("{names}{result} all = {{}}; {each} return all;")
            }
            _ => format!("{names}{operands}return {value};"),
        })
    }

    /// `operation` is like `sadd`, and the result is a struct of the wrapped value and a flag.
    fn checked_body(&mut self, operation: &str, signature: &Signature) -> Option<String> {
        self.program.types.int(signature.parameters[0])?;
        let (ty, operation) = (operation.get(..1)?.to_uppercase(), operation.get(1..)?);
        let check = format!("_Bool over = __builtin_{operation}_overflow(({ty})_0, ({ty})_1, &r);");
        Some(format!("{ty} r; {check} return ({}){{r, over}};", self.ty(signature.result)))
    }
}

fn integer_names(int: IntType) -> String {
    let [signed, unsigned] = [true, false].map(|signed| int_name(IntType { signed, ..int }));
    let types = format!("typedef {unsigned} U; typedef {signed} S; typedef {} W;", wrapping(int));
    format!("{types} enum {{ N = {} }}; const U TOP = (U)1 << (N - 1); ", int.bits)
}
