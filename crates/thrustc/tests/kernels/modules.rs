//! What SPIR-V modules contain, and what the compiler refuses to put into one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;
use tempfile::TempDir;

use crate::tools::{quietly, valid_module};

const SAXPY: &str = "fn saxpy(a: f32, x: const ptr[f32], y: ptr[f32], n: u32) @kernel(256) {
    var i: u32 = gpu::globalId(0);
    if i < n { y->[i] += a * x->[i]; }
}";
const BYTES: &str = "fn triple(bytes: ptr[u8], wide: ptr[u64]) @kernel(64) {
    bytes->[gpu::globalId(0)] *= 3;
    wide->[gpu::globalId(0)] *= 3;
}";

struct Source(TempDir);

impl Source {
    /// The text starts on line 2.
    fn new(text: &str) -> Source {
        let source = Source(tempfile::tempdir().unwrap());
        std::fs::write(source.path(), format!("import std::gpu;\n{text}\n")).unwrap();
        source
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("kernels.thrust")
    }

    fn compiler(&self, flags: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_thrustc"));
        command.arg(self.path()).arg("--disable-all-warnings").args(flags.split_whitespace());
        command
    }

    /// The text of a valid module, as `spirv-dis` reads it.
    fn module_for(&self, environment: &str, flags: &str) -> String {
        let module = valid_module(&mut self.compiler(flags), environment, self.0.path()).unwrap();
        quietly(Command::new("spirv-dis").arg(module)).unwrap()
    }

    fn module(&self, flags: &str) -> String {
        self.module_for("vulkan1.1", flags)
    }

    fn emit(&self, form: &str) -> String {
        quietly(&mut self.compiler(&format!("-emit {form} -o -"))).unwrap()
    }

    #[track_caller]
    fn is_refused(&self, words: &[&str]) {
        let output = self.compiler("-emit spirv -o -").output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && output.stdout.is_empty(), "{errors}");
        words.iter().for_each(|word| assert!(errors.contains(word), "no `{word}` in\n{errors}"));
    }
}

/// What follows each use of an instruction, sorted.
fn operands<'a>(module: &'a str, op: &str) -> Vec<&'a str> {
    let mut found: Vec<&str> = module.lines().filter_map(|line| Some(line.split_once(&format!("{op} "))?.1)).collect();
    found.sort();
    found
}

fn indices_and_flags_demand_no_capability() {
    let module = Source::new(
        "struct Cell { isAlive: bool, age: u32 }
        fn age(cells: ptr[Cell], width: u32) @kernel(8, 8) {
            var i: usize = (gpu::globalId(1) as usize) * width + gpu::globalId(0);
            if cells->[i]->isAlive { cells->[i]->age += 1; }
        }",
    )
    .module("--spirv-features +Int8,+Int16,+Int64,+Float64,+ext:SPV_KHR_8bit_storage");
    assert_eq!(operands(&module, "OpCapability"), ["Shader"]);
    assert!(!module.contains("OpExtension"));
}

fn native_widths_are_used_only_when_allowed() {
    let source = Source::new(BYTES);
    let plain = source.module("");
    assert_eq!(operands(&plain, "OpCapability"), ["Shader"]);
    assert!(plain.contains("OpAtomicAnd") && plain.contains("OpAtomicOr"));
    assert_eq!(operands(&source.module("--spirv-features +Int8,+Int16"), "OpCapability"), ["Int8", "Shader"]);
    let flags = "--spirv-features +Int8,+Int64,+StorageBuffer8BitAccess";
    let native = source.module(flags);
    assert_eq!(operands(&native, "OpCapability"), ["Int64", "Int8", "Shader", "StorageBuffer8BitAccess"]);
    assert_eq!(operands(&native, "OpExtension"), ["\"SPV_KHR_8bit_storage\""]);
    assert!(!native.contains("OpAtomic") && !source.module_for("vulkan1.2", flags).contains("OpExtension"));
}

fn environments_and_memory_models() {
    let source = Source::new(SAXPY);
    for (environment, version) in [("vulkan1.1", "1.3"), ("vulkan1.2", "1.5"), ("vulkan1.3", "1.6")] {
        for (flag, model) in [("glsl450", "Logical GLSL450"), ("vulkan", "Logical Vulkan")] {
            let module = source.module_for(environment, &format!("--spirv-memory-model {flag}"));
            assert!(module.contains(&format!("; Version: {version}")));
            assert_eq!(operands(&module, "OpMemoryModel"), [model]);
        }
    }
}

fn floats_are_contracted_only_with_fast_math() {
    let flags = "--spirv-features +ext:SPV_KHR_float_controls";
    let strict = Source::new(SAXPY).module(flags);
    assert_eq!(strict.matches("NoContraction").count(), 2);
    assert!(strict.contains("SignedZeroInfNanPreserve 32") && strict.contains("RoundingModeRTE 32"));
    let fast = Source::new(&SAXPY.replace("@kernel", "@fastMath @kernel")).module(flags);
    assert!(!fast.contains("NoContraction") && !fast.contains("OpExtension"));
}

fn signed_remainders_are_written_out() {
    let text = "fn rest(a: ptr[s8], b: ptr[s32], c: ptr[s64]) @kernel(1) { a->[0] %= a->[1]; b->[0] %= 768; c->[0] %= c->[1]; }";
    let module = Source::new(text).module("--spirv-features +Int8,+Int64");
    assert!(module.contains("OpSDiv") && !module.contains("OpSRem") && !module.contains("OpSMod"));
}

fn equal_kernels_stay_apart_and_share_their_declarations() {
    let module = Source::new(&[SAXPY, &SAXPY.replace("saxpy", "twin")].join("\n")).module("");
    assert_eq!([operands(&module, "OpEntryPoint").len(), operands(&module, "OpFunction").len()], [2, 2]);
    assert!(module.contains("\"saxpy\"") && module.contains("\"twin\"") && !module.contains("OpFunctionCall"));
    let declarations = module.lines().filter_map(|line| Some(line.split_once(" = ")?.1));
    let declarations: Vec<&str> =
        declarations.filter(|it| it.starts_with("OpType") || it.starts_with("OpConstant")).collect();
    assert_eq!(declarations.len(), BTreeSet::from_iter(&declarations).len());
}

fn buffers_keep_their_types_and_may_alias() {
    let text = "struct Point { x: f32, y: f32, z: f32 }
        fn lift(from: const ptr[Point], to: ptr[Point], count: ptr[u32]) @kernel(1) { to->[1]->z = from->[2]->y; to->[0]->x = count->[0] as f32; }";
    let module = Source::new(text).module("-g");
    for decoration in
        ["ArrayStride 12", "2 Offset 8", "%from Aliased", "%to Aliased", "%count Binding 2", "%count NonWritable"]
    {
        assert!(module.contains(decoration), "no `{decoration}` in\n{module}");
    }
    assert!(!module.contains("%count Aliased"));
}

fn subgroups_are_used_only_when_allowed() {
    let source = Source::new("fn total(sums: ptr[u32]) @kernel(64) { sums->[0] = gpu::groupSum(gpu::localId(0)); }");
    assert!(!source.module("").contains("GroupNonUniform"));
    assert!(source.module("--spirv-features +GroupNonUniformArithmetic").contains("OpGroupNonUniformIAdd"));
}

fn fast_f64_mathematics_uses_no_f32_instruction() {
    let text = "fn wave(x: ptr[f64]) @kernel(1) @fastMath { x->[0] = gpu::exp(gpu::sin(x->[0])) + gpu::log(gpu::cos(x->[1])); }";
    let [double, single] =
        [text, &text.replace("f64", "f32")].map(|it| Source::new(it).module("--spirv-features +Float64"));
    for function in [" Exp ", " Sin ", " Log ", " Cos "] {
        assert!(single.contains(function) && !double.contains(function));
    }
}

fn names_and_lines_come_with_debug_information() {
    let source = Source::new(SAXPY);
    assert!(!source.module("").contains("OpName") && !source.module("").contains("OpLine"));
    let module = source.module("-g");
    assert!(module.contains("OpName %saxpy \"saxpy\"") && module.contains("OpName %y \"y\""));
    assert!(matches!(operands(&module, "OpString")[..], [file] if file.ends_with("kernels.thrust\"")));
    assert!(operands(&module, "OpLine").iter().any(|line| line.split(' ').nth(1) == Some("4")));
}

fn the_assembly_assembles() {
    let source = Source::new(&format!(
        "{SAXPY}\n{BYTES}\nfn root(x: ptr[f32]) @kernel(1) {{ x->[0] = gpu::sqrt(x->[1] - 0.5); }}"
    ));
    let [text, module] = ["text.spvasm", "text.spv"].map(|name| source.0.path().join(name));
    std::fs::write(&text, source.emit("spirv-asm")).unwrap();
    quietly(Command::new("spirv-as").args(["--target-env", "vulkan1.1", "-o"]).args([&module, &text])).unwrap();
    quietly(Command::new("spirv-val").args(["--target-env", "vulkan1.1"]).arg(module)).unwrap();
}

fn reflection_tells_how_to_bind() {
    let large = "fn large(flag: u8, table: array[u64; 16], to: ptr[u64]) @kernel(2, 3) { to->[0] = table->[flag]; }";
    let reflection: serde_json::Value = Source::new(&format!("{SAXPY}\n{large}")).emit("reflect").parse().unwrap();
    let (float, word) =
        (json!({ "type": "f32", "size": 4 }), json!({ "name": "n", "type": "u32", "size": 4, "offset": 4 }));
    let [saxpy, large] = [0, 1].map(|index| &reflection["kernels"][index]);
    assert_eq!(
        saxpy["buffers"][1],
        json!({ "name": "y", "set": 0, "binding": 1, "isWritten": true, "element": float })
    );
    assert_eq!([&saxpy["arguments"]["storage"], &saxpy["arguments"]["fields"][1]], [&json!("push-constants"), &word]);
    let block = &large["arguments"];
    assert_eq!(
        json!([large["groupSize"], block["binding"], block["size"], block["fields"][1]["offset"]]),
        json!([[2, 3, 1], 1, 136, 8])
    );
}

fn a_pointer_of_two_buffers_is_refused_with_its_calls() {
    Source::new(
        "fn bump(place: ptr[u32]) { place->[0] += 1; }
        fn either(a: ptr[u32], b: ptr[u32], n: u32) @kernel(1) { var p := a; if n > 0 { p = b; } bump(p); }",
    )
    .is_refused(&["E0202", "more than one variable or buffer", "kernels.thrust:2:", "`either` calls `bump`"]);
}

fn many_early_returns_do_not_nest() {
    let cases: String = (0..1100).map(|case| format!("if n == {case} {{ return {}; }}\n", case * 7 % 11)).collect();
    let text = format!(
        "fn pick(n: u32) u32 {{ {cases} return 0; }} fn look(x: ptr[u32]) @kernel(1) {{ x->[0] = pick(x->[1]); }}"
    );
    assert_eq!(operands(&Source::new(&text).module(""), "OpLoopMerge").len(), 1);
}

fn a_number_is_no_pointer() {
    Source::new("fn poke(address: u64) @kernel(1) { (address as ptr[u32])->[0] = 1; }")
        .is_refused(&["E0202", "make a pointer of a number"]);
}

fn f64_needs_its_capability() {
    let source = Source::new("fn halve(x: ptr[f64], by: f64) @kernel(1) {\nx->[0] *= by; }");
    source.is_refused(&["E0202", "+Float64", "kernels.thrust:3:"]);
    assert_eq!(operands(&source.module("--spirv-features +Float64"), "OpCapability"), ["Float64", "Shader"]);
}

fn a_file_without_kernels_gives_no_module() {
    Source::new("fn plain() @public {}").is_refused(&["no kernel"]);
}

macro_rules! trials {
    ($($test:ident),+ $(,)?) => {
        vec![$(Trial::test(concat!("modules::", stringify!($test)), || { $test(); Ok(()) })),+]
    };
}

pub fn trials() -> Vec<Trial> {
    trials![
        indices_and_flags_demand_no_capability,
        native_widths_are_used_only_when_allowed,
        environments_and_memory_models,
        floats_are_contracted_only_with_fast_math,
        signed_remainders_are_written_out,
        equal_kernels_stay_apart_and_share_their_declarations,
        buffers_keep_their_types_and_may_alias,
        subgroups_are_used_only_when_allowed,
        fast_f64_mathematics_uses_no_f32_instruction,
        names_and_lines_come_with_debug_information,
        the_assembly_assembles,
        reflection_tells_how_to_bind,
        a_pointer_of_two_buffers_is_refused_with_its_calls,
        many_early_returns_do_not_nest,
        a_number_is_no_pointer,
        f64_needs_its_capability,
        a_file_without_kernels_gives_no_module,
    ]
}
