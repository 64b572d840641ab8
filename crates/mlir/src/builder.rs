//! Building operations at a moving insertion point.

use std::cell::Cell;

use melior::ir::attribute::{DenseI32ArrayAttribute, FloatAttribute, IntegerAttribute, StringAttribute, TypeAttribute};
use melior::ir::operation::OperationBuilder;
use melior::ir::r#type::{FunctionType, IntegerType};
use melior::ir::{
    AffineMap, Attribute, Block, BlockLike, BlockRef, Identifier, Location, OperationRef, Region, RegionLike, Type,
    ValueLike,
};

/// A value that lives as long as its module.
pub type Value<'c> = melior::ir::Value<'c, 'c>;

pub fn map_attribute(map: AffineMap<'_>) -> Attribute<'_> {
    // SAFETY: the attribute belongs to the map's context.
    unsafe { Attribute::from_raw(mlir_sys::mlirAffineMapAttrGet(map.to_raw())) }
}

pub struct Builder<'c> {
    pub context: &'c melior::Context,
    /// The block that operations go into, and the one of its operations that they go before, if not at the end.
    point: Cell<(BlockRef<'c, 'c>, Option<OperationRef<'c, 'c>>)>,
    pub location: Cell<Location<'c>>,
}

/// An operation that is being put together.
#[must_use]
pub struct Pending<'b, 'c> {
    builder: &'b Builder<'c>,
    state: OperationBuilder<'c>,
}

impl<'c> Pending<'_, 'c> {
    pub fn with(self, name: &str, value: impl Into<Attribute<'c>>) -> Self {
        let attribute = (Identifier::new(self.builder.context, name), value.into());
        Pending { state: self.state.add_attributes(&[attribute]), ..self }
    }

    /// How many operands each of the operation's lists has.
    pub fn segments(self, sizes: &[usize]) -> Self {
        let sizes: Vec<i32> = sizes.iter().map(|&size| size as i32).collect();
        let sizes = DenseI32ArrayAttribute::new(self.builder.context, &sizes);
        self.with("operandSegmentSizes", sizes)
    }

    pub fn region(self, region: Region<'c>) -> Self {
        Pending { state: self.state.add_regions([region]), ..self }
    }

    pub fn values(self, types: &[Type<'c>]) -> Vec<Value<'c>> {
        let operation = self.state.add_results(types).build().expect("only inference of result types can fail");
        let operation = match self.builder.point.get() {
            (block, Some(next)) => block.insert_operation_before(next, operation),
            (block, None) => block.append_operation(operation),
        };
        (0..types.len()).filter_map(|index| operation.result(index).ok()).map(Value::from).collect()
    }

    pub fn value(self, ty: Type<'c>) -> Value<'c> {
        self.values(&[ty])[0]
    }

    pub fn finish(self) {
        self.values(&[]);
    }
}

impl<'c> Builder<'c> {
    /// The builder must not outlive the module that holds `block`.
    pub fn new(context: &'c melior::Context, block: BlockRef<'c, '_>) -> Builder<'c> {
        // SAFETY: the block stays where it is for as long as its module lives.
        let block = unsafe { BlockRef::from_raw(block.to_raw()) };
        Builder { context, point: Cell::new((block, None)), location: Cell::new(Location::unknown(context)) }
    }

    pub fn move_before(&self, block: BlockRef<'c, 'c>, next: Option<OperationRef<'c, 'c>>) {
        self.point.set((block, next));
    }

    pub fn block(&self) -> BlockRef<'c, 'c> {
        self.point.get().0
    }

    /// Builds at another place, and comes back.
    pub fn elsewhere<T>(
        &self,
        block: BlockRef<'c, 'c>,
        next: Option<OperationRef<'c, 'c>>,
        body: impl FnOnce() -> T,
    ) -> T {
        let outer = self.point.replace((block, next));
        let result = body();
        self.point.set(outer);
        result
    }

    pub fn op(&self, name: &str, operands: &[Value<'c>]) -> Pending<'_, 'c> {
        Pending { builder: self, state: OperationBuilder::new(name, self.location.get()).add_operands(operands) }
    }

    /// An operation whose result has the type of its last operand.
    pub fn arithmetic(&self, name: &str, operands: &[Value<'c>]) -> Value<'c> {
        self.op(name, operands).value(operands[operands.len() - 1].r#type())
    }

    /// A region of one block with those arguments, filled by `body`.
    pub fn region<T>(&self, arguments: &[Type<'c>], body: impl FnOnce(&[Value<'c>]) -> T) -> (Region<'c>, T) {
        let region = Region::new();
        let arguments: Vec<_> = arguments.iter().map(|&ty| (ty, self.location.get())).collect();
        let block: BlockRef<'c, 'c> = region.append_block(Block::new(&arguments));
        let values: Vec<_> = (0..arguments.len()).filter_map(|at| block.argument(at).ok()).map(Value::from).collect();
        (region, self.elsewhere(block, None, || body(&values)))
    }

    /// A `func.func`, still open to attributes. `body` gives its results.
    pub fn function(
        &self,
        name: &str,
        parameters: &[Type<'c>],
        body: impl FnOnce(&[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Pending<'_, 'c> {
        let location = self.location.get();
        let (region, results) = self.region(parameters, |arguments| {
            let results = body(arguments);
            self.op("func.return", &results).finish();
            results.iter().map(ValueLike::r#type).collect::<Vec<_>>()
        });
        self.location.set(location);
        let ty = TypeAttribute::new(FunctionType::new(self.context, parameters, &results).into());
        self.op("func.func", &[]).with("sym_name", self.string(name)).with("function_type", ty).region(region)
    }

    /// An `scf.for`. `body` gets the counter and the carried values, and gives their next values.
    pub fn carrying_loop(
        &self,
        [start, end, step]: [Value<'c>; 3],
        carried: &[Value<'c>],
        body: impl FnOnce(Value<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let types: Vec<_> = std::iter::once(&start).chain(carried).map(ValueLike::r#type).collect();
        let (region, ()) =
            self.region(&types, |arguments| self.op("scf.yield", &body(arguments[0], &arguments[1..])).finish());
        self.op("scf.for", &[&[start, end, step], carried].concat()).region(region).values(&types[1..])
    }

    pub fn simple_loop(&self, range: [Value<'c>; 3], body: impl FnOnce(Value<'c>)) {
        self.carrying_loop(range, &[], |counter, _| {
            body(counter);
            Vec::new()
        });
    }

    pub fn string(&self, text: &str) -> Attribute<'c> {
        StringAttribute::new(self.context, text).into()
    }

    /// For the attributes of dialects, which the C API can only parse.
    pub fn attribute(&self, text: &'static str) -> Attribute<'c> {
        Attribute::parse(self.context, text).expect("a valid attribute")
    }

    pub fn integer_type(&self, bits: u32) -> Type<'c> {
        IntegerType::new(self.context, bits).into()
    }

    pub fn pointer_type(&self) -> Type<'c> {
        melior::dialect::llvm::r#type::pointer(self.context, 0)
    }

    pub fn integer(&self, ty: Type<'c>, value: i64) -> Value<'c> {
        self.op("arith.constant", &[]).with("value", IntegerAttribute::new(ty, value)).value(ty)
    }

    pub fn index(&self, value: i64) -> Value<'c> {
        self.integer(Type::index(self.context), value)
    }

    pub fn float(&self, ty: Type<'c>, value: f64) -> Value<'c> {
        self.op("arith.constant", &[]).with("value", FloatAttribute::new(self.context, ty, value)).value(ty)
    }
}
