//! The functions that generated code adds to a program, or calls in the runtime and in LLVM.

use rustc_hash::FxHashMap;
use thrust_ir::{
    Call, Callee, Convention, Definition, Function, FunctionId, IndexVec, Op, Signature, Type, TypeId, Types, UnitId,
    Value,
};

/// A function with C's convention. `symbol` has to be unique among definitions.
pub fn c_function(
    types: &mut Types,
    unit: UnitId,
    symbol: String,
    parameters: Vec<TypeId>,
    result: TypeId,
    definition: Definition,
) -> Function {
    let signature = Signature { parameters, result, variadic: false, convention: Convention::C };
    Function::generated(symbol, types.intern(Type::Function(signature)), definition, unit)
}

/// A call by name, of a function that is not variadic.
pub fn direct_call(function: FunctionId, arguments: Vec<Value>, destination: Option<Value>) -> Op {
    let call = Call { callee: Callee::Function(function), arguments, variadic_types: Vec::new(), destination };
    Op::Call(Box::new(call))
}

/// The intrinsics of LLVM's and the functions of the runtime that have been declared.
#[derive(Debug, Default)]
pub struct Externals(FxHashMap<String, FunctionId>);

impl Externals {
    /// The name says which of the two it is. Its first use gives it its signature.
    pub fn declare(
        &mut self,
        functions: &mut IndexVec<FunctionId, Function>,
        types: &mut Types,
        unit: UnitId,
        name: &str,
        parameters: Vec<TypeId>,
        result: TypeId,
    ) -> FunctionId {
        *self.0.entry(name.into()).or_insert_with(|| {
            let definition =
                if name.starts_with("llvm.") { Definition::Intrinsic(name.into()) } else { Definition::Import };
            functions.push(c_function(types, unit, name.into(), parameters, result, definition))
        })
    }
}
