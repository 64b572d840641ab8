//! The header of a C library, for C and C++.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_ir::{FloatType, Item, Program, Signature, Type, TypeId};

use super::Names;
use super::c::{Entry, Library, is_offered};

const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t \
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue \
    decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if \
    inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public \
    register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct \
    switch template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void \
    volatile wchar_t while xor xor_eq int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t linux \
    unix errno NULL DLTensor DLManagedTensor";

/// What is needed of DLPack, for a program that has not included `dlpack.h` first.
const DLPACK: &str = "\
#if !defined(DLPACK_DLPACK_H_) && !defined(THRUST_DLPACK)
#define THRUST_DLPACK
typedef enum { kDLCPU = 1 } DLDeviceType;
typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBool = 6 } DLDataTypeCode;
typedef struct { DLDeviceType device_type; int32_t device_id; } DLDevice;
typedef struct { uint8_t code; uint8_t bits; uint16_t lanes; } DLDataType;
typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for row-major order */
    uint64_t byte_offset;
} DLTensor;
typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;
#endif

/* A function on tensors gives a status. It only borrows its arguments. Each tensor in its result is the caller's,
   who calls its deleter, and is NULL after a fault. */

";

struct Writer<'a> {
    program: &'a Program,
    names: Names,
    named: FxHashMap<TypeId, String>,
    /// The structs that have been pointed at, and may still lack their definitions.
    pending: Vec<TypeId>,
    defined: FxHashSet<TypeId>,
    types: String,
}

pub(super) fn write(program: &Program, library: &Library) -> String {
    let (named, pending, defined, types) = Default::default();
    let mut writer = Writer { program, names: Names::new(RESERVED), named, pending, defined, types };
    let globals: Vec<_> = program.globals.indices().filter(|&id| is_offered(program, Item::Global(id))).collect();
    let symbols = library
        .functions
        .iter()
        .map(|entry| Item::Function(entry.id))
        .chain(globals.iter().map(|&id| Item::Global(id)));
    let mut symbols = symbols.map(|item| writer.symbol(program.symbol(item))).collect::<Vec<_>>().into_iter();
    let mut items: String =
        library.functions.iter().zip(&mut symbols).map(|(entry, name)| writer.function(entry, name)).collect();
    for (global, (name, label)) in globals.into_iter().map(|id| &program.globals[id]).zip(symbols) {
        let storage = if global.thread_local.is_some() { "extern __thread" } else { "extern" };
        let name = if global.mutable { name } else { format!("const {name}") };
        items += &format!("{storage} {}{label};\n", writer.declare(global.ty, &name));
    }
    while let Some(ty) = writer.pending.pop() {
        writer.define(ty);
    }
    let prefix = &library.prefix;
    if library.can_fault() {
        items += &format!(
            "\n/* The status of this thread's last call that can fault: 0 for success, 1 for an argument's type or rank,\n   \
             2 for a shape, and 3 for any other fault. */\nint32_t {prefix}_last_status(void);\n\
             /* Where and why this thread's last fault happened. The text is valid until the next one. */\n\
             const char *{prefix}_last_error(void);\n"
        );
    }
    let dlpack = if library.functions.iter().any(|entry| entry.has_tensors) { DLPACK } else { "" };
    let (guard, types) = (format!("THRUST_{}_H", prefix.to_uppercase()), writer.types);
    format!(
        "/* Written by thrustc. */\n#ifndef {guard}\n#define {guard}\n\n#include <stdbool.h>\n#include <stdint.h>\n\n\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{dlpack}{types}{}{items}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n",
        if types.is_empty() { "" } else { "\n" }
    )
}

fn list(parameters: Vec<String>, signature: &Signature) -> String {
    let all: Vec<String> = parameters.into_iter().chain(signature.variadic.then(|| "...".into())).collect();
    if all.is_empty() { "void".into() } else { all.join(", ") }
}

impl Writer<'_> {
    /// Its name in C, and what links that to a symbol that is no identifier.
    fn symbol(&mut self, symbol: &str) -> (String, String) {
        let name = self.names.claim(symbol);
        let escaped: String = symbol.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let label = if name == symbol { String::new() } else { format!(" __asm__(\"{escaped}\")") };
        (name, label)
    }

    fn function(&mut self, entry: &Entry, (name, label): (String, String)) -> String {
        let (program, mut names) = (self.program, Names::new(RESERVED));
        let (types, signature) = (&program.types, program.signature(entry.id));
        let (mut parameters, mut shapes) = (Vec::new(), Vec::new());
        for (position, (&ty, name)) in signature.parameters.iter().zip(&entry.parameters).enumerate() {
            let name = names.claim(name);
            let points_at_data =
                types.pointee(ty).is_some_and(|to| types.pointee(to).is_none() && types.signature(to).is_none());
            let is_const = points_at_data && program.const_parameters.contains(&(entry.id, position));
            parameters.push(match types.as_tensor(ty) {
                Some(_) => format!("const DLTensor *{name}"),
                None => format!("{}{}", if is_const { "const " } else { "" }, self.by_value(ty, &name)),
            });
            shapes.extend(types.as_tensor(ty).map(|_| format!("{name}: {}", types.name(ty))));
        }
        let mut result = signature.result;
        if entry.has_tensors {
            parameters.extend(
                (result != TypeId::VOID).then(|| self.by_value(result, &format!("*{}", names.claim("result")))),
            );
            shapes.extend(types.as_tensor(result).map(|_| format!("result: {}", types.name(result))));
            result = TypeId::S32;
        }
        let comment = match (shapes.is_empty(), entry.can_fault && !entry.has_tensors) {
            (false, _) => format!("/* {} */\n", shapes.join(", ")),
            (true, true) => "/* Can fault, and then gives zero. */\n".into(),
            (true, false) => String::new(),
        };
        format!("{comment}{}{label};\n", self.by_value(result, &format!("{name}({})", list(parameters, signature))))
    }

    /// C passes an array by value only inside a struct.
    fn by_value(&mut self, ty: TypeId, name: &str) -> String {
        if !matches!(self.program.types[ty], Type::Array { .. }) {
            return self.declare(ty, name);
        }
        format!("{} {name}", self.typedef(ty, |this, own| format!("struct {{ {}; }} {own}", this.declare(ty, "items"))))
    }

    fn typedef(&mut self, ty: TypeId, write: impl FnOnce(&mut Self, &str) -> String) -> String {
        if !self.named.contains_key(&ty) {
            let name = self.names.claim(&self.program.types.name(ty));
            let declaration = write(self, &name);
            self.types += &format!("typedef {declaration};\n");
            self.named.insert(ty, name);
        }
        self.named[&ty].clone()
    }

    fn struct_name(&mut self, ty: TypeId) -> String {
        self.pending.push(ty);
        self.typedef(ty, |_, name| format!("struct {name} {name}"))
    }

    fn define(&mut self, ty: TypeId) {
        let Some(structure) = self.program.types.structure(ty).filter(|_| self.defined.insert(ty)) else { return };
        let (Some(layout), name, mut names) = (structure.layout, self.struct_name(ty), Names::new(RESERVED)) else {
            return;
        };
        let fields: String = structure
            .fields
            .iter()
            .map(|it| format!("    {};\n", self.declare(it.ty, &names.claim(&it.name))))
            .collect();
        let aligns = structure.fields.iter().map(|field| self.program.types.layout(field.ty).align);
        let natural = aligns.max().filter(|_| !structure.packed).unwrap_or(1);
        let packed = if structure.packed { " __attribute__((packed))" } else { "" };
        let aligned =
            if layout.align > natural { format!(" __attribute__((aligned({})))", layout.align) } else { String::new() };
        self.types += &format!("struct {name} {{\n{fields}}}{packed}{aligned};\n");
    }

    fn declare(&mut self, ty: TypeId, name: &str) -> String {
        let types = &self.program.types;
        let base = match types[ty] {
            _ if types.as_tensor(ty).is_some() => return format!("DLManagedTensor *{name}"),
            Type::Pointer { to, .. } => {
                return match types[to] {
                    Type::Struct(_) => format!("{} *{name}", self.struct_name(to)),
                    Type::Array { .. } => self.declare(to, &format!("(*{name})")),
                    _ => self.declare(to, &format!("*{name}")),
                };
            }
            Type::Array { element, count } => return self.declare(element, &format!("{name}[{count}]")),
            Type::Void | Type::Bool | Type::Char | Type::Float(FloatType::F32 | FloatType::F64) => {
                types.name(ty).replace("f32", "float").replace("f64", "double")
            }
            Type::Int(int) if int.bits == 128 => "__uint128_t".into(),
            Type::Int(int) => format!("{}int{}_t", if int.signed { "" } else { "u" }, int.bits),
            Type::Float(FloatType::F128) => "__float128".into(),
            Type::Float(_) => "long double".into(),
            Type::Struct(_) => {
                self.define(ty);
                self.struct_name(ty)
            }
            Type::Vector { lane, .. } => self.typedef(ty, |this, own| {
                let lane = this.declare(if lane == TypeId::BOOL { TypeId::U8 } else { lane }, own);
                format!("{lane} __attribute__((vector_size({})))", types.layout(ty).size)
            }),
            Type::Function(ref signature) => self.typedef(ty, |this, own| {
                let parameters =
                    signature.parameters.iter().map(|&ty| this.by_value(ty, "").trim_end().into()).collect();
                this.by_value(signature.result, &format!("{own}({})", list(parameters, signature)))
            }),
        };
        format!("{base} {name}")
    }
}
