//! Debug information, as gdb sees it.

use crate::project::Project;

const SHAPES: &str = "struct Point { x: s32, y: f64, next: ptr[Point] }
struct Pair[T] { first: T, second: T }
static mut calls: u32 = 40;
fn larger[T](pair: Pair[T]) T {
    calls++;
    if pair->first > pair->second { return pair->first; }
    return pair->second;
}
fn measure(point: Point, name: CString) s32 {
    var sides: array[u16; 3] = fixed[3, 4, 5];
    var total: s32 = point->x;
    {
        var total: bool = true;
        calls += total as u32;
    }
    total += larger(new Pair[s32] { first: 1, second: 8 });
    return total + sides->[2] as s32 + name->[0] as s32;
}
fn main() s32 @public {
    var origin := new Point { x: 7, y: 2.5, next: nullptr };
    var point := new Point { x: 1, y: -0.5, next: ref origin };
    return measure(point, \"square\") - 129;
}";

fn debug(project: &Project, flags: &str, commands: &[&str], expected: &[&str]) {
    project.thrustc(&format!("main.thrust -g {flags}")).ok();
    project.write("commands", &commands.join("\n"));
    let session = project.tool("env THRUST_DEVICE=cpu THRUST_THREADS=1 gdb -batch -nx -x commands ./a.out").ok();
    // With DWARF 5, gdb puts the directory before the name.
    let session = session.replace("./main.thrust", "main.thrust");
    let mut rest = session.as_str();
    for text in expected {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("no `{text}` in its place with `{flags}`:\n{session}")).1;
    }
}

#[test]
fn gdb_breaks_steps_and_prints() {
    #[rustfmt::skip]
    let commands = [
        "break main.thrust:14", "run", "print total", "print sides", "print point", "print *point.next", "next",
        "print total", "step", "print pair", "backtrace", "next", "print calls", "finish", "continue",
    ];
    #[rustfmt::skip]
    let expected = [
        "measure (point=..., name=", "\"square\") at main.thrust:14", "$1 = true", "$2 = {3, 4, 5}",
        "$3 = {x = 1, y = -0.5, next = 0x", "$4 = {x = 7, y = 2.5, next = 0x0}", "16\t", "$5 = 1",
        "larger[s32] (pair=...) at main.thrust:5", "$6 = {first = 1, second = 8}", "#1 ", "main.thrust:16",
        "#2 ", "main () at main.thrust:22", "6\t", "$7 = 42", "Value returned is $8 = 8", "exited normally",
    ];
    for version in ["v4", "v5"] {
        debug(&Project::new(SHAPES), &format!("-dbg-dwarf-version {version}"), &commands, &expected);
    }
}

#[test]
fn a_backtrace_shows_inlined_calls() {
    let project = Project::new(
        "static mut volatile seen: s32;\nfn note(n: s32) {\nseen = n;\n}
        fn main(argc: s32) s32 @public {\nnote(argc + 4);\nreturn 0;\n}",
    );
    let commands = ["break main.thrust:3", "run", "backtrace", "info frame"];
    debug(
        &project,
        "-O2 -dbg-for-inlining",
        &commands,
        &["#0  note (n=5)", "#1  main", "main.thrust:6", "inlined into"],
    );
}

#[test]
fn the_dwarf_is_well_formed() {
    let project = Project::new(SHAPES);
    for flags in ["-O0", "-O0 -dbg-dwarf-version v4", "-O3 -dbg-for-inlining -dbg-for-profiling", "-target aarch64"] {
        project.thrustc(&format!("-c main.thrust -g {flags}")).ok();
        project.tool("llvm-dwarfdump-22 --verify main.o").prints("No errors");
    }
}

#[test]
fn gdb_stops_inside_a_kernel() {
    let project = Project::new(
        "import std::gpu;
        fn scale(cells: ptr[f32], factor: f32) @kernel(4) {
            var at: u32 = gpu::globalId(0);
            cells->[at] = factor * at as f32;
        }
        fn main() s32 @public {
            var cells @dealloc := gpu::newBuffer[f32](4);
            gpu::launch(scale, gpu::items(4, 1, 1), cells, 2.5);
            gpu::wait();
            return 0;
        }",
    );
    let commands = ["break main.thrust:4", "run", "continue", "print at", "print factor", "backtrace 1"];
    debug(&project, "--devices cpu", &commands, &["$1 = 1", "$2 = 2.5", "#0 ", "scale", "main.thrust:4"]);
}
