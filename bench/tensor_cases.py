"""The cases of `tensors.py`: each in Thrust, and as one function that serves both NumPy and JAX."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Case:
    name: str
    parameters: dict[str, Shape]
    body: str
    # Takes `numpy` or `jax.numpy`, and then the parameters.
    peer: Callable[..., Any]
    # Multiplications and additions of matrix products.
    flops: int = 0
    element: str = "f32"


HELPERS = {
    "gelu": """
fn gelu(x: Tensor[f32]) Tensor[f32] {
    return 0.5 * x * (1.0 + tensor::tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
}""",
    "softmax": """
fn softmax(x: Tensor[f32]) Tensor[f32] {
    var e := tensor::exp(x - tensor::max(x, -1));
    return e / tensor::sum(e, -1);
}""",
}


def gelu(np: Any, x: Any) -> Any:
    return 0.5 * x * (1.0 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def softmax(np: Any, x: Any) -> Any:
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(np: Any, x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5) * gain + bias


def product(name: str, left: Shape, right: Shape, element: str = "f32") -> Case:
    flops = 2 * math.prod(left) * math.prod(right[1:])
    body = "return tensor::matmul(a, b);"
    return Case(f"{name}, {element}", {"a": left, "b": right}, body, lambda _, a, b: a @ b, flops, element)


CASES = [
    product("product 1024³", (1024, 1024), (1024, 1024)),
    product("product 1024³", (1024, 1024), (1024, 1024), "f64"),
    product("product 256³", (256, 256), (256, 256)),
    product("odd product 1000×1111×999", (1000, 1111), (1111, 999)),
    product("odd product 500×555×499", (500, 555), (555, 499), "f64"),
    product("skinny product 16×2048×2048", (16, 2048), (2048, 2048)),
    product("skinny product 16384×256×16", (16384, 256), (256, 16)),
    product("matrix by vector 4096²", (4096, 4096), (4096,)),
    product("matrix by vector 2048²", (2048, 2048), (2048,), "f64"),
    product("vector by matrix 768×3072", (768,), (768, 3072)),
    Case(
        "product 1024³ with bias and ReLU",
        {"a": (1024, 1024), "b": (1024, 1024), "bias": (1024,)},
        "return tensor::maximum(tensor::matmul(a, b) + bias, 0.0);",
        lambda np, a, b, bias: np.maximum(a @ b + bias, 0.0),
        2 * 1024**3,
    ),
    Case(
        "transposed product AᵀB 1024³",
        {"a": (1024, 1024), "b": (1024, 1024)},
        "return tensor::matmul(tensor::transpose(a), b);",
        lambda _, a, b: a.T @ b,
        2 * 1024**3,
    ),
    Case(
        "MLP with GELU 256×512×2048",
        {"x": (256, 512), "up": (512, 2048), "b": (2048,), "down": (2048, 512), "c": (512,)},
        "return tensor::matmul(gelu(tensor::matmul(x, up) + b), down) + c;",
        lambda np, x, up, b, down, c: gelu(np, x @ up + b) @ down + c,
        4 * 256 * 512 * 2048,
    ),
    Case(
        "attention 8×512×64",
        {"q": (8, 512, 64), "k": (8, 512, 64), "v": (8, 512, 64)},
        "return tensor::matmul(softmax(tensor::matmul(q, tensor::permute(k, 0, 2, 1)) * 0.125), v);",
        lambda np, q, k, v: softmax(np, q @ k.transpose(0, 2, 1) * 0.125) @ v,
        4 * 8 * 512 * 512 * 64,
    ),
    Case("softmax 4096×1024", {"x": (4096, 1024)}, "return softmax(x);", softmax),
    Case(
        "layer normalisation 4096×768",
        {"x": (4096, 768), "gain": (768,), "bias": (768,)},
        """var centred := x - tensor::mean(x, -1);
        return centred / tensor::sqrt(tensor::mean(centred * centred, -1) + 0.00001) * gain + bias;""",
        layer_norm,
    ),
    Case(
        "element-wise chain 2048²",
        {"a": (2048, 2048), "b": (2048, 2048), "c": (2048, 2048)},
        "return tensor::tanh(a * b + c) * tensor::exp(-a * a) + 0.5 * b;",
        lambda np, a, b, c: np.tanh(a * b + c) * np.exp(-a * a) + 0.5 * b,
    ),
    Case(
        "element-wise product of transposes 2048²",
        {"a": (2048, 2048), "b": (2048, 2048)},
        "return tensor::transpose(a) * tensor::transpose(b);",
        lambda np, a, b: np.multiply(a.T, b.T, order="C") if np.__name__ == "numpy" else a.T * b.T,
    ),
    Case(
        "column sums 4096²",
        {"x": (4096, 4096)},
        "return tensor::sum(x, 0);",
        lambda _, x: x.sum(0, keepdims=True),
    ),
    Case(
        "five-point stencil 2048²",
        {"x": (2048, 2048)},
        """var m := tensor::dim(x, 0);
        var n := tensor::dim(x, 1);
        var rows := tensor::slice(x, 0, 1, m - 1);
        var columns := tensor::slice(x, 1, 1, n - 1);
        return 0.2 * (tensor::slice(rows, 1, 1, n - 1) + tensor::slice(rows, 1, 0, n - 2) + tensor::slice(rows, 1, 2, n)
            + tensor::slice(columns, 0, 0, m - 2) + tensor::slice(columns, 0, 2, m));""",
        lambda _, x: 0.2 * (x[1:-1, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[:-2, 1:-1] + x[2:, 1:-1]),
    ),
]
