//! `importC`: its flags and its messages.

use crate::project::{Project, repository};

const UNSTABLE: &str = "-mode unstable main.thrust";

/// A program that exits with a value from a header.
fn returning(header: &str, value: &str) -> Project {
    Project::new(&format!("importC \"{header}\" as c;\nfn main() s32 @public {{ return {value}; }}\n"))
}

#[test]
fn zlib_compresses_and_expands() {
    let program = repository().join("examples/import_c/zlib.thrust");
    let run = format!("run -mode unstable -lz '{}'", program.display());
    Project::new("").thrustc(&run).exits(0).prints("1000 bytes came back");
}

#[test]
fn headers_are_found_by_the_flags_and_listed_as_dependencies() {
    let project = returning("lib.h", "c::ANSWER")
        .with("one/lib.h", "#define ANSWER 1\nunion u { int i; };")
        .with("root/usr/include/lib.h", "#define ANSWER 2");
    project.thrustc(UNSTABLE).fails("E0100").says("'lib.h' file not found").says("main.thrust:1:9");
    project.thrustc(&format!("{UNSTABLE} --import-c-include one --depfile deps")).exits(0).says("W0102");
    assert!(project.read("deps").contains("one/lib.h"));
    project.thrustc(&format!("{UNSTABLE} --import-c-system-include one")).is_silent();
    project.tool("./a.out").exits(1);
    project.build_and_run("-mode unstable --import-c-sysroot root").exits(2);
}

#[test]
fn macros_the_standard_and_the_target_reach_clang() {
    let header = "#if defined SET\n#define ANSWER SET\n#elif defined __aarch64__\n#define ANSWER 64\n\
        #elif __STDC_VERSION__ == 199901L\n#define ANSWER 99\n#else\n#define ANSWER 0\n#endif\n";
    let project = returning("lib.h", "c::ANSWER").with("lib.h", header);
    for (flags, answer) in [
        ("--import-c-define SET=5", 5),
        ("--import-c-define SET=5 --import-c-undef SET", 0),
        ("--import-c-arg -DSET=6", 6),
        ("--import-c-std c99", 99),
        ("--import-c-target aarch64-unknown-linux-gnu", 64),
    ] {
        project.thrustc(&format!("-jit {UNSTABLE} {flags}")).exits(answer);
    }
    project.thrustc(&format!("{UNSTABLE} --import-c-std c1999")).fails("E0100").says("c1999");
}

#[test]
fn the_scope_hides_what_a_header_includes() {
    let project = returning("lib.h", "c::INNER + c::EOF")
        .with("lib.h", "#include <stdio.h>\n#include \"inner.h\"")
        .with("inner.h", "#define INNER 1");
    project.thrustc(&format!("check {UNSTABLE} --import-c-scope transitive-all")).is_silent();
    let said = project.thrustc(&format!("check {UNSTABLE} --import-c-scope transitive-no-system")).fails("no `EOF`");
    assert!(!said.stderr.contains("no `INNER`"));
    project.thrustc(&format!("check {UNSTABLE} --import-c-scope main-only")).fails("no `INNER`");
}

#[test]
fn a_skipped_name_is_explained_where_it_is_used() {
    let project = returning("stdlib.h", "c::WEXITSTATUS(0)");
    project.thrustc(UNSTABLE).fails("`importC` skipped `WEXITSTATUS`: it is a macro with parameters");
}

#[test]
fn a_constant_converts_only_where_it_fits() {
    let project = Project::new("importC \"stdio.h\";\nconst END: u32 @public = EOF;\n");
    project.thrustc(&format!("check {UNSTABLE}")).fails("E0020");
}

#[test]
fn libclang_is_needed_only_by_import_c() {
    let project = returning("stdio.h", "0").with("plain.thrust", "fn main() s32 @public { return 0; }");
    project.tool("env LIBCLANG_PATH=nowhere thrustc check plain.thrust").is_silent();
    project.tool(&format!("env LIBCLANG_PATH=nowhere thrustc {UNSTABLE}")).fails("needs libclang");
}
