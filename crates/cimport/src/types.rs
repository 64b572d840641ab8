//! C's types as Thrust writes them.

use clang::{CallingConvention, Entity, Type, TypeKind};

use crate::declarations::{Spelling, Translator, name_of};

/// The typedefs that say more than the `long` or `int` behind them.
const EXACT_TYPEDEFS: [(&str, &str); 8] = [
    ("int64_t", "s64"),
    ("uint64_t", "u64"),
    ("size_t", "usize"),
    ("uintptr_t", "usize"),
    ("ssize_t", "ssize"),
    ("intptr_t", "ssize"),
    ("ptrdiff_t", "ssize"),
    ("__builtin_va_list", VA_LIST),
];
/// Stands for `va_list` while the typedefs are followed.
const VA_LIST: &str = "va_list";

pub struct Signature {
    pub parameters: Vec<String>,
    pub result: String,
    /// Each after a space.
    pub attributes: String,
}

/// The type behind its typedefs, whose parts keep theirs, and the exact name that one of them gives it.
fn unwrap(mut ty: Type<'_>) -> (Type<'_>, Option<&'static str>) {
    loop {
        let inner = match ty.get_kind() {
            TypeKind::Elaborated => ty.get_elaborated_type(),
            TypeKind::Typedef => {
                let declaration = ty.get_declaration();
                let name = declaration.and_then(name_of).unwrap_or_default();
                if let Some((_, exact)) = EXACT_TYPEDEFS.iter().find(|(known, _)| *known == name) {
                    return (ty.get_canonical_type(), Some(exact));
                }
                declaration.and_then(|declaration| declaration.get_typedef_underlying_type())
            }
            kind if kind == ty.get_canonical_type().get_kind() => return (ty, None),
            _ => None,
        };
        let Some(inner) = inner else { return (ty.get_canonical_type(), None) };
        ty = inner;
    }
}

fn is_function(ty: Type<'_>) -> bool {
    matches!(ty.get_canonical_type().get_kind(), TypeKind::FunctionPrototype | TypeKind::FunctionNoPrototype)
}

fn is_array(ty: Type<'_>) -> bool {
    matches!(ty.get_kind(), TypeKind::ConstantArray | TypeKind::IncompleteArray | TypeKind::VariableArray)
}

fn unsupported(ty: Type<'_>) -> String {
    format!("Thrust has no type like `{}`", ty.get_display_name())
}

impl<'tu> Translator<'tu> {
    /// `fallback` names a struct that has no name of its own.
    pub fn spell(&mut self, ty: Type<'tu>, fallback: &str) -> Spelling {
        use TypeKind::*;
        let (ty, exact) = unwrap(ty);
        let bits = || ty.get_sizeof().map_or(0, |bytes| bytes * 8);
        let missing = || unsupported(ty);
        Ok(match (ty.get_kind(), exact) {
            (Int | Long | LongLong | UInt | ULong | ULongLong, Some(exact)) => exact.into(),
            (Void, _) => "void".into(),
            (Bool, _) => "bool".into(),
            (CharS | CharU, _) => "char".into(),
            (Long, _) if bits() == 64 => "ssize".into(),
            (ULong, _) if bits() == 64 => "usize".into(),
            (SChar | Short | Int | Long | LongLong, _) => format!("s{}", bits()),
            (UChar | UShort | UInt | ULong | ULongLong | UInt128, _) => format!("u{}", bits()),
            (Float | Double | Float128, _) => format!("f{}", bits()),
            (LongDouble, _) => match self.long_double_digits {
                53 => "f64",
                64 => "f80",
                106 => "fppc_128",
                113 => "f128",
                _ => return Err(missing()),
            }
            .into(),
            (Pointer, _) => self.pointer_to(ty.get_pointee_type().ok_or_else(missing)?, fallback),
            (ConstantArray | IncompleteArray, _) => {
                let count = u32::try_from(ty.get_size().unwrap_or(0)).map_err(|_| missing())?;
                format!("array[{}; {count}]", self.spell(ty.get_element_type().ok_or_else(missing)?, fallback)?)
            }
            (Vector, _) => {
                let lane = self.spell(ty.get_element_type().ok_or_else(missing)?, fallback)?;
                format!("NativeVector[{lane}; {}]", ty.get_size().ok_or_else(missing)?)
            }
            (FunctionPrototype | FunctionNoPrototype, _) => {
                let Signature { parameters, result, attributes } = self.signature(ty, fallback)?;
                format!("Fn[{}]{attributes} -> {result}", parameters.join(", "))
            }
            (Enum, _) => self.enum_type(ty.get_declaration().ok_or_else(missing)?)?,
            (Record, _) => format!("`{}`", self.record_name(ty.get_declaration().ok_or_else(missing)?, fallback)?),
            _ => return Err(missing()),
        })
    }

    /// A pointer to what Thrust cannot name is a plain `ptr`.
    fn pointer_to(&mut self, target: Type<'tu>, fallback: &str) -> String {
        match self.spell(target, fallback) {
            Ok(function) if is_function(target) => function,
            Ok(target) if target != "void" => format!("ptr[{target}]"),
            _ => "ptr".into(),
        }
    }

    /// C gives an enum's members the type `int` but the enum `unsigned`. Here they share one, so that they mix.
    pub fn enum_type(&mut self, declaration: Entity<'tu>) -> Spelling {
        let definition = declaration.get_definition().ok_or("an enum's members are not declared")?;
        let underlying = definition.get_enum_underlying_type().ok_or("an enum has no type")?;
        let ty = self.spell(underlying, "")?;
        let mut members = definition.get_children().into_iter().filter_map(|member| member.get_enum_constant_value());
        Ok(if ty == "u32" && members.all(|(_, value)| i32::try_from(value).is_ok()) { "s32".into() } else { ty })
    }

    pub fn signature(&mut self, function: Type<'tu>, fallback: &str) -> Result<Signature, String> {
        let (function, _) = unwrap(function);
        let convention = match function.get_calling_convention() {
            Some(CallingConvention::Cdecl) => "",
            Some(CallingConvention::Win64) => " @convention(\"Win64\")",
            Some(CallingConvention::SysV64) => " @convention(\"X86_64_SysV\")",
            Some(CallingConvention::Stdcall) => " @convention(\"X86StdCall\")",
            Some(CallingConvention::Fastcall) => " @convention(\"X86FastCall\")",
            _ => return Err("its calling convention is not one that `importC` knows".into()),
        };
        // `int f()` has no parameters, as in C23.
        let is_variadic = function.get_kind() == TypeKind::FunctionPrototype && function.is_variadic();
        let parameters = function.get_argument_types().unwrap_or_default();
        Ok(Signature {
            parameters: parameters.into_iter().map(|ty| self.parameter(ty, fallback)).collect::<Result<_, _>>()?,
            result: self.by_value(function.get_result_type().ok_or_else(|| unsupported(function))?, fallback)?,
            attributes: format!("{convention}{}", if is_variadic { " @arbitraryArgs" } else { "" }),
        })
    }

    fn parameter(&mut self, ty: Type<'tu>, fallback: &str) -> Spelling {
        match unwrap(ty) {
            (_, Some(VA_LIST)) => Ok("ptr".into()),
            (function, _) if is_function(function) => Ok(self.pointer_to(function, fallback)),
            (array, _) if is_array(array) => {
                Ok(self.pointer_to(array.get_element_type().ok_or_else(|| unsupported(array))?, fallback))
            }
            _ => self.by_value(ty, fallback),
        }
    }

    fn by_value(&mut self, ty: Type<'tu>, fallback: &str) -> Spelling {
        let spelled = self.spell(ty, fallback)?;
        if self.is_faithful(ty) {
            return Ok(spelled);
        }
        Err(format!("it passes `{}` by value, and Thrust does not see all of that type", ty.get_display_name()))
    }
}
