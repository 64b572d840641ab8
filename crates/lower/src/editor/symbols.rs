//! The functions, globals and structs that an editor adds to the program.

use thrust_diagnostics::Span;
use thrust_ir::{Constant, Definition, FunctionId, Global, GlobalId, Op, Program, Type, TypeId, Value};

use super::Editor;
use crate::{c_function, direct_call};

impl Editor<'_> {
    /// Adds a function with C's convention. `symbol` has to be unique among definitions.
    pub fn add_function(
        &mut self,
        symbol: String,
        parameters: Vec<TypeId>,
        result: TypeId,
        definition: Definition,
    ) -> FunctionId {
        let function = c_function(&mut self.program.types, self.unit, symbol, parameters, result, definition);
        self.program.functions.push(function)
    }

    /// Calls an intrinsic of LLVM's or a function of the runtime, as its name says.
    pub fn call(&mut self, name: &str, arguments: &[Value], result: TypeId) -> Value {
        let parameters = arguments.iter().map(|&argument| self.ty(argument)).collect();
        let Program { functions, types, .. } = self.program;
        let function = self.externals.declare(functions, types, self.unit, name, parameters, result);
        // One intrinsic serves types that differ only in sign, or in what they point at.
        let signature = self.program.signature(function).clone();
        let arguments =
            arguments.iter().zip(signature.parameters).map(|(&value, ty)| self.reinterpret(value, ty)).collect();
        let value = self.push(direct_call(function, arguments, None), signature.result);
        self.reinterpret(value, result)
    }

    /// How the name of an overloaded intrinsic spells a type.
    pub fn suffix(&self, ty: TypeId) -> String {
        match self.types()[ty] {
            Type::Vector { lane, count } => format!("v{count}{}", self.suffix(lane)),
            Type::Pointer { .. } => "p0".into(),
            Type::Float(float) => format!("f{}", float.bits()),
            Type::Bool => "i1".into(),
            _ => format!("i{}", self.size_of(ty) * 8),
        }
    }

    /// Adds a private constant.
    pub fn add_global(&mut self, purpose: &str, ty: TypeId, value: Constant) -> GlobalId {
        let symbol = format!(".kernel.{purpose}.{}", self.program.globals.len());
        self.program.globals.push(Global::literal(symbol, ty, value, self.unit))
    }

    pub fn add_bytes(&mut self, purpose: &str, bytes: &[u8]) -> GlobalId {
        let ty = self.program.types.array(TypeId::U8, bytes.len() as u32);
        self.add_global(purpose, ty, Constant::Bytes(bytes.into()))
    }

    /// A constant C string.
    pub fn add_string(&mut self, text: &str) -> GlobalId {
        self.strings.get(text).copied().unwrap_or_else(|| {
            let global = self.add_bytes("text", &[text.as_bytes(), &[0]].concat());
            *self.strings.entry(text.into()).or_insert(global)
        })
    }

    pub fn add_struct(&mut self, name: &str, fields: &[TypeId]) -> TypeId {
        let ty = self.program.types.declare_struct(name.into(), Span::NONE);
        let fields = fields.iter().enumerate().map(|(index, &ty)| (format!("field{index}"), ty)).collect();
        self.program.types.define_struct(ty, fields, false, 1);
        ty
    }

    pub fn global_address(&mut self, global: GlobalId) -> Value {
        let ty = self.pointer_to(self.program.globals[global].ty);
        self.push(Op::Global(global), ty)
    }

    pub fn untyped_address(&mut self, global: GlobalId) -> Value {
        let address = self.global_address(global);
        self.reinterpret(address, TypeId::PTR)
    }

    pub fn string(&mut self, text: &str) -> Value {
        let global = self.add_string(text);
        self.untyped_address(global)
    }

    /// Adds a variable that exists once for each workgroup.
    pub fn add_shared(&mut self, purpose: &str, ty: TypeId) -> GlobalId {
        let global = self.add_global(purpose, ty, Constant::Zero);
        self.program.globals[global].mutable = true;
        self.program.gpu.shared.push(global);
        global
    }
}
