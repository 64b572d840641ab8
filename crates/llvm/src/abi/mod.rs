//! How arguments and results travel. Each target's C rules are one implementation of [`Rules`].

mod aarch64;
mod plain;
mod riscv;
mod system_v;
mod webassembly;
mod windows;

use thrust_ir::{Convention, Signature, Type, TypeId, Types};

use crate::ffi::{Attribute, Ty};
use crate::types::TypeMap;
use crate::{AbiChoice, Target};

#[derive(Clone, Debug)]
pub enum Passing {
    Ignored,
    /// A scalar or a vector as it is, with the attribute that says how to widen it.
    Direct(Option<&'static str>),
    /// Parts of its bytes, each as a parameter, or together as the result. A piece may reach past the end.
    Pieces(Vec<Piece>),
    /// A copy on the stack, with this alignment.
    OnStack(u64),
    /// The address of the caller's copy, or of room for the result.
    ByReference,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub ty: Ty,
    pub offset: u64,
    /// Its alignment when the registers have run out, if that is not its type's.
    pub stack_align: Option<u64>,
}

impl Piece {
    fn at(offset: u64, ty: Ty) -> Piece {
        Piece { ty, offset, stack_align: None }
    }
}

impl Passing {
    fn whole(ty: Ty) -> Passing {
        Passing::Pieces(vec![Piece::at(0, ty)])
    }

    /// A number narrower than `int` is widened by whoever gives it.
    fn extended(types: &Types, ty: TypeId) -> Passing {
        Passing::extended_to(32, types, ty)
    }

    fn extended_to(bits: u32, types: &Types, ty: TypeId) -> Passing {
        Passing::Direct(match types.int(ty) {
            Some(int) if int.bits < bits && int.signed => Some("signext"),
            Some(int) if int.bits < bits => Some("zeroext"),
            _ => (ty == TypeId::BOOL).then_some("zeroext"),
        })
    }

    /// For 64-bit machines that keep every 32-bit number sign-extended.
    fn extended_like_words(types: &Types, ty: TypeId) -> Passing {
        if ty == TypeId::U32 { Passing::Direct(Some("signext")) } else { Passing::extended_to(64, types, ty) }
    }
}

/// Classifies one call: first its result, then each argument in order.
trait Rules {
    fn result(&mut self, map: &TypeMap, ty: TypeId) -> Passing;
    fn argument(&mut self, map: &TypeMap, ty: TypeId, is_named: bool) -> Passing;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    SystemV,
    Windows,
    AArch64,
    RiscV,
    WebAssembly,
    Cuda,
    Disabled,
    /// Only Thrust code knows how aggregates are passed.
    Private,
}

impl Abi {
    pub fn of(target: &Target, convention: Convention) -> Abi {
        match (target.abi, target.arch()) {
            (Some(AbiChoice::Disabled), _) => Abi::Disabled,
            _ if convention == Convention::WIN64 => Abi::Windows,
            _ if convention == Convention::SYSTEM_V => Abi::SystemV,
            (Some(AbiChoice::SystemV), _) => Abi::SystemV,
            (Some(AbiChoice::Cuda), _) | (None, "nvptx" | "nvptx64") => Abi::Cuda,
            (Some(AbiChoice::WebAssembly), _) | (None, "wasm32" | "wasm64") => Abi::WebAssembly,
            (None, "x86_64") if matches!(target.os(), "windows" | "uefi") => Abi::Windows,
            (None, "x86_64") => Abi::SystemV,
            (None, "aarch64") if target.os() != "windows" => Abi::AArch64,
            (None, "riscv32" | "riscv64") => Abi::RiscV,
            _ => Abi::Private,
        }
    }

    fn rules(self, target: &Target) -> Box<dyn Rules> {
        match self {
            Abi::SystemV => Box::new(system_v::Registers::ALL),
            Abi::Windows => Box::new(windows::Windows),
            Abi::AArch64 => Box::new(aarch64::AArch64),
            Abi::RiscV => Box::new(riscv::Registers::of(target)),
            Abi::WebAssembly => Box::new(webassembly::WebAssembly),
            Abi::Cuda | Abi::Disabled | Abi::Private => Box::new(plain::Plain(self)),
        }
    }
}

/// One signature in LLVM's terms.
#[derive(Debug)]
pub struct Plan {
    pub ty: Ty,
    pub result: Passing,
    pub arguments: Vec<Passing>,
    /// Each with LLVM's index: 0 for the result, and parameters from 1.
    pub attributes: Vec<(u32, Attribute)>,
}

impl Plan {
    pub fn new(map: &TypeMap, signature: &Signature, extra: &[TypeId]) -> Plan {
        let (context, mut rules) = (map.context, Abi::of(map.target, signature.convention).rules(map.target));
        let (mut parameters, mut attributes) = (Vec::new(), Vec::new());
        let align = |bytes| context.number_attribute("align", bytes);
        let result =
            if signature.result == TypeId::VOID { Passing::Ignored } else { rules.result(map, signature.result) };
        let result_type = match &result {
            Passing::Ignored => context.void(),
            Passing::Direct(extension) => {
                attributes.extend(extension.map(|name| (0, context.attribute(name))));
                map.value(signature.result)
            }
            Passing::Pieces(pieces) if pieces.len() == 1 => pieces[0].ty,
            Passing::Pieces(pieces) => context.structure(&pieces.iter().map(|piece| piece.ty).collect::<Vec<_>>()),
            Passing::OnStack(_) | Passing::ByReference => {
                let (room, layout) = (map.memory(signature.result), map.ir.layout(signature.result));
                let promises =
                    [context.type_attribute("sret", room), context.attribute("noalias"), align(layout.align)];
                // BPF refuses `sret`, though not a pointer that does the same.
                let refused = usize::from(map.target.family() == "bpf");
                attributes.extend(promises[refused..].iter().map(|&attribute| (1, attribute)));
                parameters.push(map.pointer());
                context.void()
            }
        };
        let (mut arguments, mut named) = (Vec::new(), parameters.len());
        for (position, &ty) in signature.parameters.iter().chain(extra).enumerate() {
            let is_named = position < signature.parameters.len();
            let (passing, index) = (rules.argument(map, ty, is_named), parameters.len() as u32 + 1);
            match &passing {
                Passing::Ignored => {}
                Passing::Direct(extension) => {
                    attributes.extend(extension.map(|name| (index, context.attribute(name))));
                    parameters.push(map.value(ty));
                }
                Passing::Pieces(pieces) => {
                    let stack_align = pieces.first().and_then(|piece| piece.stack_align);
                    attributes.extend(stack_align.map(|bytes| (index, context.number_attribute("alignstack", bytes))));
                    parameters.extend(pieces.iter().map(|piece| piece.ty));
                }
                &Passing::OnStack(bytes) => {
                    attributes
                        .extend([(index, context.type_attribute("byval", map.memory(ty))), (index, align(bytes))]);
                    parameters.push(map.pointer());
                }
                Passing::ByReference => {
                    attributes.push((index, context.attribute("noalias")));
                    parameters.push(map.pointer());
                }
            }
            arguments.push(passing);
            if is_named {
                named = parameters.len();
            }
        }
        Plan { ty: result_type.function(&parameters[..named], signature.variadic), result, arguments, attributes }
    }
}

/// The scalars and vectors that a type consists of, with their offsets. `None` if there are more than `limit`.
fn leaves(types: &Types, ty: TypeId, limit: usize) -> Option<Vec<(u64, TypeId)>> {
    let (mut pending, mut found) = (vec![(0, ty)], Vec::new());
    while let Some((offset, ty)) = pending.pop() {
        match types[ty] {
            _ if types.layout(ty).size == 0 => {}
            Type::Array { count, .. } if count as usize > limit => return None,
            Type::Array { element, count } => {
                let stride = types.layout(element).size;
                pending.extend((0..u64::from(count)).rev().map(|index| (offset + index * stride, element)));
            }
            Type::Struct(_) => {
                pending.extend(types.structure(ty)?.fields.iter().rev().map(|field| (offset + field.offset, field.ty)));
            }
            _ if found.len() == limit => return None,
            _ => found.push((offset, ty)),
        }
    }
    Some(found)
}

fn is_vector(types: &Types, ty: TypeId) -> bool {
    types.lane(ty) != ty
}

fn is_scalar(types: &Types, ty: TypeId) -> bool {
    !types.is_aggregate(ty) && !is_vector(types, ty)
}

/// A vector that fills a register of its size, as one of a type that LLVM keeps there.
fn in_vector_register(map: &TypeMap, ty: TypeId) -> Ty {
    let (size, lane) = (map.ir.layout(ty).size, map.ir.layout(map.ir.lane(ty)).size);
    let memory = map.memory(ty);
    let is_plain = lane <= 8 && lane < size && memory.lanes() == Some((size / lane) as u32);
    if is_plain { memory } else { map.context.int(32).vector(size as u32 / 4) }
}

/// [`Passing::Direct`] where `register` is the value's own type.
fn direct_or_whole(map: &TypeMap, ty: TypeId, register: Ty) -> Passing {
    if !map.ir.is_aggregate(ty) && map.value(ty) == register { Passing::Direct(None) } else { Passing::whole(register) }
}
