"""Times tensor functions on the CPU from Python, beside NumPy and `jax.jit`. See docs/tensor-speed.md."""

import argparse
import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tensor_cases import HEADLINE, HELPERS, OTHERS, Case

# These slow OpenBLAS down, which reads them when it loads.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
numpy = importlib.import_module("numpy")
jax = importlib.import_module("jax")
jax.config.update("jax_enable_x64", True)

ROOT = Path(__file__).resolve().parent.parent
TURNS = 5
TURN_SECONDS = 0.06
# Each library's threads spin for a while after a call, and would slow the next library down.
SETTLE_SECONDS = 0.15
DTYPES = {"f32": "float32", "f64": "float64"}


@dataclass(frozen=True)
class Result:
    case: Case
    # Seconds.
    ours: float
    numpy: float
    jax: float
    compiling: float
    jax_first_call: float
    # Of the arguments and the result.
    bytes: int

    @property
    def ratio(self) -> float:
        return min(self.numpy, self.jax) / self.ours


def timed(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(calls: list[Callable[[], Any]]) -> list[float]:
    """For each call, the lowest of the medians of its turns."""
    medians: list[list[float]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, found in zip(calls, medians, strict=True):
            time.sleep(SETTLE_SECONDS)
            times = [timed(call)]
            while len(times) < 4 or sum(times) < TURN_SECONDS:
                times.append(timed(call))
            found.append(statistics.median(times[1:]))
    return [min(found) for found in medians]


def source(case: Case, run_time_extents: bool) -> str:
    def parameter(name: str, shape: tuple[int, ...]) -> str:
        # A run-time extent does not stretch, so a 1 stays.
        extents = ", ".join("_" if run_time_extents and extent > 1 else str(extent) for extent in shape)
        return f"{name}: Tensor[{case.element}; {extents}]"

    parameters = ", ".join(parameter(name, shape) for name, shape in case.parameters.items())
    helpers = "".join(text for name, text in HELPERS.items() if name in case.body)
    result = "s64" if "argmax" in case.body else case.element
    return f"import std::tensor;{helpers}\nfn run({parameters}) Tensor[{result}] @public {{\n{case.body}\n}}\n"


def build(options: argparse.Namespace, directory: Path, text: str) -> tuple[Any, float]:
    """The module, and the seconds that compiling it takes."""
    path = directory / f"case{len(list(directory.glob('*.thrust')))}.thrust"
    path.write_text(text)
    flags = ["-O3", "-cpu", options.cpu, "--devices", "cpu", "-emit", "python", "-o", path.stem]
    command = [options.thrustc, *flags, path.name]
    seconds = min(timed(partial(subprocess.run, command, cwd=directory, check=True)) for _ in range(2))
    importlib.invalidate_caches()
    return importlib.import_module(path.stem), seconds


def measure(options: argparse.Namespace, directory: Path, case: Case) -> Result:
    module, compiling = build(options, directory, source(case, options.run_time_extents))
    random = numpy.random.default_rng(1)
    arrays = [random.standard_normal(shape, DTYPES[case.element]) for shape in case.parameters.values()]
    on_device = jax.block_until_ready([jax.device_put(array) for array in arrays])
    jitted = jax.jit(partial(case.peer, jax.numpy))
    calls: list[Callable[[], Any]] = [
        partial(module.run, *arrays),
        partial(case.peer, numpy, *arrays),
        lambda: jitted(*on_device).block_until_ready(),
    ]
    first_call = timed(calls[2])
    ours, expected = calls[0](), calls[1]()
    numpy.testing.assert_allclose(ours, expected, atol=1e-4 * abs(expected).max())
    moved = sum(array.nbytes for array in [*arrays, ours])
    ours_seconds, numpy_seconds, jax_seconds = race(calls)
    return Result(case, ours_seconds, numpy_seconds, jax_seconds, compiling, first_call, moved)


def limits(directory: Path) -> tuple[float, float]:
    """On all cores: bytes read and written by a copy, and `f32` operations of fused multiply-adds, each per second."""
    program = directory / "limits"
    subprocess.run(["cc", "-O2", "-march=native", "-fopenmp", ROOT / "bench/limits.c", "-o", program], check=True)
    copy, flops = subprocess.run([program], capture_output=True, check=True).stdout.split()
    return float(copy), float(flops)


def row(result: Result, copy: float, peak: float) -> str:
    peak /= 2 if result.case.element == "f64" else 1
    by_memory, by_arithmetic = result.bytes / copy, result.case.flops / peak
    limit = f"{max(by_memory, by_arithmetic) * 1e3:#.3g} ({'copy' if by_memory > by_arithmetic else 'FMA'})"
    times = " | ".join(f"{seconds * 1e3:#.3g}" for seconds in (result.ours, result.numpy, result.jax))
    compiling = f"{result.compiling * 1e3:.0f} | {result.jax_first_call * 1e3:.0f}"
    return f"| {result.case.name} | {times} | {result.ratio:.2f} | {limit} | {compiling} |"


def chart(results: list[Result], path: Path) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "thrust"})
    figure, axes = pyplot.subplots(figsize=(8, 1 + 0.28 * len(results)), layout="constrained")
    axes.bar_label(
        axes.barh([result.case.name for result in results], [result.ratio for result in results]), fmt=" %.2f"
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("times as fast as the faster of NumPy and JAX")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thrustc", type=Path, default=ROOT / "target/release/thrustc")
    parser.add_argument("--cpu", default="native", help="the processor to compile for")
    parser.add_argument("--others", action="store_true", help="other shapes and expressions than the headline's")
    parser.add_argument("--only", default="", help="only cases whose name matches this regular expression")
    parser.add_argument("--run-time-extents", action="store_true", help="declare every extent as `_`")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    options.thrustc = options.thrustc.resolve()
    cases = [case for case in (OTHERS if options.others else HEADLINE) if re.search(options.only, case.name)]
    if not cases:
        parser.error(f"no case is called `{options.only}`")
    jax.jit(lambda x: x + 1)(1.0)  # JAX's first function also pays for starting JAX.
    with tempfile.TemporaryDirectory() as directory:
        sys.path.insert(0, directory)
        before = limits(Path(directory))
        results = [measure(options, Path(directory), case) for case in cases]
        copy, peak = map(max, before, limits(Path(directory)))
    print(f"Copy: {copy / 1e9:.0f} GB/s. Peak: {peak / 1e9:.0f} GFLOP/s in f32. Times are in milliseconds.\n")
    print("| Case | Thrust | NumPy | JAX | Ratio | Limit | Compiling | JAX's first call |\n" + "|---" * 8 + "|")
    print("\n".join(row(result, copy, peak) for result in results))
    ratios = [result.ratio for result in results]
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}. Lowest: {min(ratios):.2f}.")
    if options.chart:
        chart(results, options.chart)


if __name__ == "__main__":
    main()
