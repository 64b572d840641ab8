//! Both sides of a call, as its [`Plan`] says.

use std::rc::Rc;

use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{Access, Call, Callee, Definition, Function, Item, Signature, TypeId, Value};

use super::function::Frame;
use super::memory::Place;
use crate::abi::{Abi, Passing, Piece, Plan};
use crate::ffi::Val;
use crate::{Result, intrinsics};

/// An argument or a result.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Value(Val),
    Aggregate(Place),
}

impl<'a> Frame<'a, '_> {
    pub fn operand(&self, value: Value, ty: TypeId) -> Operand {
        let is_aggregate = self.shared.program.types.is_aggregate(ty);
        if is_aggregate { Operand::Aggregate(self.place(value)) } else { Operand::Value(self.value(value)) }
    }

    fn put(&self, to: Place, operand: Operand, ty: TypeId) {
        match operand {
            Operand::Value(value) => self.store(to, value, ty, Access::PLAIN),
            Operand::Aggregate(from) => self.copy(to, from, ty, false),
        };
    }

    fn copied(&self, operand: Operand, ty: TypeId, align: u64) -> Place {
        let copy = self.slot_for(ty, align);
        self.put(copy, operand, ty);
        copy
    }

    /// Room for the pieces, if they reach past the end of the value.
    fn room_for(&self, pieces: &[Piece], ty: TypeId) -> Option<Place> {
        let layout = self.shared.program.types.layout(ty);
        let end = pieces.iter().map(|piece| piece.offset + self.shared.map.sizes.stored_size(piece.ty)).max()?;
        (end > layout.size).then(|| self.slot(self.shared.context.bytes(end), layout.align.max(8)))
    }

    fn split(&self, operand: Operand, ty: TypeId, pieces: &[Piece]) -> Vec<Val> {
        let from = match (self.room_for(pieces, ty), operand) {
            (Some(room), _) => {
                self.put(room, operand, ty);
                room
            }
            (None, Operand::Aggregate(place)) => place,
            (None, Operand::Value(_)) => self.copied(operand, ty, 1),
        };
        let load = |piece: &Piece| {
            let Place { address, align } = self.after(from, piece.offset);
            self.builder.load(piece.ty, address, align)
        };
        pieces.iter().map(load).collect()
    }

    fn assemble(&self, to: Place, ty: TypeId, pieces: &[Piece], values: impl Iterator<Item = Val>) {
        let room = self.room_for(pieces, ty);
        for (piece, value) in pieces.iter().zip(values) {
            let Place { address, align } = self.after(room.unwrap_or(to), piece.offset);
            self.builder.store(value, address, align);
        }
        if let Some(room) = room {
            self.copy(to, room, ty, false);
        }
    }

    /// Makes the first locals.
    pub fn receive_parameters(&mut self) {
        let plan = self.plan.clone();
        let has_result_address = matches!(plan.result, Passing::OnStack(_) | Passing::ByReference);
        let mut incoming = self.function.parameters().into_iter().skip(has_result_address.into());
        for (passing, local) in plan.arguments.iter().zip(&self.body.locals) {
            let (ty, align) = (local.ty, u64::from(local.align));
            let mut next = || incoming.next().expect("the plan gave the function its parameters");
            let place = match passing {
                Passing::Ignored => self.slot_for(ty, align),
                Passing::Direct(_) => self.copied(Operand::Value(next()), ty, align),
                Passing::Pieces(pieces) => {
                    let place = self.slot_for(ty, align);
                    self.assemble(place, ty, pieces, pieces.iter().map(|_| next()));
                    place
                }
                Passing::OnStack(_) | Passing::ByReference => {
                    let given = Place { address: next(), align: self.shared.program.types.layout(ty).align };
                    // A debugger loses an address that only a register holds.
                    let is_lost = self.shared.options.debug.is_some() && matches!(passing, Passing::ByReference);
                    if align > given.align || is_lost {
                        self.copied(Operand::Aggregate(given), ty, align)
                    } else {
                        given
                    }
                }
            };
            self.locals.push(place);
        }
    }

    /// Returns from the function.
    pub fn give(&mut self, result: Option<Operand>) -> Val {
        let ty = self.signature.result;
        self.is_open = false;
        self.builder.ret(match (&self.plan.result, result) {
            (Passing::Ignored, _) | (_, None) => None,
            (Passing::Direct(_), Some(Operand::Value(value))) => Some(value),
            (Passing::Pieces(pieces), Some(result)) => Some(match &self.split(result, ty, pieces)[..] {
                &[only] => only,
                values => (0..).zip(values).fold(self.plan.ty.result().poison(), |all, (index, &value)| {
                    self.builder.with_field(all, index, value)
                }),
            }),
            (_, Some(result)) => {
                let align = self.shared.program.types.layout(ty).align;
                self.put(Place { address: self.function.parameter(0), align }, result, ty);
                None
            }
        })
    }

    pub fn call(&mut self, call: &Call, span: Span) -> Result<Val> {
        let program = self.shared.program;
        let signature = program.callee_signature(self.body, call.callee).expect("a callee has a signature");
        let destination = call.destination.map(|address| self.place(address));
        let types = || signature.parameters.iter().chain(&call.variadic_types).copied();
        let operands: Vec<Operand> =
            call.arguments.iter().zip(types()).map(|(&value, ty)| self.operand(value, ty)).collect();
        let (callee, function_type) = match call.callee {
            Callee::Pointer(pointer) => (self.value(pointer), self.pointee(pointer)),
            Callee::Function(id) => {
                let id = self.shared.on_device(id);
                let function = &program.functions[id];
                match &function.definition {
                    Definition::Intrinsic(name) => {
                        let arguments: Vec<Val> = call.arguments.iter().map(|&value| self.value(value)).collect();
                        return self.call_intrinsic(function, name, &arguments, destination, span);
                    }
                    Definition::Import => self.shared.check_foreign(signature, &call.variadic_types, span)?,
                    _ => {}
                }
                (self.shared.symbol(Item::Function(id))?, function.ty)
            }
        };
        let plan = match &call.variadic_types[..] {
            [] => self.shared.plan(function_type),
            extra => Rc::new(Plan::new(&self.shared.map, signature, extra)),
        };
        Ok(self.call_as_planned(callee, signature, &plan, operands.into_iter().zip(types()), destination))
    }

    fn call_as_planned(
        &self,
        callee: Val,
        signature: &Signature,
        plan: &Plan,
        operands: impl Iterator<Item = (Operand, TypeId)>,
        destination: Option<Place>,
    ) -> Val {
        let (types, ty) = (&self.shared.program.types, signature.result);
        let generic = |place: Place| self.builder.pointer_cast(place.address, self.shared.map.pointer());
        let room = matches!(plan.result, Passing::OnStack(_) | Passing::ByReference).then(|| {
            destination.filter(|place| place.align >= types.layout(ty).align).unwrap_or_else(|| self.slot_for(ty, 1))
        });
        let copy_align = if Abi::of(self.shared.target, signature.convention) == Abi::Windows { 16 } else { 1 };
        let mut arguments: Vec<Val> = room.map(generic).into_iter().collect();
        for (passing, (operand, ty)) in plan.arguments.iter().zip(operands) {
            match (passing, operand) {
                (Passing::Ignored, _) => {}
                (Passing::Direct(_), Operand::Value(value)) => arguments.push(value),
                (Passing::Pieces(pieces), _) => arguments.extend(self.split(operand, ty, pieces)),
                (&Passing::OnStack(align), Operand::Aggregate(place)) if place.align >= align => {
                    arguments.push(generic(place))
                }
                (&Passing::OnStack(align), _) => arguments.push(self.copied(operand, ty, align).address),
                _ => arguments.push(self.copied(operand, ty, copy_align).address),
            }
        }
        let result = self.as_hinted(self.builder.call(plan.ty, callee, &arguments));
        result.set_call_convention(self.shared.target.convention_number(signature.convention));
        plan.attributes.iter().for_each(|&(index, attribute)| result.add_call_attribute(index, attribute));
        let filled = match (&plan.result, room) {
            (Passing::Pieces(pieces), _) => {
                let place = destination.unwrap_or_else(|| self.slot_for(ty, 1));
                let piece = |index| if pieces.len() == 1 { result } else { self.builder.field(result, index) };
                self.assemble(place, ty, pieces, (0..).map(piece));
                place
            }
            (_, Some(room)) => room,
            (_, None) => return result,
        };
        match destination {
            None => self.load(filled, ty, Access::PLAIN),
            Some(place) if place.address != filled.address => self.copy(place, filled, ty, false),
            Some(_) => result,
        }
    }

    fn call_intrinsic(
        &mut self,
        function: &Function,
        name: &'a str,
        arguments: &[Val],
        destination: Option<Place>,
        span: Span,
    ) -> Result<Val> {
        if let Some(error) = intrinsics::misplaced(name, self.shared.target) {
            return Err(error.at(span, "").into());
        }
        let program = self.shared.program;
        let signature = program.types.signature(function.ty).expect("a function has a signature");
        let ty = intrinsics::function_type(&self.shared.map, signature);
        let callee = self.shared.named_intrinsic(name, ty);
        let is_late =
            |&(index, argument): &(u32, &Val)| callee.has_attribute(index, "immarg") && !argument.is_constant();
        if let Some((position, _)) = (1..).zip(arguments).find(is_late) {
            let error = Diagnostic::error(format!("argument {position} of `{name}` has to be a constant"));
            return Err(error.code("E0006").at(span, "").into());
        }
        self.shared.needs_verifier |= function.span != Span::NONE && !program.units[function.unit].is_library;
        let result = self.as_hinted(self.builder.call(ty, callee, arguments));
        if let (Some(to), Some(structure)) = (destination, program.types.structure(signature.result)) {
            for (index, field) in (0..).zip(&structure.fields) {
                self.store(self.after(to, field.offset), self.builder.field(result, index), field.ty, Access::PLAIN);
            }
        }
        Ok(result)
    }

    /// The parameters of a function that has only scalars and vectors.
    pub fn parameter_values(&self) -> impl Iterator<Item = (Val, TypeId)> {
        self.locals
            .iter()
            .zip(&self.signature.parameters)
            .map(|(&place, &ty)| (self.load(place, ty, Access::PLAIN), ty))
    }

    /// An intrinsic has no address, so a function stands for it.
    pub fn intrinsic_body(&mut self, name: &'a str) -> Result<()> {
        let (ty, arguments): (_, Vec<Val>) =
            (self.signature.result, self.parameter_values().map(|(value, _)| value).collect());
        let destination = self.shared.program.types.is_aggregate(ty).then(|| self.slot_for(ty, 1));
        let result = self.call_intrinsic(self.source, name, &arguments, destination, self.source.span)?;
        self.give(Some(destination.map_or(Operand::Value(result), Operand::Aggregate)));
        Ok(())
    }
}
