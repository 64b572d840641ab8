#!/usr/bin/env python3
"""Times generated code and the compiler itself beside C compilers, and prints the ratios as tables."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import generate

HERE = Path(__file__).resolve().parent
CLANG = "clang-22"
C_FLAGS = ["-O3", "-march=native", "-ffp-contract=off"]
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: bytes


def run_once(command: Command) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def best_of(runs: int, commands: Sequence[Command]) -> list[Cost]:
    """The commands take turns, so that a change in the machine's load meets them all."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]


def require_agreement(name: str, costs: Sequence[Cost]) -> None:
    if len({cost.output for cost in costs}) != 1:
        raise SystemExit(f"{name}: the twins disagree: {[cost.output for cost in costs]}")


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def generated_code(thrustc: str, runs: int, names: list[str], with_gcc: bool) -> None:
    ours = [thrustc, "-O3", "-cpu", "native"]
    pairs = [(ours, CLANG), ([*ours, "-gcc-backend"], "gcc")][: 1 + with_gcc]
    print_head(
        "Program", *["Thrust, ms", "clang, ms", "Ratio", "`-gcc-backend`, ms", "gcc, ms", "Ratio"][: 3 * len(pairs)]
    )
    ratios: list[list[float]] = [[] for _ in pairs]
    for source in sorted((HERE / "programs").glob("*.thrust")):
        if names and source.stem not in names:
            continue
        programs = []
        for compiler, peer in pairs:
            programs += [[f"./{peer}-ours"], [f"./{peer}-twin"]]
            run_once([*compiler, source, "-o", f"{peer}-ours"])
            run_once([peer, *C_FLAGS, source.with_suffix(".c"), "-lm", "-o", f"{peer}-twin"])
        costs = best_of(runs, programs)
        require_agreement(source.stem, costs)
        cells = []
        for column, thrust, twin in zip(ratios, costs[::2], costs[1::2], strict=True):
            column.append(thrust.seconds / twin.seconds)
            cells += [f"{thrust.seconds * 1000:.0f}", f"{twin.seconds * 1000:.0f}", f"{column[-1]:.2f}"]
        print_row(source.stem, *cells)
    means = [["", "", f"**{statistics.geometric_mean(column):.2f}**"] for column in ratios]
    print_row("**geometric mean**", *[cell for cells in means for cell in cells])


def write(name: str, twins: generate.Twins) -> None:
    Path(f"{name}.thrust").write_text(twins.thrust)
    Path(f"{name}.c").write_text(twins.c)


def print_times(measure: str, first: Cost, second: Cost) -> None:
    cells = [f"{cost.seconds * 1000:.1f} ms" for cost in (first, second)]
    print_row(measure, *cells, f"{first.seconds / second.seconds:.2f}")


def compiler_speed(thrustc: str, runs: int) -> None:
    write("long", generate.many_functions(100_000))
    write("hello", generate.HELLO)
    print_head("Measure", "thrustc", "clang", "Ratio")
    ours, theirs = best_of(
        runs, [[thrustc, "-O0", "long.thrust", "-o", "ours"], [CLANG, "-O0", "long.c", "-o", "twin"]]
    )
    require_agreement("100,000 lines", best_of(1, [["./ours"], ["./twin"]]))
    print_times("`-O0` build of 100,000 lines", ours, theirs)
    memory = [f"{cost.megabytes:.0f} MB" for cost in (ours, theirs)]
    print_row("its peak memory", *memory, f"{ours.megabytes / theirs.megabytes:.2f}")
    checks = best_of(3 * runs, [[thrustc, "check", "long.thrust"], [CLANG, "-fsyntax-only", "long.c"]])
    print_times("`check` of the same", *checks)
    hellos = best_of(5 * runs, [[thrustc, "run", "hello.thrust"], [CLANG, "hello.c", "-o", "hello"]])
    print_times("`run` of hello world, beside building it", *hellos)


def scaling(thrustc: str, runs: int) -> None:
    print_head("Measure", "100,000 lines", "10,000 lines", "Ratio")
    for name, make in [("many functions", generate.many_functions), ("one function", generate.one_function)]:
        write("large", make(100_000))
        write("small", make(10_000))
        for command in ["-O0", "check"]:
            costs = best_of(runs, [[thrustc, command, f"{size}.thrust"] for size in ("large", "small")])
            print_times(f"{name}, `{command}`", *costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thrustc", type=Path, default=HERE.parents[1] / "target/release/thrustc")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--table", choices=["code", "compiler", "scaling"], help="print only this table")
    parser.add_argument("--no-gcc", action="store_true", help="leave out the GCC back end")
    parser.add_argument("programs", nargs="*", help="the programs of the first table; all by default")
    arguments = parser.parse_args()
    thrustc = str(arguments.thrustc.resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if arguments.table in (None, "code"):
            generated_code(thrustc, arguments.runs, arguments.programs, not arguments.no_gcc)
        if arguments.table in (None, "compiler"):
            compiler_speed(thrustc, arguments.runs)
        if arguments.table in (None, "scaling"):
            scaling(thrustc, arguments.runs)


if __name__ == "__main__":
    main()
