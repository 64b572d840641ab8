//! Addresses, loads, stores and atomic operations.

use thrust_ir::{Access, AtomicOp, IntType, Item, Op, Ordering, Type, TypeId, Value};

use crate::function::{Operand, Writer};
use crate::types::int_name;

/// The part of an ordering that an operation which only reads, or only writes, can have.
fn order(ordering: Ordering, reads: bool, writes: bool) -> &'static str {
    let acquires = reads && matches!(ordering, Ordering::Acquire | Ordering::AcquireRelease);
    let releases = writes && matches!(ordering, Ordering::Release | Ordering::AcquireRelease);
    match (acquires, releases) {
        _ if ordering == Ordering::Sequential => "__ATOMIC_SEQ_CST",
        (true, true) => "__ATOMIC_ACQ_REL",
        (true, false) => "__ATOMIC_ACQUIRE",
        (false, true) => "__ATOMIC_RELEASE",
        (false, false) => "__ATOMIC_RELAXED",
    }
}

impl Writer<'_, '_> {
    /// What an address points at, as a postfix expression.
    pub fn place(&self, address: Value) -> String {
        match &self.operands[address] {
            Some(Operand::Place(place)) => place.clone(),
            _ => format!("(*{})", self.value(address)),
        }
    }

    /// A function or a global as a place of that type. An import may give a definition another type, and C refuses a
    /// store to a constant even where it never runs.
    pub fn item(&mut self, item: Item, ty: TypeId) -> String {
        let (program, identifier) = (self.file.program, self.file.identifier(item));
        let fits = match self.file.resolve(item) {
            Item::Function(id) => program.functions[id].ty == ty,
            Item::Global(id) => program.globals[id].ty == ty && program.globals[id].mutable,
        };
        if fits { identifier } else { format!("(*({}*)&{identifier})", self.file.ty(ty)) }
    }

    fn pointee(&self, address: Value) -> TypeId {
        self.file.program.types.pointee(self.body[address].ty).expect("an address is a pointer")
    }

    /// Writes an instruction that makes or uses an address, and tells whether it was one.
    pub fn memory(&mut self, value: Value) -> bool {
        if let Some(place) = self.address(value) {
            self.give(value, Operand::Place(place));
            return true;
        }
        let statement = match self.body[value].op {
            Op::Load { address, access } => self.load(value, address, access),
            Op::Store { address, value, access } => Some(self.store(address, value, access)),
            Op::Copy { to, from, volatile } => {
                Some(format!("{} = {};", self.accessed(to, volatile), self.accessed(from, volatile)))
            }
            Op::CopyBytes { to, from, size, may_overlap } => {
                Some(self.on_bytes(if may_overlap { "memmove" } else { "memcpy" }, [to, from, size]))
            }
            Op::FillBytes { to, byte, size } => Some(self.on_bytes("memset", [to, byte, size])),
            Op::Atomic { op, address, value: operand, ordering } => {
                Some(self.atomic(value, op, address, operand, ordering))
            }
            Op::CompareExchange { address, expected, desired, success, failure } => {
                let previous = self.bind(value, &self.value(expected));
                let orders = [order(success, true, true), order(failure, true, false)];
                Some(self.compare_exchange(address, &previous, &self.value(desired), orders) + ";")
            }
            _ => return false,
        };
        statement.inspect(|statement| self.statement(statement));
        true
    }

    fn address(&mut self, value: Value) -> Option<String> {
        let types = &self.file.program.types;
        Some(match self.body[value].op {
            Op::Local(local) => self.locals[local].clone(),
            Op::Global(id) => self.item(Item::Global(id), self.pointee(value)),
            Op::Function(id) => self.item(Item::Function(id), self.pointee(value)),
            Op::Field { base, index } => {
                format!("{}.{}", self.place(base), self.file.field(self.pointee(base), index as usize))
            }
            Op::Element { base, index } if matches!(types[self.pointee(base)], Type::Array { count: 2.., .. }) => {
                format!("{}.at[(ssize){}]", self.place(base), self.value(index))
            }
            Op::Offset { base, .. } if types.layout(self.pointee(base)).size == 0 => self.place(base),
            Op::Offset { base, index } => format!("({})[(ssize){}]", self.value(base), self.value(index)),
            // Programs put a short array where a longer one follows, and GCC would hold them to its length.
            Op::Element { base, index } => {
                format!("(({}){})[(ssize){}]", self.file.ty(self.body[value].ty), self.value(base), self.value(index))
            }
            _ => return None,
        })
    }

    /// The place to read or write.
    fn accessed(&mut self, address: Value, volatile: bool) -> String {
        let ty = self.pointee(address);
        let is_vector = matches!(self.file.program.types[ty], Type::Vector { .. });
        // Vectors are read from arrays of scalars, which are aligned only for those.
        let unaligned = if is_vector && !matches!(self.body[address].op, Op::Local(_)) { "_unaligned" } else { "" };
        if !volatile && unaligned.is_empty() {
            return self.place(address);
        }
        format!("*({}{unaligned}{}*){}", self.file.ty(ty), if volatile { " volatile" } else { "" }, self.value(address))
    }

    /// The bytes of a vector's lanes, if C's type holds more.
    fn unpadded_size(&self, ty: TypeId) -> Option<u64> {
        let types = &self.file.program.types;
        let Type::Vector { lane, count } = types[ty] else { return None };
        (!count.is_power_of_two()).then(|| types.layout(lane).size * u64::from(count))
    }

    /// Gives a statement that is still to be written, if the value's declaration could not do it all.
    fn load(&mut self, value: Value, address: Value, access: Access) -> Option<String> {
        let (from, size) = (self.value(address), self.unpadded_size(self.body[value].ty));
        match (access.ordering, size.filter(|_| !access.volatile)) {
            (Some(ordering), _) => {
                Some(format!("__atomic_load({from}, &{}, {});", self.bind(value, ""), order(ordering, true, false)))
            }
            (None, Some(size)) => Some(format!("__builtin_memcpy(&{}, {from}, {size});", self.bind(value, "{}"))),
            (None, None) => {
                let place = self.accessed(address, access.volatile);
                self.bind(value, &place);
                None
            }
        }
    }

    fn store(&mut self, address: Value, value: Value, access: Access) -> String {
        let (to, size) = (self.value(address), self.unpadded_size(self.body[value].ty));
        let call = match (access.ordering, size.filter(|_| !access.volatile)) {
            (Some(ordering), _) => format!("__atomic_store({to}, &_new, {})", order(ordering, false, true)),
            (None, Some(size)) => format!("__builtin_memcpy({to}, &_new, {size})"),
            (None, None) => return format!("{} = {};", self.accessed(address, access.volatile), self.value(value)),
        };
        format!("{{ {} _new = {}; {call}; }}", self.file.ty(self.body[value].ty), self.value(value))
    }

    /// C forbids a null pointer here even with no bytes, and GCC draws conclusions from that.
    fn on_bytes(&self, function: &str, operands: [Value; 3]) -> String {
        let [to, from, size] = operands.map(|operand| self.value(operand));
        format!("if ({size}) __builtin_{function}({to}, {from}, {size});")
    }

    fn compare_exchange(&mut self, address: Value, previous: &str, desired: &str, orders: [&str; 2]) -> String {
        let (ty, address) = (self.file.ty(self.pointee(address)), self.value(address));
        format!("__atomic_compare_exchange({address}, &{previous}, &({ty}){{{desired}}}, 0, {})", orders.join(", "))
    }

    fn atomic(&mut self, value: Value, op: AtomicOp, address: Value, operand: Value, ordering: Ordering) -> String {
        let int = self.file.program.types.int(self.body[value].ty);
        let (previous, at, operand) = (self.bind(value, ""), self.value(address), self.value(operand));
        let order = order(ordering, true, true);
        let builtin = |name: &str| format!("{previous} = __atomic_{name}({at}, {operand}, {order});");
        let choice = |signed: bool, relation: char| {
            let cast = int.map_or(String::new(), |int| format!("({})", int_name(IntType { signed, ..int })));
            format!("{cast}{previous} {relation} {cast}{operand} ? {previous} : {operand}")
        };
        let desired = match op {
            AtomicOp::Exchange if int.is_none() => operand.clone(),
            AtomicOp::Add if int.is_none() => format!("{previous} + {operand}"),
            AtomicOp::Subtract if int.is_none() => format!("{previous} - {operand}"),
            AtomicOp::Exchange => return builtin("exchange_n"),
            AtomicOp::Add => return builtin("fetch_add"),
            AtomicOp::Subtract => return builtin("fetch_sub"),
            AtomicOp::And => return builtin("fetch_and"),
            AtomicOp::Or => return builtin("fetch_or"),
            AtomicOp::Xor => return builtin("fetch_xor"),
            AtomicOp::Nand => return builtin("fetch_nand"),
            AtomicOp::SignedMax => choice(true, '>'),
            AtomicOp::SignedMin => choice(true, '<'),
            AtomicOp::UnsignedMax => choice(false, '>'),
            AtomicOp::UnsignedMin => choice(false, '<'),
        };
        let attempt = self.compare_exchange(address, &previous, &desired, [order, "__ATOMIC_RELAXED"]);
        format!("__atomic_load({at}, &{previous}, __ATOMIC_RELAXED); while (!{attempt});")
    }
}
