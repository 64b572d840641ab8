//! Messages and their places. `ptxas` has to refuse whatever is an error here.

use thrust_ptx::{Diagnostic, MAX_DIAGNOSTICS, MAX_NESTING, check, parse, parse_recovering};

use crate::{SAMPLES, kernel_of, module_of, ptxas};

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    let (module, mut found) = parse_recovering(text);
    found.extend(check(&module));
    found
}

/// As `«marked text» message; help`.
fn describe(text: &str) -> Vec<String> {
    let describe = |found: Diagnostic| {
        let help = found.help.map_or(String::new(), |help| format!("; {help}"));
        format!("«{}» {}{help}", &text[found.span.range()], found.message)
    };
    diagnostics(text).into_iter().map(describe).collect()
}

#[track_caller]
fn refused(text: &str, expected: &str) {
    assert_eq!(describe(text), [expected]);
    assert!(diagnostics(text)[0].is_error());
    assert!(ptxas::assemble(text, "sm_90a").is_err(), "ptxas accepts:\n{text}");
}

#[track_caller]
fn accepted(text: &str) {
    assert_eq!(ptxas::assemble(text, "sm_90a"), Ok(()));
    assert!(!diagnostics(text).iter().any(Diagnostic::is_error), "{:?}", describe(text));
}

#[test]
fn the_samples_are_valid() {
    for (text, architecture) in SAMPLES {
        assert_eq!(describe(text), [""; 0]);
        assert_eq!(ptxas::assemble(text, architecture), Ok(()));
    }
}

#[test]
fn syntax_errors_are_located() {
    refused(&kernel_of("mov.b32 %r0, 1\nret;"), "«» expected `,` or `;` at the end of the line");
    refused(&kernel_of("mov.f32 f, 1.0f;"), "«1.0f» `1.0f` is not a valid number");
    refused(
        &kernel_of("ld.u32 %r0, [%r1-4];"),
        "«-» expected `]`, found `-`; a negative offset is written `[base+-4]`",
    );
    refused(&kernel_of(".regs .b32 x;"), "«.regs» unknown directive `.regs`; did you mean `.reg`?");
    refused(&kernel_of(".maxnreg 4"), "«.maxnreg» `.maxnreg` belongs between a function's parameters and its body");
    refused(&module_of(".global .b8 .align 4 x[4];"), "«.align» `.align` must come before the type `.b8`");
    refused(&module_of(".entry k { ret;"), "«{» this `{` is never closed");
    refused(
        &module_of(".entry k .reqntid 1, 2, 3, 4 {}"),
        "«.reqntid 1, 2, 3, 4» `.reqntid` takes one to three extents",
    );
}

#[test]
fn unknown_opcodes_get_a_suggestion() {
    refused(&kernel_of("mvo.b32 %r0, 1;"), "«mvo» unknown opcode `mvo`; did you mean `mov`?");
    refused(&kernel_of("wgmma.fense;"), "«wgmma.fense» unknown opcode `wgmma.fense`; did you mean `wgmma.fence`?");
    refused(&kernel_of("frobnicate %r0;"), "«frobnicate» unknown opcode `frobnicate`");
    refused(&kernel_of("add.s32 %r0, %r1;"), "«add.s32 %r0, %r1;» `add` takes 3 operands, but has 2");
}

#[test]
fn an_unknown_modifier_is_only_a_warning() {
    let text = kernel_of("ld.globl.u32 %r0, [%r1];");
    assert_eq!(describe(&text), ["«.globl» unknown modifier `.globl` on `ld`; did you mean `.global`?"]);
    assert!(!diagnostics(&text)[0].is_error());
}

#[test]
fn names_must_be_declared_once() {
    refused(&kernel_of("mov.b32 %r4, 1;"), "«%r4» undeclared register `%r4`; `%r<4>` ends at `%r3`");
    refused(&kernel_of("mov.b32 %r0, %tod.x;"), "«%tod» undeclared register `%tod`; did you mean `%tid`?");
    refused(&kernel_of("@%done ret;"), "«%done» undeclared register `%done`");
    refused(&kernel_of("bra inner; { inner: ret; }"), "«inner» undeclared label `inner`");
    refused(&kernel_of("ld.global.u32 %r0, [table+4];"), "«table» undeclared symbol `table`");
    refused(&kernel_of("call helper;"), "«helper» undeclared function `helper`");
    refused(&kernel_of("t: .branchtargets way<2>; way0: ret;"), "«way<2>» undeclared label `way1`");
    refused(&kernel_of(".reg .b32 %r2;"), "«%r2» `%r2` is defined twice in this scope");
    refused(&kernel_of("again: again: ret;"), "«again» `again` is defined twice in this scope");
    refused(&module_of(".global .u64 first = later;\n.global .u32 later;"), "«later» undeclared symbol `later`");
}

#[test]
fn header_directives_may_conflict() {
    let entry = |directives: &str| module_of(&format!(".entry k() {directives} {{ ret; }}"));
    refused(&entry(".maxntid 64 .reqntid 32"), "«.reqntid 32» `.reqntid` conflicts with `.maxntid`");
    refused(
        &entry(".reqnctapercluster 2 .maxclusterrank 2"),
        "«.maxclusterrank 2» `.maxclusterrank` conflicts with `.reqnctapercluster`",
    );
    refused(
        &entry(".blocksareclusters"),
        "«.blocksareclusters» `.blocksareclusters` needs both `.reqntid` and `.reqnctapercluster`",
    );
    refused(&entry(".noreturn"), "«.noreturn» `.noreturn` is only for `.func`");
    refused(&entry(".reqntid 0"), "«.reqntid 0» `.reqntid` cannot be 0");
    refused(&module_of(".func f() .maxntid 1 { ret; }"), "«.maxntid 1» `.maxntid` is only for `.entry`");
    refused(
        &module_of(".func (.reg .b32 r) f() .noreturn { trap; }"),
        "«.noreturn» `.noreturn` conflicts with a result",
    );
    refused(".target sm_75\n", "«.target sm_75» a module starts with `.version`");
    refused(".version 8.0\n.target sm_75\n.address_size 48\n", "«.address_size 48» `.address_size` is 32 or 64");
    refused(
        ".version 8.0\n.target sm_75, texmode_unified, texmode_independent\n",
        "«texmode_independent» `texmode_independent` conflicts with `texmode_unified`",
    );
}

#[test]
fn debug_data_must_fit_its_width() {
    let section = |line: &str| module_of(&format!(".section .debug_str {{ start: {line} }}"));
    accepted(&section(".b8 -128, 255 .b16 -32768, 65535 .b32 -2147483648, 4294967295 .b32 start+2147483647"));
    refused(&section(".b8 256"), "«256» 256 is out of range for `.b8`, which takes -128 to 255 here");
    refused(&section(".b16 -32769"), "«-32769» -32769 is out of range for `.b16`, which takes -32768 to 65535 here");
    refused(&section(".b16 start"), "«start» a label needs `.b32` or `.b64`");
    assert_eq!(describe(&section(".b32 4294967296")).len(), 1);
}

#[test]
fn oddities_that_ptxas_takes_are_no_errors() {
    accepted(&kernel_of("add.f32.ftz.rn f, f, -.5;"));
    accepted(&kernel_of("add .s32 %r0 , %r1 , - 1 ;"));
    accepted(&kernel_of("bra later; { .reg .b32 %r<2>; bra later; } later: ret;"));
    accepted(&kernel_of(".reg .b32 add, ret; add.s32 add, ret, 1;"));
    accepted(&kernel_of("#line 3 \"a.cu\"\nret;"));
    accepted(&module_of(".func f()\n.func f();\n.func f() { ret; }"));
    accepted(&module_of(".align 4 .global .b8 bytes[4];"));
    accepted(&module_of(".entry k() .maxnreg 32 .maxnreg 64 { ret; }"));
}

#[test]
fn parsing_goes_on_after_an_error() {
    let text = module_of(".entry a(.param .u33 x) { ret; }\n.entry b {\n.reg .b32 %r<2;\nmov.b32 %r1 1;\nbra out;\n}");
    let expected = [
        "«.u33» expected a type such as `.b32`, found `.u33`; did you mean `.u32`?",
        "«;» expected `>`, found `;`",
        "«1» expected `,` or `;`, found `1`",
        "«out» undeclared label `out`",
    ];
    assert_eq!(describe(&text), expected);
}

#[test]
fn limits_end_the_parse() {
    let deep = 100 * MAX_NESTING as usize;
    for (before, repeated) in [("", "{"), ("mov.b32 %r0, ", "("), ("mov.b32 %r0, ", "1+"), ("mov.b32 ", "[")] {
        let errors = parse(&kernel_of(&(before.to_owned() + &repeated.repeat(deep)))).unwrap_err();
        assert_eq!(errors[0].message, "nested deeper than the limit of 200 levels");
        assert_eq!(errors.len(), 1);
    }
    assert_eq!(parse(&kernel_of(&"what;".repeat(1000))).unwrap_err().len(), MAX_DIAGNOSTICS);
}
