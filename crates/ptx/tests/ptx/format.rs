use thrust_ptx::{Module, parse};

use crate::{SAMPLES, shape};

#[track_caller]
fn formats(text: &str, expected: &str) {
    assert_eq!(parse(text).unwrap().to_string(), expected);
    assert_eq!(parse(expected).unwrap().to_string(), expected);
}

#[test]
fn the_samples_are_formatted_however_they_are_saved() {
    for (text, _) in SAMPLES {
        formats(text, text);
        formats(&format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t")), text);
    }
}

#[test]
fn alignment_is_printed_before_the_type() {
    formats(".align 8 .global .b8 x[8];", ".global .align 8 .b8 x[8];\n");
    formats(".func f(.param .align 8 .b8 x[8]);", ".func f(\n    .param .align 8 .b8 x[8]\n);\n");
}

#[test]
fn modifiers_and_constants_stay_as_written() {
    formats(
        ".entry k{add.f32.rn.ftz a,-1.50,0f7FC00001;and.b32 a,0xFFU,010;}",
        ".entry k\n{\n    add.f32.rn.ftz a, -1.50, 0f7FC00001;\n    and.b32 a, 0xFFU, 010;\n}\n",
    );
}

#[test]
fn a_comment_between_any_two_tokens_is_kept() {
    let text = Module { comments: Vec::new(), ..parse(SAMPLES[0].0).unwrap() }.to_string();
    let text = text.lines().filter(|line| !line.contains('"')).collect::<Vec<_>>().join("\n");
    for comment in [" /* note */ ", " // note\n"] {
        let commented = text.replace(' ', comment);
        let printed = parse(&commented).unwrap().to_string();
        let again = parse(&printed).unwrap();
        assert_eq!(again.comments.len(), text.matches(' ').count());
        assert_eq!(shape(&again.statements), shape(&parse(&text).unwrap().statements));
        assert_eq!(again.to_string(), printed);
    }
}

#[test]
fn long_lists_are_wrapped() {
    let text = format!(".global .u32 ones[] = {{{}}};", ["1"; 500].join(","));
    let printed = parse(&text).unwrap().to_string();
    assert!(printed.lines().all(|line| line.len() <= 120));
    assert_eq!(printed.matches('1').count(), 500);
}
