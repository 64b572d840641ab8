//! From a seed to a valid program. This file makes its types and functions.

mod expression;
mod statement;

use fastrand::Rng;

use crate::interpret::answers;
use crate::program::*;

/// Every call is inlined in a kernel, so their number is bounded for each function.
const CALLS_IN_A_FUNCTION: u32 = 3;

/// The same seed always gives the same program, and nothing in it is undefined.
pub fn generate(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    loop {
        let program = Generator::new(random.fork()).program(seed);
        if answers(&program).is_ok() {
            return program;
        }
    }
}

#[derive(Clone)]
struct Visible {
    variable: Variable,
    is_writable: bool,
}

/// What the statement being made may do.
#[derive(Clone, Default)]
struct Context {
    result: Option<Type>,
    is_generic: bool,
    is_in_loop: bool,
    /// Nothing jumps out of a `defer`.
    is_deferred: bool,
}

struct Generator {
    random: Rng,
    /// A few for each program, so that values of one type meet often.
    ints: Vec<Int>,
    structs: Vec<Struct>,
    functions: Vec<Function>,
    visible: Vec<Visible>,
    context: Context,
    variables: usize,
    calls_left: u32,
    statements_left: u32,
}

impl Generator {
    fn new(mut random: Rng) -> Generator {
        let ints = (0..random.usize(2..=5)).map(|_| Int::ALL[random.usize(..Int::ALL.len())]).collect();
        let (structs, functions, visible, context) = Default::default();
        Generator {
            random,
            ints,
            structs,
            functions,
            visible,
            context,
            variables: 0,
            calls_left: 0,
            statements_left: 0,
        }
    }

    fn program(mut self, seed: u64) -> Program {
        for _ in 0..self.random.usize(1..=3) {
            let is_generic = self.one_in(4);
            self.add_struct(is_generic);
        }
        let state = Type::Struct(self.add_struct(false), None);
        let initial = self.expression(&state, 0);
        let constants = (0..self.random.usize(..=2)).map(|_| self.constant()).collect();
        // Most faults show in small programs too, and those are quicker to compile.
        let size = self.pick(&[1, 1, 1, 1, 1, 2, 2, 3]);
        for _ in 0..size {
            let function = self.helper();
            self.functions.push(function);
        }
        let pointer = Type::Pointer(state.clone().into());
        self.context = Context::default();
        let entry = self.function(vec![Type::Int(Int::U64), pointer.clone()], 4 * size);
        let entry = Function { attribute: " @noInline", ..entry };
        let audit = self.audit(pointer, &state);
        let inputs =
            std::array::from_fn(|lane| if lane == 0 { self.number(Int::U64) as u64 } else { self.random.u64(..) });
        Program {
            seed,
            structs: self.structs,
            constants,
            functions: self.functions,
            entry,
            audit,
            state: initial,
            inputs,
        }
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn int(&mut self) -> Int {
        match self.random.u32(..8) {
            0 => self.pick(&Int::ALL),
            1..4 if self.context.is_generic => Int::PARAMETER,
            _ => self.ints[self.random.usize(..self.ints.len())],
        }
    }

    /// Any type without a pointer, and of a few dozen numbers at most.
    fn value_type(&mut self) -> Type {
        const MOST_NUMBERS: usize = 10;
        let ty = match self.random.u32(..10) {
            0 => Type::Bool,
            1 | 2 => Type::Array(self.value_type().into(), self.random.usize(1..=4)),
            3 | 4 if !self.structs.is_empty() => {
                let id = self.random.usize(..self.structs.len());
                Type::Struct(id, self.structs[id].is_generic.then(|| self.int()))
            }
            _ => Type::Int(self.int()),
        };
        if self.numbers_in(&ty) <= MOST_NUMBERS { ty } else { Type::Int(self.int()) }
    }

    fn numbers_in(&self, ty: &Type) -> usize {
        parts(ty, &self.structs).iter().map(|part| self.numbers_in(part)).sum::<usize>().max(1)
    }

    fn add_struct(&mut self, is_generic: bool) -> usize {
        self.context.is_generic = is_generic;
        let mut fields: Vec<Type> = (0..self.random.usize(1..=4)).map(|_| self.value_type()).collect();
        fields.extend(is_generic.then_some(Type::Int(Int::PARAMETER)));
        self.context.is_generic = false;
        let is_packed = self.one_in(5);
        self.structs.push(Struct { is_generic, is_packed, fields });
        self.structs.len() - 1
    }

    fn variable(&mut self, ty: Type, is_writable: bool) -> Variable {
        self.variables += 1;
        let variable = Variable { id: self.variables, ty };
        self.visible.push(Visible { variable: variable.clone(), is_writable });
        variable
    }

    /// Made with nothing in sight, so its value is a constant expression.
    fn constant(&mut self) -> (Variable, Expr) {
        let (ty, earlier) = (self.value_type(), std::mem::take(&mut self.visible));
        let value = self.expression(&ty, 2);
        self.visible = earlier;
        (self.variable(ty, false), value)
    }

    fn helper(&mut self) -> Function {
        self.context = Context { is_generic: self.one_in(3), ..Context::default() };
        self.context.result = (!self.one_in(5)).then(|| self.value_type());
        let mut types = Vec::from_iter(self.context.is_generic.then_some(Type::Int(Int::PARAMETER)));
        // Now and then more than fit in registers.
        for _ in 0..if self.one_in(8) { 8 } else { self.random.usize(1..=3) } {
            let ty = self.value_type();
            types.push(if types.len() < 3 && self.one_in(4) { Type::Pointer(ty.into()) } else { ty });
        }
        let attribute = self.pick(&["", "", " @noInline", " @noInline", " @alwaysInline"]);
        Function { attribute, ..self.function(types, 3) }
    }

    fn function(&mut self, types: Vec<Type>, statements: u32) -> Function {
        (self.calls_left, self.statements_left) = (CALLS_IN_A_FUNCTION, statements);
        let outside = self.visible.len();
        let parameters = types.into_iter().map(|ty| self.variable(ty, true)).collect();
        let mut body = Vec::new();
        body.push(self.declaration());
        body.push(self.call_statement().unwrap_or_else(|| self.declaration()));
        while self.statements_left > 0 {
            self.statement(&mut body, 0);
        }
        self.observe_from(outside, &mut body);
        let Context { result, is_generic, .. } = self.context.clone();
        body.extend(result.as_ref().map(|ty| Statement::Return(Some(self.expression(ty, 2)))));
        self.visible.truncate(outside);
        Function { is_generic, attribute: "", parameters, result, body }
    }

    fn audit(&mut self, pointer: Type, state: &Type) -> Function {
        let parameter = self.variable(pointer, true);
        let mut body = Vec::new();
        self.observe_all(Place::of(&parameter), state, &mut body);
        Function { is_generic: false, attribute: " @noInline", parameters: vec![parameter], result: None, body }
    }

    fn observe_all(&self, place: Place, ty: &Type, body: &mut Vec<Statement>) {
        let value = Expr { ty: ty.clone(), kind: ExprKind::Read(place.clone()) };
        if *ty == Type::Int(Int::U128) {
            body.push(Statement::Observe(value.clone().with(Operator::ShiftRight, Expr::literal(Int::U128, 64))));
        }
        if matches!(ty, Type::Int(_) | Type::Bool) {
            body.push(Statement::Observe(value));
        }
        for (position, part) in parts(ty, &self.structs).iter().enumerate() {
            let mut inner = place.clone();
            inner.path.push(match ty {
                Type::Array(..) => Step::Index(Expr::literal(Int::U8, position as u128)),
                _ => Step::Field(position),
            });
            self.observe_all(inner, part, body);
        }
    }

    /// Observes a few numbers of each variable from that position on, before it goes out of sight.
    fn observe_from(&mut self, first: usize, body: &mut Vec<Statement>) {
        for Visible { variable, .. } in &self.visible[first..] {
            let mut all = Vec::new();
            if !matches!(variable.ty, Type::Pointer(_)) {
                self.observe_all(Place::of(variable), &variable.ty, &mut all);
            }
            self.random.shuffle(&mut all);
            body.extend(all.into_iter().take(2));
        }
    }
}
