//! The functions and constants that generated code refers to.

use rustc_hash::FxHashMap;
use thrust_ir::{
    Constant, Definition, Function, FunctionId, Global, GlobalId, IndexVec, Local, MAX_RANK, Op, Program, TypeId,
    Types, UnitId, Value,
};
use thrust_lower::{Emitter, Externals, c_function, direct_call};

/// What has been declared, kept from one function to the next.
#[derive(Default)]
pub struct Declared {
    externals: Externals,
    constants: FxHashMap<(TypeId, Constant), GlobalId>,
}

pub struct Symbols<'a> {
    pub functions: &'a mut IndexVec<FunctionId, Function>,
    pub globals: &'a mut IndexVec<GlobalId, Global>,
    pub unit: UnitId,
    pub declared: Declared,
}

/// The kind and the bits of an element type, as DLPack numbers them.
pub fn element_code(types: &Types, ty: TypeId) -> [u8; 2] {
    let kind = match (types.int(ty), ty) {
        (Some(int), _) => u8::from(!int.signed),
        (None, TypeId::BOOL) => 6,
        (None, _) => 2,
    };
    [kind, types.layout(ty).size as u8 * 8]
}

impl<'a> Symbols<'a> {
    pub fn of(program: &'a mut Program, unit: UnitId) -> (Symbols<'a>, &'a mut Types) {
        let Program { types, functions, globals, .. } = program;
        (Symbols { functions, globals, unit, declared: Declared::default() }, types)
    }

    pub fn function(
        &mut self,
        types: &mut Types,
        symbol: &str,
        parameters: &[TypeId],
        result: TypeId,
        definition: Definition,
    ) -> FunctionId {
        self.functions.push(c_function(types, self.unit, symbol.into(), parameters.into(), result, definition))
    }

    /// Calls an intrinsic of LLVM's or a function of the runtime, as its name says. Pointers lose their types.
    pub fn call(&mut self, out: &mut Emitter<'_>, name: &str, arguments: &[Value], result: TypeId) -> Value {
        let untyped = |&value: &Value| match out.types.pointee(out.ty(value)) {
            Some(_) => out.reinterpret(value, TypeId::PTR),
            None => value,
        };
        let arguments: Vec<Value> = arguments.iter().map(untyped).collect();
        let parameters = arguments.iter().map(|&argument| out.ty(argument)).collect();
        let function = self.declared.externals.declare(self.functions, out.types, self.unit, name, parameters, result);
        out.push(direct_call(function, arguments, None), result)
    }

    pub fn global(&mut self, ty: TypeId, value: Constant) -> GlobalId {
        self.globals.push(Global::literal(format!(".tensor.{}", self.globals.len()), ty, value, self.unit))
    }

    fn shared_global(&mut self, ty: TypeId, value: Constant) -> GlobalId {
        let key = (ty, value);
        self.declared.constants.get(&key).copied().unwrap_or_else(|| {
            let global = self.global(ty, key.1.clone());
            *self.declared.constants.entry(key).or_insert(global)
        })
    }

    pub fn address(&self, out: &mut Emitter<'_>, global: GlobalId) -> Value {
        let ty = out.types.pointer(self.globals[global].ty);
        out.push(Op::Global(global), ty)
    }

    pub fn string_global(&mut self, types: &mut Types, text: &str) -> GlobalId {
        let ty = types.array(TypeId::U8, text.len() as u32 + 1);
        self.shared_global(ty, Constant::Bytes([text.as_bytes(), &[0]].concat().into()))
    }

    pub fn string(&mut self, out: &mut Emitter<'_>, text: &str) -> Value {
        let global = self.string_global(out.types, text);
        self.address(out, global)
    }

    /// A constant array of `u64`.
    pub fn words(&mut self, out: &mut Emitter<'_>, words: &[u64]) -> Value {
        let ty = out.types.array(TypeId::U64, words.len() as u32);
        let words = words.iter().map(|&word| Constant::Bits(word.into())).collect();
        let global = self.shared_global(ty, Constant::Aggregate(words));
        self.address(out, global)
    }

    /// The runtime's `Expected` for a tensor type.
    pub fn expected(&mut self, out: &mut Emitter<'_>, ty: TypeId) -> Value {
        let tensor = out.types.as_tensor(ty).expect("the type is a tensor");
        let mut words: Vec<u64> = tensor.extents.iter().map(|extent| extent.unwrap_or(u64::MAX)).collect();
        words.resize(MAX_RANK, 0);
        words.extend([tensor.extents.len() as u64, u16::from_le_bytes(element_code(out.types, tensor.element)).into()]);
        self.words(out, &words)
    }
}

/// Adds a parameter to the function, and gives its value.
pub fn parameter(out: &mut Emitter<'_>, ty: TypeId) -> Value {
    let local = out.add_local(Local::temporary(ty));
    let address = out.local_address(local);
    out.load(address)
}

/// A new variable that holds 0.
pub fn zeroed(out: &mut Emitter<'_>, ty: TypeId) -> Value {
    let zero = out.constant(0, ty);
    out.variable(zero)
}

/// The address of a `ty` at the start of one of the 8-byte slots at `base`.
pub fn slot(out: &mut Emitter<'_>, base: Value, index: usize, ty: TypeId) -> Value {
    bytes_after(out, base, index as u64 * 8, ty)
}

/// The address of a `ty` that lies so many bytes after `base`.
pub fn bytes_after(out: &mut Emitter<'_>, base: Value, bytes: u64, ty: TypeId) -> Value {
    let (byte_pointer, pointer, bytes) = (out.types.pointer(TypeId::U8), out.types.pointer(ty), out.size(bytes));
    let base = out.reinterpret(base, byte_pointer);
    let address = out.offset(base, bytes);
    out.reinterpret(address, pointer)
}

/// What lies at an address, as a call or a `return` takes it.
pub fn as_operand(out: &mut Emitter<'_>, address: Value) -> Value {
    if out.types.is_aggregate(out.pointee(address)) { address } else { out.load(address) }
}

/// Calls a function whose arguments and result lie at those addresses.
pub fn call_in_memory(out: &mut Emitter<'_>, function: FunctionId, arguments: &[Value], result: Option<Value>) {
    let arguments = arguments.iter().map(|&address| as_operand(out, address)).collect();
    match result.filter(|&result| !out.types.is_aggregate(out.pointee(result))) {
        Some(to) => {
            let value = out.push(direct_call(function, arguments, None), out.pointee(to));
            out.store(to, value);
        }
        None => out.effect(direct_call(function, arguments, result)),
    }
}
