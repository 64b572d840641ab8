//! Both back ends give loops a fast version for when no index wraps and no store reaches the loop's own facts.
//! These loops do both, in some calls.

use crate::project::{PRINTF, Project};

const LOOPS: usize = 24;

struct Random(u64);

impl Random {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }
}

fn function(random: &mut Random, number: usize) -> String {
    let [counter, index] = [(); 2].map(|()| random.pick(&["u8", "s8", "u16", "s16"]));
    let (relation, sign) = random.pick(&["< +", "< +", "<= +", "> -", ">= -"]).split_once(' ').unwrap();
    let step = format!("i {sign}= {};", random.pick(&["1", "1", "2", "3"]));
    let bound = random.pick(&["end", "facts->[0]"]);
    let [read, written] = [(); 2].map(|()| {
        let form = random.pick(&["I", "I + K", "K - I", "I * K", "(I << 1) + F", "I + F", "F * K + I"]);
        form.replace('I', "(i as #)").replace('K', "(k as #)").replace('F', "(facts->[1] as #)").replace('#', index)
    });
    let store = format!("var to: {index} = {written}; cells->[to] = cells->[from] + 1;");
    let store = random.pick(&["#", "#", "if from != 9 { # }", "# sum += facts->[2] as u32;"]).replace('#', &store);
    let work = format!("var from: {index} = {read}; {store} sum += from as u32; fuel--; if fuel == 0 {{ break; }}");
    let test = format!("i {relation} {bound} as {counter}");
    let whole = match random.pick(&["for", "while"]) {
        "for" => format!("for var i := start as {counter}; {test}; {step} {{ {work} }}"),
        _ => format!("var i := start as {counter}; while {test} {{ {work} {step} }}"),
    };
    format!(
        "fn loop{number}(cells: ptr[s16], facts: ptr[s16], start: s16, end: s16, k: s16) u32 @noInline {{
            var sum: u32 = 0; var fuel: u32 = 300; {whole} return sum;
        }}\n"
    )
}

fn program(seed: u64) -> String {
    let mut random = Random(seed);
    let functions: String = (0..LOOPS).map(|number| function(&mut random, number)).collect();
    let calls: String = (0..LOOPS).map(|number| format!("try(loop{number});")).collect();
    format!(
        "{PRINTF}{functions}
        static mut memory: array[s16; 100000];
        static edges: array[s16; 8] = fixed[0, 5, 40, 126, 127, 255, -3, 32767];
        fn try(run: Fn[ptr[s16], ptr[s16], s16, s16, s16] -> u32) @noInline {{
            var sum: u32 = 0;
            for var n: usize = 0; n < 4096; n++; {{
                var facts: ptr[s16] = memory[32768 + edges->[n / 512] as s64];
                var end := edges->[n / 8 % 8];
                facts->[0] = end;
                facts->[1] = (n % 5) as s16;
                sum = sum * 31 + run(memory[32768], facts, edges->[n % 8], end, edges->[n / 64 % 8]);
            }}
            for var n: usize = 0; n < 100000; n++; {{ sum = sum * 31 + memory->[n] as u32; }}
            printf(\"%x\\n\", sum);
        }}
        fn main() s32 @public {{ {calls} return 0; }}"
    )
}

#[test]
fn fast_versions_do_what_the_loops_do() {
    let seeds = std::env::var("LOOP_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let project = Project::new(&program(seed));
        assert!(project.print("c", "-O3").contains("_trips"));
        let [plain, llvm, gcc] = ["-O0", "-O3", "-O3 -gcc-backend"].map(|flags| project.build_and_run(flags).ok());
        assert_eq!(plain.lines().count(), LOOPS);
        assert_eq!([&llvm, &gcc], [&plain; 2], "seed {seed}");
    }
}
