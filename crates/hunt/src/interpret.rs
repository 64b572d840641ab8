//! What a program means. It shares no code with the compiler, so that they cannot share a mistake.

use std::collections::HashMap;

use crate::program::*;

/// Keeps programs quick, and far from the 65,535 loop rounds after which lavapipe gives up.
const MAX_STATEMENTS: u32 = 5_000;

/// The program divides by zero, leaves an array, reads what it never declared, or runs too long.
#[derive(Debug)]
pub struct Undefined;

type Run<T> = Result<T, Undefined>;

#[derive(Clone)]
enum Value {
    Number(u128),
    Aggregate(Vec<Value>),
    /// A variable, then the parts that lead into it.
    Pointer(Vec<usize>),
}

enum Flow {
    Next,
    Jump(Jump),
    Return(Option<Value>),
}

struct Machine<'p> {
    program: &'p Program,
    variables: HashMap<usize, Value>,
    type_argument: Int,
    loop_depth: u32,
    statements: u32,
    answer: u64,
}

/// One for each input.
pub fn answers(program: &Program) -> Run<Vec<u64>> {
    program.inputs.iter().map(|&input| answer(program, input)).collect()
}

fn answer(program: &Program, input: u64) -> Run<u64> {
    const STATE: usize = usize::MAX;
    let variables = HashMap::new();
    let mut machine = Machine { program, variables, type_argument: Int::U8, loop_depth: 0, statements: 0, answer: 0 };
    for (constant, value) in &program.constants {
        machine.declare(constant.id, value)?;
    }
    machine.declare(STATE, &program.state)?;
    machine.call(&program.entry, Int::U8, vec![Value::Number(input.into()), Value::Pointer(vec![STATE])])?;
    machine.call(&program.audit, Int::U8, vec![Value::Pointer(vec![STATE])])?;
    Ok(machine.answer)
}

impl Machine<'_> {
    fn declare(&mut self, id: usize, value: &Expr) -> Run<()> {
        let value = self.evaluate(value)?;
        self.variables.insert(id, value);
        Ok(())
    }

    fn call(&mut self, function: &Function, type_argument: Int, arguments: Vec<Value>) -> Run<Value> {
        self.variables.extend(function.parameters.iter().map(|parameter| parameter.id).zip(arguments));
        let outer = (self.type_argument, self.loop_depth);
        (self.type_argument, self.loop_depth) = (type_argument, 0);
        let flow = self.block(&function.body)?;
        (self.type_argument, self.loop_depth) = outer;
        match (flow, &function.result) {
            (Flow::Return(Some(value)), _) => Ok(value),
            (Flow::Return(None) | Flow::Next, None) => Ok(Value::Aggregate(Vec::new())),
            _ => Err(Undefined),
        }
    }

    fn block(&mut self, statements: &[Statement]) -> Run<Flow> {
        let (mut flow, mut deferred) = (Flow::Next, Vec::new());
        for statement in statements {
            if let Statement::Defer(cleanup) = statement {
                deferred.push(cleanup);
            }
            flow = self.statement(statement)?;
            if !matches!(flow, Flow::Next) {
                break;
            }
        }
        deferred.into_iter().rev().try_for_each(|cleanup| self.block(cleanup).map(drop))?;
        Ok(flow)
    }

    fn spend(&mut self) -> Run<()> {
        self.statements += 1;
        if self.statements > MAX_STATEMENTS { Err(Undefined) } else { Ok(()) }
    }

    fn statement(&mut self, statement: &Statement) -> Run<Flow> {
        self.spend()?;
        match statement {
            Statement::Declare(variable, value) => self.declare(variable.id, value)?,
            Statement::Assign(place, operator, value) => {
                let address = self.address(place)?;
                let stored = match operator {
                    Some(operator) => {
                        let (old, operand) = (number(self.at(&address)?)?, self.number(value)?);
                        Value::Number(apply(*operator, self.int(&value.ty), old, operand)?)
                    }
                    None => self.evaluate(value)?,
                };
                *self.at(&address)? = stored;
            }
            Statement::Evaluate(value) => drop(self.evaluate(value)?),
            Statement::Observe(value) => {
                let value = self.number(value)? as u64;
                self.answer = self.answer.rotate_left(7).wrapping_add(value);
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.number(condition)? != 0;
                return self.block(if holds { then } else { otherwise });
            }
            Statement::Loop { counter, start, condition, step, body } => {
                self.declare(counter.id, start)?;
                self.loop_depth += 1;
                let flow = self.repeat(condition.as_ref(), step.as_deref(), body)?;
                self.loop_depth -= 1;
                return Ok(flow);
            }
            Statement::Block(statements) => return self.block(statements),
            Statement::Defer(_) => {}
            Statement::Jump(jump) => return Ok(Flow::Jump(*jump)),
            Statement::Return(value) => {
                return Ok(Flow::Return(value.as_ref().map(|value| self.evaluate(value)).transpose()?));
            }
        }
        Ok(Flow::Next)
    }

    fn repeat(&mut self, condition: Option<&Expr>, step: Option<&Expr>, body: &[Statement]) -> Run<Flow> {
        while condition.map_or(Ok(1), |condition| self.number(condition))? != 0 {
            self.spend()?;
            match (self.block(body)?, self.loop_depth) {
                (Flow::Jump(Jump::Break), _) | (Flow::Jump(Jump::BreakAll), 1) => break,
                (Flow::Next | Flow::Jump(Jump::Continue), _) | (Flow::Jump(Jump::ContinueAll), 1) => {}
                (outward, _) => return Ok(outward),
            }
            step.map(|step| self.evaluate(step)).transpose()?;
        }
        Ok(Flow::Next)
    }

    fn address(&mut self, place: &Place) -> Run<Vec<usize>> {
        let mut address = match self.variables.get(&place.root.id).ok_or(Undefined)? {
            Value::Pointer(target) => target.clone(),
            _ => vec![place.root.id],
        };
        for step in &place.path {
            address.push(match step {
                Step::Field(field) => *field,
                Step::Index(index) => self.number(index)?.try_into().map_err(|_| Undefined)?,
            });
        }
        self.at(&address)?;
        Ok(address)
    }

    fn at(&mut self, address: &[usize]) -> Run<&mut Value> {
        let root = self.variables.get_mut(&address[0]).ok_or(Undefined)?;
        address[1..].iter().try_fold(root, |value, &part| match value {
            Value::Aggregate(parts) => parts.get_mut(part).ok_or(Undefined),
            _ => Err(Undefined),
        })
    }

    fn int(&self, ty: &Type) -> Int {
        match ty {
            Type::Int(int) => int.substitute(self.type_argument),
            _ => Int { name: "bool", bits: 1, is_signed: false },
        }
    }

    fn number(&mut self, expr: &Expr) -> Run<u128> {
        number(&self.evaluate(expr)?)
    }

    fn evaluate_all(&mut self, exprs: &[Expr]) -> Run<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn evaluate(&mut self, expr: &Expr) -> Run<Value> {
        let int = self.int(&expr.ty);
        let exact = match &expr.kind {
            ExprKind::Read(place) => return self.address(place).and_then(|address| self.at(&address).cloned()),
            ExprKind::Address(place) => return self.address(place).map(Value::Pointer),
            ExprKind::Aggregate(parts) => return self.evaluate_all(parts).map(Value::Aggregate),
            ExprKind::Call { function, type_argument, arguments, .. } => {
                let arguments = self.evaluate_all(arguments)?;
                let type_argument = type_argument.unwrap_or(Int::U8).substitute(self.type_argument);
                return self.call(&self.program.functions[*function], type_argument, arguments);
            }
            ExprKind::Literal(value) => *value,
            ExprKind::Negate(operand) => self.number(operand)?.wrapping_neg(),
            ExprKind::Not(operand) => !self.number(operand)?,
            ExprKind::Cast(operand) | ExprKind::Widen(operand) => self.number(operand)?,
            ExprKind::Binary(operator, operands) => match (operator, self.number(&operands[0])?) {
                (Operator::AndAlso, 0) => 0,
                (Operator::OrElse, 1) => 1,
                (_, left) => apply(*operator, self.int(&operands[0].ty), left, self.number(&operands[1])?)?,
            },
            ExprKind::Float(operator, operands) => {
                let (left, right) = (self.float(&operands[0])?, self.float(&operands[1])?);
                let result = match operator {
                    Operator::Add => left + right,
                    Operator::Subtract => left - right,
                    _ => left * right,
                };
                saturate(result, int)?
            }
            ExprKind::Increment { place, is_up, is_prefix } => {
                let address = self.address(place)?;
                let old = number(self.at(&address)?)?;
                let new = apply(if *is_up { Operator::Add } else { Operator::Subtract }, int, old, 1)?;
                *self.at(&address)? = Value::Number(new);
                if *is_prefix { new } else { old }
            }
        };
        Ok(Value::Number(int.wrap(exact)))
    }

    fn float(&mut self, expr: &Expr) -> Run<f32> {
        let value = self.number(expr)?;
        Ok(if self.int(&expr.ty).is_signed { value as i128 as f32 } else { value as f32 })
    }
}

fn number(value: &Value) -> Run<u128> {
    if let Value::Number(number) = value { Ok(*number) } else { Err(Undefined) }
}

/// Vulkan need not keep infinities, so a program that makes one is not used.
fn saturate(value: f32, int: Int) -> Run<u128> {
    let most = u128::MAX >> (128 - int.bits + u32::from(int.is_signed));
    match int.is_signed {
        _ if !value.is_finite() => Err(Undefined),
        true => Ok((value as i128).clamp(!most as i128, most as i128) as u128),
        false => Ok((value as u128).min(most)),
    }
}

fn apply(operator: Operator, int: Int, left: u128, right: u128) -> Run<u128> {
    use Operator::*;
    let (signed_left, signed_right) = (left as i128, right as i128);
    let order = if int.is_signed { signed_left.cmp(&signed_right) } else { left.cmp(&right) };
    let overflows = int.is_signed && signed_right == -1 && left == int.wrap(1 << (int.bits - 1));
    Ok(int.wrap(match operator {
        Divide | Remainder if right == 0 || overflows => return Err(Undefined),
        ShiftLeft | ShiftRight if right >= int.bits.into() => return Err(Undefined),
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        Multiply => left.wrapping_mul(right),
        Divide if int.is_signed => (signed_left / signed_right) as u128,
        Divide => left / right,
        Remainder if int.is_signed => (signed_left % signed_right) as u128,
        Remainder => left % right,
        And | AndAlso => left & right,
        Or | OrElse => left | right,
        Xor => left ^ right,
        ShiftLeft => left << right,
        ShiftRight if int.is_signed => (signed_left >> right) as u128,
        ShiftRight => left >> right,
        Less => order.is_lt().into(),
        LessOrEqual => order.is_le().into(),
        Greater => order.is_gt().into(),
        GreaterOrEqual => order.is_ge().into(),
        Equal => order.is_eq().into(),
        NotEqual => order.is_ne().into(),
    }))
}
