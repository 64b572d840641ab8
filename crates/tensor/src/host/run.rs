//! Computing a node: the groups for it and for what it needs, and the calls that run them.

use std::hash::BuildHasher;

use thrust_diagnostics::Span;
use thrust_ir::{Constant, GlobalId, MAX_RANK, Op, TypeId, Value};

use super::Host;
use crate::extent::Poly;
use crate::fuse::{Fusion, Scalar, fuse};
use crate::graph::{NodeId, Operation};
use crate::symbols::element_code;
use crate::{ExprKind, Fused, Group, Kind};

impl Host<'_, '_> {
    /// Gives the variable that holds the node's elements.
    pub(super) fn force(&mut self, wanted: NodeId) -> Value {
        let mut pending = vec![wanted];
        while let Some(&node) = pending.last() {
            if self.stretch.graph[node].slot().is_some() || !self.stretch.graph[node].is_live() {
                pending.pop();
            } else if let Err(mut missing) = self.compute(node) {
                missing.sort_by_key(|&node| std::cmp::Reverse(node));
                pending.append(&mut missing);
            }
        }
        self.stretch.graph[wanted].slot().expect("a node that is held stays computed")
    }

    /// Or gives what has to be computed first.
    fn compute(&mut self, id: NodeId) -> Result<(), Vec<NodeId>> {
        let (graph, node) = (&self.stretch.graph, &self.stretch.graph[id]);
        let changes = matches!(node.operation, Operation::Update(_) | Operation::Scatter(_));
        let base = node.operands.first().filter(|_| changes || node.operation == Operation::Reshape);
        let base = base.map(|&base| graph[base].slot().ok_or(vec![base])).transpose()?;
        if let Some(mut readers) = changes.then(|| graph.earlier_readers(id)).filter(|readers| !readers.is_empty()) {
            readers.truncate(1);
            return Err(readers);
        }
        if let Some(base) = base.filter(|_| !changes) {
            let arguments = [self.out().load(base), self.described(&self.stretch.graph.shape(id), TypeId::BOOL)];
            let tensor = self.runtime("tensor_reshape", &arguments, TypeId::PTR);
            let slot = self.keep(tensor);
            self.stretch.graph.settle(id, slot);
            let unused = self.stretch.graph.collect();
            self.free(unused);
        } else {
            let fusion = fuse(graph, &self.shared.formulas, &self.code.out, id)?;
            let span = std::mem::replace(&mut self.code.out.span, node.span);
            self.run(id, fusion, base);
            self.code.out.span = span;
        }
        Ok(())
    }

    /// The runtime's `Expected`, which starts with its `Shape`.
    pub(super) fn described(&mut self, shape: &[Poly], element: TypeId) -> Value {
        let code = u16::from_le_bytes(element_code(self.code.out.types, element));
        let mut words = shape.to_vec();
        words.resize(MAX_RANK, Poly::default());
        words.extend([shape.len() as i64, code.into()].map(Poly::from));
        let words: Vec<Value> = words.iter().map(|word| self.number(word)).collect();
        self.block_of(&words)
    }

    fn run(&mut self, id: NodeId, fusion: Fusion, base: Option<Value>) {
        let Fusion { group, inputs, scalars, extents } = fusion;
        let inputs: Vec<Value> = inputs.iter().filter_map(|&input| self.stretch.graph[input].slot()).collect();
        let null = self.out().constant(0, TypeId::PTR);
        let output = self.keep(null);
        self.stretch.graph.settle(id, output);
        let mut unused = self.stretch.graph.collect();
        let mut hand_over = |host: &mut Self, slot: Value| {
            let place = unused.iter().position(|&other| other == slot)?;
            host.free_slots.push(unused.swap_remove(place));
            Some(host.take_from(slot))
        };
        let mut values = vec![base.map_or(null, |base| {
            let taken = (!inputs.contains(&base)).then(|| hand_over(self, base)).flatten();
            taken.unwrap_or_else(|| self.share_from(base))
        })];
        let (mut consumed, mut reusable) = (0, 0);
        for (index, &input) in inputs.iter().enumerate() {
            let taken = hand_over(self, input);
            consumed |= u32::from(taken.is_some()) << index;
            reusable |= u32::from(taken.is_some() && base.is_none() && self.can_overwrite(&group, index)) << index;
            values.push(taken.unwrap_or_else(|| self.out().load(input)));
        }
        self.free(unused);
        for scalar in scalars.into_iter().chain(extents.iter().cloned().map(Scalar::Number)) {
            values.push(match scalar {
                Scalar::Value(value) => value,
                Scalar::Number(number) => self.number(&number),
            });
        }
        let plan = self.plan(group, [consumed, reusable], extents.len());
        let arguments = [self.symbols.address(&mut self.code.out, plan), self.block_of(&values)];
        let tensor = self.runtime("tensor_run", &arguments, TypeId::PTR);
        self.out().store(output, tensor);
        if self.shared.is_library {
            let (faulted, exit) = (self.out().equal(tensor, null), self.exit);
            self.out().when(faulted, |out| out.effect(Op::Break(exit)));
        }
    }

    fn can_overwrite(&self, group: &Group, wanted: usize) -> bool {
        let size = |ty| self.code.out.types.layout(ty).size;
        let is_in_step = |kind: &ExprKind| !matches!(kind, ExprKind::Load { input, index, .. } if *input == wanted && *index != group.index);
        (group.kind == Kind::Elementwise || group.stores_rows())
            && size(group.inputs[wanted]) == size(group.output_type())
            && group.exprs.iter().all(|expr| is_in_step(&expr.kind))
    }

    /// The runtime's `Plan`.
    fn plan(&mut self, group: Group, [consumed, reusable]: [u32; 2], rank: usize) -> GlobalId {
        let (position, span) = (self.describe(self.code.out.span), self.origins.position(self.code.out.span));
        let (types, shared) = (&mut *self.code.out.types, &mut *self.shared);
        let ty = *shared.plan_type.get_or_insert_with(|| {
            let ty = types.declare_struct("Plan".into(), Span::NONE);
            let fields = [[TypeId::PTR; 3].as_slice(), &[TypeId::U32; 5], &[TypeId::U8; 2]].concat();
            let fields = fields.into_iter().enumerate().map(|(index, ty)| (format!("field{index}"), ty));
            types.define_struct(ty, fields.collect(), false, 1);
            ty
        });
        let position = Constant::Address { global: self.symbols.string_global(types, &position), offset: 0 };
        let counts = [consumed, reusable, group.inputs.len() as u32, group.scalars.len() as u32, rank as u32];
        let numbers = counts.into_iter().chain(element_code(types, group.output_type()).map(u32::from));
        let fields =
            [Constant::Zero, Constant::Zero, position].into_iter().chain(numbers.map(|it| Constant::Bits(it.into())));
        let plan = self.symbols.global(ty, Constant::Aggregate(fields.collect()));
        let index = *shared.groups.entry(group).or_insert_with_key(|group| {
            let symbol = format!("fused_{}_{:08x}", shared.fused.len(), fingerprint(group));
            shared.fused.push(Fused { group: group.clone(), symbol, unit: self.symbols.unit, span, plans: Vec::new() });
            shared.fused.len() - 1
        });
        shared.fused[index].plans.push(plan);
        plan
    }
}

fn fingerprint(group: &Group) -> u32 {
    rustc_hash::FxBuildHasher.hash_one(group) as u32
}
