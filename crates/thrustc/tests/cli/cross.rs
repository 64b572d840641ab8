//! Other architectures: what is generated for them, and how their programs run here.

use crate::project::{Project, repository};

pub const AARCH64: &str = "aarch64-linux-gnu";
pub const RISCV64: &str = "riscv64-linux-gnu";
pub const WASM32: &str = "wasm32-wasi";

pub fn emulating(triple: &str, program: &str) -> String {
    format!("'{}' {triple} {program}", repository().join("scripts/emulate").display())
}

/// Each with the machine that `llvm-readobj` sees in its objects, if LLVM writes any that it reads.
const ARCHITECTURES: [(&str, Option<&str>); 22] = [
    ("x86_64", Some("x86_64")),
    ("i686", Some("i386")),
    ("aarch64", Some("aarch64")),
    ("riscv64", Some("riscv64")),
    ("riscv32", Some("riscv32")),
    ("arm", Some("arm")),
    ("mips", Some("mips")),
    ("mips64el", Some("mips64el")),
    ("powerpc", Some("powerpc")),
    ("powerpc64le", Some("powerpc64le")),
    ("systemz", Some("s390x")),
    ("amdgcn", Some("amdgcn")),
    ("hexagon", Some("hexagon")),
    ("lanai", Some("lanai")),
    ("loongarch64", Some("loongarch64")),
    ("msp430", Some("msp430")),
    ("sparc", Some("sparc")),
    ("bpf", Some("bpfel")),
    ("wasm32", Some("wasm32")),
    ("nvptx64", None),
    ("xcore", None),
    ("spirv64", None),
];

const FREESTANDING: &str = "struct Tally { flag: bool, count: u16, sum: u32 }
static mut limits: array[u32; 3] @public = fixed[1, 20, 300];
fn bumped(tally: Tally, by: u32) Tally { tally->sum += by; tally->count++; return tally; }
fn total(start: ptr[Tally], count: usize) u32 @public @entrypoint {
    var tally: Tally = deref start;
    for var i: usize = 0; i < count; i++; {
        if tally->flag && limits->[i] > 5 { tally = bumped(tally, limits->[i]); }
    }
    return tally->sum;
}";

#[test]
fn every_architecture_gets_assembly_and_objects() {
    let project = Project::new(FREESTANDING);
    for (arch, machine) in ARCHITECTURES {
        for level in ["-O0", "-O2"] {
            assert!(project.print("asm", &format!("-target {arch} {level}")).contains("total"), "{arch}");
        }
        let object = project.thrustc(&format!("-c main.thrust -O1 -target {arch}"));
        match machine {
            Some(machine) => {
                object.ok();
                project.tool("llvm-readobj-22 main.o").prints(&format!("Arch: {machine}\n"));
            }
            None if arch == "spirv64" => {
                assert!(object.ok().is_empty() && project.bytes("main.o").starts_with(&[3, 2, 0x23, 7]))
            }
            None => drop(object.fails("writes no object files")),
        }
    }
}

/// The numbers in the initialiser of `facts`.
fn facts(ir: &str) -> Vec<&str> {
    let line = ir.lines().find(|line| line.starts_with("@facts")).unwrap();
    line.split("i32 ").skip(1).map(|rest| rest.split([',', ']']).next().unwrap()).collect()
}

#[test]
fn layouts_are_those_of_clang() {
    let scalars = [("u16", "short"), ("u64", "long long"), ("f32", "float"), ("f64", "double"), ("ptr", "void *")];
    let (mut ours, mut theirs, mut our_facts, mut their_facts) =
        (String::new(), String::new(), String::new(), String::new());
    for (thrust, c) in scalars {
        ours += &format!("struct With{thrust} {{ a: u8, b: {thrust}, c: u8 }}\n");
        theirs += &format!("struct With{thrust} {{ char a; {c} b; char c; }};\n");
        our_facts += &format!("sizeOf(With{thrust}) as u32, alignOf(With{thrust}), ");
        their_facts += &format!("sizeof(struct With{thrust}), _Alignof(struct With{thrust}), ");
    }
    let project = Project::new(&format!(
        "{ours}static facts: array[u32; 12] @public = fixed[{our_facts}pointerWidth() as u32, isBigEndian() as u32];"
    ));
    let order = "__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__";
    project
        .write("twin.c", &format!("{theirs}__UINT32_TYPE__ facts[] = {{{their_facts}8 * sizeof(void *), {order}}};"));
    for (arch, _) in ARCHITECTURES {
        let ir = project.print("llvm-ir", &format!("-target {arch}"));
        let triple = ir.lines().find_map(|line| line.strip_prefix("target triple = ")).unwrap();
        let twin = project.tool(&format!("clang-22 --target={triple} -nogpulib -w -S -emit-llvm twin.c -o -")).ok();
        assert_eq!(facts(&ir), facts(&twin), "{arch}");
    }
}

#[test]
fn data_has_the_targets_byte_order() {
    let project = Project::new("static word: u32 @public = 0x41424344;");
    for (arch, bytes) in [("mips", "ABCD"), ("mipsel", "DCBA"), ("systemz", "ABCD"), ("msp430", "DCBA")] {
        project.thrustc(&format!("-c main.thrust -target {arch}")).ok();
        assert!(project.read("main.o").contains(bytes), "{arch}");
    }
}

#[test]
fn an_argument_list_reaches_c_on_every_target() {
    let project = Project::new(
        "fn vprintf(format: CString, list: ptr) s32 @extern(\"vprintf\");
        fn forward(format: CString, list: ptr) { vprintf(format, list); }
        fn say(format: CString) @arbitraryArgs @noArgCount { forward(format, arbitraryArgs()); }
        fn main(argc: s32, argv: ptr[array[char]]) s32 @public { say(\"%d %g %s\\n\", argc, 2.5, argv[1]); return 3; }",
    );
    for target in [AARCH64, RISCV64, WASM32] {
        project.thrustc(&format!("main.thrust -o a.out -target-triple {target}")).ok();
        project.tool(&emulating(target, "a.out word")).exits(3).prints("2 2.5 word\n");
    }
}
