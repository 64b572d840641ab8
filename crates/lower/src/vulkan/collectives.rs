//! Reductions and scans over a workgroup, through shared memory and, where there are any, subgroup instructions.

use rustc_hash::FxHashMap;
use thrust_ir::{BinaryOp, Body, Collective, CompareOp, Coordinate, GpuOp, Native, Op, TypeId, Types, Value};

use super::{Abilities, Resources, Storage, add_resource};
use crate::collective::neutral_bits;
use crate::{Emitter, Step, rewrite};

const MAX_SUBGROUP_ITEMS: u32 = 128;

pub(super) fn expand(
    types: &mut Types,
    body: &Body,
    resources: &mut Resources,
    group_size: [u32; 3],
    abilities: Abilities,
) -> Body {
    let items: u32 = group_size.iter().product();
    // Only then are all subgroups equally large, and made of neighbours.
    let has_even_subgroups =
        items == group_size[0] && (items.is_power_of_two() || items.is_multiple_of(MAX_SUBGROUP_ITEMS));
    let mut scratches = FxHashMap::default();
    rewrite(types, body, |rewriter, value| {
        let Op::Gpu(GpuOp::Collective(kind, operand)) = rewriter.translated(value) else { return Step::Keep };
        let out = &mut rewriter.out;
        let ty = out.ty(operand);
        let by_subgroups = abilities.subgroups && has_even_subgroups && out.types.layout(ty).size == 4;
        let by_keys = by_subgroups && ty == TypeId::F32 && matches!(kind, Collective::Min | Collective::Max);
        let operand = if by_keys { key_of(out, kind, operand) } else { operand };
        let scratch = *scratches.entry(out.ty(operand)).or_insert_with(|| {
            let array = out.types.array(out.ty(operand), items);
            add_resource(out, resources, Storage::Shared, "partial", array)
        });
        let group = Group { kind, scratch, items };
        let mut result = if by_subgroups {
            group.by_subgroups(out, operand)
        } else {
            let item = item_number(out, group_size);
            if kind == Collective::Scan { group.scan(out, item, operand) } else { group.tree(out, item, operand) }
        };
        // The next collective writes the scratch again.
        barrier(out);
        if by_keys {
            let bits = flip_negative(out, result);
            result = out.reinterpret(bits, ty);
        }
        Step::Replace(result)
    })
}

/// An `s32` that sorts as the float does, with a NaN where it loses. Subgroups may give anything for NaNs alone.
fn key_of(out: &mut Emitter<'_>, kind: Collective, float: Value) -> Value {
    let (bits, is_nan) = (out.reinterpret(float, TypeId::S32), out.differ(float, float));
    let (key, loser) = (flip_negative(out, bits), neutral(out, kind, TypeId::S32));
    out.select(is_nan, loser, key)
}

fn flip_negative(out: &mut Emitter<'_>, bits: Value) -> Value {
    let sign = out.binary_with(BinaryOp::ShiftRight, bits, 31);
    let mask = out.binary_with(BinaryOp::And, sign, 0x7FFF_FFFF);
    out.xor(bits, mask)
}

fn neutral(out: &mut Emitter<'_>, kind: Collective, ty: TypeId) -> Value {
    out.constant(neutral_bits(out.types, kind, ty), ty)
}

fn barrier(out: &mut Emitter<'_>) {
    out.effect(Op::Gpu(GpuOp::Barrier));
}

fn item_number(out: &mut Emitter<'_>, group_size: [u32; 3]) -> Value {
    (0..3).rev().filter(|&axis| group_size[usize::from(axis)] > 1).fold(out.word(0), |item, axis| {
        let outer = out.binary_with(BinaryOp::Multiply, item, group_size[usize::from(axis)].into());
        let id = out.push(Op::Gpu(GpuOp::Coordinate(Coordinate::LocalId, axis)), TypeId::U32);
        out.add(outer, id)
    })
}

struct Group {
    kind: Collective,
    /// A shared array with a place for each item.
    scratch: Value,
    items: u32,
}

impl Group {
    fn read(&self, out: &mut Emitter<'_>, index: Value) -> Value {
        let place = out.element(self.scratch, index);
        out.load(place)
    }

    fn write(&self, out: &mut Emitter<'_>, index: Value, value: Value) {
        let place = out.element(self.scratch, index);
        out.store(place, value);
    }

    fn combine(&self, out: &mut Emitter<'_>, left: Value, right: Value) -> Value {
        let (native, order) = match self.kind {
            Collective::Sum | Collective::Scan => return out.add(left, right),
            Collective::Min => (Native::Min, CompareOp::Less),
            Collective::Max => (Native::Max, CompareOp::Greater),
        };
        if out.types.float(out.ty(left)).is_some() {
            return out.native(native, &[left, right], out.ty(left));
        }
        let is_left = out.compare(order, left, right);
        out.select(is_left, left, right)
    }

    /// Adds the scratch at `index` to a variable.
    fn gather(&self, out: &mut Emitter<'_>, variable: Value, index: Value) {
        let (before, more) = (out.load(variable), self.read(out, index));
        let both = self.combine(out, before, more);
        out.store(variable, both);
    }

    fn by_subgroups(&self, out: &mut Emitter<'_>, value: Value) -> Value {
        let (ty, is_scan) = (out.ty(value), self.kind == Collective::Scan);
        let [id, count, lane] = [Native::SubgroupId, Native::SubgroupCount, Native::SubgroupLane].map(|native| {
            let nothing = out.word(0);
            out.native(native, &[nothing], TypeId::U32)
        });
        let reduction = Native::Subgroup(if is_scan { Collective::Sum } else { self.kind });
        let (total, is_first) = (out.native(reduction, &[value], ty), out.compare_with(CompareOp::Equal, lane, 0));
        out.when(is_first, |out| self.write(out, id, total));
        barrier(out);
        let (items, nothing) = (out.word(self.items), neutral(out, self.kind, ty));
        let (lanes, partial) = (out.div(items, count), out.variable(nothing));
        out.count(lane, if is_scan { id } else { count }, lanes, |out, index| self.gather(out, partial, index));
        let partial = out.load(partial);
        let others = out.native(reduction, &[partial], ty);
        if !is_scan {
            return others;
        }
        let within = out.native(Native::Subgroup(Collective::Scan), &[value], ty);
        out.add(others, within)
    }

    fn tree(&self, out: &mut Emitter<'_>, item: Value, value: Value) -> Value {
        self.write(out, item, value);
        barrier(out);
        for level in (0..self.items.next_power_of_two().ilog2()).rev() {
            let distance = 1 << level;
            let has_partner = out.compare_with(CompareOp::Less, item, (self.items - distance).min(distance).into());
            out.when(has_partner, |out| {
                let (own, partner) =
                    (out.element(self.scratch, item), out.binary_with(BinaryOp::Add, item, distance.into()));
                self.gather(out, own, partner);
            });
            barrier(out);
        }
        let first = out.word(0);
        self.read(out, first)
    }

    /// Hillis and Steele's scan.
    fn scan(&self, out: &mut Emitter<'_>, item: Value, value: Value) -> Value {
        let from_below = |out: &mut Emitter<'_>, sum: Value, distance: u32| {
            let exists = out.compare_with(CompareOp::GreaterOrEqual, item, distance.into());
            out.when(exists, |out| {
                let earlier = out.binary_with(BinaryOp::Subtract, item, distance.into());
                self.gather(out, sum, earlier);
            });
        };
        let sum = out.variable(value);
        self.write(out, item, value);
        barrier(out);
        for level in 0..self.items.next_power_of_two().ilog2() {
            from_below(out, sum, 1 << level);
            barrier(out);
            let so_far = out.load(sum);
            self.write(out, item, so_far);
            barrier(out);
        }
        let zero = out.constant(0, out.ty(value));
        out.store(sum, zero);
        from_below(out, sum, 1);
        out.load(sum)
    }
}
