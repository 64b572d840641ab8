//! What the parser makes of the text, seen through its JSON.

use serde_json::{Value, json};
use thrust_ptx::*;

use crate::{SAMPLES, shape};

fn in_body(text: &str) -> Value {
    let text = format!(".entry k {{ {text} }}");
    shape(&parse(&text).unwrap().entries().next().unwrap().body.as_ref().unwrap().statements[0])
}

fn in_module(text: &str) -> Value {
    shape(&parse(text).unwrap().statements[0])
}

#[test]
fn modifiers_are_typed_in_any_order() {
    let modifiers = |text: &str| in_body(text)["instruction"]["modifiers"].clone();
    let load = json!([{"type": "u32"}, {"ordering": "relaxed"}, {"scope": "gpu"}, {"space": "shared::cta"}]);
    assert_eq!(modifiers("ld.u32.relaxed.gpu.shared::cta a, [b];"), load);
    assert_eq!(modifiers("setp.lo.u32 p, a, b;")[0], json!({"comparison": "lo"}));
    assert_eq!(modifiers("mul.lo.u32 d, a, b;")[0], json!({"flag": "lo"}));
    assert_eq!(modifiers("wgmma.mma_async.m64n8k16 a;")[0], json!({"matrix_shape": {"m": 64, "n": 8, "k": 16}}));
    assert_eq!(modifiers("tcgen05.mma.kind::tf32 a;")[0], json!({"setting": {"name": "kind", "value": "tf32"}}));
}

#[test]
fn every_opcode_parses_as_itself() {
    for opcode in Opcode::ALL {
        assert_eq!(in_body(&format!("{opcode}.b32 a;"))["instruction"]["opcode"], opcode.name());
    }
}

#[test]
fn operands_are_typed() {
    let operand = |text: &str| in_body(&format!("mov.b32 {text};"))["instruction"]["operands"][0].clone();
    let float = json!({"float": {"text": "1.5", "value": 1.5}});
    assert_eq!(operand("-1.5"), json!({"constant": {"unary": {"operator": "-", "value": float}}}));
    assert_eq!(operand("0f40200000")["constant"]["float"]["value"], 2.5);
    assert_eq!(operand("010")["constant"]["integer"]["value"], 8);
    assert_eq!(operand("1 + 2 * 3")["constant"]["binary"]["operator"], "+");
    assert_eq!(operand("%ctaid.y")["component"]["of"]["special"]["register"], "%ctaid");
    assert_eq!(operand("[a+4]")["address"]["offset"]["integer"]["value"], 4);
    assert_eq!(operand("[t, {x}]"), json!({"coordinates": [{"name": "t"}, {"vector": [{"name": "x"}]}]}));
    assert_eq!(operand("_|p"), json!({"pair": [{"sink": null}, {"name": "p"}]}));
}

#[test]
fn an_entry_may_be_a_prototype() {
    let module = parse(".extern .entry k(.param .u32 n);").unwrap();
    assert_eq!(module.functions().map(|function| function.parameters.len()).collect::<Vec<_>>(), [1]);
    assert_eq!(module.entries().count(), 0);
}

#[test]
fn declarations_may_stand_between_a_header_and_its_body() {
    let function = &in_module(".func f() .local .b8 x[4]; .pragma \"nounroll\"; { ret; }")["function"];
    assert_eq!(function["directives"][0]["kind"]["declaration"]["space"], "local");
    assert_eq!(function["directives"][1]["kind"]["pragma"][0]["kind"], "nounroll");
    assert_eq!(parse(".func f() .global .b8 x;").unwrap().statements.len(), 2);
}

#[test]
fn pragmas_are_typed() {
    let pragmas = in_body(r#".pragma "used_bytes_mask 0xf", "enable_smem_spilling", "frequency 7", "new thing";"#);
    let kinds: Value = pragmas["pragma"].as_array().unwrap().iter().map(|pragma| pragma["kind"].clone()).collect();
    assert_eq!(kinds, json!([{"used_bytes_mask": 15}, "enable_smem_spilling", {"frequency": 7}, "other"]));
    assert_eq!(pragmas["pragma"][3]["text"], "new thing");
}

#[test]
fn debug_directives_are_typed() {
    let inlining =
        json!({"function_name": {"text": "f"}, "offset": 2, "inlined_at": {"file": 4, "line": 5, "column": 6}});
    let loc = json!({"loc": {"file": 1, "line": 2, "column": 3, "inlining": inlining}});
    assert_eq!(in_body(".loc 1 2 3, function_name f+2, inlined_at 4 5 6"), loc);
    assert_eq!(in_module("@@DWARF .byte 1"), json!({"dwarf": ".byte 1"}));
    let values = json!([
        {"integer": {"negative": true, "magnitude": 1}},
        {"address": {"label": {"text": "a"}, "offset": 4}},
        {"difference": {"end": {"text": "b"}, "start": {"text": "a"}}},
    ]);
    assert_eq!(
        in_module(".section .debug_info { .b32 -1, a+4, b-a }")["section"]["lines"][0]["data"]["values"],
        values
    );
}

#[test]
fn spans_cover_their_nodes() {
    let text = SAMPLES[1].0;
    let module = parse(text).unwrap();
    module.entries().next().unwrap().body.as_ref().unwrap().walk(&mut |statement| {
        let StatementKind::Instruction(instruction) = &statement.kind else { return };
        assert_eq!(text[statement.span.range()], instruction.to_string());
        assert_eq!(&text[instruction.opcode_span.range()], instruction.opcode.name());
        instruction.modifiers.iter().for_each(|each| assert_eq!(text[each.span.range()], each.kind.to_string()));
        instruction.operands.iter().for_each(|each| assert_eq!(text[each.span.range()], each.to_string()));
    });
}
