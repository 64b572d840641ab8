//! Types in C. An array is a struct around one, so that it can be assigned and passed.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{Convention, FloatType, IntType, Signature, Type, TypeId};

use crate::File;
use crate::names::Names;

#[derive(Default)]
pub struct CTypes {
    names: FxHashMap<TypeId, String>,
    fields: FxHashMap<TypeId, Vec<String>>,
    tags: Names,
    /// The structs and arrays that have been named.
    aggregates: Vec<TypeId>,
    declarations: String,
}

pub fn int_name(int: IntType) -> String {
    format!("{}{}", if int.signed { 's' } else { 'u' }, int.bits)
}

/// What ends the name of a `<math.h>` function for that type.
pub fn maths_suffix(float: FloatType) -> &'static str {
    match float {
        FloatType::F32 => "f",
        FloatType::F64 => "",
        FloatType::F80 | FloatType::DoubleDouble => "l",
        FloatType::F128 => "f128",
    }
}

impl File<'_> {
    /// What stands before a name to declare it with that type.
    pub fn ty(&mut self, ty: TypeId) -> String {
        if let Some(name) = self.types.names.get(&ty) {
            return name.clone();
        }
        let types = &self.program.types;
        let name = match &types[ty] {
            Type::Void => "void".into(),
            Type::Bool => "_Bool".into(),
            Type::Char => "u8".into(),
            Type::Int(int) => int_name(*int),
            Type::Float(FloatType::F80) => "long double".into(),
            Type::Float(FloatType::F128) => "_Float128".into(),
            Type::Float(FloatType::DoubleDouble) => "__ibm128".into(),
            Type::Float(float) => float.name().into(),
            Type::Pointer { to, space } => {
                let segment = match space {
                    256 if self.is_x86() => " __seg_gs",
                    257 if self.is_x86() => " __seg_fs",
                    _ => "",
                };
                format!("{}{segment}*", self.ty(*to))
            }
            Type::Vector { .. } => {
                let lane = self.lane_type(ty);
                self.vector_of(&lane, ty, &format!("_vector{}", ty.index()))
            }
            Type::Array { .. } | Type::Struct(_) => {
                let name = format!("struct {}", self.types.tags.fresh(&types.name(ty)));
                self.types.declarations += &format!("{name};\n");
                self.types.aggregates.push(ty);
                name
            }
            Type::Function(signature) => {
                let name = format!("_function{}", ty.index());
                let prototype = self.prototype(signature, &name, |_| String::new());
                self.types.declarations += &format!("typedef {prototype};\n");
                name
            }
        };
        self.types.names.insert(ty, name.clone());
        name
    }

    /// GCC's vectors hold only numbers.
    pub fn lane_type(&mut self, vector: TypeId) -> String {
        match self.program.types.lane(vector) {
            TypeId::BOOL => "u8".into(),
            lane if self.program.types.pointee(lane).is_some() => "usize".into(),
            lane => self.ty(lane),
        }
    }

    /// Declares `name`, and beside it `name_unaligned`, as a vector of `lane` that is laid out like `like`.
    pub fn vector_of(&mut self, lane: &str, like: TypeId, name: &str) -> String {
        let layout = self.program.types.layout(like);
        if self.helpers.insert(name.into()) {
            for (suffix, align) in [("", layout.align), ("_unaligned", 1)] {
                let attributes = format!("__attribute__((vector_size({}), aligned({align})))", layout.size);
                self.types.declarations += &format!("typedef {lane} {name}{suffix} {attributes};\n");
            }
        }
        name.into()
    }

    pub fn prototype(&mut self, signature: &Signature, name: &str, parameter: impl Fn(usize) -> String) -> String {
        let declare = |(index, &ty): (usize, &TypeId)| format!("{} {}", self.ty(ty), parameter(index));
        let mut parameters: Vec<String> = signature.parameters.iter().enumerate().map(declare).collect();
        // C wants a parameter before `...`, and an empty struct takes no register.
        if parameters.is_empty() {
            parameters.push(if signature.variadic { "nothing _nothing" } else { "void" }.into());
        }
        parameters.extend(signature.variadic.then(|| "...".into()));
        let parameters: Vec<&str> = parameters.iter().map(|text| text.trim_end()).collect();
        let convention = self.convention(signature.convention).unwrap_or_default();
        format!("{convention}{} {name}({})", self.ty(signature.result), parameters.join(", "))
    }

    /// `None` if GCC lacks it. C's convention then serves, as long as only Thrust code is on both sides of a call.
    pub fn convention(&self, convention: Convention) -> Option<&'static str> {
        Some(match (convention.name, self.contents.arch) {
            ("Win64", _) => "__attribute__((ms_abi)) ",
            ("X86_64_SysV", _) => "__attribute__((sysv_abi)) ",
            ("X86StdCall", "i386") => "__attribute__((stdcall)) ",
            ("X86FastCall", "i386") => "__attribute__((fastcall)) ",
            ("X86ThisCall", "i386") => "__attribute__((thiscall)) ",
            ("ARMAAPCS", _) => "__attribute__((pcs(\"aapcs\"))) ",
            ("ARM_AAPCS_VFP", _) => "__attribute__((pcs(\"aapcs-vfp\"))) ",
            ("AArch64VectorCall", _) => "__attribute__((aarch64_vector_pcs)) ",
            ("C" | "fast" | "cold" | "WebAssembly" | "X86StdCall" | "X86FastCall" | "X86ThisCall", _) => "",
            _ => return None,
        })
    }

    pub fn field(&mut self, structure: TypeId, index: usize) -> String {
        self.ty(structure);
        let fields = self.types.fields.entry(structure).or_insert_with(|| {
            let (mut names, definition) = (Names::default(), self.program.types.structure(structure));
            definition.iter().flat_map(|definition| &definition.fields).map(|field| names.fresh(&field.name)).collect()
        });
        fields[index].clone()
    }

    /// Every type that has been named, each after those that it holds.
    pub fn type_definitions(&mut self) -> String {
        let (mut text, mut defined, mut next) = (String::new(), FxHashSet::default(), 0);
        while let Some(&ty) = self.types.aggregates.get(next) {
            self.define(ty, &mut defined, &mut text);
            next += 1;
        }
        std::mem::take(&mut self.types.declarations) + &text
    }

    fn define(&mut self, ty: TypeId, defined: &mut FxHashSet<TypeId>, text: &mut String) {
        let types = &self.program.types;
        if !types.is_aggregate(ty) || !defined.insert(ty) {
            return;
        }
        let mut members = String::new();
        if let Type::Array { element, count } = types[ty] {
            self.define(element, defined, text);
            members = format!(" {} at[{count}];", self.ty(element));
        }
        let structure = types.structure(ty);
        for (index, field) in structure.iter().flat_map(|structure| &structure.fields).enumerate() {
            self.define(field.ty, defined, text);
            members += &format!(" {} {};", self.ty(field.ty), self.field(ty, index));
        }
        let (name, layout) = (self.ty(ty), types.layout(ty));
        let packed = if structure.is_some_and(|structure| structure.packed) { "packed, " } else { "" };
        *text += &format!("{name} {{{members} }} __attribute__(({packed}aligned({})));\n", layout.align);
        *text += &format!("_Static_assert(sizeof({name}) == {}, \"GCC lays this out otherwise\");\n", layout.size);
    }
}
