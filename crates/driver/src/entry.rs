//! Starting a program at a function other than `main`.

use thrust_diagnostics::Diagnostic;
use thrust_ir::{
    Builder, Call, Callee, Convention, Definition, Function, FunctionId, Linkage, Local, Op, Program, Signature, Type,
    TypeId,
};

use crate::Result;
use crate::pipeline::Build;

impl Build<'_> {
    /// Applies `-jit-entry`, by making a `main` that calls the chosen function.
    pub fn choose_entry(&self, program: &mut Program) -> Result<()> {
        let Some(name) = &self.options.run.entry else { return Ok(()) };
        let entry = find(program, name)?;
        if program.functions[entry].symbol == "main" {
            return Ok(());
        }
        let main = calling_main(program, entry)?;
        for old in program.functions.iter_mut().filter(|function| function.symbol == "main") {
            (old.symbol, old.linkage) = ("main.replaced".into(), Linkage::Private);
        }
        program.functions.push(main);
        Ok(())
    }
}

fn find(program: &Program, name: &str) -> Result<FunctionId> {
    let own = || {
        let all = program.functions.iter_enumerated();
        all.filter(|(_, function)| function.body().is_some() && !program.units[function.unit].is_library)
    };
    let found = own().find(|(_, function)| function.symbol == name).or_else(|| own().find(|row| row.1.name == name));
    found.map(|(id, _)| id).ok_or_else(|| {
        let error = Diagnostic::error(format!("the program has no function `{name}` to start at"));
        error.suggest(name, own().map(|(_, function)| function.name.as_str())).into()
    })
}

fn calling_main(program: &mut Program, entry: FunctionId) -> Result<Function> {
    let Signature { parameters: wanted, result, .. } = program.signature(entry).clone();
    let (function, types) = (&program.functions[entry], &mut program.types);
    let given = vec![TypeId::S32, TypeId::PTR];
    let fits = |(index, &ty): (usize, &TypeId)| match index {
        0 => types.int(ty).is_some(),
        _ => index == 1 && types.pointee(ty).is_some(),
    };
    if !wanted.iter().enumerate().all(fits) || !(result == TypeId::VOID || types.int(result).is_some()) {
        let error = Diagnostic::error(format!("`{}` cannot be called like `main`", function.name))
            .at(function.span, "")
            .note("it may take `argc` and `argv`, and give an integer or nothing");
        return Err(error.into());
    }
    let mut builder = Builder::default();
    builder.span = function.span;
    let locals: Vec<_> = given.iter().map(|&ty| builder.add_local(Local::temporary(ty))).collect();
    let mut arguments = Vec::new();
    for (&local, &ty) in locals.iter().zip(&wanted) {
        let address = builder.local_address(types, local);
        let value = builder.load(types, address);
        arguments.push(if types.int(ty).is_some() {
            builder.convert(value, ty)
        } else {
            builder.reinterpret(value, ty)
        });
    }
    let call = Call { callee: Callee::Function(entry), arguments, variadic_types: Vec::new(), destination: None };
    let value = builder.push(Op::Call(Box::new(call)), result);
    let status =
        if result == TypeId::VOID { builder.constant(0, TypeId::S32) } else { builder.convert(value, TypeId::S32) };
    builder.effect(Op::Return(Some(status)));
    let signature = Signature { parameters: given, result: TypeId::S32, variadic: false, convention: Convention::C };
    let ty = types.intern(Type::Function(signature));
    let generated = Function::generated("main".into(), ty, Definition::Code(builder.finish()), function.unit);
    Ok(Function { linkage: Linkage::Foreign, span: function.span, ..generated })
}
