//! Inlining, with constants folded on the way so that a branch that is never taken is never entered.

use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use thrust_diagnostics::{Diagnostic, Span};
use thrust_ir::{
    Access, Body, Call, Callee, Constant, Coordinate, Function, FunctionId, Global, GlobalId, Gpu, GpuOp, Local,
    LocalId, Op, Program, RegionId, TypeId, Types, Unit, UnitId, Value,
};

use crate::known::{Known, Mark, plain_locals};
use crate::origins::Site;
use crate::split::split_locals;
use crate::sweep::sweep_with;
use crate::{Emitter, Flat, Origins};

const MAX_INSTRUCTIONS: usize = 1 << 20;
const MAX_CALL_DEPTH: usize = 256;
/// Each round sees through one more level of nested structs, pointers to locals or function values.
const MAX_ROUNDS: usize = 64;

pub struct Options<'a> {
    /// Whether calls of a function are inlined. A recursive call never is.
    pub inlines: &'a dyn Fn(FunctionId, &Function) -> bool,
    /// Calls go to [`Gpu::substitutes`], and `@fastMath` becomes [`GpuOp::Fast`] and [`GpuOp::Approximate`].
    pub for_device: bool,
    /// Loads, divisions and shifts stay even if their results are unused.
    pub keep_faults: bool,
}

/// The code of a function with its calls inlined, its constants folded and its variables forwarded.
pub fn inline(program: &mut Program, function: FunctionId, options: &Options<'_>) -> Result<Flat, Box<Diagnostic>> {
    let parameters = program.signature(function).parameters.len();
    let Program { types, units, functions, globals, gpu, .. } = program;
    let group_size = gpu.kernel(function).map(|kernel| kernel.group_size);
    let world = World { units, functions, globals, gpu, options, group_size };
    let body = functions[function].body().expect("the function has code");

    let mut inliner = Inliner::new(types, Some(&world), Origins::default());
    let site = inliner.origins.enter(world.site(function, None, 0));
    let fast = options.for_device && functions[function].hints.fast_math;
    let mut frame = Frame { site: Some(site), fast, approximates: fast, ..inliner.frame(body, None) };
    inliner.region(&mut frame, Body::ROOT)?;
    let (body, origins) = (inliner.out.finish(), inliner.origins);
    settle(types, Some(&world), Flat { body, origins }, parameters, options.keep_faults)
}

/// Folds, forwards and sweeps a body on its own. The first `kept_locals` locals keep their ids.
pub fn simplify(types: &mut Types, body: Body, kept_locals: usize) -> Body {
    let flat = Flat { body, origins: Origins::default() };
    settle(types, None, flat, kept_locals, false).expect("only inlining has limits").body
}

fn settle(
    types: &mut Types,
    world: Option<&World<'_>>,
    mut flat: Flat,
    kept_locals: usize,
    keep_faults: bool,
) -> Result<Flat, Box<Diagnostic>> {
    sweep_with(&mut flat.body, kept_locals, keep_faults);
    for _ in 0..MAX_ROUNDS {
        let split = split_locals(types, &flat.body, kept_locals);
        let mut inliner = Inliner::new(types, world, flat.origins);
        let mut frame = inliner.frame(split.as_ref().unwrap_or(&flat.body), None);
        inliner.region(&mut frame, Body::ROOT)?;
        let progressed = inliner.progressed || split.is_some();
        let locals = flat.body.locals.len();
        flat = Flat { body: inliner.out.finish(), origins: inliner.origins };
        sweep_with(&mut flat.body, kept_locals, keep_faults);
        if !progressed && flat.body.locals.len() == locals {
            break;
        }
    }
    Ok(flat)
}

struct World<'a> {
    units: &'a IndexVec<UnitId, Unit>,
    functions: &'a IndexVec<FunctionId, Function>,
    globals: &'a IndexVec<GlobalId, Global>,
    gpu: &'a Gpu,
    options: &'a Options<'a>,
    group_size: Option<[u32; 3]>,
}

impl World<'_> {
    fn is_library(&self, function: FunctionId) -> bool {
        self.units.get(self.functions[function].unit).is_some_and(|unit| unit.is_library)
    }

    fn site(&self, function: FunctionId, call: Option<Span>, depth: usize) -> Site {
        let name = self.functions[function].name.clone();
        Site { function, name, is_library: self.is_library(function), call, depth }
    }

    /// What lies at an address that is a constant path into an immutable global.
    fn constant_at(&self, body: &Body, address: Value) -> Option<Constant> {
        match body[address].op {
            Op::Global(id) if !self.gpu.shared.contains(&id) => {
                self.globals[id].value.clone().filter(|_| !self.globals[id].mutable)
            }
            Op::Field { base, index } => self.constant_at(body, base)?.part(index as usize),
            Op::Element { base, index } => self.constant_at(body, base)?.part(body.constant(index)?.try_into().ok()?),
            _ => None,
        }
    }
}

/// One copy of a body in the making.
struct Frame<'b> {
    body: &'b Body,
    copies: IndexVec<Value, Option<Value>>,
    first_local: LocalId,
    /// `None` if the body's spans are handles already.
    site: Option<u32>,
    /// `None` for the outermost body, whose `Return`s stay.
    exit: Option<Exit>,
    fast: bool,
    approximates: bool,
}

#[derive(Clone, Copy)]
struct Exit {
    label: Value,
    result: Option<Value>,
}

impl Frame<'_> {
    fn get(&self, old: Value) -> Value {
        self.copies[old].expect("an operand is copied before its user")
    }
}

type Copied<T> = Result<T, Box<Diagnostic>>;

struct Inliner<'a> {
    out: Emitter<'a>,
    world: Option<&'a World<'a>>,
    origins: Origins,
    known: Known,
    /// For each new local, whether `known` follows it.
    plain: IndexVec<LocalId, bool>,
    plain_by_function: FxHashMap<FunctionId, Rc<IndexVec<LocalId, bool>>>,
    progressed: bool,
}

impl<'a> Inliner<'a> {
    fn new(types: &'a mut Types, world: Option<&'a World<'a>>, origins: Origins) -> Inliner<'a> {
        Inliner {
            out: Emitter::new(types),
            world,
            origins,
            known: Known::default(),
            plain: IndexVec::new(),
            plain_by_function: FxHashMap::default(),
            progressed: false,
        }
    }

    fn frame<'b>(&mut self, body: &'b Body, function: Option<FunctionId>) -> Frame<'b> {
        let analyse = || Rc::new(plain_locals(self.out.types, body));
        let plain = match function {
            Some(function) => self.plain_by_function.entry(function).or_insert_with(analyse).clone(),
            None => analyse(),
        };
        let first_local = self.plain.next_idx();
        self.plain.extend(plain.iter().copied());
        for local in &body.locals {
            self.out.add_local(local.clone());
        }
        let copies = index_vec![None; body.insts.len()];
        Frame { body, copies, first_local, site: None, exit: None, fast: false, approximates: false }
    }

    fn region(&mut self, frame: &mut Frame<'_>, region: RegionId) -> Copied<Option<Value>> {
        let body = frame.body;
        for &value in &body.regions[region].insts {
            let span = body[value].span;
            self.out.span = frame.site.map_or(span, |site| self.origins.handle(span, site));
            frame.copies[value] = self.inst(frame, value)?;
            if self.out.is_terminated() {
                return Ok(None);
            }
        }
        Ok(body.regions[region].result.map(|result| frame.get(result)))
    }

    fn nested(&mut self, frame: &mut Frame<'_>, region: RegionId) -> Copied<RegionId> {
        let span = self.out.span;
        self.out.open();
        let result = self.region(frame, region)?;
        self.out.span = span;
        Ok(self.out.close(result))
    }

    fn inst(&mut self, frame: &mut Frame<'_>, value: Value) -> Copied<Option<Value>> {
        let inst = &frame.body[value];
        match inst.op {
            Op::If { condition, then, otherwise } => {
                return self.branch(frame, frame.get(condition), [then, otherwise], inst.ty);
            }
            Op::Loop { body, step } => self.repeat(frame, value, body, step)?,
            Op::Block(body) => {
                let (label, start) = (self.out.label(), self.known.mark());
                frame.copies[value] = Some(label);
                let body = self.nested(frame, body)?;
                self.end_block(label, body, start);
            }
            Op::Break(target) => self.out.effect(Op::Break(frame.get(target))),
            Op::Continue(target) => self.out.effect(Op::Continue(frame.get(target))),
            Op::Local(local) => return Ok(Some(self.out.local_address(frame.first_local + local))),
            _ => {
                let mut op = inst.op.clone();
                op.for_each_operand_mut(|operand| *operand = frame.get(*operand));
                return match op {
                    Op::Call(call) => self.call(frame, call, inst.ty),
                    op => Ok(self.operation(frame, op, inst.ty)),
                };
            }
        }
        Ok(None)
    }

    fn operation(&mut self, frame: &Frame<'_>, op: Op, ty: TypeId) -> Option<Value> {
        match (op, frame.exit, self.world.and_then(|world| world.group_size)) {
            (Op::Load { address, access: Access::PLAIN }, ..) => return Some(self.load(address)),
            (Op::Store { address, value, access: Access::PLAIN }, ..) => self.assign(address, value),
            (Op::Return(value), Some(exit), _) => {
                exit.result.zip(value).into_iter().for_each(|(address, value)| self.pass(address, value));
                self.out.effect(Op::Break(exit.label));
            }
            (Op::Binary(op, left, right), ..) if frame.fast && self.is_float(ty) => {
                return Some(self.out.push(Op::Gpu(GpuOp::Fast(op, left, right)), ty));
            }
            (Op::Gpu(GpuOp::Coordinate(Coordinate::GroupSize, axis)), _, Some(size)) => {
                return Some(self.out.word(size[usize::from(axis)]));
            }
            (Op::Gpu(GpuOp::Coordinate(Coordinate::LocalId, axis)), _, Some(size)) if size[usize::from(axis)] == 1 => {
                return Some(self.out.word(0));
            }
            (op, ..) => return Some(self.out.push(op, ty)),
        }
        None
    }

    fn is_float(&self, ty: TypeId) -> bool {
        self.out.types.float(self.out.types.lane(ty)).is_some()
    }

    fn plain_local(&self, address: Value) -> Option<LocalId> {
        if let Op::Local(local) = *self.out.op(address) { Some(local).filter(|&local| self.plain[local]) } else { None }
    }

    fn load(&mut self, address: Value) -> Value {
        let local = self.plain_local(address);
        if let Some(value) = local.and_then(|local| self.known.get(local)).or_else(|| self.load_constant(address)) {
            self.progressed = true;
            return value;
        }
        let value = self.out.load(address);
        local.into_iter().for_each(|local| self.known.learn(local, value));
        value
    }

    fn load_constant(&mut self, address: Value) -> Option<Value> {
        let (world, ty) = (self.world?, self.out.pointee(address));
        match world.constant_at(self.out.body(), address)? {
            Constant::Function(function) => {
                let own_type = self.out.types.pointer(world.functions[function].ty);
                let pointer = self.out.push(Op::Function(function), own_type);
                Some(self.out.reinterpret(pointer, ty))
            }
            constant if self.out.is_scalar(ty) => Some(self.out.constant(constant.bits()?, ty)),
            _ => None,
        }
    }

    fn assign(&mut self, address: Value, value: Value) {
        if let Some(local) = self.plain_local(address) {
            self.known.store(local, value);
        }
        self.out.store(address, value);
    }

    /// Puts an argument or a result in its place.
    fn pass(&mut self, to: Value, value: Value) {
        if self.out.types.is_aggregate(self.out.pointee(to)) {
            self.out.copy(to, value)
        } else {
            self.assign(to, value)
        }
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'_>,
        condition: Value,
        arms: [RegionId; 2],
        ty: TypeId,
    ) -> Copied<Option<Value>> {
        if let Some(bit) = self.out.bits(condition) {
            self.progressed = true;
            return self.region(frame, arms[usize::from(bit == 0)]);
        }
        let mut copy = |arm| -> Copied<_> {
            let start = self.known.mark();
            let region = self.nested(frame, arm)?;
            self.known.undo(start);
            Ok((region, start, self.known.mark()))
        };
        let (then, otherwise) = (copy(arms[0])?, copy(arms[1])?);
        for (region, start, end) in [then, otherwise] {
            if !self.out.ends_in_jump(region) {
                self.known.forget_stored(start, end);
            }
        }
        Ok(Some(self.out.place_if(condition, then.0, otherwise.0, ty)))
    }

    fn repeat(&mut self, frame: &mut Frame<'_>, old: Value, body: RegionId, step: RegionId) -> Copied<()> {
        for region in [body, step] {
            frame.body.walk(region, &mut |_, inst| {
                if let Op::Store { address, .. } = inst.op
                    && let Op::Local(local) = frame.body[address].op
                {
                    self.known.forget(frame.first_local + local);
                }
            });
        }
        let (label, start) = (self.out.label(), self.known.mark());
        frame.copies[old] = Some(label);
        let body = self.nested(frame, body)?;
        self.known.undo(start);
        let repeats = !self.out.ends_in_jump(body) || self.out.is_continued(label);
        let step = if repeats { self.nested(frame, step)? } else { self.out.region(|_| {}) };
        self.known.undo(start);
        self.out.place_loop(label, body, step);
        Ok(())
    }

    fn end_block(&mut self, label: Value, body: RegionId, start: Mark) {
        if !self.out.place_block(label, body) {
            self.known.undo(start);
            self.known.forget_stored(start, self.known.mark());
        }
    }

    fn call(&mut self, frame: &Frame<'_>, mut call: Box<Call>, ty: TypeId) -> Copied<Option<Value>> {
        if let Callee::Pointer(pointer) = call.callee
            && let Op::Function(function) = *self.out.op(pointer)
        {
            call.callee = Callee::Function(function);
        }
        let (Some(world), Callee::Function(mut function)) = (self.world, call.callee) else {
            return Ok(Some(self.out.push(Op::Call(call), ty)));
        };
        if world.options.for_device {
            let substitute = world.gpu.substitutes.get(&function).copied().unwrap_or(function);
            let approximation = [function, substitute].iter().find_map(|id| world.gpu.approximations.get(id));
            if let Some(&approximation) = approximation.filter(|_| frame.approximates) {
                return Ok(Some(self.out.push(Op::Gpu(GpuOp::Approximate(approximation, call.arguments[0])), ty)));
            }
            function = substitute;
            call.callee = Callee::Function(function);
        }
        let callee = &world.functions[function];
        let is_variadic = self.out.types.signature(callee.ty).is_some_and(|signature| signature.variadic);
        let is_recursive = self.origins.chain(self.out.span).any(|(_, site)| site.function == function);
        match callee.body() {
            Some(body) if !is_variadic && !is_recursive && (world.options.inlines)(function, callee) => {
                let site = self.enter(world, function)?;
                let fast = world.options.for_device && callee.hints.fast_math;
                let approximates = fast || (frame.approximates && world.is_library(function));
                let frame = Frame { site: Some(site), fast, approximates, ..self.frame(body, Some(function)) };
                self.expand(frame, &call, ty)
            }
            _ => Ok(Some(self.out.push(Op::Call(call), ty))),
        }
    }

    fn enter(&mut self, world: &World<'_>, function: FunctionId) -> Copied<u32> {
        let span = self.out.span;
        let depth = self.origins.chain(span).next().map_or(0, |(_, site)| site.depth) + 1;
        let excess = if depth > MAX_CALL_DEPTH {
            format!("calls nest more than {MAX_CALL_DEPTH} deep")
        } else if self.out.body().insts.len() > MAX_INSTRUCTIONS {
            format!("inlining gives more than {MAX_INSTRUCTIONS} instructions")
        } else {
            return Ok(self.origins.enter(world.site(function, Some(span), depth)));
        };
        let error = self.origins.error(span, excess, "while inlining this call").code(crate::legality::TOO_LARGE);
        Err(Box::new(error.note("every call in a kernel or between tensor functions is inlined").help("use a loop")))
    }

    fn expand(&mut self, mut frame: Frame<'_>, call: &Call, ty: TypeId) -> Copied<Option<Value>> {
        self.progressed = true;
        for (position, &argument) in call.arguments.iter().enumerate() {
            let parameter = self.out.local_address(frame.first_local + position);
            self.pass(parameter, argument);
        }
        let result = (ty != TypeId::VOID).then(|| {
            self.plain.push(true);
            let local = self.out.add_local(Local::temporary(ty));
            self.out.local_address(local)
        });
        let (label, start) = (self.out.label(), self.known.mark());
        frame.exit = Some(Exit { label, result: result.or(call.destination) });
        let body = self.nested(&mut frame, Body::ROOT)?;
        self.end_block(label, body, start);
        Ok(result.map(|result| self.load(result)))
    }
}
