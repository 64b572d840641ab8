"""What becomes one pass, as `-emit ir` shows it."""

import re

import numpy as np
import pytest

HELPERS = """
fn softmax(x: Tensor[f32]) Tensor[f32] @public { var e := exp(x - max(x, -1)); return e / sum(e, -1); }
fn normalise(x: Tensor[f32]) Tensor[f32] @public {
    var centred := x - mean(x, -1);
    return centred / sqrt(mean(centred * centred, -1) + 0.00001);
}
"""
CASES = [
    ("transpose(transpose(x))", []),
    ("reshape(reshape(x, dim(x, 0) * dim(x, 1)), dim(x, 0), dim(x, 1))", []),
    ("-(-x)", []),
    ("reshape(full(2.0, 6), 2, 3)", ["elementwise"]),
    ("tanh(x * y + row) * transpose(y) - 1.0", ["elementwise"]),
    ("concat(pad(exp(x), 0, 1, 1, 0.0), slice(y + 1.0, 0, 1, 3), 0) * 2.0", ["elementwise"]),
    ("slice(pad(x, 1, 1, 1, 0.0), 1, 0, 5) + slice(pad(x, 1, 1, 1, 0.0), 1, 2, 7)", ["elementwise"]),
    ("update(x, slice(x, 0, 2, dim(x, 0)) - slice(x, 0, 0, dim(x, 0) - 2), 1, 0)", ["elementwise"]),
    ("sqrt(sum(x * y, 0))", ["reduce"]),
    ("softmax(x * 0.5 + row)", ["rows"]),
    ("normalise(x) * row + row", ["rows"]),
    ("maximum(matmul(transpose(x), slice(y, 1, 1, 9)) + slice(row, 0, 0, 8), 0.0)", ["matmul"]),
    ("matmul(x, y) + matmul(x, y)", ["matmul"]),
    ("matmul(softmax(matmul(x, transpose(y)) * 0.125), y)", ["matmul", "rows", "matmul"]),
    ("(x - mean(x, 0)) / sqrt(mean((x - mean(x, 0)) * (x - mean(x, 0)), 0))", ["reduce", "reduce", "elementwise"]),
    ("exp(x) / sum(exp(x), 0)", ["elementwise", "reduce", "elementwise"]),
    ("(x + y) / sum(x + y, 0)", ["elementwise", "reduce", "elementwise"]),
    ("x * exp(row)", ["elementwise", "elementwise"]),
]


@pytest.mark.parametrize(("expression", "kinds"), CASES)
def test_an_expression_takes_these_passes(thrustc, expression, kinds):
    head = "fn f(x: Tensor[f32; _, _], y: Tensor[f32; _, _], row: Tensor[f32; _]) Tensor[f32] @public"
    source = f"{HELPERS}{head} {{ return {expression}; }}"
    source = re.sub(r"\b(?!softmax|normalise|f\()([a-z]+)\(", r"tensor::\1(", source)
    text = thrustc("-emit", "ir", "-o", "-", thrustc.write("fusion", source))
    assert re.findall(r"^group @\w+ (\w+)", text, re.MULTILINE) == kinds


def test_a_softmax_reads_its_input_at_one_place(thrustc):
    source = re.sub(r"\b(exp|max|sum|mean|sqrt)\(", r"tensor::\1(", HELPERS)
    source += "fn f(x: Tensor[f32; 4, 8, 100]) Tensor[f32] @public { return softmax(x); }"
    text = thrustc("-emit", "ir", "-o", "-", thrustc.write("fusion", source))
    assert "rows along i1 (i0 < 32, i1 < 100)" in text
    assert re.findall(r"in\d\[.*\]", text) == ["in0[i0*100 + i1]"]


def test_a_small_product_of_long_sums_is_cut_into_parts(thrustc):
    source = """
        fn gram(x: Tensor[f32; 2, 8209, 5]) Tensor[f32] @public {
            return tensor::matmul(tensor::permute(x, 0, 2, 1), x) + 1.0;
        }
    """
    x = np.random.default_rng(0).integers(-3, 4, (2, 8209, 5)).astype(np.float32)
    np.testing.assert_array_equal(thrustc.module("gram", source).gram(x), x.swapaxes(1, 2) @ x + 1)
    assert "(i0 < 16, i1 < 2, i2 < 5, i3 < 5, i4 < 513)" in thrustc("-emit", "ir", "-o", "-", "gram.thrust")
