//! The body of a function.

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::Span;
use thrust_ir::{
    Body, Call, Callee, Convention, FunctionId, IndexVec, Inst, Item, LocalId, Op, RegionId, Type, TypeId, Value,
};

use crate::File;
use crate::constant::list;
use crate::loops::{self, FastVersion};
use crate::names::Names;

/// A longer expression gets a variable, which bounds both GCC's recursion and the growth of repeated addresses.
const LONGEST_EXPRESSION: usize = 160;
const DEEPEST_INDENT: usize = 12;

/// How the C refers to a value.
#[derive(Clone)]
pub enum Operand {
    /// An expression without effects, that binds tighter than any binary operator.
    Value(String),
    /// The value is the address of this postfix expression.
    Place(String),
}

pub struct Writer<'a, 'f> {
    pub file: &'a mut File<'f>,
    pub body: &'f Body,
    function: FunctionId,
    pub locals: IndexVec<LocalId, String>,
    pub operands: IndexVec<Value, Option<Operand>>,
    /// Whether a value is read once, in its own region, so that its expression can stand there.
    is_used_once: IndexVec<Value, bool>,
    /// Whether only plain loads and stores see a local's address.
    pub is_private: IndexVec<LocalId, bool>,
    /// What the fast version of a loop has in place of some instructions.
    replacements: FxHashMap<Value, String>,
    jumps: FxHashSet<(&'static str, Value)>,
    /// Where the instruction being written comes from.
    span: Span,
    depth: usize,
    text: String,
}

pub fn define<'f>(file: &mut File<'f>, function: FunctionId, body: &'f Body, identifier: &str) -> String {
    let (span, signature) = (file.program.functions[function].span, file.program.signature(function));
    let mut names = Names::default();
    let name = |(id, local): (LocalId, &thrust_ir::Local)| match local.name {
        Some(name) => names.fresh_within(file.sources.text(name), &file.names),
        None => format!("_local{}", id.index()),
    };
    let locals: IndexVec<LocalId, String> = body.locals.iter_enumerated().map(name).collect();
    let text = format!("\n{}{} {{\n", file.line(span), file.prototype(signature, identifier, |at| locals[at].clone()));
    let mut writer = Writer {
        file,
        body,
        function,
        locals,
        operands: body.insts.iter().map(|_| None).collect(),
        is_used_once: used_once(body),
        is_private: loops::private_locals(body),
        replacements: FxHashMap::default(),
        jumps: FxHashSet::default(),
        span,
        depth: 1,
        text,
    };
    for (id, local) in body.locals.iter_enumerated().skip(signature.parameters.len()) {
        let is_stricter = u64::from(local.align) > writer.file.program.types.layout(local.ty).align;
        let align = if is_stricter { format!("_Alignas({}) ", local.align) } else { String::new() };
        // The test before a loop may read what the loop itself never would.
        let is_read_ahead = writer.file.contents.versions_loops && writer.is_private[id];
        let initial = if is_read_ahead && !writer.file.program.types.is_aggregate(local.ty) { " = {0}" } else { "" };
        let declaration = format!("{align}{} {}{initial};", writer.file.ty(local.ty), writer.locals[id]);
        writer.statement(&declaration);
    }
    let goes_on = writer.region(Body::ROOT, None);
    if goes_on && signature.result != TypeId::VOID {
        writer.unreachable();
    }
    writer.depth = 0;
    writer.statement("}");
    writer.text
}

fn used_once(body: &Body) -> IndexVec<Value, bool> {
    fn count(body: &Body, id: RegionId, uses: &mut IndexVec<Value, (RegionId, u32)>) {
        let note = |uses: &mut IndexVec<Value, (RegionId, u32)>, used: Value| {
            uses[used].1 += if uses[used].0 == id { 1 } else { 2 };
        };
        for &value in &body.regions[id].insts {
            uses[value].0 = id;
            body[value].op.for_each_operand(|used| note(uses, used));
            body[value].op.regions().for_each(|nested| count(body, nested, uses));
        }
        body.regions[id].result.into_iter().for_each(|used| note(uses, used));
    }
    let mut uses = body.insts.iter().map(|_| (Body::ROOT, 0)).collect();
    count(body, Body::ROOT, &mut uses);
    uses.iter().map(|&(_, count)| count <= 1).collect()
}

pub fn variable(value: Value) -> String {
    format!("_{}", value.index())
}

impl Writer<'_, '_> {
    pub fn statement(&mut self, statement: &str) {
        self.text += &self.file.line(self.span);
        self.text.extend(std::iter::repeat_n("  ", self.depth.min(DEEPEST_INDENT)).chain([statement, "\n"]));
    }

    pub fn value(&self, value: Value) -> String {
        match self.operands[value].as_ref().expect("a value is defined before it is used") {
            Operand::Value(text) => text.clone(),
            Operand::Place(place) => format!("(&{place})"),
        }
    }

    /// Gives an instruction's value a variable, whose initial value may be empty.
    pub fn bind(&mut self, value: Value, initial: &str) -> String {
        let (name, ty) = (variable(value), self.file.ty(self.body[value].ty));
        self.statement(&format!("{ty} {name}{}{initial};", if initial.is_empty() { "" } else { " = " }));
        self.operands[value] = Some(Operand::Value(name.clone()));
        name
    }

    /// Keeps an expression for those who use the value, or computes it here.
    pub fn give(&mut self, value: Value, operand: Operand) {
        let is_cheap = matches!(operand, Operand::Place(_)) || matches!(self.body[value].op, Op::Const(_));
        let (Operand::Place(text) | Operand::Value(text)) = &operand;
        let is_kept = (is_cheap || self.is_used_once[value]) && text.len() <= LONGEST_EXPRESSION;
        self.operands[value] = Some(operand);
        if !is_kept {
            self.bind(value, &self.value(value));
        }
    }

    /// Writes a region, assigning its result to `result`, and tells whether its end can be reached.
    fn region(&mut self, id: RegionId, result: Option<Value>) -> bool {
        let region = &self.body.regions[id];
        region.insts.iter().for_each(|&value| self.instruction(value));
        if let (Some(to), Some(from)) = (result, region.result) {
            self.statement(&format!("{} = {};", variable(to), self.value(from)));
        }
        !region.insts.last().is_some_and(|&last| self.body[last].op.is_terminator())
    }

    fn is_empty(&self, region: RegionId) -> bool {
        self.body.regions[region].insts.is_empty()
    }

    fn nested(&mut self, opening: &str, id: RegionId, result: Option<Value>) {
        self.statement(opening);
        self.depth += 1;
        self.region(id, result);
        self.depth -= 1;
    }

    fn jump(&mut self, kind: &'static str, target: Value) {
        self.jumps.insert((kind, target));
        self.statement(&format!("goto {kind}{};", target.index()));
    }

    fn close(&mut self, kind: &'static str, target: Value) {
        let label = self.jumps.contains(&(kind, target)).then(|| format!(" {kind}{}:;", target.index()));
        self.statement(&format!("}}{}", label.unwrap_or_default()));
    }

    fn unreachable(&mut self) {
        self.statement(if self.file.contents.optimises { "__builtin_unreachable();" } else { "__builtin_trap();" });
    }

    /// Leaves the last brace open.
    fn repeat(&mut self, opening: &str, label: Value, [body, step]: [RegionId; 2]) {
        self.nested(opening, body, None);
        self.close("next", label);
        self.depth += 1;
        self.region(step, None);
        self.depth -= 1;
    }

    /// Stands before the loop itself. Its `end` label is the loop's, so leaving it skips that.
    fn fast_loop(&mut self, label: Value, regions: [RegionId; 2], fast: FastVersion) {
        let mut own_labels = vec![format!("next{}", label.index())];
        let mut note = |value: Value, inst: &Inst| {
            own_labels.extend(matches!(inst.op, Op::Block(_)).then(|| format!("end{}", value.index())));
        };
        regions.into_iter().for_each(|region| self.body.walk(region, &mut note));
        self.statement(&format!("{{ __label__ {};", own_labels.join(", ")));
        fast.before_test.iter().for_each(|declaration| self.statement(declaration));
        self.statement(&format!("if ({}) {{", fast.enters));
        fast.after_test.iter().for_each(|declaration| self.statement(declaration));
        self.statement(&format!("if (__builtin_expect({}, 1))", fast.guard));
        self.replacements = fast.replacements;
        self.repeat("for (s64 _n = 0;; _n++) {{", label, regions);
        self.replacements.clear();
        self.statement("}}}");
    }

    fn instruction(&mut self, value: Value) {
        let inst = &self.body[value];
        if let Some(replacement) = self.replacements.get(&value) {
            return self.operands[value] = Some(Operand::Value(replacement.clone()));
        }
        if inst.span != Span::NONE {
            self.span = inst.span;
        }
        match inst.op {
            Op::If { condition, then, otherwise } if inst.ty == TypeId::VOID && self.is_empty(then) => {
                self.nested(&format!("if (!{}) {{", self.value(condition)), otherwise, None);
                self.statement("}");
            }
            Op::If { condition, then, otherwise } => {
                let result = (inst.ty != TypeId::VOID).then(|| self.bind(value, "")).map(|_| value);
                self.nested(&format!("if ({}) {{", self.value(condition)), then, result);
                if result.is_some() || !self.is_empty(otherwise) {
                    self.nested("} else {", otherwise, result);
                }
                self.statement("}");
            }
            Op::Loop { body, step } => {
                if let Some(fast) =
                    self.file.contents.versions_loops.then(|| loops::fast_version(self, value, [body, step])).flatten()
                {
                    self.fast_loop(value, [body, step], fast);
                }
                self.repeat("for (;;) {{", value, [body, step]);
                self.close("end", value);
            }
            Op::Block(body) => {
                self.nested("{", body, None);
                self.close("end", value);
            }
            Op::Break(target) => self.jump("end", target),
            Op::Continue(target) => self.jump("next", target),
            Op::Return(None) => self.statement("return;"),
            Op::Return(Some(result)) => {
                let result = self.argument(result, self.file.program.signature(self.function).result);
                self.statement(&format!("return {result};"));
            }
            Op::Unreachable => self.unreachable(),
            Op::Call(ref call) => self.call(value, call),
            Op::VaStart(_) | Op::VaArg(_) | Op::VaCopy { .. } | Op::VaEnd(_) => self.variadic(value),
            Op::Gpu(_) | Op::Tensor(_) => unreachable!("kernels and tensors are lowered before code is generated"),
            _ => {
                if !self.memory(value) {
                    self.computation(value);
                }
            }
        }
    }

    fn computation(&mut self, value: Value) {
        let (inst, types) = (&self.body[value], &self.file.program.types);
        let expression = match inst.op {
            Op::Const(bits) => self.file.scalar(inst.ty, bits.get()),
            Op::Reinterpret(operand) => self.file.reinterpret(self.body[operand].ty, inst.ty, &self.value(operand)),
            Op::Lane { vector, index } => {
                format!("({})({})[{}]", self.file.ty(inst.ty), self.value(vector), self.value(index))
            }
            Op::Vector(ref lanes) => {
                let (ty, cast) = (self.file.ty(inst.ty), self.file.lane_type(inst.ty));
                format!("(({ty}){})", list(lanes.iter().map(|&lane| format!("({cast}){}", self.value(lane)))))
            }
            Op::All(mask) | Op::Any(mask) => {
                let (initial, join) = if matches!(inst.op, Op::All(_)) { ("1", '&') } else { ("0", '|') };
                let (result, lane) = (self.bind(value, initial), self.lane(mask));
                return self.for_each_lane(self.body[mask].ty, &format!("{result} {join}= {lane};"));
            }
            _ if types.lane(inst.ty) == inst.ty => self.scalar_operation(value),
            Op::Binary(op, left, right) => {
                match self.file.vector_binary(op, inst.ty, &self.value(left), &self.value(right)) {
                    Some(expression) => expression,
                    None => return self.lane_by_lane(value),
                }
            }
            _ => return self.lane_by_lane(value),
        };
        self.give(value, Operand::Value(expression));
    }

    /// An operation on scalars, or on the lane `_lane` of vectors.
    fn scalar_operation(&mut self, value: Value) -> String {
        let lane_type = |value: Value| self.file.program.types.lane(self.body[value].ty);
        let ty = lane_type(value);
        match self.body[value].op {
            Op::Unary(op, operand) => self.file.unary(op, ty, &self.lane(operand)),
            Op::Binary(op, left, right) => self.file.binary(op, ty, &self.lane(left), &self.lane(right)),
            Op::Compare(op, left, right) => self.file.compare(op, lane_type(left), &self.lane(left), &self.lane(right)),
            Op::Convert(operand) => self.file.convert(lane_type(operand), ty, &self.lane(operand)),
            Op::Splat(operand) => self.value(operand),
            Op::Select { condition, if_true, if_false } => {
                format!("({} ? {} : {})", self.lane(condition), self.lane(if_true), self.lane(if_false))
            }
            ref other => unreachable!("{other:?} is no computation"),
        }
    }

    fn lane(&self, value: Value) -> String {
        let is_vector = matches!(self.file.program.types[self.body[value].ty], Type::Vector { .. });
        if is_vector { format!("({})[_lane]", self.value(value)) } else { self.value(value) }
    }

    fn lane_by_lane(&mut self, value: Value) {
        let ty = self.body[value].ty;
        let (result, cast, lane) = (self.bind(value, "{}"), self.file.lane_type(ty), self.scalar_operation(value));
        self.for_each_lane(ty, &format!("{result}[_lane] = ({cast}){lane};"));
    }

    fn for_each_lane(&mut self, vector: TypeId, statement: &str) {
        if let Type::Vector { count, .. } = self.file.program.types[vector] {
            self.statement(&format!("for (u32 _lane = 0; _lane < {count}; _lane++) {statement}"));
        }
    }

    /// An aggregate is given by its address.
    fn argument(&self, value: Value, ty: TypeId) -> String {
        if self.file.program.types.is_aggregate(ty) { self.place(value) } else { self.value(value) }
    }

    fn call(&mut self, value: Value, call: &Call) {
        let program = self.file.program;
        let signature = program.callee_signature(self.body, call.callee).expect("only functions are called");
        let callee = match call.callee {
            Callee::Function(id) => self.item(Item::Function(id), program.functions[id].ty),
            Callee::Pointer(pointer) => self.place(pointer),
        };
        let types = signature.parameters.iter().chain(&call.variadic_types);
        let placeholder = (signature.variadic && signature.parameters.is_empty()).then(|| "(nothing){}".to_owned());
        let given = call.arguments.iter().zip(types).map(|(&argument, &ty)| self.argument(argument, ty));
        let text = format!("{callee}({})", placeholder.into_iter().chain(given).collect::<Vec<_>>().join(", "));
        match call.destination {
            Some(to) => self.statement(&format!("{} = {text};", self.place(to))),
            None if signature.result == TypeId::VOID => self.statement(&format!("{text};")),
            None => drop(self.bind(value, &text)),
        }
    }

    fn variadic(&mut self, value: Value) {
        let signature = self.file.program.signature(self.function);
        let is_microsoft = signature.variadic && signature.convention == Convention::WIN64;
        let prefix = if is_microsoft { "__builtin_ms_va" } else { "__builtin_va" };
        let list = |list: Value| format!("*({prefix}_list*){}", self.value(list));
        let statement = match self.body[value].op {
            Op::VaStart(at) => {
                let last = signature.parameters.len().checked_sub(1).map_or("_nothing", |last| &self.locals[last]);
                format!("{prefix}_start({}, {last});", list(at))
            }
            Op::VaCopy { to, from } => format!("{prefix}_copy({}, {});", list(to), list(from)),
            Op::VaEnd(at) => format!("{prefix}_end({});", list(at)),
            Op::VaArg(at) => {
                let next = format!("__builtin_va_arg({}, {})", list(at), self.file.ty(self.body[value].ty));
                return drop(self.bind(value, &next));
            }
            ref other => unreachable!("{other:?} does not concern an argument list"),
        };
        self.statement(&statement);
    }
}
