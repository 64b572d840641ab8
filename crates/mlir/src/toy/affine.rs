//! Toy's `main` as buffers and affine loops.

use melior::ir::attribute::{DenseElementsAttribute, FlatSymbolRefAttribute, IntegerAttribute, TypeAttribute};
use melior::ir::r#type::{MemRefType, RankedTensorType};
use melior::ir::{AffineExpr, AffineMap, Attribute, Location, Type};
use thrust_toy::dialect::{self, Constant, Dense, Function, Op, OpKind, Origin, Shape};

use crate::builder::{Builder, Value, map_attribute};
use crate::{Context, Message, Module};

/// A longer constant is filled by a loop: MLIR's affine passes take quadratic time in the number of stores.
const LONGEST_STORED: u64 = 256;

/// `main` comes from [`thrust_toy::passes::lowerable`].
pub fn to_affine<'c>(
    context: &'c Context,
    toy: &dialect::Module,
    main: Option<&Function>,
) -> Result<Module<'c>, Message> {
    context.raw.set_allow_unregistered_dialects(true);
    let module = Module::new(context, location(context, &toy.location.origin));
    if let Some(function) = main {
        let (b, globals) = (module.builder(), module.builder());
        let mut lowering = Lowering { b: &b, globals, function, buffers: vec![None; function.value_count()] };
        b.location.set(location(context, &function.location.origin));
        b.function("main", &[], |_| lowering.body(context)).finish();
    }
    module.verify()?;
    Ok(module)
}

fn location<'c>(context: &'c Context, origin: &Origin) -> Location<'c> {
    match origin {
        Origin::Unknown => Location::unknown(&context.raw),
        Origin::File { name, line, column } => Location::new(&context.raw, name, *line as usize, *column as usize),
        Origin::Written(text) => Attribute::parse(&context.raw, &format!("loc({text})")).map_or_else(
            || {
                context.take_error();
                Location::unknown(&context.raw)
            },
            Location::from_attribute,
        ),
        Origin::Inlined(_) => {
            let outermost_first = origin.stack().into_iter().rev().map(|origin| location(context, origin));
            outermost_first.reduce(|caller, callee| Location::call_site(callee, caller)).expect("a call and its callee")
        }
    }
}

struct Lowering<'a, 'c> {
    b: &'a Builder<'c>,
    globals: Builder<'c>,
    function: &'a Function,
    buffers: Vec<Option<Value<'c>>>,
}

impl<'a, 'c> Lowering<'a, 'c> {
    fn body(&mut self, context: &'c Context) -> Vec<Value<'c>> {
        let b = self.b;
        let ops = self.function.ops.iter().map(|op| (op, location(context, &op.location.origin))).collect::<Vec<_>>();
        let results = || ops.iter().filter_map(|(op, at)| Some((op.result?, *at)));
        for (result, at) in results().rev() {
            b.location.set(at);
            let buffer = b.op("memref.alloc", &[]).segments(&[0, 0]).value(self.memref(self.shape(result)));
            self.buffers[result.index()] = Some(buffer);
        }
        for (op, at) in &ops {
            b.location.set(*at);
            self.op(op);
        }
        let return_location = b.location.get();
        for (result, at) in results() {
            b.location.set(at);
            b.op("memref.dealloc", &[self.buffer(result)]).finish();
        }
        b.location.set(return_location);
        Vec::new()
    }

    fn shape(&self, value: dialect::Value) -> &'a Shape {
        self.function[value].shape().expect("a lowerable function is ranked")
    }

    fn buffer(&self, value: dialect::Value) -> Value<'c> {
        self.buffers[value.index()].expect("every result has a buffer")
    }

    fn element(&self) -> Type<'c> {
        Type::float64(self.b.context)
    }

    fn memref(&self, shape: &Shape) -> Type<'c> {
        let extents: Vec<i64> = shape.extents().iter().map(|&extent| extent as i64).collect();
        MemRefType::new(self.element(), &extents, None, None).into()
    }

    fn op(&self, op: &Op) {
        let b = self.b;
        let inputs: Vec<_> = op.operands.iter().map(|&operand| self.buffer(operand)).collect();
        let Some(result) = op.result else {
            if op.kind == OpKind::Print {
                b.op("toy.print", &inputs).finish();
            }
            return;
        };
        let identity = AffineMap::multi_dim_identity(b.context, self.shape(result).extents().len());
        match &op.kind {
            OpKind::Constant(Constant::Tensor(dense)) => self.constant(dense, result),
            OpKind::Transpose => self.fill(result, |indices| {
                self.load(inputs[0], identity, &indices.iter().rev().copied().collect::<Vec<_>>())
            }),
            OpKind::Reshape => {
                let map = self.reshape_map(self.shape(result), self.shape(op.operands[0]));
                self.fill(result, |indices| self.load(inputs[0], map, indices));
            }
            kind => self.fill(result, |indices| {
                let operands = [self.load(inputs[0], identity, indices), self.load(inputs[1], identity, indices)];
                b.arithmetic(if *kind == OpKind::Add { "arith.addf" } else { "arith.mulf" }, &operands)
            }),
        }
    }

    fn constant(&self, dense: &Dense, result: dialect::Value) {
        let (b, shape) = (self.b, dense.shape());
        let identity = AffineMap::multi_dim_identity(b.context, shape.extents().len());
        if shape.count() <= LONGEST_STORED {
            let longest = shape.extents().iter().max().map_or(1, |&extent| extent.min(shape.count()));
            let numbers: Vec<_> = (0..longest).map(|number| b.index(number as i64)).collect();
            for (position, element) in dense.elements().enumerate() {
                let indices = strides(shape).map(|(extent, stride)| numbers[position / stride % extent]);
                self.store(b.float(self.element(), element), result, &indices.collect::<Vec<_>>());
            }
        } else if let Some(element) = dense.splat() {
            self.fill(result, |_| b.float(self.element(), element));
        } else {
            let name = format!("constant{}", result.index());
            let tensor = RankedTensorType::new(shape.extents(), self.element(), None).into();
            let elements = DenseElementsAttribute::f64_values(tensor, &dense.elements().collect::<Vec<_>>());
            let global = self.globals.op("memref.global", &[]).with("sym_name", b.string(&name));
            let global =
                global.with("sym_visibility", b.string("private")).with("constant", Attribute::unit(b.context));
            global.with("type", TypeAttribute::new(self.memref(shape))).with("initial_value", elements).finish();
            let source = b.op("memref.get_global", &[]).with("name", FlatSymbolRefAttribute::new(b.context, &name));
            let source = source.value(self.memref(shape));
            self.fill(result, |indices| self.load(source, identity, indices));
        }
    }

    /// From a position in one shape to the position in another that has the same place in row-major order.
    fn reshape_map(&self, from: &Shape, to: &Shape) -> AffineMap<'c> {
        let number = |value: usize| AffineExpr::constant(self.b.context, value as i64);
        let terms =
            strides(from).enumerate().map(|(axis, (_, stride))| AffineExpr::dim(self.b.context, axis) * number(stride));
        let place = terms.fold(number(0), |sum, term| sum + term);
        let results = strides(to).enumerate().map(|(axis, (extent, stride))| {
            let quotient = AffineExpr::floor_div(place, number(stride));
            if axis == 0 { quotient } else { AffineExpr::modulo(quotient, number(extent)) }
        });
        AffineMap::new(self.b.context, from.extents().len(), 0, &results.collect::<Vec<_>>())
    }

    fn load(&self, buffer: Value<'c>, map: AffineMap<'c>, indices: &[Value<'c>]) -> Value<'c> {
        let load = self.b.op("affine.load", &[&[buffer], indices].concat());
        load.with("map", map_attribute(map)).value(self.element())
    }

    fn store(&self, element: Value<'c>, result: dialect::Value, indices: &[Value<'c>]) {
        let map = map_attribute(AffineMap::multi_dim_identity(self.b.context, indices.len()));
        self.b.op("affine.store", &[&[element, self.buffer(result)], indices].concat()).with("map", map).finish();
    }

    /// A nest of loops that stores `element` at each position of the result.
    fn fill(&self, result: dialect::Value, element: impl Fn(&[Value<'c>]) -> Value<'c>) {
        self.nest(self.shape(result).extents(), &[], &|indices| self.store(element(indices), result, indices));
    }

    fn nest(&self, extents: &[u64], outer: &[Value<'c>], body: &dyn Fn(&[Value<'c>])) {
        let Some((&extent, inner)) = extents.split_first() else { return body(outer) };
        let (b, index) = (self.b, Type::index(self.b.context));
        let (region, ()) = b.region(&[index], |counter| {
            self.nest(inner, &[outer, counter].concat(), body);
            b.op("affine.yield", &[]).finish();
        });
        let bound = |value| map_attribute(AffineMap::constant(b.context, value));
        let bounded =
            b.op("affine.for", &[]).with("lowerBoundMap", bound(0)).with("upperBoundMap", bound(extent as i64));
        bounded.with("step", IntegerAttribute::new(index, 1)).segments(&[0, 0, 0]).region(region).finish();
    }
}

/// Each axis's extent and row-major stride. An empty axis counts as 1, since no element is then touched.
fn strides(shape: &Shape) -> impl Iterator<Item = (usize, usize)> {
    let extents: Vec<usize> = shape.extents().iter().map(|&extent| extent.max(1) as usize).collect();
    (0..extents.len()).map(move |axis| (extents[axis], extents[axis + 1..].iter().product()))
}
