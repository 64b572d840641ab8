//! The GCC back end's intrinsics give what LLVM's do, at the edges of every type.

use crate::project::{PRINTF, Project};

#[derive(Default)]
struct Comparison {
    declarations: String,
    checks: String,
    count: usize,
}

impl Comparison {
    /// Prints a checksum of `shown`, in which `r` is the result for the operands `x`, `y` and `z`.
    fn add(&mut self, name: &str, ty: &str, signature: &str, arguments: &str, shown: &str) {
        let id = self.count;
        self.count += 1;
        self.declarations += &format!("intrinsic(\"llvm.{name}\") op{id}{signature} @public;\n");
        self.checks += &format!(
            "sum = 0;
            for var i: usize = 0; i < 1000; i++; {{
                var x: {ty} = edges_{ty}->[i % 10]; var y: {ty} = edges_{ty}->[i / 10 % 10]; var z: {ty} = edges_{ty}->[i / 100];
                var r := op{id}({arguments});
                sum = mix(sum, {shown});
            }}
            printf(\"{name} %llx\\n\", sum);\n"
        );
    }

    fn integers(&mut self, bits: u32) {
        let (ty, wide) = (&format!("u{bits}"), "r as u128");
        let (top, all) = (format!("((1 as {ty}) << {})", bits - 1), format!("~(0 as {ty})"));
        let edges = format!("0, 1, 2, 7, 100, {top} - 1, {top}, {top} + 1, {all} / 3, {all}");
        self.declarations += &format!("static mut edges_{ty}: array[{ty}; 10] = fixed[{edges}];\n");
        let [one, two, three] = ["", ", b: T", ", b: T, c: T"].map(|more| format!("(a: T{more}) T").replace('T', ty));
        let flagged = format!("(a: {ty}, b: bool) {ty}");
        for (names, signature, arguments) in [
            (if bits == 8 { "ctpop bitreverse" } else { "ctpop bitreverse bswap" }, &one, "x"),
            ("abs ctlz cttz", &flagged, "x, false"),
            ("smax smin umax umin sadd.sat ssub.sat uadd.sat usub.sat", &two, "x, y"),
            ("sshl.sat ushl.sat", &two, &format!("x, y % {bits}")),
            ("fshl fshr", &three, "x, y, z"),
        ] {
            names.split(' ').for_each(|name| self.add(&format!("{name}.i{bits}"), ty, signature, arguments, wide));
        }
        self.declarations += &format!("struct Checked{bits} {{ value: {ty}, over: bool }}\n");
        for name in ["sadd", "ssub", "smul", "uadd", "usub", "umul"] {
            let (signature, shown) =
                (format!("(a: {ty}, b: {ty}) Checked{bits}"), "r->value as u128 * 3 + r->over as u128");
            self.add(&format!("{name}.with.overflow.i{bits}"), ty, &signature, "x, y", shown);
        }
        for name in ["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"] {
            let signature = format!("(a: NativeVector[{ty}; 3]) {ty}");
            self.add(&format!("vector.reduce.{name}.v3i{bits}"), ty, &signature, "native[x, y, z]", wide);
        }
    }

    fn floats(&mut self, ty: &str) {
        let edges = "0.0, -0.0, 0.5, -1.5, 2.5, 0.1, -3.0e30, 1.0 / 0.0, -1.0 / 0.0, 0.0 / 0.0";
        self.declarations += &format!("static mut edges_{ty}: array[{ty}; 10] = fixed[{edges}];\n");
        let [one, two, three] = ["", ", b: T", ", b: T, c: T"].map(|more| format!("(a: T{more}) T").replace('T', ty));
        for (names, signature, arguments, shown) in [
            ("fabs sqrt floor ceil trunc rint nearbyint round roundeven canonicalize", &one, "x", "r"),
            ("copysign minimum maximum", &two, "x, y", "r"),
            // Which of two zeros they give is left open.
            ("minnum maxnum", &two, "x, y", "r + 0.0"),
            ("fma", &three, "x, y, z", "r"),
        ] {
            for name in names.split(' ') {
                self.add(&format!("{name}.{ty}"), ty, signature, arguments, &format!("bits({shown})"));
            }
        }
    }
}

#[test]
fn both_back_ends_agree() {
    let mut comparison = Comparison::default();
    [8, 16, 32, 64, 128].into_iter().for_each(|bits| comparison.integers(bits));
    ["f32", "f64"].into_iter().for_each(|ty| comparison.floats(ty));
    let Comparison { declarations, checks, count } = comparison;
    let project = Project::new(&format!(
        "{PRINTF}{declarations}
        fn mix(sum: u64, more: u128) u64 {{ return (sum * 31 + more as u64) * 37 + (more >> 64) as u64; }}
        fn bits(x: f64) u128 {{ if x != x {{ return 1; }} return (deref (ref x) as ptr[u64]) as u128; }}
        fn main() s32 @public {{ var sum: u64; {checks} return 0; }}"
    ));
    let [llvm, gcc] =
        ["", "-gcc-backend"].map(|flag| project.thrustc(&format!("-jit -mode unstable main.thrust {flag}")).ok());
    assert_eq!([llvm.lines().count(), gcc.lines().count()], [count; 2]);
    let different: Vec<_> = llvm.lines().zip(gcc.lines()).filter(|(llvm, gcc)| llvm != gcc).collect();
    assert!(different.is_empty(), "{different:?}");
}
