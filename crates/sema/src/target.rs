//! What a triple says about its machine.

use thrust_ir::{Convention, ConventionFamily, FloatType};

use crate::Target;

impl Target {
    fn part(&self, position: usize) -> &str {
        self.triple.splitn(4, '-').nth(position).unwrap_or("unknown")
    }

    pub fn arch(&self) -> &str {
        self.part(0)
    }

    pub fn vendor(&self) -> &str {
        self.part(1)
    }

    pub fn os(&self) -> &str {
        self.part(2)
    }

    pub fn environment(&self) -> &str {
        self.part(3)
    }

    fn arch_is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.arch().starts_with(prefix))
    }

    fn os_is(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.os().starts_with(prefix))
    }

    fn is_x86_64(&self) -> bool {
        self.arch_is(&["x86_64", "amd64"])
    }

    fn is_x86(&self) -> bool {
        self.is_x86_64() || self.arch_is(&["i386", "i486", "i586", "i686"])
    }

    fn is_aarch64(&self) -> bool {
        self.arch_is(&["aarch64", "arm64"])
    }

    fn is_arm(&self) -> bool {
        self.arch_is(&["arm", "thumb"]) && !self.is_aarch64()
    }

    fn is_powerpc(&self) -> bool {
        self.arch_is(&["powerpc", "ppc"])
    }

    fn is_wasm(&self) -> bool {
        self.arch_is(&["wasm"])
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.os_is(&["windows", "win32"])
    }

    fn is_darwin(&self) -> bool {
        self.os_is(&["darwin", "macos", "ios", "tvos", "watchos", "xros", "driverkit"])
    }

    fn is_bsd(&self) -> bool {
        self.os_is(&["freebsd", "netbsd", "openbsd", "dragonfly"])
    }

    fn is_unix(&self) -> bool {
        self.is_darwin() || self.is_bsd() || self.os_is(&["linux", "aix", "solaris", "illumos", "haiku", "hurd"])
    }

    pub(crate) fn is_system_v_x86_64(&self) -> bool {
        self.is_x86_64() && !self.is_windows()
    }

    /// Whether C passes a `va_list` as the pointer that it holds, and not by its address.
    pub(crate) fn passes_list_by_value(&self) -> bool {
        let has_register_area = self.is_system_v_x86_64()
            || self.is_aarch64() && !self.is_darwin() && !self.is_windows()
            || self.arch_is(&["s390x", "systemz", "hexagon"])
            || self.is_powerpc() && self.layout.pointer.size == 4 && !self.os_is(&["aix"]);
        !has_register_area
    }

    /// The processors that programs usually run on have one, apart from x86's segments and its pointers of other sizes.
    pub(crate) fn has_address_space(&self, space: u16) -> bool {
        match space {
            0 => true,
            _ if self.is_x86() => matches!(space, 256..=258 | 270..=272),
            _ => !(self.is_aarch64() || self.is_arm() || self.arch_is(&["riscv"])),
        }
    }

    pub(crate) fn has_float(&self, float: FloatType) -> bool {
        match float {
            FloatType::F80 => self.is_x86(),
            FloatType::DoubleDouble => self.is_powerpc(),
            FloatType::F32 | FloatType::F64 | FloatType::F128 => true,
        }
    }

    pub(crate) fn has_convention(&self, convention: Convention) -> bool {
        match convention.family {
            ConventionFamily::Any => true,
            ConventionFamily::Runtime => self.is_x86_64() || self.is_aarch64(),
            ConventionFamily::X86 => self.is_x86(),
            ConventionFamily::X86_64 => self.is_x86_64(),
            ConventionFamily::Arm => self.is_arm(),
            ConventionFamily::AArch64 => self.is_aarch64(),
            ConventionFamily::Arm64Ec => self.arch_is(&["arm64ec"]),
            ConventionFamily::Nvptx => self.arch_is(&["nvptx"]),
            ConventionFamily::Spirv => self.arch_is(&["spir"]),
            ConventionFamily::AmdGpu => self.arch_is(&["amdgcn", "r600"]),
            ConventionFamily::Wasm => self.is_wasm(),
            ConventionFamily::RiscV => self.arch_is(&["riscv"]),
            ConventionFamily::Cheriot => self.os_is(&["cheriot"]),
            ConventionFamily::Msp430 => self.arch_is(&["msp430"]),
            ConventionFamily::Avr => self.arch_is(&["avr"]),
            ConventionFamily::M68k => self.arch_is(&["m68k"]),
        }
    }
}

type Question = fn(&Target) -> bool;

/// The builtins that answer yes or no about the target.
pub(crate) const QUESTIONS: &[(&str, Question)] = &[
    ("isLinux", |target| target.os_is(&["linux"])),
    ("isWindows", Target::is_windows),
    ("isDarwin", Target::is_darwin),
    ("isApple", |target| target.vendor() == "apple"),
    ("isAix", |target| target.os_is(&["aix"])),
    ("isUnix", Target::is_unix),
    ("isBSD", Target::is_bsd),
    ("isFreeBSD", |target| target.os_is(&["freebsd"])),
    ("isNetBSD", |target| target.os_is(&["netbsd"])),
    ("isOpenBSD", |target| target.os_is(&["openbsd"])),
    ("isAndroid", |target| target.environment().starts_with("android")),
    ("isIOS", |target| target.os_is(&["ios"])),
    ("isSolaris", |target| target.os_is(&["solaris", "illumos"])),
    ("isHaiku", |target| target.os_is(&["haiku"])),
    ("isX86", |target| target.is_x86() && !target.is_x86_64()),
    ("isX8664", Target::is_x86_64),
    ("isArm", Target::is_arm),
    ("isAarch64", Target::is_aarch64),
    ("isRiscv64", |target| target.arch_is(&["riscv64"])),
    ("isPpc", |target| target.is_powerpc() && !target.arch().contains("64")),
    ("isPpc64", |target| target.is_powerpc() && target.arch().contains("64")),
    ("isMips64", |target| target.arch_is(&["mips64", "mipsisa64"])),
    ("isSystemz", |target| target.arch_is(&["s390x", "systemz"])),
    ("isLoongarch64", |target| target.arch_is(&["loongarch64"])),
    ("isWasm", Target::is_wasm),
    ("isWasm32", |target| target.arch_is(&["wasm32"])),
    ("isWasm64", |target| target.arch_is(&["wasm64"])),
    ("is64Bit", |target| target.layout.pointer.size == 8),
    ("is32Bit", |target| target.layout.pointer.size == 4),
    ("isBigEndian", |target| target.layout.big_endian),
    ("isLittleEndian", |target| !target.layout.big_endian),
    ("isElf", |target| {
        !(target.is_darwin()
            || target.is_windows()
            || target.os_is(&["aix"])
            || target.arch_is(&["wasm", "spir", "nvptx"]))
    }),
    ("isMachO", Target::is_darwin),
    ("isCoff", Target::is_windows),
    ("hasPosixThreads", Target::is_unix),
    ("hasSysvAbi", |target| target.is_unix() && !target.os_is(&["aix"])),
];
