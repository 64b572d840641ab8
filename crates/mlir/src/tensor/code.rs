//! The functions of a module, their calls and their control flow.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::Deref;

use melior::dialect::llvm::r#type::{function, void};
use melior::ir::attribute::{DenseI32ArrayAttribute, FlatSymbolRefAttribute, IntegerAttribute, TypeAttribute};
use melior::ir::operation::OperationResult;
use melior::ir::{AffineExpr, AffineMap, BlockLike, BlockRef, OperationRef, Region, Type, ValueLike};
use mlir_sys::MlirOperation;

use super::Vectors;
use super::memory::Address;
use super::number::{Int, IntoInt, Range};
use crate::builder::{Builder, Pending, Value, map_attribute};

pub struct Code<'c> {
    builder: Builder<'c>,
    pub vectors: Vectors,
    module: BlockRef<'c, 'c>,
    /// The first block of the function that is being built.
    entry: Cell<BlockRef<'c, 'c>>,
    symbols: RefCell<BTreeSet<String>>,
}

impl<'c> Deref for Code<'c> {
    type Target = Builder<'c>;

    fn deref(&self) -> &Builder<'c> {
        &self.builder
    }
}

#[derive(Clone, Copy)]
pub enum Linkage {
    Internal,
    /// Seen by the rest of the program, but not from outside its executable or library. Several objects may
    /// hold it.
    Hidden,
}

impl<'c> Code<'c> {
    pub fn new(builder: Builder<'c>, vectors: Vectors) -> Code<'c> {
        let module = builder.block();
        Code { builder, vectors, module, entry: Cell::new(module), symbols: RefCell::default() }
    }

    fn signature(&self, name: &str, parameters: &[Type<'c>], result: Option<Type<'c>>) -> Pending<'_, 'c> {
        let ty = function(result.unwrap_or_else(|| void(self.context)), parameters, false);
        self.op("llvm.func", &[]).with("sym_name", self.string(name)).with("function_type", TypeAttribute::new(ty))
    }

    /// A symbol that starts with `stem` and is not yet taken.
    pub fn fresh_symbol(&self, stem: &str) -> String {
        format!("{stem}.{}", self.symbols.borrow().len())
    }

    /// Adds a function without a result to the module, unless it is there already.
    pub fn define(&self, name: &str, linkage: Linkage, parameters: &[Type<'c>], body: impl FnOnce(&[Value<'c>])) {
        if !self.symbols.borrow_mut().insert(name.to_owned()) {
            return;
        }
        let (region, ()) = self.region(parameters, |arguments| {
            let outer = self.entry.replace(self.block());
            body(arguments);
            self.op("llvm.return", &[]).finish();
            self.entry.set(outer);
        });
        self.elsewhere(self.module, None, || {
            let function = self.signature(name, parameters, None).region(region);
            match linkage {
                Linkage::Internal => function.with("linkage", self.attribute("#llvm.linkage<internal>")),
                Linkage::Hidden => function
                    .with("linkage", self.attribute("#llvm.linkage<weak_odr>"))
                    .with("visibility_", IntegerAttribute::new(self.integer_type(64), 1)),
            }
            .finish();
        });
    }

    /// A function that the module does not define is declared from its first call.
    pub fn call(&self, name: &str, arguments: &[Value<'c>], result: Option<Type<'c>>) -> Option<Value<'c>> {
        if self.symbols.borrow_mut().insert(name.to_owned()) {
            let parameters = types_of(arguments);
            self.elsewhere(self.module, None, || {
                self.signature(name, &parameters, result).region(Region::new()).finish();
            });
        }
        let call = self.op("llvm.call", arguments).segments(&[arguments.len(), 0]);
        let call = call.with("op_bundle_sizes", DenseI32ArrayAttribute::new(self.context, &[]));
        call.with("callee", FlatSymbolRefAttribute::new(self.context, name)).values(result.as_slice()).pop()
    }

    /// Runs `body` in a function of its own, with these values as it has them. A number that is known stays so.
    pub fn apart<const A: usize, const N: usize>(
        &'c self,
        stem: &str,
        addresses: [Address<'c>; A],
        numbers: [Int<'c>; N],
        body: impl FnOnce([Address<'c>; A], [Int<'c>; N]),
    ) {
        let unknown = numbers.iter().filter(|number| number.known().is_none()).map(|number| number.value());
        let arguments: Vec<_> = addresses.iter().map(|address| address.pointer).chain(unknown).collect();
        let name = self.fresh_symbol(stem);
        self.define(&name, Linkage::Internal, &types_of(&arguments), |parameters| {
            let mut parameters = parameters.iter().copied();
            let mut next = || parameters.next().expect("each argument has a parameter");
            let addresses = addresses.map(|address| self.address(next(), address.element));
            body(
                addresses,
                numbers.map(|number| if number.known().is_some() { number } else { self.computed(next()) }),
            );
        });
        self.call(&name, &arguments, None);
    }

    pub fn query(&self, name: &str, arguments: &[Value<'c>], result: Type<'c>) -> Value<'c> {
        self.call(name, arguments, Some(result)).expect("the call has a result")
    }

    pub fn function_address(&self, name: &str) -> Value<'c> {
        let symbol = FlatSymbolRefAttribute::new(self.context, name);
        self.op("llvm.mlir.addressof", &[]).with("global_name", symbol).value(self.pointer_type())
    }

    /// Memory on the stack, aligned to a cache line.
    pub fn stack(&self, bytes: i64) -> Value<'c> {
        let entry = self.entry.get();
        // SAFETY: the operation lives as long as the module; only the borrow of `entry` is dropped.
        let first = entry.first_operation().map(|first| unsafe { OperationRef::from_raw(first.to_raw()) });
        self.elsewhere(entry, first, || {
            let alloca = self.op("llvm.alloca", &[self.integer(self.integer_type(64), bytes)]);
            let alloca = alloca.with("elem_type", TypeAttribute::new(self.integer_type(8)));
            alloca.with("alignment", IntegerAttribute::new(self.integer_type(64), 64)).value(self.pointer_type())
        })
    }

    pub fn conditional(
        &self,
        condition: Value<'c>,
        then: impl FnOnce() -> Vec<Value<'c>>,
        otherwise: impl FnOnce() -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let end = |results: Vec<Value<'c>>| {
            self.op("scf.yield", &results).finish();
            types_of(&results)
        };
        let (then, types) = self.region(&[], |_| end(then()));
        let (otherwise, _) = self.region(&[], |_| end(otherwise()));
        self.op("scf.if", &[condition]).region(then).region(otherwise).values(&types)
    }

    pub fn each(&'c self, range: Range<'c>, step: impl IntoInt<'c>, body: impl FnOnce(Int<'c>)) {
        self.fold(range, step, &[], |position, _| {
            body(position);
            Vec::new()
        });
    }

    /// A loop whose `body` gets the position and the carried values, and gives their next values.
    pub fn fold(
        &'c self,
        range: Range<'c>,
        step: impl IntoInt<'c>,
        carried: &[Value<'c>],
        body: impl FnOnce(Int<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let step = step.into_int(self);
        match (range.start.known().zip(range.end.known()).map(|(start, end)| end - start), step.known()) {
            (Some(..=0), _) => carried.to_vec(),
            (Some(length), Some(step)) if length <= step => body(range.start, carried),
            (_, Some(step)) if self.is_invariant(range.start) && self.is_invariant(range.end) => {
                self.affine_loop(range, step, carried, body)
            }
            _ => self.carrying_loop([range.start, range.end, step].map(Int::value), carried, |position, carried| {
                body(self.computed(position), carried)
            }),
        }
    }

    /// The operation that gives the number, if that lies outside all loops and branches.
    fn top_level_definition(&self, number: Int<'c>) -> Option<MlirOperation> {
        let owner = OperationResult::try_from(number.value()).ok()?.owner().to_raw();
        // SAFETY: the operation belongs to the module.
        (unsafe { mlir_sys::mlirOperationGetBlock(owner) }.ptr == self.entry.get().to_raw().ptr).then_some(owner)
    }

    /// Whether the affine dialect takes it as a bound.
    fn is_invariant(&self, number: Int<'c>) -> bool {
        number.known().is_some() || self.top_level_definition(number).is_some()
    }

    /// An invariant number as an `index`, which has to be defined at the top level too.
    fn symbol(&self, number: Int<'c>) -> Value<'c> {
        // SAFETY: both operations belong to the module.
        let next = self.top_level_definition(number).and_then(|definition| unsafe {
            OperationRef::from_option_raw(mlir_sys::mlirOperationGetNextInBlock(definition))
        });
        let cast = || self.op("arith.index_cast", &[number.value()]).value(Type::index(self.context));
        self.elsewhere(self.entry.get(), next, cast)
    }

    fn affine_loop(
        &'c self,
        range: Range<'c>,
        step: i64,
        carried: &[Value<'c>],
        body: impl FnOnce(Int<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let index = Type::index(self.context);
        let [(lower, start), (upper, end)] = [range.start, range.end].map(|bound| match bound.known() {
            Some(number) => (AffineMap::constant(self.context, number), Vec::new()),
            None => {
                let map = AffineMap::new(self.context, 0, 1, &[AffineExpr::symbol(self.context, 0)]);
                (map, vec![self.symbol(bound)])
            }
        });
        let types = types_of(carried);
        let (region, ()) = self.region(&[&[index], &types[..]].concat(), |arguments| {
            let position = self.op("arith.index_cast", &arguments[..1]).value(self.integer_type(64));
            self.op("affine.yield", &body(self.computed(position), &arguments[1..])).finish();
        });
        self.op("affine.for", &[&start[..], &end, carried].concat())
            .segments(&[start.len(), end.len(), carried.len()])
            .with("lowerBoundMap", map_attribute(lower))
            .with("upperBoundMap", map_attribute(upper))
            .with("step", IntegerAttribute::new(index, step))
            .region(region)
            .values(&types)
    }
}

fn types_of<'c>(values: &[Value<'c>]) -> Vec<Type<'c>> {
    values.iter().map(ValueLike::r#type).collect()
}
