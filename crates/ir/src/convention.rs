//! Calling conventions by name.

/// The targets on which a convention exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConventionFamily {
    Any,
    /// Conventions of language run times, which need particular registers: x86-64 and AArch64.
    Runtime,
    X86,
    X86_64,
    Arm,
    AArch64,
    Arm64Ec,
    Nvptx,
    Spirv,
    AmdGpu,
    Wasm,
    RiscV,
    Cheriot,
    Msp430,
    Avr,
    M68k,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convention {
    pub name: &'static str,
    /// The number in LLVM's `CallingConv.h`, which never reassigns one.
    pub number: u32,
    pub family: ConventionFamily,
}

impl Convention {
    pub const C: Convention = Convention { name: "C", number: 0, family: ConventionFamily::Any };
    pub const PTX_KERNEL: Convention = Convention { name: "PTXKernel", number: 71, family: ConventionFamily::Nvptx };
    pub const WIN64: Convention = Convention { name: "Win64", number: 79, family: ConventionFamily::X86_64 };
    pub const SYSTEM_V: Convention = Convention { name: "X86_64_SysV", number: 78, family: ConventionFamily::X86_64 };

    pub fn all() -> impl Iterator<Item = Convention> {
        let listed = FAMILIES.iter().flat_map(|&(family, members)| {
            members.iter().map(move |&(name, number)| Convention { name, number, family })
        });
        [Convention::C, Convention::PTX_KERNEL, Convention::WIN64, Convention::SYSTEM_V].into_iter().chain(listed)
    }

    /// Underscores do not count: upstream spells these names both with and without them.
    pub fn named(name: &str) -> Option<Convention> {
        let letters = |name: &str| name.replace('_', "");
        Convention::all().find(|convention| letters(convention.name) == letters(name))
    }
}

#[rustfmt::skip]
const FAMILIES: &[(ConventionFamily, &[(&str, u32)])] = &[
    (ConventionFamily::Any, &[("fast", 8), ("cold", 9)]),
    (ConventionFamily::Runtime, &[
        ("Haskell", 10), ("AnyReg", 13), ("weakReg", 14), ("strongReg", 15), ("Swift", 16), ("CPPFastTLS", 17),
        ("tail", 18), ("CFGuardCheck", 19), ("SwiftTail", 20), ("PreserveNone", 21), ("GraalVM", 107),
    ]),
    (ConventionFamily::X86, &[
        ("Erlang", 11), ("X86StdCall", 64), ("X86FastCall", 65), ("X86ThisCall", 70), ("Intel_OCL_BI", 77),
        ("X86VectorCall", 80), ("X86_INTR", 83), ("X86RegCall", 92),
    ]),
    (ConventionFamily::Arm, &[("ARMAPCS", 66), ("ARMAAPCS", 67), ("ARM_AAPCS_VFP", 68)]),
    (ConventionFamily::AArch64, &[
        ("AArch64VectorCall", 97), ("AArch64SVEVectorCall", 98),
        ("AArch64SMEABISupportRoutinesPreserveMostFromX0", 102),
        ("AArch64SMEABISupportRoutinesPreserveMostFromX2", 103),
        ("AArch64SMEABISupportRoutinesPreserveMostFromX1", 111),
    ]),
    (ConventionFamily::Arm64Ec, &[("ARM64ECThunkX64", 108), ("ARM64ECThunkNative", 109)]),
    (ConventionFamily::Nvptx, &[("PTXDevice", 72)]),
    (ConventionFamily::Spirv, &[("SPIRFunc", 75), ("SPIRKernel", 76)]),
    (ConventionFamily::AmdGpu, &[
        ("AMDGPU_VS", 87), ("AMDGPU_GS", 88), ("AMDGPU_PS", 89), ("AMDGPU_CS", 90), ("AMDGPUKernel", 91),
        ("AMDGPU_HS", 93), ("AMDGPU_LS", 95), ("AMDGPU_ES", 96), ("AMDGPUGfx", 100), ("AMDGPUCSChain", 104),
        ("AMDGPUCSChainPreserve", 105), ("AMDGPU_Gfx_WholeWave", 124),
    ]),
    // WebAssembly has one convention, which is C's.
    (ConventionFamily::Wasm, &[("WebAssembly", 0)]),
    (ConventionFamily::RiscV, &[
        ("RISCVVectorCall", 110), ("RISCV_VLSCall_32", 112), ("RISCV_VLSCall_64", 113), ("RISCV_VLSCall_128", 114),
        ("RISCV_VLSCall_256", 115), ("RISCV_VLSCall_512", 116), ("RISCV_VLSCall_1024", 117),
        ("RISCV_VLSCall_2048", 118), ("RISCV_VLSCall_4096", 119), ("RISCV_VLSCall_8192", 120),
        ("RISCV_VLSCall_16384", 121), ("RISCV_VLSCall_32768", 122), ("RISCV_VLSCall_65536", 123),
    ]),
    (ConventionFamily::Cheriot, &[
        ("CHERIoT_CompartmentCall", 125), ("CHERIoTCompartmentCallee", 126), ("CHERIoTLibraryCall", 127),
    ]),
    (ConventionFamily::Msp430, &[("MSP430_INTR", 69), ("MSP430_BUILTIN", 94)]),
    (ConventionFamily::Avr, &[("AVR_INTR", 84), ("AVR_SIGNAL", 85), ("AVR_BUILTIN", 86)]),
    (ConventionFamily::M68k, &[("M68k_INTR", 101), ("M68k_RTD", 106)]),
];
