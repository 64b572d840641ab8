//! A kernel whose variables a debugger can still read.

use thrust_ir::{Access, Body, Definition, Inst, Item, Kernel, Op, Program, TypeId};

use crate::{Flat, prepare};

/// Like [`prepare`], but the user's named variables stay in memory. `None` if the kernel is legal only once they are
/// folded away.
pub fn prepare_observed(program: &mut Program, kernel: &Kernel) -> Option<Flat> {
    let byte_pointer = program.types.pointer(TypeId::U8);
    let mut originals = Vec::new();
    for item in program.reach([Item::Function(kernel.function)], Some) {
        let Item::Function(id) = item else { continue };
        // The kernel's own parameters stay without help.
        let first = if id == kernel.function { program.signature(id).parameters.len() } else { 0 };
        let function = &mut program.functions[id];
        if let Definition::Code(body) = &mut function.definition
            && !program.units[function.unit].is_library
        {
            originals.push((id, body.clone()));
            let is_shown = |(local, declared): (usize, &thrust_ir::Local)| {
                local >= first && declared.name.is_some() && program.types.layout(declared.ty).size > 0
            };
            let shown: Vec<bool> = body.locals.iter().enumerate().map(is_shown).collect();
            observe(body, &shown, byte_pointer);
        }
    }
    let flat = prepare(program, kernel, false).ok();
    originals.into_iter().for_each(|(id, body)| program.functions[id].definition = Definition::Code(body));
    flat
}

/// No pass removes or forwards a variable that a volatile load reads.
fn observe(body: &mut Body, shown: &[bool], byte_pointer: TypeId) {
    for region in &mut body.regions {
        for value in std::mem::take(&mut region.insts) {
            region.insts.push(value);
            if let Inst { op: Op::Local(local), span, .. } = body.insts[value]
                && shown[local.index()]
            {
                let address = body.insts.push(Inst { op: Op::Reinterpret(value), ty: byte_pointer, span });
                let op = Op::Load { address, access: Access { volatile: true, ordering: None } };
                region.insts.extend([address, body.insts.push(Inst { op, ty: TypeId::U8, span })]);
            }
        }
    }
}
