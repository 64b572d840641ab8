//! What no device can do.

use rustc_hash::FxHashSet;
use thrust_diagnostics::Diagnostic;
use thrust_ir::{
    Body, Call, Callee, Constant, Definition, FloatType, GlobalId, GpuOp, Inst, Kernel, Op, Program, Value,
};

use crate::Flat;
use crate::addresses::origin;

pub(crate) const NOT_ON_DEVICES: &str = "E0201";
pub(crate) const TOO_LARGE: &str = "E0203";

const HEAP_FUNCTIONS: [&str; 6] = ["malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free"];

/// What a kernel cannot do, a label for the place, and what to do instead.
struct Refusal(String, String, &'static str);

fn refuse(what: impl Into<String>, label: impl Into<String>, help: &'static str) -> Option<Refusal> {
    Some(Refusal(what.into(), label.into(), help))
}

pub(crate) fn check(program: &Program, kernel: &Kernel, flat: &Flat) -> Vec<Diagnostic> {
    let checker = Checker { program, kernel, body: &flat.body };
    let name = &program.functions[kernel.function].name;
    let (mut errors, mut places, mut causes) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    flat.body.walk(Body::ROOT, &mut |_, inst| {
        let Some(Refusal(what, label, help)) = checker.refusal(inst) else { return };
        if places.insert(flat.origins.position(inst.span)) && causes.insert((what.clone(), label.clone())) {
            let error = flat.origins.error(inst.span, format!("the kernel `{name}` cannot {what}"), label);
            errors.push(error.code(NOT_ON_DEVICES).help(help));
        }
    });
    errors
}

struct Checker<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    body: &'a Body,
}

impl Checker<'_> {
    fn refusal(&self, inst: &Inst) -> Option<Refusal> {
        let types = &self.program.types;
        let mut refusal = match inst.op {
            Op::Call(ref call) => self.call(call),
            Op::Tensor(_) => {
                refuse("use a tensor", "only the host can", "compute the tensor first, and pass its elements")
            }
            Op::Gpu(GpuOp::Describe(_)) => refuse("launch a kernel", "only the host can", "launch it from the host"),
            Op::Store { address, value, .. } if types.pointee(self.body[value].ty).is_some() => {
                self.pointer_in_memory(address)
            }
            Op::Load { address, .. } if types.pointee(inst.ty).is_some() => self.pointer_in_memory(address),
            _ => None,
        };
        if let Op::Store { address: to, .. }
        | Op::Atomic { address: to, .. }
        | Op::CompareExchange { address: to, .. }
        | Op::Copy { to, .. }
        | Op::CopyBytes { to, .. }
        | Op::FillBytes { to, .. } = inst.op
        {
            refusal = refusal.or_else(|| self.write(to));
        }
        inst.op.for_each_operand(|operand| {
            if let Op::Global(global) = self.body[operand].op {
                refusal = refusal.take().or_else(|| self.global(global));
            }
        });
        refusal.or_else(|| {
            let float = types.float(types.lane(inst.ty)).filter(|&float| float > FloatType::F64)?;
            refuse(format!("use `{}`", float.name()), "no device has this type", "use `f32` or `f64`")
        })
    }

    fn call(&self, call: &Call) -> Option<Refusal> {
        let Callee::Function(id) = call.callee else {
            let help = "call the function by name, or choose between named functions with `if`";
            return refuse("call a function value that is not constant", "the function is chosen at run time", help);
        };
        let function = &self.program.functions[id];
        let name = &function.name;
        match function.definition {
            Definition::Intrinsic(ref own) if crate::intrinsics::is_on_every_device(own) => None,
            Definition::Intrinsic(ref own) => {
                let help = "use a function of `std::gpu`, or write the operation in Thrust";
                refuse("call this intrinsic", format!("not every device has `{own}`"), help)
            }
            _ if self.program.signature(id).variadic => {
                let help = "write the values to a buffer, and use them on the host";
                refuse("make a variadic call", format!("`{name}` takes any number of arguments"), help)
            }
            Definition::Import if HEAP_FUNCTIONS.contains(&function.symbol.as_str()) => {
                let help = "use a fixed array or a `@shared` variable, or pass a buffer";
                refuse("allocate on the heap", format!("this calls `{}`", function.symbol), help)
            }
            Definition::Import => {
                let help = "write the function in Thrust, or call it on the host and pass its result";
                refuse("call an `@extern` function", format!("`{name}` exists only on the host"), help)
            }
            Definition::Assembly(_) => {
                refuse("run inline assembly", format!("`{name}` is the host's machine code"), "write it in Thrust")
            }
            Definition::Code(_) => {
                let help = "use a loop, with a fixed array as its stack if it needs one";
                refuse("use recursion", format!("`{name}` is already running here"), help)
            }
        }
    }

    fn global(&self, id: GlobalId) -> Option<Refusal> {
        let global = &self.program.globals[id];
        let help = "pass its value as an argument, or keep it in a buffer";
        match &global.value {
            _ if self.program.gpu.shared.contains(&id) => None,
            _ if global.mutable => {
                refuse("use a mutable static", format!("`{}` lives in the host's memory", global.name), help)
            }
            None => refuse("use an `@extern` static", format!("`{}` exists only on the host", global.name), help),
            Some(value) if holds_pointer(value) => {
                let label = "this constant holds an address of the host";
                refuse("use a pointer stored in a constant", label, "store an index instead")
            }
            Some(_) => None,
        }
    }

    /// The position of the parameter that an address is derived from.
    fn buffer_under(&self, address: Value) -> Option<usize> {
        let Op::Load { address, .. } = *origin(self.body, address) else { return None };
        let Op::Local(local) = self.body[address].op else { return None };
        Some(local.index()).filter(|&position| position < self.kernel.read_only.len())
    }

    fn pointer_in_memory(&self, address: Value) -> Option<Refusal> {
        self.buffer_under(address)?;
        refuse("keep a pointer in a buffer", "an address means nothing outside its launch", "store an index instead")
    }

    fn write(&self, address: Value) -> Option<Refusal> {
        self.buffer_under(address).filter(|&position| self.kernel.read_only[position])?;
        let help = "remove `const` from the kernel's parameter, and pass it a buffer";
        refuse("write through a `const` parameter", "this changes a read-only buffer", help)
    }
}

fn holds_pointer(constant: &Constant) -> bool {
    match constant {
        Constant::Address { .. } | Constant::Function(_) => true,
        Constant::Aggregate(parts) => parts.iter().any(holds_pointer),
        Constant::Zero | Constant::Bits(_) | Constant::Bytes(_) => false,
    }
}
