//! A C library. A function that can fault gets a wrapper, which takes its place under its name.
//!
//! With a tensor in its signature, the wrapper gives a status, and the result goes through a last parameter. Without,
//! the signature stays, so that it does not depend on what the function does inside.

use thrust_diagnostics::{Diagnostic, SourceMap};
use thrust_ir::{
    CompareOp, Definition, FunctionId, Item, Linkage, Local, Op, Program, Type, TypeId, Types, UnitId, Value,
};
use thrust_lower::Emitter;

use super::{Names, header, parameter_names};
use crate::calls;
use crate::holders::Holders;
use crate::symbols::{self, Symbols};

pub struct Library {
    /// What the names of the library's own two functions start with.
    pub(super) prefix: String,
    pub(super) functions: Vec<Entry>,
    unit: UnitId,
}

pub(super) struct Entry {
    pub id: FunctionId,
    pub parameters: Vec<String>,
    pub has_tensors: bool,
    pub can_fault: bool,
}

/// Whether foreign code can link to it.
pub fn is_offered(program: &Program, item: Item) -> bool {
    let is_foreign = program.linkage(item).is_exported() && program.linkage(item) != Linkage::Public;
    is_foreign && program.defines(item) && !program.units[program.unit(item)].is_library
}

impl Library {
    pub fn of(program: &Program, sources: &SourceMap, name: &str, unit: UnitId) -> Result<Library, Box<Diagnostic>> {
        let (types, mut holders, mut functions) = (&program.types, Holders::default(), Vec::new());
        let faulting = calls::faulting_functions(program, &calls::tensor_users(program, &mut holders));
        for id in program.functions.indices().filter(|&id| is_offered(program, Item::Function(id))) {
            let (function, signature) = (&program.functions[id], program.signature(id));
            let mut all = signature.parameters.iter().copied().chain([signature.result]);
            let has_tensors = all.clone().any(|ty| holders.holds(types, ty));
            if let Some(ty) = all.find(|&ty| holders.leads_to_holder(types, ty)) {
                let error = Diagnostic::error(format!("C cannot call `{}`", function.name)).code("E0304");
                let error = error.at(function.span, format!("`{}` points at a tensor", types.name(ty)));
                return Err(Box::new(error.help("take and return the tensor, or its struct, by value")));
            }
            if program.gpu.kernel(id).is_none() && function.symbol != "main" {
                let parameters = parameter_names(program, sources, id).into_iter().map(String::from).collect();
                functions.push(Entry {
                    id,
                    parameters,
                    has_tensors,
                    can_fault: faulting.contains(&id) && !signature.variadic,
                });
            }
        }
        Ok(Library { prefix: Names::new("").claim(name), functions, unit })
    }

    pub fn header(&self, program: &Program) -> String {
        header::write(program, self)
    }

    pub(super) fn can_fault(&self) -> bool {
        self.functions.iter().any(|entry| entry.can_fault)
    }

    pub fn add(&self, program: &mut Program) {
        self.functions.iter().filter(|entry| entry.can_fault).for_each(|entry| wrap(program, entry));
        let queries = [("last_status", "library_status", TypeId::S32), ("last_error", "fault_message", TypeId::PTR)];
        for (name, query, ty) in queries.into_iter().filter(|_| self.can_fault()) {
            let (mut symbols, types) = Symbols::of(program, self.unit);
            let mut out = Emitter::new(types);
            let answer = symbols.call(&mut out, &format!("thrust_rt_{query}"), &[], ty);
            out.effect(Op::Return(Some(answer)));
            let definition = Definition::Code(out.finish());
            let id = symbols.function(types, &format!("{}_{name}", self.prefix), &[], ty, definition);
            program.functions[id].linkage = Linkage::Foreign;
        }
    }
}

/// Lists the tensors in a value, each with its name and its offset.
fn find_tensors(
    types: &Types,
    holders: &mut Holders,
    place: (String, u64, TypeId),
    found: &mut Vec<(String, u64, TypeId)>,
) {
    let (name, offset, ty) = &place;
    if types.as_tensor(*ty).is_some() {
        return found.push(place);
    } else if let (true, &Type::Array { element, count }) = (holders.holds(types, *ty), &types[*ty]) {
        for index in 0..u64::from(count) {
            let inner = (format!("{name}[{index}]"), offset + index * types.layout(element).size, element);
            find_tensors(types, holders, inner, found);
        }
    }
    for field in types.structure(*ty).into_iter().flat_map(|structure| &structure.fields) {
        find_tensors(types, holders, (format!("{name}.{}", field.name), offset + field.offset, field.ty), found);
    }
}

fn tensors_at(out: &mut Emitter<'_>, address: Value, name: &str) -> Vec<(String, Value, TypeId)> {
    let mut found = Vec::new();
    find_tensors(out.types, &mut Holders::default(), (name.into(), 0, out.pointee(address)), &mut found);
    found
        .into_iter()
        .map(|(name, offset, ty)| (name, symbols::bytes_after(out, address, offset, TypeId::PTR), ty))
        .collect()
}

fn wrap(program: &mut Program, entry: &Entry) {
    let (inner, mut signature) = (program.functions[entry.id].clone(), program.signature(entry.id).clone());
    (program.functions[entry.id].symbol, program.functions[entry.id].linkage) =
        (format!("{}.inner", inner.symbol), Linkage::Private);
    let (mut symbols, types) = Symbols::of(program, inner.unit);
    let mut out = Emitter::new(types);
    let mut parameter = |ty| {
        let local = out.add_local(Local::temporary(ty));
        out.local_address(local)
    };
    let places: Vec<Value> = signature.parameters.iter().map(|&ty| parameter(ty)).collect();
    let target = (entry.has_tensors && signature.result != TypeId::VOID).then(|| parameter(TypeId::PTR));
    let result = (signature.result != TypeId::VOID).then(|| out.temporary(signature.result));
    result.into_iter().for_each(|result| out.store_zero(result));
    symbols.call(&mut out, "thrust_rt_library_enter", &[], TypeId::VOID);

    let target = target.map(|target| out.load(target));
    if let Some(target) = target {
        let is_null = out.compare_with(CompareOp::Equal, target, 0);
        out.when(is_null, |out| {
            let (text, no) = (symbols.string(out, "the pointer for the result is null"), out.constant(0, TypeId::BOOL));
            symbols.call(out, "thrust_rt_tensor_fault", &[target, no, text, target], TypeId::VOID);
        });
    }
    let inputs: Vec<_> =
        places.iter().zip(&entry.parameters).flat_map(|(&at, name)| tensors_at(&mut out, at, name)).collect();
    for (name, place, ty) in &inputs {
        let arguments = [out.load(*place), symbols.expected(&mut out, *ty), symbols.string(&mut out, name)];
        let tensor = symbols.call(&mut out, "thrust_rt_tensor_from_dlpack", &arguments, TypeId::PTR);
        out.store(*place, tensor);
    }
    let is_refused = symbols.call(&mut out, "thrust_rt_faulted", &[], TypeId::BOOL);
    let release = |out: &mut Emitter<'_>| {
        for input in &inputs {
            let tensor = out.load(input.1);
            symbols.call(out, "thrust_rt_tensor_release", &[tensor], TypeId::VOID);
        }
    };
    out.branch(is_refused, release, |out| symbols::call_in_memory(out, entry.id, &places, result));
    if let Some((target, result)) = target.zip(result) {
        for (_, place, _) in tensors_at(&mut out, result, "") {
            let tensor = out.load(place);
            let exported = symbols.call(&mut out, "thrust_rt_tensor_to_dlpack", &[tensor], TypeId::PTR);
            out.store(place, exported);
        }
        let exists = out.compare_with(CompareOp::NotEqual, target, 0);
        let target = out.reinterpret(target, out.ty(result));
        out.when(exists, |out| out.copy(target, result));
    }
    let status = symbols.call(&mut out, "thrust_rt_library_leave", &[], TypeId::S32);
    let returned = if entry.has_tensors { Some(status) } else { result.map(|it| symbols::as_operand(&mut out, it)) };
    out.effect(Op::Return(returned));

    if entry.has_tensors {
        signature.parameters.extend(target.map(|_| TypeId::PTR));
        signature.result = TypeId::S32;
    }
    let (definition, ty) = (Definition::Code(out.finish()), types.intern(Type::Function(signature)));
    program.functions.push(thrust_ir::Function { definition, ty, hints: Default::default(), startup: None, ..inner });
}
