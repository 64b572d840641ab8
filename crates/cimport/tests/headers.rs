//! What headers become. `tests/programs/import_c` calls real libraries through the result.

use thrust_cimport::{Import, Request, Scope, import};
use thrust_diagnostics::Diagnostic;

const X86_64: &str = "x86_64-unknown-linux-gnu";

fn try_import(text: &str, triple: &str, scope: Scope) -> Result<Import, Vec<Diagnostic>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.h"), text).unwrap();
    std::fs::write(folder.path().join("other.h"), "struct needed { int x; };\nint other(void);\n#define OTHER 1")
        .unwrap();
    import(&Request { header: "main.h", folder: folder.path(), triple, arguments: &[], scope })
}

/// On one line, without the backticks.
fn plain(import: &Import) -> String {
    import.source.replace('`', "").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn header(text: &str) -> Import {
    try_import(text, X86_64, Scope::MainOnly).unwrap()
}

fn codes(import: &Import) -> Vec<&str> {
    import.warnings.iter().filter_map(|warning| warning.code).collect()
}

fn skipped(import: &Import) -> Vec<&str> {
    import.skipped.iter().map(|(name, _)| name.as_str()).collect()
}

#[test]
fn integer_and_float_types_follow_the_target() {
    let text = "#include <stdint.h>\nlong double f(long a, int64_t, unsigned char a_, char rows[][3]);";
    for (triple, long, long_double) in [
        (X86_64, "ssize", "f80"),
        ("aarch64-unknown-linux-gnu", "ssize", "f128"),
        ("wasm32-unknown-wasi", "s32", "f128"),
    ] {
        let parameters = format!("a: {long}, argument2: s64, a_: u8, rows: ptr[array[char; 3]]");
        let expected = format!("fn f({parameters}) {long_double} @extern(\"f\");");
        assert_eq!(plain(&try_import(text, triple, Scope::MainOnly).unwrap()), expected);
    }
}

#[test]
fn variables_keep_their_qualifiers_and_symbols() {
    let text = "extern const char version[]; extern volatile int flag; extern _Thread_local int own __asm__(\"mine\");";
    let expected = "static version: array[char; 0] @public @extern(\"version\"); \
        static mut volatile flag: s32 @public @extern(\"flag\"); \
        static mut lazyThread own: s32 @public @extern(\"mine\");";
    assert_eq!(plain(&header(text)), expected);
}

#[test]
fn a_tag_makes_way_for_another_name() {
    let expected = "struct struct_stat { size: s32, } fn stat(out: ptr[struct_stat]) void @extern(\"stat\");";
    assert_eq!(plain(&header("struct stat { int size; }; void stat(struct stat *out);")), expected);
}

#[test]
fn unions_and_bit_fields_keep_their_size_but_are_never_passed() {
    let import = header(
        "union u { int i; double d; }; struct b { int x : 3; }; struct s { union { int i; }; };
         void by_pointer(union u *p); void by_value(struct s v);",
    );
    assert!(plain(&import).starts_with("struct u @align(8) { storage: array[u8; 8], } struct b @align(4) {"));
    assert!(plain(&import).ends_with("fn by_pointer(p: ptr[u]) void @extern(\"by_pointer\");"));
    assert_eq!(codes(&import), ["W0102", "W0103", "W0101", "W0102", "W0104"]);
    assert_eq!(skipped(&import), ["by_value"]);
}

#[test]
fn a_struct_may_hold_a_callback_that_takes_it() {
    let import = header("struct s { int (*visit)(struct s); }; int start(struct s first);");
    assert!(plain(&import).starts_with("struct s { visit: ptr, } fn start("), "{}", import.source);
}

#[test]
fn macros_that_are_no_constants_spoil_no_others() {
    let doubling: String = (1..60).map(|level| format!("#define D{level} (D{0} + D{0})\n", level - 1)).collect();
    let import = header(&format!(
        "#define D0 0\n{doubling}#define OPEN {{\n#define USES OPEN\n#define PAIR 1, 2\n#define SELF SELF\n\
         int next(void);\n#define CALL next()\n#define GONE 1\n#undef GONE\n#define WIDE L\"w\"\n#define LAST 7\n"
    ));
    assert!(plain(&import).ends_with("const LAST: s32 = 7;"));
    assert!(skipped(&import).ends_with(&["D59", "OPEN", "USES", "PAIR", "SELF", "CALL", "GONE", "WIDE"]));
    assert_eq!(codes(&import), [""; 0]);
}

#[test]
fn the_scope_picks_whose_declarations_are_offered() {
    let text = "#include <stddef.h>\n#include \"other.h\"\nvoid own(struct needed *p);";
    let offered = |scope| {
        let source = try_import(text, X86_64, scope).unwrap().source;
        ["fn `own`", "struct `needed`", "fn `other`", "const `OTHER`", "type `size_t`"].map(|at| source.contains(at))
    };
    assert_eq!(offered(Scope::MainOnly), [true, true, false, false, false]);
    assert_eq!(offered(Scope::TransitiveNoSystem), [true, true, true, true, false]);
    assert_eq!(offered(Scope::TransitiveAll), [true; 5]);
}

#[test]
fn clang_is_quoted_with_its_positions() {
    let errors = try_import("\nwidget make(void);", X86_64, Scope::MainOnly).err().unwrap();
    assert!(errors[0].message.ends_with("main.h:2:1: unknown type name 'widget'"), "{errors:?}");
    assert_eq!(codes(&header("#warning careful\n")), ["W0100"]);
}

#[test]
fn a_header_name_stays_a_name() {
    let request = Request {
        header: "a.h\"\nint x;",
        folder: "".as_ref(),
        triple: X86_64,
        arguments: &[],
        scope: Scope::MainOnly,
    };
    assert!(import(&request).err().unwrap()[0].message.contains("hold a quote"));
}
