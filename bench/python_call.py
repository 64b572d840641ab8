#!/usr/bin/env python3
"""Times calls from Python on tiny tensors, beside NumPy. The argument is the compiler, `thrustc` by default."""

import importlib
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

SOURCE = """
import std::tensor;

fn add(a: Tensor[f32; _], b: Tensor[f32; _]) Tensor[f32] @public { return a + b; }

fn layer[B, I, O](x: Tensor[f32; B, I], w: Tensor[f32; I, O], bias: Tensor[f32; O]) Tensor[f32] @public {
    return tensor::maximum(tensor::matmul(x, w) + bias, 0.0);
}
"""
CALLS = 10_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, thrustc = Path(folder, "tiny.thrust"), sys.argv[1] if len(sys.argv) > 1 else "thrustc"
        source.write_text(SOURCE)
        subprocess.run([thrustc, "-O3", "-emit", "python", "-o", source.with_suffix(""), source], check=True)
        sys.path.insert(0, folder)
        tiny = importlib.import_module("tiny")
    names = {"tiny": tiny, "np": np, "v": np.ones(4, np.float32), "m": np.ones((4, 4), np.float32)}
    for call in ["tiny.add(v, v)", "v + v", "tiny.layer(m, m, v)", "np.maximum(m @ m + v, 0)"]:
        print(f"{call:26} {min(timeit.repeat(call, globals=names, number=CALLS)) / CALLS * 1e6:.2f} µs")


if __name__ == "__main__":
    main()
