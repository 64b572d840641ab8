"""Times a small Toy program under `-emit=jit`, beside mlir-opt and mlir-runner on its affine form.

Usage: python3 bench/toy.py [THRUSTC]
"""

import re
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = ROOT / "examples/toy/transpose.toy"
ROUNDS = 15
LOWERING = ["--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts"]


def best_seconds(pipeline: list[list[str]], text: str) -> float:
    """Each command of the pipeline reads what the one before it wrote."""
    times = []
    for _ in range(ROUNDS):
        start, stream = time.perf_counter(), text
        for command in pipeline:
            stream = subprocess.run(command, input=stream, capture_output=True, text=True, check=True).stdout
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    toyc = [sys.argv[1] if len(sys.argv) > 1 else str(ROOT / "target/release/thrustc"), "toy", str(PROGRAM)]
    print("| Flags | `-emit=jit` | `mlir-opt` and `mlir-runner` | Times as fast |\n|---|---|---|---|")
    for flags, level in (([], "-O0"), (["-opt"], "-O3")):
        affine = subprocess.run([*toyc, "-emit=mlir-affine", *flags], capture_output=True, text=True, check=True).stderr
        # MLIR's tools do not know `toy.print`, so they are spared the printing.
        affine = re.sub(r".*toy\.print.*\n", "", affine)
        ours = best_seconds([[*toyc, "-emit=jit", *flags]], "")
        runner = ["mlir-runner-22", level, "--entry-point-result=void"]
        theirs = best_seconds([["mlir-opt-22", *LOWERING], runner], affine)
        print(f"| {' '.join(flags) or 'none'} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
