//! The registers that assembly may change.

use crate::Assembly;

impl Assembly {
    /// The language has no list of clobbers, so every register that the text names, or is known to use, counts as one.
    /// LLVM and GCC both know these names.
    pub fn x86_clobbers(&self) -> Vec<String> {
        let words = self.text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let mut clobbers = Vec::new();
        for word in words.map(str::to_ascii_lowercase) {
            let numbered =
                |prefix, suffixes: &[char]| word.strip_prefix(prefix)?.trim_end_matches(suffixes).parse::<u8>().ok();
            clobbers.extend(fixed_registers(&word).iter().map(|&name| name.to_owned()));
            clobbers.extend(numbered("r", &['d', 'w', 'b']).filter(|n| (8..16).contains(n)).map(|n| format!("r{n}")));
            let vector = ["xmm", "ymm", "zmm"].into_iter().find_map(|prefix| numbered(prefix, &[]));
            clobbers.extend(vector.filter(|&n| n < 32).map(|n| format!("xmm{n}")));
        }
        clobbers.sort();
        clobbers.dedup();
        clobbers
    }
}

/// The register that a word names without a number, or those that an instruction writes without naming them.
fn fixed_registers(word: &str) -> &'static [&'static str] {
    match word {
        "rax" | "eax" | "ax" | "al" | "ah" => &["ax"],
        "rbx" | "ebx" | "bx" | "bl" | "bh" => &["bx"],
        "rcx" | "ecx" | "cx" | "cl" | "ch" => &["cx"],
        "rdx" | "edx" | "dx" | "dl" | "dh" | "cwd" | "cdq" | "cqo" | "cwtd" | "cltd" | "cqto" => &["dx"],
        "rsi" | "esi" | "si" | "sil" => &["si"],
        "rdi" | "edi" | "di" | "dil" => &["di"],
        "rdtsc" => &["ax", "dx"],
        "rdtscp" => &["ax", "cx", "dx"],
        "cpuid" => &["ax", "bx", "cx", "dx"],
        "syscall" => &["ax", "cx", "r11"],
        // Signed or not, and with any of AT&T's suffixes for the size.
        _ => match word.strip_prefix('i').unwrap_or(word).split_at_checked(3) {
            Some(("mul" | "div", "" | "b" | "w" | "l" | "q")) => &["ax", "dx"],
            _ => &[],
        },
    }
}
