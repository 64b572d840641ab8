//! From an instruction's tree to a [`Step`], whose operands are all numbers of registers.

use std::collections::HashMap;

use thrust_ptx::{Expr, ExprKind, Instruction, Operand, OperandKind, UnaryOperator};

use crate::Result;
use crate::arithmetic::{Operation, Type, operation};
use crate::memory::Space;

pub type Register = usize;

/// The first registers hold the three axes of each of these.
pub const COORDINATES: [&str; 4] = ["%tid", "%ntid", "%ctaid", "%nctaid"];
const ZERO: Register = COORDINATES.len() * 3;
const SINK: Register = ZERO + 1;
const CARRY: Register = ZERO + 2;

pub struct Step {
    /// It is skipped where the register's truth equals the flag.
    pub guard: Option<(Register, bool)>,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub struct Address {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Register,
    pub offset: u64,
}

pub enum Action {
    Compute {
        operation: Operation,
        to: Register,
        from: [Register; 4],
        carry: Register,
    },
    Load(Type, Vec<Register>, Address),
    Store(Type, Vec<Register>, Address),
    /// The old value is the operation's first operand.
    Atomic {
        operation: Operation,
        to: Register,
        address: Address,
        from: [Register; 2],
    },
    Pack {
        ty: Type,
        whole: Register,
        parts: Vec<Register>,
    },
    Unpack {
        ty: Type,
        whole: Register,
        parts: Vec<Register>,
    },
    /// To the step that the register chooses.
    Branch(Register, Vec<usize>),
    Barrier,
    ShuffleUp {
        to: Register,
        value: Register,
        distance: Register,
        members: Register,
    },
    Nothing,
    Exit,
    Trap,
}

pub fn constant(expr: &Expr) -> Result<u64> {
    match &expr.kind {
        ExprKind::Integer { value, .. } => Ok(*value),
        ExprKind::Unary { operator: UnaryOperator::Minus, value } => constant(value).map(u64::wrapping_neg),
        ExprKind::Float { text, .. } if text.starts_with("0f") || text.starts_with("0d") => {
            u64::from_str_radix(&text[2..], 16).map_err(|error| error.to_string())
        }
        _ => Err("only plain constants are simulated".into()),
    }
}

pub struct Decoder<'a> {
    text: &'a str,
    /// Of variables, and of labels as the number of a step.
    addresses: HashMap<&'a str, u64>,
    tables: HashMap<&'a str, Vec<&'a str>>,
    names: HashMap<&'a str, Register>,
    pub registers: Vec<u64>,
}

impl<'a> Decoder<'a> {
    pub fn new(text: &'a str, addresses: HashMap<&'a str, u64>, tables: HashMap<&'a str, Vec<&'a str>>) -> Self {
        Decoder { text, addresses, tables, names: HashMap::new(), registers: vec![0; CARRY + 1] }
    }

    fn holding(&mut self, value: u64) -> Register {
        self.registers.push(value);
        self.registers.len() - 1
    }

    fn named(&mut self, name: &'a str) -> Register {
        self.names.get(name).copied().unwrap_or_else(|| {
            let register = self.holding(self.addresses.get(name).copied().unwrap_or(0xCDCD_CDCD_CDCD_CDCD));
            *self.names.entry(name).or_insert(register)
        })
    }

    fn register(&mut self, operand: &Operand<'a>) -> Option<Register> {
        Some(match &operand.kind {
            OperandKind::Name(name) => self.named(name),
            OperandKind::Sink(()) => SINK,
            OperandKind::Constant(value) => self.holding(constant(value).ok()?),
            OperandKind::Component { of, selector } => {
                COORDINATES.iter().position(|&name| name == &self.text[of.span.range()])? * 3 + "xyz".find(selector)?
            }
            _ => return None,
        })
    }

    fn vector(&mut self, operand: &Operand<'a>) -> Option<Vec<Register>> {
        let parts = if let OperandKind::Vector(parts) = &operand.kind { parts } else { std::slice::from_ref(operand) };
        parts.iter().map(|part| self.register(part)).collect()
    }

    /// Those that are missing are 0.
    fn sources<const N: usize>(&mut self, operands: &[Operand<'a>]) -> Option<[Register; N]> {
        let mut registers = [ZERO; N];
        for (register, operand) in registers.iter_mut().zip(operands) {
            *register = self.register(operand)?;
        }
        Some(registers)
    }

    fn address(&mut self, space: Option<Space>, operand: &Operand<'a>) -> Option<Address> {
        let OperandKind::Address { base, offset, .. } = &operand.kind else { return None };
        let offset = offset.as_deref().map_or(Ok(0), constant).ok()?;
        Some(Address { space, base: base.map_or(ZERO, |base| self.named(base.text)), offset })
    }

    pub fn step(&mut self, instruction: &Instruction<'a>) -> Result<Step> {
        let spans = std::iter::once(instruction.opcode_span).chain(instruction.modifiers.iter().map(|word| word.span));
        let words: Vec<&str> = spans.map(|span| self.text[span.range()].trim_start_matches('.')).collect();
        let guard = instruction.predicate.as_ref().map(|guard| (self.named(guard.register.text), guard.negated));
        let action = self.action(&words, &instruction.operands);
        Ok(Step { guard, action: action.ok_or_else(|| format!("this `{}` is not simulated", words.join(".")))? })
    }

    fn action(&mut self, words: &[&str], operands: &[Operand<'a>]) -> Option<Action> {
        let space = words.iter().find_map(|word| Space::named(word));
        let ty = words.iter().find_map(|word| Type::named(word));
        let is_vector = |operand: &Operand| matches!(operand.kind, OperandKind::Vector(_));
        Some(match (words[0], operands) {
            ("ret" | "exit", []) => Action::Exit,
            ("trap", []) => Action::Trap,
            ("membar" | "fence", _) => Action::Nothing,
            ("bar" | "barrier", [_]) if words.contains(&"sync") => Action::Barrier,
            ("bra", [label]) => {
                Action::Branch(ZERO, vec![*self.addresses.get(&self.text[label.span.range()])? as usize])
            }
            ("brx", [index, table]) => {
                let targets =
                    self.tables.get(&self.text[table.span.range()])?.iter().map(|label| self.addresses[label] as usize);
                let targets = targets.collect();
                Action::Branch(self.register(index)?, targets)
            }
            ("ld", [to, from]) => Action::Load(ty?, self.vector(to)?, self.address(space, from)?),
            ("st", [to, from]) => Action::Store(ty?, self.vector(from)?, self.address(space, to)?),
            ("mov", [to, from]) if is_vector(from) => {
                Action::Pack { ty: ty?, whole: self.register(to)?, parts: self.vector(from)? }
            }
            ("mov", [to, from]) if is_vector(to) => {
                Action::Unpack { ty: ty?, whole: self.register(from)?, parts: self.vector(to)? }
            }
            ("atom", [to, address, from @ ..]) => Action::Atomic {
                operation: operation(&words[words.len() - 2..])?,
                to: self.register(to)?,
                address: self.address(space, address)?,
                from: self.sources(from)?,
            },
            ("shfl", [to, from @ ..]) if words.contains(&"up") => {
                let [value, distance, clamp, members] = self.sources(from)?;
                (self.registers[clamp] == 0).then_some(Action::ShuffleUp {
                    to: self.register(to)?,
                    value,
                    distance,
                    members,
                })?
            }
            ("cvta", [to, from]) => Action::Compute {
                operation: operation(&[if words[1] == "to" { "sub" } else { "add" }, "u64"])?,
                to: self.register(to)?,
                from: [self.register(from)?, self.holding(space?.window()), ZERO, ZERO],
                carry: SINK,
            },
            (opcode, [to, from @ ..]) => {
                let mut from = self.sources(from)?;
                if matches!(opcode, "addc" | "subc") {
                    from[3] = CARRY;
                }
                let carry = if words.contains(&"cc") { CARRY } else { SINK };
                Action::Compute { operation: operation(words)?, to: self.register(to)?, from, carry }
            }
            _ => return None,
        })
    }
}
