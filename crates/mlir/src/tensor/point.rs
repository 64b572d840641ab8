//! Computing a group's expressions at a place in its loops. Each is computed in the outermost loop that allows it.

use std::rc::Rc;

use thrust_ir::{BinaryOp, CompareOp, FunctionId};
use thrust_tensor::{Axes, AxisId, ExprId, ExprKind, Linear};

use super::element::{Element, lanes_of};
use super::frame::Frame;
use super::memory::{Address, Cache, LONGEST_SHUFFLED_STRIDE, Lanes};
use super::number::{Int, Range};
use super::tiling::Tile;
use super::traffic::Traffic;
use crate::builder::Value;

/// Working memory that holds an expression's values.
pub struct View<'c> {
    /// Where position 0 of all axes would be.
    pub origin: Address<'c>,
    pub strides: Vec<(AxisId, Int<'c>)>,
}

#[derive(Clone)]
pub struct Point<'f, 'c> {
    pub frame: &'f Frame<'c>,
    bound: Axes,
    positions: Vec<Option<Int<'c>>>,
    /// What depends on this axis is a vector, whose first lane is at the axis's position.
    vector: Option<(AxisId, Lanes<'c>)>,
    values: Vec<Option<Value<'c>>>,
    views: Vec<Option<Rc<View<'c>>>>,
    /// Where a pass over a row leaves what later passes would have to compute again.
    pub kept: Vec<(ExprId, Address<'c>)>,
    /// How many rows go through each pass before the next pass starts.
    pub rows_together: Int<'c>,
    pub traffic: Traffic<'c>,
}

/// How a loop over an axis uses vectors.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub axis: AxisId,
    pub lanes: i64,
    /// One masked body serves whole vectors and the remainder alike.
    pub always_masked: bool,
    /// Whether ranges start at a multiple of the lanes, and end at one or at the end of the axis.
    pub is_regular: bool,
}

impl<'f, 'c> Point<'f, 'c> {
    /// Outside all loops.
    pub fn new(frame: &'f Frame<'c>) -> Point<'f, 'c> {
        let (positions, count) = (vec![None; frame.axes.len()], frame.exprs.len());
        let (values, views) = (vec![None; count], vec![None; count]);
        Point {
            frame,
            bound: Axes::NONE,
            positions,
            vector: None,
            values,
            views,
            kept: Vec::new(),
            rows_together: frame.code.int(1),
            traffic: Traffic::cached(frame),
        }
    }

    pub fn at(&self, axis: AxisId, position: Int<'c>) -> Point<'f, 'c> {
        let mut inner = self.clone();
        inner.bound = self.bound | Axes::of(axis);
        inner.positions[axis.index()] = Some(position);
        inner
    }

    pub fn along(&self, axis: AxisId, position: Int<'c>, lanes: Lanes<'c>) -> Point<'f, 'c> {
        Point { vector: Some((axis, lanes)), ..self.at(axis, position) }
    }

    /// With the same vector as `other`.
    pub fn beside(&self, other: &Point<'f, 'c>) -> Point<'f, 'c> {
        other.vector.map_or_else(|| self.clone(), |(axis, lanes)| self.along(axis, other.position(axis), lanes))
    }

    pub fn position(&self, axis: AxisId) -> Int<'c> {
        self.positions[axis.index()].unwrap_or_else(|| self.frame.code.int(0))
    }

    /// The vectors along one of those axes, if there are any.
    pub fn vector_in(&self, axes: Axes) -> Option<(AxisId, Lanes<'c>)> {
        self.vector.filter(|vector| axes.contains(vector.0))
    }

    pub fn lanes(&self) -> Option<Lanes<'c>> {
        self.vector.map(|vector| vector.1)
    }

    pub fn set(&mut self, id: ExprId, value: Value<'c>) {
        self.values[id.index()] = Some(value);
    }

    pub fn has(&self, id: ExprId) -> bool {
        self.values[id.index()].is_some() || self.views[id.index()].is_some()
    }

    /// From here on the expression is read, not computed.
    pub fn read_from(&mut self, id: ExprId, view: View<'c>) {
        self.views[id.index()] = Some(Rc::new(view));
    }

    /// Loops over `axes`, the first outermost, and computes on the way all that it can for `roots`.
    pub fn nest(mut self, axes: &[AxisId], tile: &Tile<'c>, roots: &[ExprId], body: &dyn Fn(Point<'f, 'c>)) {
        self.prepare(roots);
        let Some((&axis, inner)) = axes.split_first() else { return body(self) };
        let range = tile.range(self.frame, axis);
        self.frame.code.each(range, 1, |position| self.at(axis, position).nest(inner, tile, roots, body));
    }

    pub fn sweep(&self, sweep: Sweep, range: Range<'c>, body: impl Fn(Point<'f, 'c>)) {
        self.carrying_sweep(sweep, range, &[], |point, _| {
            body(point);
            Vec::new()
        });
    }

    pub fn carrying_sweep(
        &self,
        Sweep { axis, lanes, always_masked, is_regular }: Sweep,
        range: Range<'c>,
        carried: &[Value<'c>],
        body: impl Fn(Point<'f, 'c>, &[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let code = self.frame.code;
        let whole = |position, carried: &[_]| body(self.along(axis, position, Lanes::all(lanes)), carried);
        let partial = |position, count, carried: &[_]| {
            let mut point = self.along(axis, position, Lanes::first(code, lanes, count));
            point.traffic.streams = point.traffic.streams & code.fact(always_masked);
            body(point, carried)
        };
        if self.frame.short.is_some_and(|short| short.0 == axis && short.1 <= lanes) {
            return partial(range.start, range.length(), carried);
        }
        let remainder = if is_regular { self.frame.extent(axis) } else { range.length() } % lanes;
        if remainder.is(0) {
            return code.fold(range, lanes, carried, whole);
        }
        if always_masked {
            return code
                .fold(range, lanes, carried, |position, carried| partial(position, range.end - position, carried));
        }
        let end = range.end - if is_regular { range.end % lanes } else { remainder };
        let carried = code.fold(Range { end, ..range }, lanes, carried, whole);
        end.less(range.end).either(|| partial(end, remainder, &carried), || carried.clone())
    }

    /// Computes all that `roots` need and that depends on no loop further in.
    pub fn prepare(&mut self, roots: &[ExprId]) {
        let group = self.frame.group;
        let mut wanted = vec![false; group.exprs.len()];
        roots.iter().for_each(|root| wanted[root.index()] = true);
        for (id, expr) in group.exprs.iter_enumerated().rev() {
            if wanted[id.index()] && !self.has(id) {
                expr.kind.operands().into_iter().for_each(|operand| wanted[operand.index()] = true);
            }
        }
        for (id, expr) in group.exprs.iter_enumerated() {
            if wanted[id.index()] && self.values[id.index()].is_none() && expr.axes.is_within(self.bound) {
                let value = match self.views[id.index()].clone() {
                    Some(view) => self.read(id, &view),
                    None => self.compute(id),
                };
                self.set(id, value);
            }
        }
    }

    pub fn value(&mut self, id: ExprId) -> Value<'c> {
        if self.values[id.index()].is_none() {
            self.prepare(&[id]);
        }
        self.operand(id)
    }

    fn operand(&self, id: ExprId) -> Value<'c> {
        self.values[id.index()].expect("the loops of an operand are open")
    }

    fn compute(&mut self, id: ExprId) -> Value<'c> {
        let (frame, code, element) = (self.frame, self.frame.code, self.frame.element(id));
        let of = |id| self.operand(id);
        let vector = self.vector_in(frame.exprs[id].axes);
        match frame.group.exprs[id].kind {
            ExprKind::Const(bits) => code.constant(element, bits),
            ExprKind::Scalar(scalar) => frame.scalars[scalar],
            ExprKind::Index(ref index) => self.index(index),
            ExprKind::Within(ref index) => self.within(index),
            ExprKind::Load { input, ref index, guard } => self.load(frame.inputs[input], index, guard.map(of), vector),
            ExprKind::Unary(op, a) => code.unary(op, element, of(a)),
            ExprKind::Binary(op, a, b) => code.binary(op, element, of(a), of(b)),
            ExprKind::Compare(op, a, b) => code.compare(op, frame.element(a), of(a), of(b)),
            ExprKind::Convert(a) => code.convert(of(a), frame.element(a), element),
            ExprKind::Reinterpret(a) => code.reinterpret(of(a), element),
            ExprKind::Select(condition, a, b) => code.select(of(condition), of(a), of(b)),
            ExprKind::Math(math, a) => code.math(math, of(a)),
            ExprKind::MulAdd(a, b, c) => code.multiply_add(element, of(a), of(b), of(c)),
            ExprKind::Call { function, ref arguments, guard } => {
                self.call(function, arguments, element, guard.map(of), vector.map(|vector| vector.1))
            }
            ExprKind::Reduce(..) => {
                super::reduce::in_place(self, id);
                self.operand(id)
            }
        }
    }

    /// The index at the first lane, and what lookups add to each lane.
    fn split(&self, index: &Linear) -> (Int<'c>, Option<Value<'c>>) {
        let (frame, code) = (self.frame, self.frame.code);
        let terms = index.strides.iter().map(|&(axis, stride)| self.position(axis) * frame.size(stride));
        let (mut first, mut each) = (terms.fold(frame.size(index.offset), |sum, term| sum + term), None);
        for &(lookup, stride) in &index.lookups {
            let term = code.binary(BinaryOp::Multiply, Element::S64, self.operand(lookup), frame.size(stride).value());
            if lanes_of(term).is_none() {
                first = first + code.computed(term);
            } else {
                each = Some(each.map_or(term, |sum| code.binary(BinaryOp::Add, Element::S64, sum, term)));
            }
        }
        (first, each)
    }

    /// The step from one lane to the next.
    fn stride(&self, index: &Linear) -> Int<'c> {
        self.vector.map_or(self.frame.code.int(0), |(axis, _)| self.frame.size(index.stride(axis)))
    }

    fn index(&self, index: &Linear) -> Value<'c> {
        let (code, stride, (first, each)) = (self.frame.code, self.stride(index), self.split(index));
        let mut sum = first.value();
        if let Some(lanes) = self.lanes().filter(|_| !stride.is(0)) {
            sum = code.multiply_add(Element::S64, code.lane_numbers(Element::S64, lanes.count), stride.value(), sum);
        }
        each.map_or(sum, |each| code.binary(BinaryOp::Add, Element::S64, sum, each))
    }

    fn within(&self, index: &Linear) -> Value<'c> {
        let code = self.frame.code;
        // The edge of a pad or of a concatenation needs no wide lanes.
        if let (Some(lanes), Some(step @ (1 | -1)), []) = (self.lanes(), self.stride(index).known(), &index.lookups[..])
        {
            let first = self.split(index).0.min(lanes.count).max(-lanes.count);
            let edge = code.convert((first * -step).value(), Element::S64, Element::S32);
            let op = if step == 1 { CompareOp::GreaterOrEqual } else { CompareOp::LessOrEqual };
            return code.compare(op, Element::S32, code.lane_numbers(Element::S32, lanes.count), edge);
        }
        code.compare(CompareOp::GreaterOrEqual, Element::S64, self.index(index), code.int(0).value())
    }

    pub fn locate(&self, buffer: Address<'c>, index: &Linear) -> Address<'c> {
        let (first, each) = self.split(index);
        each.map_or(buffer.at(first), |each| buffer.at(first).at_each(each))
    }

    pub fn load(
        &self,
        buffer: Address<'c>,
        index: &Linear,
        guard: Option<Value<'c>>,
        vector: Option<(AxisId, Lanes<'c>)>,
    ) -> Value<'c> {
        let (code, address, stride) = (self.frame.code, self.locate(buffer, index), self.stride(index));
        match vector {
            Some((_, lanes)) if !stride.is(0) || lanes_of(address.pointer).is_some() => {
                address.load_strided(stride, lanes.guarded(code, guard))
            }
            _ => {
                let Some(mut guard) = guard else { return address.load() };
                if let (Some((_, lanes)), Some(_)) = (vector, lanes_of(guard)) {
                    guard = code.test(lanes.guarded(code, Some(guard)).mask.unwrap_or(guard), false);
                }
                // The slots are always there to be read in its place.
                code.address(code.select(guard, address.pointer, self.frame.slots.pointer), address.element).load()
            }
        }
    }

    /// Where the view holds the value at the first lane.
    pub fn place_in(&self, view: &View<'c>) -> Address<'c> {
        let terms = view.strides.iter().map(|&(axis, stride)| self.position(axis) * stride);
        view.origin.at(terms.fold(self.frame.code.int(0), |sum, term| sum + term))
    }

    fn read(&self, id: ExprId, view: &View<'c>) -> Value<'c> {
        let address = self.place_in(view);
        let vector = self.vector_in(self.frame.exprs[id].axes);
        let stride = vector.and_then(|(axis, _)| view.strides.iter().find(|term| term.0 == axis));
        let value = match vector.zip(stride) {
            Some(((_, lanes), &(_, stride))) => address.load_strided(stride, lanes),
            None => address.load(),
        };
        self.frame.code.convert(value, address.element, self.frame.element(id))
    }

    /// Asks for what those loads will read once the axis is that much further.
    pub fn prefetch(&self, loads: &[ExprId], axis: AxisId, distance: Int<'c>) {
        let (ahead, count) =
            (self.at(axis, self.position(axis) + distance), self.lanes().map_or(1, |lanes| lanes.count));
        for (input, index) in self.frame.leading_loads(loads) {
            if let Some(stride @ 1..=LONGEST_SHUFFLED_STRIDE) = self.stride(index).known() {
                ahead.locate(self.frame.inputs[input], index).prefetch(count * stride, Cache::First);
            }
        }
    }

    /// Stores at the group's index.
    pub fn store(&self, value: Value<'c>) {
        let index = &self.frame.group.index;
        let address = self.locate(self.frame.output, index);
        match self.lanes() {
            Some(lanes) if self.stride(index).is(1) && index.lookups.is_empty() => {
                address.store_in_bulk(value, lanes, self.traffic);
            }
            Some(lanes) => address.store_strided(value, self.stride(index), lanes),
            None => address.store(value),
        }
    }

    /// Calls a scalar function for each lane that counts.
    fn call(
        &self,
        function: FunctionId,
        arguments: &[ExprId],
        result: Element,
        guard: Option<Value<'c>>,
        lanes: Option<Lanes<'c>>,
    ) -> Value<'c> {
        let (frame, code) = (self.frame, self.frame.code);
        let guarded = |guard: Option<Value<'c>>, unused: Value<'c>, body: &dyn Fn() -> Value<'c>| match guard {
            Some(guard) => code.conditional(guard, || vec![body()], || vec![unused])[0],
            None => body(),
        };
        let call = |lane: Int<'c>| {
            let argument = |&id: &ExprId| {
                let element = frame.element(id);
                // C's conventions extend narrow integers.
                let passed = if element.bits() < 32 { Element::S32 } else { element };
                code.convert(code.lane(element, self.operand(id), lane.value()), element, passed)
            };
            let arguments: Vec<_> = arguments.iter().map(argument).collect();
            code.query(&frame.program.functions[function].symbol, &arguments, code.ty(result, None))
        };
        let zero = code.stretch(code.constant(result, 0), lanes.map(|lanes| lanes.count));
        let Some(lanes) = lanes.map(|lanes| lanes.guarded(code, guard)) else {
            return guarded(guard, zero, &|| call(code.int(0)));
        };
        guarded(lanes.mask.map(|mask| code.test(mask, false)), zero, &|| {
            code.fold(code.int(lanes.count).range(), 1, &[zero], |lane, results| {
                let counts = lanes.mask.map(|mask| code.lane(Element::Bool, mask, lane.value()));
                let ty = code.ty(result, Some(lanes.count));
                let insert = || code.op("llvm.insertelement", &[results[0], call(lane), lane.value()]).value(ty);
                vec![guarded(counts, results[0], &insert)]
            })[0]
        })
    }
}
