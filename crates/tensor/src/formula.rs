//! Scalar functions as expressions without branches, so that `map` vectorises.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use thrust_diagnostics::Diagnostic;
use thrust_ir::{
    Access, BinaryOp, Body, Call, Callee, CompareOp, Definition, FunctionId, GpuOp, Inst, Item, Kernel, LocalId, Op,
    Program, RegionId, TypeId, Types, UnaryOp, Value,
};

use crate::pool::Pool;
use crate::{ExprId, ExprKind, Math};

/// A function that would be longer is called instead.
const MAX_EXPRESSIONS: usize = 4000;

/// [`ExprKind::Scalar`] stands for a parameter.
pub struct Formula {
    exprs: Vec<(ExprId, ExprKind, TypeId)>,
    result: ExprId,
}

impl Formula {
    pub fn cost(&self) -> usize {
        let cost = |kind: &ExprKind| match kind {
            ExprKind::Const(_) | ExprKind::Scalar(_) => 0,
            ExprKind::Call { .. } => 50,
            ExprKind::Math(Math::Sqrt, _) | ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) => 8,
            _ => 1,
        };
        self.exprs.iter().map(|expr| cost(&expr.1)).sum()
    }

    pub fn apply(&self, pool: &mut Pool, arguments: &[ExprId], outer: Option<ExprId>) -> ExprId {
        let mut copies = FxHashMap::default();
        for (id, kind, ty) in &self.exprs {
            let mut kind = kind.clone();
            kind.rename(|operand| copies[&operand]);
            if let (ExprKind::Call { guard, .. }, Some(outer)) = (&mut kind, outer) {
                *guard = Some(pool.narrow(*guard, outer));
            }
            copies.insert(*id, if let ExprKind::Scalar(index) = kind { arguments[index] } else { pool.add(kind, *ty) });
        }
        copies[&self.result]
    }

    fn new(pool: Pool, result: ExprId) -> Formula {
        let needed = pool.reach([result]);
        let drafts = pool.drafts.into_iter_enumerated().filter(|draft| needed[draft.0]);
        Formula { exprs: drafts.map(|(id, draft)| (id, draft.kind, draft.ty)).collect(), result }
    }
}

#[derive(Default)]
pub struct Formulas {
    pub of: FxHashMap<FunctionId, Formula>,
    /// Functions on scalars that cannot be written out.
    opaque: FxHashSet<FunctionId>,
    examined: FxHashSet<FunctionId>,
}

pub fn is_element(types: &Types, ty: TypeId) -> bool {
    matches!(ty, TypeId::BOOL | TypeId::F32 | TypeId::F64)
        || (ty != TypeId::CHAR && types.int(ty).is_some_and(|int| int.bits <= 64))
}

impl Formulas {
    /// Refuses a function that a kernel could not call.
    pub fn add(&mut self, program: &mut Program, mapped: FunctionId) -> Result<(), Vec<Diagnostic>> {
        if self.of.contains_key(&mapped) {
            return Ok(());
        }
        let function = program.gpu.substitutes.get(&mapped).copied().unwrap_or(mapped);
        if !matches!(program.functions[function].definition, Definition::Code(_) | Definition::Intrinsic(_)) {
            let (name, span) = (&program.functions[function].name, program.functions[function].span);
            let error = Diagnostic::error(format!("`tensor::map` cannot run `{name}`")).code("E0201");
            return Err(vec![error.at(span, "this exists only on the host").help("write the function in Thrust")]);
        }
        let mut formula = self.write_out(program, function);
        if formula.as_ref().is_none_or(|it| it.exprs.iter().any(|expr| matches!(expr.1, ExprKind::Call { .. }))) {
            check_legality(program, function)?;
            self.examine_callees(program, function);
            formula = self.write_out(program, function);
        }
        let formula = formula.unwrap_or_else(|| {
            let (mut pool, signature) = (Pool::default(), program.signature(function));
            let arguments = parameters(&mut pool, &signature.parameters);
            let result = pool.add(ExprKind::Call { function, arguments, guard: None }, signature.result);
            Formula::new(pool, result)
        });
        self.of.insert(mapped, formula);
        Ok(())
    }

    fn examine_callees(&mut self, program: &mut Program, caller: FunctionId) {
        let mut callees = Vec::new();
        program.for_each_reference(Item::Function(caller), |item| callees.push(item));
        for callee in callees {
            let Item::Function(callee) = callee else { continue };
            let callee = program.gpu.substitutes.get(&callee).copied().unwrap_or(callee);
            if program.functions[callee].body().is_some() && self.examined.insert(callee) {
                self.examine_callees(program, callee);
                if is_scalar(program, callee) && self.write_out(program, callee).is_none() {
                    self.opaque.insert(callee);
                }
            }
        }
    }

    fn write_out(&self, program: &mut Program, function: FunctionId) -> Option<Formula> {
        let mut pool = Pool::default();
        let arguments = parameters(&mut pool, &program.signature(function).parameters);
        if let Definition::Intrinsic(name) = &program.functions[function].definition {
            let result = intrinsic(&mut pool, name, &arguments)?;
            return Some(Formula::new(pool, result));
        }
        // A device's approximations would miss the error bounds.
        let approximations = std::mem::take(&mut program.gpu.approximations);
        let inlines = |callee, _: &_| !self.opaque.contains(&callee);
        let options = thrust_lower::Options { inlines: &inlines, for_device: true, keep_faults: false };
        let flat = thrust_lower::inline(program, function, &options);
        program.gpu.approximations = approximations;
        let body = &flat.ok()?.body;
        let contracts = program.functions[function].hints.fast_math;
        let mut writer =
            Writer { program, body, contracts, pool, values: FxHashMap::default(), jumps: FxHashMap::default() };
        let variables = arguments.into_iter().enumerate().map(|(index, id)| (Some(LocalId::new(index)), id)).collect();
        writer.region(Body::ROOT, Path { guard: None, variables })?;
        let returned = writer.jumps.remove(&None)?;
        let result = *writer.join(returned)?.variables.get(&None)?;
        Some(Formula::new(writer.pool, result))
    }
}

fn parameters(pool: &mut Pool, types: &[TypeId]) -> Vec<ExprId> {
    types.iter().enumerate().map(|(index, &ty)| pool.add(ExprKind::Scalar(index), ty)).collect()
}

fn is_scalar(program: &Program, function: FunctionId) -> bool {
    let signature = program.signature(function);
    signature.parameters.iter().chain([&signature.result]).all(|&ty| is_element(&program.types, ty))
}

fn check_legality(program: &mut Program, function: FunctionId) -> Result<(), Vec<Diagnostic>> {
    if program.functions[function].body().is_none() {
        return Ok(());
    }
    let kernel = Kernel { function, entry: String::new(), group_size: [1; 3], read_only: Vec::new() };
    let reword = |mut error: Diagnostic| {
        error.message = error.message.replacen("the kernel", "the mapped function", 1);
        error.note("`tensor::map` runs its function on the current device, as a kernel would")
    };
    let flat =
        thrust_lower::prepare(program, &kernel, false).map_err(|all| Vec::from_iter(all.into_iter().map(reword)))?;
    let mut errors = Vec::new();
    flat.body.walk(Body::ROOT, &mut |_, inst| {
        let is_shared = matches!(inst.op, Op::Global(global) if program.gpu.shared.contains(&global));
        if is_shared || matches!(inst.op, Op::Gpu(GpuOp::Coordinate(..) | GpuOp::Barrier | GpuOp::Collective(..))) {
            let message = format!("the mapped function `{}` has no workgroup", program.functions[function].name);
            let error = flat.origins.error(inst.span, message, "only a kernel has work items").code("E0201");
            errors.push(error.help("for an element's position, pass `tensor::iota` as another operand"));
        }
    });
    errors.truncate(1);
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn intrinsic(pool: &mut Pool, name: &str, arguments: &[ExprId]) -> Option<ExprId> {
    let (&x, rest) = arguments.split_first()?;
    let ty = pool.ty(x);
    let math = |pool: &mut Pool, math| pool.add(ExprKind::Math(math, x), ty);
    Some(match (name.split('.').nth(1)?, rest) {
        ("sqrt", []) => math(pool, Math::Sqrt),
        ("fabs", []) => math(pool, Math::Abs),
        ("floor", []) => math(pool, Math::Floor),
        ("ceil", []) => math(pool, Math::Ceil),
        ("fma" | "fmuladd", &[y, z]) => pool.add(ExprKind::MulAdd(x, y, z), ty),
        (name @ ("minnum" | "maxnum"), &[y]) => {
            let wins = pool.compare(if name == "minnum" { CompareOp::Less } else { CompareOp::Greater }, y, x);
            let is_nan = pool.compare(CompareOp::NotEqual, x, x);
            let replaces = pool.binary(BinaryOp::Or, wins, is_nan);
            pool.select(replaces, y, x)
        }
        _ => return None,
    })
}

/// One way through a function.
#[derive(Clone)]
struct Path {
    /// When it is taken; `None` for always.
    guard: Option<ExprId>,
    /// `None` is the result.
    variables: BTreeMap<Option<LocalId>, ExprId>,
}

/// Runs both sides of each branch. Its methods give `None` for what has no such form.
struct Writer<'a> {
    program: &'a Program,
    body: &'a Body,
    contracts: bool,
    pool: Pool,
    values: FxHashMap<Value, ExprId>,
    /// The paths that have jumped to the end of a block that is still open, or of the function.
    jumps: FxHashMap<Option<Value>, Vec<Path>>,
}

impl Writer<'_> {
    /// Gives the path that reaches the region's end, if one does.
    fn region(&mut self, region: RegionId, mut path: Path) -> Option<Option<Path>> {
        for &value in &self.body.regions[region].insts {
            let inst = &self.body[value];
            let next = match inst.op {
                _ if self.pool.drafts.len() > MAX_EXPRESSIONS => return None,
                Op::If { condition, then, otherwise } => self.branch(value, condition, [then, otherwise], path)?,
                Op::Block(inner) => {
                    let (guard, pending) = (path.guard, self.pending_jumps());
                    let end = self.region(inner, path)?;
                    let mut ends = self.jumps.remove(&Some(value)).unwrap_or_default();
                    ends.extend(end);
                    let all_return = self.pending_jumps() == pending;
                    self.join(ends).map(|path| if all_return { Path { guard, ..path } } else { path })
                }
                Op::Break(label) => {
                    self.jumps.entry(Some(label)).or_default().push(path);
                    None
                }
                Op::Return(result) => {
                    path.variables.insert(None, self.get(result?)?);
                    self.jumps.entry(None).or_default().push(path);
                    None
                }
                Op::Unreachable => None,
                Op::Local(_) => Some(path),
                Op::Store { address, value, access: Access::PLAIN } => {
                    path.variables.insert(Some(self.local(address)?), self.get(value)?);
                    Some(path)
                }
                _ => {
                    let result = self.operation(inst, &path)?;
                    self.values.insert(value, result);
                    Some(path)
                }
            };
            let Some(next) = next else { return Some(None) };
            path = next;
        }
        Some(Some(path))
    }

    fn pending_jumps(&self) -> usize {
        self.jumps.values().map(Vec::len).sum()
    }

    fn get(&self, value: Value) -> Option<ExprId> {
        self.values.get(&value).copied()
    }

    fn local(&self, address: Value) -> Option<LocalId> {
        if let Op::Local(local) = self.body[address].op { Some(local) } else { None }
    }

    fn branch(&mut self, value: Value, condition: Value, arms: [RegionId; 2], path: Path) -> Option<Option<Path>> {
        let (condition, pending) = (self.get(condition)?, self.pending_jumps());
        let opposite = self.pool.unary(UnaryOp::Not, condition);
        let [then, otherwise] = [(arms[0], condition), (arms[1], opposite)].map(|(arm, condition)| {
            let guard = Some(self.pool.narrow(path.guard, condition));
            self.region(arm, Path { guard, variables: path.variables.clone() })
        });
        let results = arms.map(|arm| self.body.regions[arm].result.and_then(|result| self.get(result)));
        if let Some(result) = results.into_iter().flatten().reduce(|a, b| self.pool.select(condition, a, b)) {
            self.values.insert(value, result);
        }
        Some(match (then?, otherwise?) {
            (Some(then), Some(otherwise)) => {
                let merged = self.merge(condition, then, otherwise);
                Some(if self.pending_jumps() == pending { Path { guard: path.guard, ..merged } } else { merged })
            }
            (then, otherwise) => then.or(otherwise),
        })
    }

    fn merge(&mut self, condition: ExprId, then: Path, mut otherwise: Path) -> Path {
        for (variable, value) in then.variables {
            let other = otherwise.variables.entry(variable).or_insert(value);
            *other = self.pool.select(condition, value, *other);
        }
        let guard = then.guard.zip(otherwise.guard).map(|(a, b)| self.pool.binary(BinaryOp::Or, a, b));
        Path { guard, ..otherwise }
    }

    fn join(&mut self, paths: Vec<Path>) -> Option<Path> {
        paths.into_iter().rev().reduce(|later, earlier| match earlier.guard {
            Some(condition) => self.merge(condition, earlier, later),
            None => earlier,
        })
    }

    fn operation(&mut self, inst: &Inst, path: &Path) -> Option<ExprId> {
        let (types, ty) = (&self.program.types, inst.ty);
        let kind = match inst.op {
            _ if !is_element(types, ty) => return None,
            Op::Const(bits) => ExprKind::Const(bits.get() as u64),
            Op::Load { address, access: Access::PLAIN } => match path.variables.get(&Some(self.local(address)?)) {
                Some(&value) => return Some(value),
                None => ExprKind::Const(0),
            },
            Op::Unary(op, operand) => ExprKind::Unary(op, self.get(operand)?),
            Op::Binary(op, left, right) if !(self.contracts && types.float(ty).is_some()) => {
                return Some(self.pool.total(types, op, self.get(left)?, self.get(right)?));
            }
            Op::Binary(op, left, right) | Op::Gpu(GpuOp::Fast(op, left, right)) => {
                return Some(self.pool.contracted(op, self.get(left)?, self.get(right)?));
            }
            Op::Compare(op, left, right) => ExprKind::Compare(op, self.get(left)?, self.get(right)?),
            Op::Convert(operand) => ExprKind::Convert(self.get(operand)?),
            Op::Reinterpret(operand) => ExprKind::Reinterpret(self.get(operand)?),
            Op::Select { condition, if_true, if_false } => {
                ExprKind::Select(self.get(condition)?, self.get(if_true)?, self.get(if_false)?)
            }
            Op::Call(ref call) => return self.call(call, ty, path.guard),
            _ => return None,
        };
        Some(self.pool.add(kind, ty))
    }

    fn call(&mut self, call: &Call, ty: TypeId, guard: Option<ExprId>) -> Option<ExprId> {
        let Callee::Function(function) = call.callee else { return None };
        let arguments = call.arguments.iter().map(|&argument| self.get(argument)).collect::<Option<Vec<_>>>()?;
        match &self.program.functions[function].definition {
            Definition::Intrinsic(name) => intrinsic(&mut self.pool, name, &arguments),
            _ => Some(self.pool.add(ExprKind::Call { function, arguments, guard }, ty)),
        }
    }
}
