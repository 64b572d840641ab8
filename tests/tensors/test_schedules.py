"""Each of the CPU's schedules, on shapes that reach its blocks, remainders and threads."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def with_nans(a):
    return np.where(a > 3.5, np.nan, a)


SOFTMAX = """fn softmax(x: Tensor[f32]) Tensor[f32] {
    var e := tensor::exp(x - tensor::max(x, -1));
    return e / tensor::sum(e, -1);
}
"""
NANS = "tensor::select(a > 3.5, tensor::sqrt(-a), a)"
PRODUCTS = [
    ((1, 70), (70, 300)),
    ((2, 70), (70, 5)),
    ((13, 300), (300, 1100)),
    ((9, 0), (0, 9)),
    ((203, 1100), (1100, 150)),
]
MATRICES = [((1, 1),), ((5, 3),), ((300, 7),), ((3, 40001),), ((20011, 3),), ((9, 4200),), ((257, 301),)]

# The expression, its meaning, and shapes for `a` and `b`. The last shapes are also compiled as constants.
CASES = {
    "product": ("tensor::maximum(tensor::matmul(a, b), 0.0)", lambda a, b: np.maximum(a @ b, 0), PRODUCTS),
    "turned_product": (
        "tensor::matmul(tensor::transpose(a), tensor::transpose(b))",
        lambda a, b: a.T @ b.T,
        [(a[::-1], b[::-1]) for a, b in PRODUCTS],
    ),
    "dots": ("tensor::matmul(a, tensor::transpose(b))", lambda a, b: a @ b.T, [(a, b[::-1]) for a, b in PRODUCTS]),
    "few_rows": ("tensor::tanh(tensor::matmul(a, b))", lambda a, b: np.tanh(a @ b), [((15, 50), (50, 45001))]),
    "shallow_product": ("tensor::matmul(a, b) - 1.0", lambda a, b: a @ b - 1, [((300, 90), (90, 1500))]),
    "covariance": (
        "tensor::matmul(tensor::transpose(a), a) + b",
        lambda a, b: a.T @ a + b,
        [(shape, shape[1:]) for shape in [(0, 5), (3, 2), (40, 70), (9000, 30), (700, 333)]],
    ),
    "gram_matrices": (
        "tensor::matmul(a, tensor::permute(a, 0, 2, 1))",
        lambda a: a @ a.transpose(0, 2, 1),
        [((30, 7, 9),), ((1, 200, 1100),), ((2, 192, 130),)],
    ),
    "batches": ("tensor::matmul(a, b)", np.matmul, [((500, 4, 3), (500, 3, 5)), ((3, 50, 40), (3, 40, 33))]),
    "transposed": ("tensor::transpose(a) * 2.0", lambda a: a.T * 2, MATRICES),
    "large_transposes": (
        "tensor::transpose(a) - tensor::transpose(b)",
        lambda a, b: a.T - b.T,
        [(shape, shape) for shape in [(1030, 1029), (1601, 1700), (1616, 1700)]],
    ),
    "scaled": ("a * b", np.multiply, [((70000, 3), (3,)), ((7, 1), (1,)), ((9, 8), (8,)), ((50, 37), (37,))]),
    "woven": ("tensor::permute(a, 1, 2, 0) * b", lambda a, b: a.transpose(1, 2, 0) * b, [((3, 101, 203), (3,))]),
    "woven_in_place": (
        "tensor::tanh(tensor::cumsum(a, 0) * b)",
        lambda a, b: np.tanh(a.cumsum(0) * b),
        [((99, 5), (5,))],
    ),
    "unwoven": ("tensor::permute(a, 2, 0, 1)", lambda a: a.transpose(2, 0, 1), [((301, 203, 3),)]),
    "padded": ("tensor::pad(a, 1, 19, 2, 7.0)", lambda a: np.pad(a, ((0, 0), (19, 2)), constant_values=7), MATRICES),
    "softmax_of_rows": ("softmax(a)", softmax, MATRICES),
    "short_softmax_in_place": (
        "softmax(tensor::cumsum(a, 0) * 0.01 + softmax(a))",
        lambda a: softmax(a.cumsum(0) * 0.01 + softmax(a)),
        [((70, 16),), ((70, 17),), ((1001, 10),)],
    ),
    "column_variance": (
        "tensor::mean((a - tensor::mean(a, 0)) * (a - tensor::mean(a, 0)), 0)",
        lambda a: a.var(0, keepdims=True),
        MATRICES,
    ),
    "short_rows": ("tensor::sum(a * a, 1)", lambda a: (a * a).sum(1, keepdims=True), MATRICES[:5]),
    "total": ("tensor::sum(a, 0)", lambda a: a.sum(keepdims=True), [((0,),), ((77,),), ((300007,),)]),
    "row_argmax": (f"tensor::argmax({NANS}, 1)", lambda a: with_nans(a).argmax(1, keepdims=True), MATRICES),
    "row_argmin_of_ties": (
        "tensor::argmin(tensor::round(a), 1)",
        lambda a: a.round().argmin(1, keepdims=True),
        [*MATRICES, ((5000, 13),)],
    ),
    "column_argmin": (f"tensor::argmin({NANS}, 0)", lambda a: with_nans(a).argmin(0, keepdims=True), MATRICES),
    "row_min": (f"tensor::min({NANS}, 1)", lambda a: with_nans(a).min(1, keepdims=True), [*MATRICES, ((5000, 13),)]),
    "column_max": (f"tensor::max({NANS}, 0)", lambda a: with_nans(a).max(0, keepdims=True), MATRICES),
    "row_scan": ("tensor::cumsum(a, 1)", lambda a: a.cumsum(1), MATRICES),
    "column_scan": ("tensor::cumsum(a, 0)", lambda a: a.cumsum(0), MATRICES),
}


def function(name, expression, shapes, extent):
    parameters = [f"{p}: Tensor[f32; {', '.join(map(extent, shape))}]" for p, shape in zip("ab", shapes, strict=False)]
    result = "s64" if "::arg" in expression else "f32"
    return f"fn {name}({', '.join(parameters)}) Tensor[{result}] @public {{ return {expression}; }}\n"


def source(fixed):
    """Each case with run-time extents, and those that are `fixed` with constant ones too."""
    loose = [function(name, case[0], case[2][-1], lambda _: "_") for name, case in CASES.items()]
    constant = [function(f"fixed_{name}", CASES[name][0], CASES[name][2][-1], str) for name in fixed]
    return SOFTMAX + "".join(loose + constant)


def check(module):
    """Gives a digest of all results."""
    digest, random = hashlib.sha256(), np.random.default_rng(0)
    for name, (_, meaning, all_shapes) in CASES.items():
        calls = [(name, shapes) for shapes in all_shapes]
        calls += [(f"fixed_{name}", all_shapes[-1])] if hasattr(module, f"fixed_{name}") else []
        for called, shapes in calls:
            arrays = [random.standard_normal(shape, np.float32) for shape in shapes]
            found, expected = getattr(module, called)(*arrays), meaning(*(array.astype(float) for array in arrays))
            tolerance = 0 if found.dtype == np.int64 else 2e-5 * np.nan_to_num(abs(expected)).max()
            np.testing.assert_allclose(found, expected, atol=tolerance, err_msg=f"{called} {shapes}")
            digest.update(found.tobytes())
    return digest.hexdigest()


@pytest.mark.parametrize("cpu", ["native", "x86-64", "x86-64-v3"])
def test_schedules_agree_with_numpy_on_any_number_of_threads(thrustc, cpu):
    text = source(CASES if cpu == "native" else ["product", "woven"])
    module = thrustc.module("schedules_" + cpu.replace("-", "_"), text, ["-cpu", cpu, "--devices", "cpu"])
    environment = {**os.environ, "THRUST_THREADS": "1", "PYTHONPATH": str(thrustc.folder)}
    assert subprocess.check_output([sys.executable, __file__, module.__name__], env=environment, text=True) == check(
        module
    )


@pytest.mark.parametrize("columns", [17, 33])
def test_a_narrowed_lone_lane_leaves_the_next_row_alone(thrustc, columns):
    pairs = [("s64", "s32"), ("s64", "s8"), ("s32", "s16"), ("s32", "s8"), ("s16", "s8")]
    source = "".join(
        f"fn {wide}_{narrow}(a: Tensor[{wide}; 20000, {columns}], b: Tensor[{wide}; 20000, 1]) Tensor[{narrow}] @public"
        f" {{ return tensor::cast[{narrow}](a + b); }}\n"
        for wide, narrow in pairs
    )
    module = thrustc.module(f"narrowed{columns}", source)
    # A second call takes its tasks in the other order.
    for wide, narrow in np.repeat(pairs, 2, 0):
        ones = np.ones((20000, columns), f"int{wide[1:]}")
        assert (getattr(module, f"{wide}_{narrow}")(ones, ones[:, :1]) == 2).all()


def test_without_a_processor_each_version_is_carried(thrustc):
    source = "fn twice(a: Tensor[f32; _]) Tensor[f32] @public { return a + a; }"
    assert thrustc.module("versions", source, ["--devices", "cpu"]).twice(np.ones(99, np.float32)).tolist() == [2] * 99
    assembly = thrustc("-O1", "--devices", "cpu", "-print", "asm", "versions.thrust")
    assert all(register in assembly for register in ("xmm", "ymm", "zmm"))


def test_one_object_holds_all_that_its_groups_call(thrustc):
    body = "return (tensor::sumAll(tensor::sin(tensor::iota[f32](2) * 100000000.0)) * 100.0) as s32;"
    thrustc(
        "-O1", "--devices", "cpu", "-c", "-o", "sine.o", thrustc.write("sine", f"fn main() s32 @public {{ {body} }}")
    )
    thrustc("sine.o", "-o", "sine")
    assert subprocess.run([thrustc.folder / "sine"], check=False).returncode == int(100 * np.sin(1e8))


def test_neon_has_a_product_of_its_own(thrustc):
    path = thrustc.write("neon", function("product", "tensor::matmul(a, b)", PRODUCTS[-1], str))
    assembly = thrustc("-O1", "--devices", "cpu", "-target-triple", "aarch64-unknown-linux-gnu", "-print", "asm", path)
    assert assembly.count("fmla") >= 24


def test_what_follows_a_product_leaves_its_sums_in_registers(thrustc):
    text = function("run", "tensor::erf(tensor::tanh(tensor::matmul(a, b)))", [(96, 512), (512, 256)], str)
    assembly = thrustc("-O1", "--devices", "cpu", "-cpu", "x86-64-v4", "-print", "asm", thrustc.write("fused", text))
    loops = [block for block in assembly.split(".LBB") if block.count("vfmadd231ps") >= 24 and "vdivps" not in block]
    assert loops
    assert not any("Spill" in block or "Reload" in block for block in loops)


def test_a_large_output_is_whole(thrustc):
    module = thrustc.module(
        "large", "fn run(a: Tensor[f32; _, 1], b: Tensor[f32; _]) Tensor[f32] @public { return a + b; }"
    )
    a, b = np.arange(2100, dtype=np.float32)[:, None], np.arange(4099, dtype=np.float32)
    np.testing.assert_array_equal(module.run(a, b), a + b)


@pytest.mark.parametrize("stage", ["mlir", "mlir-affine", "mlir-llvm"])
def test_mlir_opt_reads_each_stage(thrustc, stage):
    functions = [function(name, CASES[name][0], CASES[name][2][-1], str) for name in ("product", "softmax_of_rows")]
    path = thrustc.write("stages", SOFTMAX + "".join(functions))
    text = thrustc("--devices", "cpu", "-print", stage, path)
    assert ("affine.for" in text) == (stage != "mlir-llvm")
    subprocess.run(["mlir-opt-22", "-o", os.devnull], input=text, text=True, check=True)


if __name__ == "__main__":
    print(check(__import__(sys.argv[1])), end="")
