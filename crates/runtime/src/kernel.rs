//! A kernel as the compiler describes it, and one launch of it.

use std::ffi::{CStr, c_char};

use crate::device::Memory;
use crate::fault::Fault;

/// Constant data of the program, which lives as long as the process.
#[repr(C)]
#[derive(Debug)]
pub struct Slice<T> {
    start: *const T,
    length: usize,
}

impl<T> Slice<T> {
    pub fn get(&self) -> &[T] {
        // SAFETY: the compiler points a slice that is not empty at that many constant items.
        if self.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.start, self.length) } }
    }
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Value = 0,
    Buffer = 1,
    /// A `const` pointer.
    ReadOnlyBuffer = 2,
}

/// Where a parameter lies in the argument block: a C struct of all parameters, with a pointer for each buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub kind: ParameterKind,
    pub offset: u32,
    pub size: u32,
}

/// Runs the workgroups `first..end` of a grid, counted with the first axis fastest.
pub type CpuCode =
    unsafe extern "C" fn(arguments: *const u8, grid: *const [u32; 3], first: u64, end: u64, scratch: *mut u8);

/// Its address identifies the kernel, for as long as the process lives.
#[repr(C)]
#[derive(Debug)]
pub struct Kernel {
    /// The entry point's name, in SPIR-V and in PTX.
    pub name: *const c_char,
    pub parameters: Slice<Parameter>,
    /// For Vulkan, in the format of [`crate::vulkan`], aligned to 8 bytes. Empty if the build left it out.
    pub vulkan: Slice<u8>,
    /// Text that ends in a zero byte. Empty if the build left it out.
    pub ptx: Slice<u8>,
    /// For the build's processor, then for x86-64-v3 and x86-64-v4. The last that can run is used.
    pub cpu: [Option<CpuCode>; 3],
    /// The memory that `cpu` needs on each thread. The shared variables lie at its start.
    pub scratch_bytes: u64,
    pub shared_bytes: u64,
    pub argument_bytes: u32,
    pub group_size: [u32; 3],
    pub flavor: Flavor,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Plain = 0,
    /// Its CPU code reports to [`crate::checker`].
    Checked = 1,
    /// An entry of a PTX file from another compiler.
    Foreign = 2,
}

impl Kernel {
    pub fn name(&self) -> &CStr {
        // SAFETY: the compiler points this at a constant C string.
        unsafe { CStr::from_ptr(self.name) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub memory: Memory,
    /// The length that the program asked for. The allocation is padded to a multiple of 4 above 0.
    pub bytes: usize,
}

#[derive(Debug)]
pub struct Launch<'a> {
    pub kernel: &'static Kernel,
    /// In workgroups. On each axis the items number at most 2^32.
    pub grid: [u32; 3],
    pub group_size: [u32; 3],
    /// Only kernels from other compilers ask for any.
    pub dynamic_shared_bytes: u32,
    /// The argument block. A buffer's place holds its [`Memory`].
    pub arguments: &'a [u8],
    /// One for each buffer parameter, in order. The same memory may come twice.
    pub buffers: &'a [Binding],
}

impl Launch<'_> {
    pub fn refusal(&self, Fault(cause): Fault) -> Fault {
        Fault(format!("cannot launch `{}`: {cause}", self.kernel.name().to_string_lossy()))
    }
}
