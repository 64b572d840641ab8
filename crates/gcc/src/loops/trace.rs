//! Follows one round of a loop, and finds the integers and addresses that are linear in the round's number.

use rustc_hash::FxHashMap;
use thrust_ir::{Access, BinaryOp, Item, LocalId, Op, RegionId, Type, TypeId, Value};

use super::shape::{Shape, has_other_effect, local};
use crate::function::Writer;

/// A longer stride is not followed, since sums can double its text at every step.
const LONGEST_STRIDE: usize = 200;

/// What each round adds to a value, modulo the range of its type.
#[derive(Clone, PartialEq)]
pub enum Stride {
    Known(i64),
    /// A C expression of type `s64`.
    Computed(String),
}

impl Stride {
    pub fn known(&self) -> Option<i64> {
        if let Stride::Known(number) = *self { Some(number) } else { None }
    }

    pub fn text(&self) -> String {
        match self {
            Stride::Known(number) => format!("((s64){:#x}u)", *number as u64),
            Stride::Computed(text) => text.clone(),
        }
    }

    fn join(&self, sign: char, other: &Stride) -> Stride {
        match (self.known(), sign, other.known()) {
            (Some(left), '+', Some(right)) => Stride::Known(left.wrapping_add(right)),
            (Some(left), '-', Some(right)) => Stride::Known(left.wrapping_sub(right)),
            (Some(left), _, Some(right)) => Stride::Known(left.wrapping_mul(right)),
            (Some(0), '*', _) => Stride::Known(0),
            _ => Stride::Computed(format!("(s64)((u64){} {sign} (u64){})", self.text(), other.text())),
        }
    }
}

#[derive(Clone)]
pub struct Linear {
    /// The value in the first round, as C that holds before the loop. An address is a `usize`.
    pub first: String,
    pub stride: Stride,
    /// The conversions to a wider type whose operands must not wrap for this to hold.
    pub widenings: Vec<Value>,
    /// Whether it comes from memory that a store of the first round could have changed.
    may_be_stale: bool,
}

impl Linear {
    fn fixed(first: String) -> Linear {
        Linear { first, stride: Stride::Known(0), widenings: Vec::new(), may_be_stale: false }
    }

    pub fn is_fixed(&self) -> bool {
        self.stride == Stride::Known(0) && self.widenings.is_empty()
    }
}

/// A load from one address in every round, which is made before the loop instead.
pub struct Hoisted {
    pub value: Value,
    pub variable: String,
    pub address: String,
    pub size: u64,
}

pub struct Trace<'t, 'a, 'f> {
    pub writer: &'t mut Writer<'a, 'f>,
    shape: &'t Shape,
    hoists: bool,
    pub values: FxHashMap<Value, Linear>,
    /// What the assigned locals hold at this point of the round, where that is known.
    variables: FxHashMap<LocalId, Linear>,
    /// Whether the first round is sure to get here, if it passes the loop's test.
    is_certain: bool,
    pub declarations: Vec<String>,
    pub declarations_before_test: usize,
    pub hoisted: Vec<Hoisted>,
    /// The address and the size of each store to memory.
    pub stores: Vec<(Option<Linear>, u64)>,
    /// The widenings that addresses rely on, before the loop's test and after it.
    pub before_test: Vec<Value>,
    pub in_addresses: Vec<Value>,
}

impl<'t, 'a, 'f> Trace<'t, 'a, 'f> {
    pub fn of(writer: &'t mut Writer<'a, 'f>, shape: &'t Shape, regions: [RegionId; 2], hoists: bool) -> Self {
        let counter = |(&local, &step): (&LocalId, &Option<i64>)| {
            Some((local, Linear { stride: Stride::Known(step?), ..Linear::fixed(writer.locals[local].clone()) }))
        };
        let mut trace = Trace {
            variables: shape.assigned.iter().filter_map(counter).collect(),
            writer,
            shape,
            hoists: hoists && !shape.has_other_effects,
            values: FxHashMap::default(),
            is_certain: true,
            declarations: Vec::new(),
            declarations_before_test: 0,
            hoisted: Vec::new(),
            stores: Vec::new(),
            before_test: Vec::new(),
            in_addresses: Vec::new(),
        };
        trace.region(regions[0]);
        // A `continue` may have skipped any assignment but a counter's.
        trace.variables.retain(|local, _| shape.assigned[local].is_some());
        trace.region(regions[1]);
        trace
    }

    /// The operand of a widening.
    pub fn narrow(&self, widening: Value) -> &Linear {
        let Op::Convert(operand) = self.writer.body[widening].op else { unreachable!("a widening is a conversion") };
        &self.values[&operand]
    }

    fn region(&mut self, region: RegionId) {
        let body = self.writer.body;
        for &value in &body.regions[region].insts {
            let op = &body[value].op;
            self.is_certain &= !has_other_effect(self.writer.file.program, body, op);
            if value == self.shape.exit {
                self.declarations_before_test = self.declarations.len();
                // What stands before the test runs once more than the rest.
                self.before_test = std::mem::take(&mut self.in_addresses);
                self.stores.iter_mut().for_each(|(address, _)| *address = None);
            } else if op.regions().next().is_some() {
                op.regions().for_each(|inner| self.nested(inner));
            } else if let Op::Store { address, value: stored, .. } = *op {
                self.store(address, stored);
            } else if let Some(linear) = self.instruction(value) {
                self.values.insert(value, linear);
            }
        }
    }

    fn nested(&mut self, region: RegionId) {
        let (body, before, mut goes_on) = (self.writer.body, self.variables.clone(), self.is_certain);
        self.is_certain = false;
        self.region(region);
        self.variables = before;
        body.walk(region, &mut |_, inst| {
            goes_on &= !inst.op.is_terminator() && !has_other_effect(self.writer.file.program, body, &inst.op);
            if let Op::Store { address, .. } = inst.op {
                local(body, address).and_then(|local| self.variables.remove(&local));
            }
        });
        self.is_certain = goes_on;
    }

    fn private(&self, address: Value) -> Option<LocalId> {
        local(self.writer.body, address).filter(|&local| self.writer.is_private[local])
    }

    fn address(&mut self, address: Value) -> Option<Linear> {
        self.operand(address).inspect(|linear| self.in_addresses.extend(&linear.widenings))
    }

    fn store(&mut self, address: Value, stored: Value) {
        match (self.private(address), self.operand(stored)) {
            (Some(local), Some(linear)) => drop(self.variables.insert(local, linear)),
            (Some(local), None) => drop(self.variables.remove(&local)),
            (None, _) => {
                let store = (self.address(address), self.size(self.writer.body[stored].ty));
                self.stores.push(store);
            }
        }
    }

    fn size(&self, ty: TypeId) -> u64 {
        self.writer.file.program.types.layout(ty).size
    }

    /// The type in which a value is followed. `None` for one that is not.
    fn followed_as(&mut self, ty: TypeId) -> Option<String> {
        let types = &self.writer.file.program.types;
        match types[ty] {
            Type::Pointer { space: 0, .. } => Some("usize".into()),
            _ => types.int(ty).filter(|int| int.bits <= 64).map(|_| self.writer.file.ty(ty)),
        }
    }

    fn operand(&mut self, value: Value) -> Option<Linear> {
        if self.writer.operands[value].is_none() {
            return self.values.get(&value).cloned();
        }
        // It has been written already, so it stands before the loop.
        let ty = self.followed_as(self.writer.body[value].ty)?;
        let outside = Linear::fixed(format!("({ty}){}", self.writer.value(value)));
        Some(self.values.entry(value).or_insert(outside).clone())
    }

    fn instruction(&mut self, value: Value) -> Option<Linear> {
        let inst = &self.writer.body[value];
        if let Op::Load { address, access: Access::PLAIN } = inst.op {
            return self.load(value, address);
        }
        let mut operands = Vec::new();
        inst.op.for_each_operand(|operand| operands.push(self.operand(operand)));
        let (operands, ty) = (operands.into_iter().collect::<Option<Vec<Linear>>>()?, self.followed_as(inst.ty)?);
        let mut widenings: Vec<Value> = operands.iter().flat_map(|operand| operand.widenings.clone()).collect();
        let fixed = |first: String| (first, Stride::Known(0));
        let (first, stride) = match inst.op {
            Op::Const(bits) => fixed(self.writer.file.scalar(inst.ty, bits.get())),
            Op::Local(local) if !self.writer.is_private[local] => fixed(format!("&{}", self.writer.locals[local])),
            Op::Global(id) => fixed(format!("&{}", self.writer.file.identifier(Item::Global(id)))),
            Op::Reinterpret(_) => (operands[0].first.clone(), operands[0].stride.clone()),
            Op::Convert(operand)
                if self.size(inst.ty) > self.size(self.writer.body[operand].ty) && !operands[0].is_fixed() =>
            {
                widenings.push(value);
                let bits = self.size(self.writer.body[operand].ty) * 8;
                let stride = match operands[0].stride {
                    Stride::Known(stride) => Stride::Known(stride << (64 - bits) >> (64 - bits)),
                    Stride::Computed(ref text) => Stride::Computed(format!("(s64)(s{bits}){text}")),
                };
                (operands[0].first.clone(), stride)
            }
            Op::Convert(_) => (operands[0].first.clone(), operands[0].stride.clone()),
            Op::Binary(op, left, right) => {
                let stride = self.stride(op, [left, right], &operands)?;
                (self.writer.file.binary(op, inst.ty, &operands[0].first, &operands[1].first), stride)
            }
            Op::Field { base, index } => {
                let types = &self.writer.file.program.types;
                let offset = types.structure(types.pointee(self.writer.body[base].ty)?)?.fields[index as usize].offset;
                (format!("({} + {offset}u)", operands[0].first), operands[0].stride.clone())
            }
            Op::Element { .. } | Op::Offset { .. } => {
                let size = self.size(self.writer.file.program.types.pointee(inst.ty)?);
                let stride = operands[0].stride.join('+', &operands[1].stride.join('*', &Stride::Known(size as i64)));
                (format!("({} + (usize){} * {size}u)", operands[0].first, operands[1].first), stride)
            }
            _ => return None,
        };
        let variable = format!("_first{}", value.index());
        self.declarations.push(format!("{ty} {variable} = ({ty}){first};"));
        widenings.sort();
        widenings.dedup();
        let may_be_stale = operands.iter().any(|operand| operand.may_be_stale);
        (stride.text().len() <= LONGEST_STRIDE).then_some(Linear { first: variable, stride, widenings, may_be_stale })
    }

    fn stride(&self, op: BinaryOp, values: [Value; 2], operands: &[Linear]) -> Option<Stride> {
        let body = self.writer.body;
        let int = self.writer.file.program.types.int(body[values[0]].ty)?;
        let constants = values.map(|value| body.constant(value).map(|bits| int.extend(bits) as i64));
        let factor = |side: usize| {
            constants[side].map_or_else(|| Stride::Computed(format!("(s64){}", operands[side].first)), Stride::Known)
        };
        let (left, right) = (&operands[0], &operands[1]);
        let is_small = constants[1].is_some_and(|amount| (0..int.bits.into()).contains(&amount));
        match op {
            BinaryOp::Add => Some(left.stride.join('+', &right.stride)),
            BinaryOp::Subtract => Some(left.stride.join('-', &right.stride)),
            BinaryOp::Multiply if right.is_fixed() => Some(left.stride.join('*', &factor(1))),
            BinaryOp::Multiply if left.is_fixed() => Some(right.stride.join('*', &factor(0))),
            BinaryOp::ShiftLeft if is_small => Some(left.stride.join('*', &Stride::Known(1 << constants[1]?))),
            _ if !left.is_fixed() || !right.is_fixed() => None,
            // What may be undefined is not computed ahead.
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight if !is_small => None,
            BinaryOp::Divide | BinaryOp::Remainder if constants[1].is_none_or(|divisor| divisor <= 0) => None,
            _ => Some(Stride::Known(0)),
        }
    }

    fn load(&mut self, value: Value, address: Value) -> Option<Linear> {
        let ty = self.writer.body[value].ty;
        if let Some(local) = self.private(address) {
            let unchanged = Linear::fixed(format!("({}){}", self.followed_as(ty)?, self.writer.locals[local]));
            let is_assigned = self.shape.assigned.contains_key(&local);
            return if is_assigned { self.variables.get(&local).cloned() } else { Some(unchanged) };
        }
        let address = self.address(address).filter(|address| address.is_fixed() && !address.may_be_stale)?.first;
        if !self.hoists || !self.is_certain || self.writer.file.program.types.lane(ty) != ty {
            return None;
        }
        let (variable, size) = (format!("_first{}", value.index()), self.size(ty));
        let read = format!("__builtin_memcpy(&{variable}, (void*){address}, {size});");
        self.declarations.push(format!("{} {variable}; {read}", self.writer.file.ty(ty)));
        self.hoisted.push(Hoisted { value, variable: variable.clone(), address, size });
        let first = format!("({}){variable}", self.followed_as(ty)?);
        Some(Linear { may_be_stale: !self.stores.is_empty(), ..Linear::fixed(first) })
    }
}
