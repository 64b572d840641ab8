//! Calls to `std::gpu`, and the functions there that the compiler itself provides.

use thrust_diagnostics::Span;
use thrust_ir::{AtomicOp, Collective, Coordinate, GpuOp, IntType, Op, Ordering};
use thrust_syntax::ast::{Argument, Expr, FunctionBody};

use crate::analyzer::{Analyzer, error};
use crate::expr::NodeId;
use crate::items::DeclId;
use crate::types::{Ty, TyKind};

/// What starts the name of each of these intrinsics.
pub(super) const PREFIX: &str = "thrust.gpu.";

const COORDINATES: [(&str, Coordinate); 5] = [
    ("globalId", Coordinate::GlobalId),
    ("localId", Coordinate::LocalId),
    ("groupId", Coordinate::GroupId),
    ("groupSize", Coordinate::GroupSize),
    ("groupCount", Coordinate::GroupCount),
];

const COLLECTIVES: [(&str, Collective); 4] = [
    ("groupSum", Collective::Sum),
    ("groupMin", Collective::Min),
    ("groupMax", Collective::Max),
    ("groupScan", Collective::Scan),
];

/// For `u32` and for `s32`.
const ATOMICS: [(&str, [AtomicOp; 2]); 7] = [
    ("fetchAdd", [AtomicOp::Add; 2]),
    ("fetchMin", [AtomicOp::UnsignedMin, AtomicOp::SignedMin]),
    ("fetchMax", [AtomicOp::UnsignedMax, AtomicOp::SignedMax]),
    ("fetchAnd", [AtomicOp::And; 2]),
    ("fetchOr", [AtomicOp::Or; 2]),
    ("fetchXor", [AtomicOp::Xor; 2]),
    ("exchange", [AtomicOp::Exchange; 2]),
];

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}

impl<'a> Analyzer<'a> {
    /// The name of a function that has no code and no address, without [`PREFIX`].
    pub fn gpu_intrinsic(&self, decl: DeclId) -> Option<&'a str> {
        let FunctionBody::Intrinsic(name) = self.function_syntax(decl).body else { return None };
        let name = std::str::from_utf8(name.bytes).ok()?.strip_prefix(PREFIX)?;
        self.modules[self.decls[decl].module].is_library().then_some(name)
    }

    pub fn is_gpu_function(&self, decl: DeclId) -> bool {
        self.modules[self.decls[decl].module].is_std_gpu() || self.gpu_intrinsic(decl).is_some()
    }

    pub fn call_gpu(
        &mut self,
        decl: DeclId,
        written: &'a [Expr<'a>],
        arguments: &'a [Argument<'a>],
        span: Span,
    ) -> Option<NodeId> {
        let Some(name) = self.gpu_intrinsic(decl) else {
            let values = self.arguments_for(decl, arguments, span)?;
            self.read_generic_numbers(decl, values, span)?;
            let function = self.instance_for(decl, written, values, span)?;
            for (value, &ty) in values.iter_mut().zip(self.instances[&function].signature.parameters) {
                *value = self.literal_as(*value, ty)?;
            }
            return self.call_function(function, values, span);
        };
        self.program.gpu.has_operations = true;
        self.refuse_extra_types(decl, written)?;
        match name {
            "launch" | "launchWith" => return self.launch(decl, arguments, span),
            super::ptx::ENTRY => return self.misuse_of_gpu_intrinsic(decl, span),
            _ => {}
        }
        let values = self.arguments_for(decl, arguments, span)?;
        if let Some(coordinate) = find(&COORDINATES, name) {
            let axis = self.extent(&arguments[0].value, "the axis", 0, 2)? as u8;
            let op = GpuOp::Coordinate(coordinate, axis);
            return Some(self.operation(&[], Ty::U32, span, move |this, _, ty| this.builder.push(Op::Gpu(op), ty)));
        } else if name == "barrier" {
            return Some(
                self.operation(&[], Ty::VOID, span, |this, _, ty| this.builder.push(Op::Gpu(GpuOp::Barrier), ty)),
            );
        }
        let (written, patterns) =
            (self.resolve_all(written, Self::resolve_type)?, self.parameter_patterns(decl, span)?);
        let types = self.infer(decl, written, patterns.iter().copied().zip(values.iter().copied()), span)?;
        let ty = self.types.bare(types[0]);
        match find(&COLLECTIVES, name) {
            Some(kind) => self.collective(name, kind, ty, values[0], span),
            None if name == "bitCast" => self.bit_cast(ty, types[1], written.len() < 2, values[0], span),
            None => self.gpu_atomic(name, ty, values, span),
        }
    }

    /// No function of `std::gpu` takes a pointer for a bare type parameter, so `s.f` stands for its number there.
    fn read_generic_numbers(&mut self, decl: DeclId, values: &mut [NodeId], span: Span) -> Option<()> {
        for (value, &pattern) in values.iter_mut().zip(self.parameter_patterns(decl, span)?) {
            let read = self.read_implicitly(*value);
            if matches!(self.types.kind(pattern), TyKind::Parameter(_)) && self.types.is_number(self.ty(read)) {
                *value = read;
            }
        }
        Some(())
    }

    pub fn misuse_of_gpu_intrinsic<T>(&mut self, decl: DeclId, span: Span) -> Option<T> {
        let name = self.text(self.decls[decl].ast.name);
        self.fail(match self.gpu_intrinsic(decl) {
            Some(super::ptx::ENTRY) => error("E0204", format!("`{name}` is an entry of a PTX file"))
                .at(span, "it can only be launched")
                .help("pass it to `gpu::launch` or `gpu::launchWith`"),
            _ => error("E0019", format!("`{name}` has no address")).at(span, "it can only be called"),
        })
    }

    /// Lets an integer literal stand for a float.
    pub fn literal_as(&mut self, value: NodeId, ty: Ty) -> Option<NodeId> {
        if !self.nodes[value].is_literal || self.types.int(self.ty(value)).is_none() || self.types.float(ty).is_none() {
            return Some(value);
        }
        let number = self.natural(value)?;
        Some(self.convert_number(number, self.types.bare(ty)))
    }

    pub(super) fn gpu_argument(&mut self, value: NodeId, ty: Ty, demand: Option<Span>) -> Option<NodeId> {
        let value = self.literal_as(value, ty)?;
        self.coerce_for(value, ty, demand)
    }

    fn is_device_number(&self, ty: Ty) -> bool {
        self.types.int(ty).is_some() || [Ty::F32, Ty::F64].contains(&self.types.bare(ty))
    }

    fn collective(&mut self, name: &str, kind: Collective, ty: Ty, value: NodeId, span: Span) -> Option<NodeId> {
        let ty = self.implicit_place(value).map_or(ty, |place| self.ty(place));
        if !self.is_device_number(ty) {
            let diagnostic = error("E0019", format!("`{name}` takes an integer, an `f32` or an `f64`"));
            return self.fail(diagnostic.at(self.nodes[value].span, format!("this is `{}`", self.show(ty))));
        }
        let value = self.gpu_argument(value, ty, None)?;
        Some(self.operation(&[value], ty, span, move |this, values, ty| {
            this.builder.push(Op::Gpu(GpuOp::Collective(kind, values[0])), ty)
        }))
    }

    /// With `is_inferred`, a literal gets the size of the result.
    fn bit_cast(&mut self, to: Ty, mut from: Ty, is_inferred: bool, value: NodeId, span: Span) -> Option<NodeId> {
        if is_inferred && self.nodes[value].is_literal && self.is_device_number(from) && self.is_device_number(to) {
            let bits = self.layout(to).size as u32 * 8;
            from = match self.types.int(self.ty(value)) {
                Some(int) => Ty::int(IntType { bits, signed: int.signed }),
                None if bits == 64 => Ty::F64,
                None => Ty::F32,
            };
        }
        if !self.is_device_number(to) || !self.is_device_number(from) || self.layout(to).size != self.layout(from).size
        {
            let diagnostic =
                error("E0032", format!("`bitCast` cannot make `{}` of `{}`", self.show(to), self.show(from)));
            return self.fail(diagnostic.at(span, "both have to be integers or floats of one size"));
        }
        let value = self.gpu_argument(value, from, None)?;
        Some(self.reinterpret(value, to))
    }

    fn gpu_atomic(&mut self, name: &str, ty: Ty, values: &mut [NodeId], span: Span) -> Option<NodeId> {
        let takes_float = name == "fetchAdd";
        if !(ty == Ty::U32 || ty == Ty::S32 || ty == Ty::F32 && takes_float) {
            let allowed = if takes_float { "`ptr[s32]`, `ptr[u32]` or `ptr[f32]`" } else { "`ptr[s32]` or `ptr[u32]`" };
            let diagnostic = error("E0056", format!("`{name}` takes {allowed}"));
            return self.fail(
                diagnostic.at(self.nodes[values[0]].span, format!("this is `{}`", self.show(self.ty(values[0])))),
            );
        }
        let pointer = self.types.pointer(ty);
        for (position, value) in values.iter_mut().enumerate() {
            *value = self.gpu_argument(*value, if position == 0 { pointer } else { ty }, None)?;
        }
        let (op, ordering) = (find(&ATOMICS, name).map(|ops| ops[usize::from(ty == Ty::S32)]), Ordering::Relaxed);
        Some(self.operation(values, ty, span, move |this, values, ty| {
            let (address, value) = (values[0], values[1]);
            let op = match op {
                Some(op) => Op::Atomic { op, address, value, ordering },
                None => Op::CompareExchange {
                    address,
                    expected: value,
                    desired: values[2],
                    success: ordering,
                    failure: ordering,
                },
            };
            this.builder.push(op, ty)
        }))
    }
}
