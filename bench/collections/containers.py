#!/usr/bin/env python3
"""Times std's containers beside Rust's, and what importing them adds to `thrustc run`."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Each part gets a process of its own, because glibc adapts its allocator to what a process has freed.
WORKLOADS = {
    "hashmap": ["5,000 integer keys", "1,000,000 integer keys", "word count"],
    "vector_string": ["push, map, filter, pop", "append", "split, join, replace"],
}

# Each of these prints one number, so that only the use of the library differs.
BARE = """fn printf(format: CString) s32 @arbitraryArgs @extern("printf");
fn main() s32 @public { printf("%d\\n", 7); return 0; }"""
IMPORTING = {
    "io and vector, unused": """import std::io; import std::collections::vector;
fn main() s32 @public { io::print("%d\\n", 7); return 0; }""",
    "io and hashmap, unused": """import std::io; import std::collections::hashmap;
fn main() s32 @public { io::print("%d\\n", 7); return 0; }""",
    "io and vector, used": """import std::io; import std::collections::vector;
fn main() s32 @public {
    var v @dealloc := vector::newVector[s32]();
    vector::push(ref v, 7); io::print("%d\\n", vector::pop(ref v)); return 0; }""",
    "io and hashmap, used": """import std::io; import std::collections::hashmap;
fn main() s32 @public {
    var m @dealloc := hashmap::newHashMap[s32, s32](); var key: s32 = 1;
    hashmap::insert(ref m, ref key, 7); io::print("%d\\n", deref hashmap::get(ref m, ref key)); return 0; }""",
}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(workload: str, thrustc: str, runs: int, folder: Path) -> None:
    programs = [folder / f"{workload}-thrust", folder / f"{workload}-rust"]
    output_of(thrustc, "-O3", "-cpu", "native", "-o", programs[0], HERE / f"{workload}.thrust")
    rust_flags = ["--edition=2024", "-Copt-level=3", "-Ctarget-cpu=native", "-Ccodegen-units=1", "-Cpanic=abort"]
    output_of("rustc", *rust_flags, "-o", programs[1], HERE / f"{workload}.rs")
    seconds: dict[str, list[list[float]]] = {}
    checksums: dict[str, str] = {}
    for _ in range(runs):
        for part in WORKLOADS[workload]:
            for side, program in enumerate(programs):
                checksum, took = output_of(program, part).split()
                if checksums.setdefault(part, checksum) != checksum:
                    raise SystemExit(f"{workload}, {part}: the two programs disagree")
                seconds.setdefault(part, [[], []])[side].append(float(took))
    rows = {part: (min(ours), min(theirs)) for part, (ours, theirs) in seconds.items()}
    rows[f"**{workload}**"] = (sum(row[0] for row in rows.values()), sum(row[1] for row in rows.values()))
    for part, (our_time, their_time) in rows.items():
        print(f"| {part} | {our_time * 1000:.0f} | {their_time * 1000:.0f} | {our_time / their_time:.2f} |")


def import_cost(thrustc: str, runs: int, folder: Path) -> None:
    sources = {"none": BARE, **IMPORTING}
    seconds: dict[str, list[float]] = {name: [] for name in sources}
    path = folder / "importing.thrust"
    for _ in range(runs):
        for name, source in sources.items():
            path.write_text(source)
            start = time.perf_counter()
            printed = subprocess.run([thrustc, "run", path], check=True, capture_output=True).stdout
            seconds[name].append(time.perf_counter() - start)
            if printed != b"7\n":
                raise SystemExit(f"{name}: printed {printed!r}")
    medians = {name: statistics.median(times) * 1000 for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"| {name} | {median:.1f} | {median - medians['none']:+.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thrustc", default=str(HERE.parents[1] / "target/release/thrustc"))
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("| Work | Thrust, ms | Rust, ms | Ratio |\n|---|---|---|---|")
        for workload in WORKLOADS:
            compare(workload, arguments.thrustc, arguments.runs, Path(folder))
        print("\n| Imports | `thrustc run`, ms | Added |\n|---|---|---|")
        import_cost(arguments.thrustc, 3 * arguments.runs, Path(folder))


if __name__ == "__main__":
    main()
