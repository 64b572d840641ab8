"""Error bounds, NaN and the infinities, on the CPU."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

FUNCTIONS = ["exp", "log", "tanh", "erf", "sin", "cos"]
ROUNDINGS = ["floor", "ceil", "round"]
TYPES = {"f32": np.float32, "f64": np.float64}
REDUCTIONS = ["sum", "min", "max", "argmin", "argmax"]


@pytest.fixture(scope="module")
def numbers(thrustc):
    source = "".join(
        f"fn {name}_{kind}(x: Tensor[{kind}; _]) Tensor[{kind}] @public {{ return tensor::{name}(x); }}\n"
        for name in FUNCTIONS + ROUNDINGS
        for kind in TYPES
    )
    for name in REDUCTIONS:
        result = "s64" if name.startswith("arg") else "f32"
        for axis in (0, 1):
            body = f"return tensor::{name}(x, {axis});"
            source += f"fn {name}{axis}(x: Tensor[f32; _, _]) Tensor[{result}] @public {{ {body} }}\n"
    for name in ("minimum", "maximum", "pow"):
        body = f"return tensor::{name}(a, b);"
        source += f"fn {name}(a: Tensor[f32; _, 1], b: Tensor[f32; _]) Tensor[f32] @public {{ {body} }}\n"
    source += """
        fn total(x: Tensor[f32; _]) f32 @public { return tensor::sumAll(x); }
        fn rows(x: Tensor[f64; _, _]) Tensor[f64] @public { return tensor::sum(x, 1); }
        fn noise(seed: u64, n: usize) Tensor[f32] @public { return tensor::random[f32](seed, n); }
        fn fine(seed: u64, n: usize) Tensor[f64] @public { return tensor::random[f64](seed, n); }
    """
    return thrustc.module("numbers_", source, ["-cpu", "native", "--devices", "cpu"])


def samples(dtype):
    rng, info = np.random.default_rng(1), np.finfo(dtype)
    anywhere = np.frombuffer(rng.bytes(40_000 * info.bits // 8), dtype)
    usual = [rng.uniform(-width, width, 20_000) for width in (0.3, 1, 5, 20, 110, 760, 1e4)]
    near_zeros = np.arange(1, 5000) * (np.pi / 2)
    ends = [np.log(info.max), np.log(info.smallest_normal), np.log(info.smallest_subnormal), 1]
    near_ends = [end * (1 + np.arange(-50, 50) * float(info.eps)) for end in ends]
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.min, info.smallest_subnormal, info.smallest_normal]
    return np.concatenate([anywhere, *(np.asarray(part, dtype) for part in [*usual, near_zeros, *near_ends, edges])])


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_within_4_ulp(numbers, name, kind):
    x = samples(TYPES[kind])
    found = getattr(numbers, f"{name}_{kind}")(x)
    with np.errstate(all="ignore"):
        # C's `erf` is itself off by up to one unit of an `f64`.
        exact = (
            np.vectorize(math.erf)(x.astype(np.float64))
            if name == "erf"
            else getattr(np, name)(x.astype(np.longdouble))
        )
        rounded = exact.astype(x.dtype)
        is_ordinary = np.isfinite(rounded) & (x != 0)
        errors = abs(found - exact)[is_ordinary] / np.spacing(abs(rounded))[is_ordinary]
    assert errors.max() <= 4, x[is_ordinary][errors.argmax()]
    np.testing.assert_array_equal(found[~is_ordinary], rounded[~is_ordinary])
    np.testing.assert_array_equal(np.signbit(found[x == 0]), np.signbit(rounded[x == 0]))


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", ROUNDINGS)
def test_rounding_is_numpys(numbers, name, kind):
    x = np.concatenate([samples(TYPES[kind]), np.arange(-40, 40, dtype=TYPES[kind]) / 4])
    x = x[~np.isnan(x)]
    assert getattr(numbers, f"{name}_{kind}")(x).tobytes() == getattr(np, name)(x).tobytes()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_meet_nan_and_infinities_as_numpy_does(numbers, name, axis):
    rng = np.random.default_rng(2)
    x = rng.choice([np.nan, np.inf, -np.inf, 1, 2, 3], (67, 131), p=[0.004, 0.004, 0.004, 0.3, 0.3, 0.388])
    x[5], x[:, 7] = -np.inf, np.inf
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(x, axis, keepdims=True)
    np.testing.assert_array_equal(getattr(numbers, f"{name}{axis}")(x.astype(np.float32)), expected)


@pytest.mark.parametrize(("name", "peer"), [("minimum", np.minimum), ("maximum", np.maximum), ("pow", np.power)])
def test_pairs_of_special_values(numbers, name, peer):
    x = np.float32([np.nan, -np.inf, -3, -1, -0.5, 0, 0.5, 1, 2, 7.25, np.inf])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(getattr(numbers, name)(x[:, None], x), peer(x[:, None], x), rtol=5e-7)


def test_a_long_sum_is_as_accurate_as_a_pairwise_one(numbers):
    x = np.full(6_000_001, 0.1, np.float32)
    exact = float(x[0]) * x.size
    assert abs(numbers.total(x) - exact) <= 2e-6 * exact
    np.testing.assert_allclose(numbers.sum0(x[1:].reshape(-1, 20)), (exact - 0.1) / 20, rtol=4e-6)
    np.testing.assert_array_max_ulp(numbers.rows(np.full((1, 6_000_000), 0.1)), np.array([[6e5]]), 20)


def test_a_sum_does_not_depend_on_the_threads(numbers, thrustc):
    script = "import numbers_ as n; print(n.total(n.noise(3, 3_000_017) - 0.5).hex())"
    alone = {**os.environ, "THRUST_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=alone, cwd=thrustc.folder, text=True)
    assert printed.strip() == numbers.total(numbers.noise(3, 3_000_017) - 0.5).hex()


@pytest.mark.parametrize("name", ["noise", "fine"])
def test_random_numbers_are_uniform_and_unrelated(numbers, name):
    x, y = (getattr(numbers, name)(seed, 200_000) for seed in (1, 2))
    assert x.min() >= 0
    assert x.max() < 1
    assert abs(np.histogram(x, 20, (0, 1))[0] / 10_000 - 1).max() < 0.05
    assert abs(np.corrcoef([x[1:], x[:-1], y[1:], y[:-1]]) - np.eye(4)).max() < 0.01
