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


def times(*shape: int) -> str:
    """A shape as a name shows it."""
    powers = {2: "²", 3: "³"}
    is_even = len(set(shape)) == 1 and len(shape) in powers
    return f"{shape[0]}{powers[len(shape)]}" if is_even else "×".join(map(str, shape))


def product(name: str, left: Shape, right: Shape, element: str = "f32") -> Case:
    columns = right[-1:] if len(right) > 1 else ()
    name, flops = f"{name} {times(*left, *columns)}, {element}", 2 * math.prod([*left, *columns])
    body = "return tensor::matmul(a, b);"
    return Case(name, {"a": left, "b": right}, body, lambda _, a, b: a @ b, flops, element)


def dense_layer(m: int, k: int, n: int) -> Case:
    return Case(
        f"product {times(m, k, n)} with bias and ReLU",
        {"a": (m, k), "b": (k, n), "bias": (n,)},
        "return tensor::maximum(tensor::matmul(a, b) + bias, 0.0);",
        lambda np, a, b, bias: np.maximum(a @ b + bias, 0.0),
        2 * m * k * n,
    )


def left_transposed(m: int, k: int, n: int) -> Case:
    name, body = f"transposed product AᵀB {times(m, k, n)}", "return tensor::matmul(tensor::transpose(a), b);"
    return Case(name, {"a": (k, m), "b": (k, n)}, body, lambda _, a, b: a.T @ b, 2 * m * k * n)


def mlp(rows: int, width: int, hidden: int) -> Case:
    return Case(
        f"MLP with GELU {times(rows, width, hidden)}",
        {"x": (rows, width), "up": (width, hidden), "b": (hidden,), "down": (hidden, width), "c": (width,)},
        "return tensor::matmul(gelu(tensor::matmul(x, up) + b), down) + c;",
        lambda np, x, up, b, down, c: gelu(np, x @ up + b) @ down + c,
        4 * rows * width * hidden,
    )


def attention(heads: int, length: int, width: int) -> Case:
    return Case(
        f"attention {times(heads, length, width)}",
        dict.fromkeys("qkv", (heads, length, width)),
        "return tensor::matmul(softmax(tensor::matmul(q, tensor::permute(k, 0, 2, 1)) * 0.125), v);",
        lambda np, q, k, v: softmax(np, q @ k.transpose(0, 2, 1) * 0.125) @ v,
        4 * heads * length * length * width,
    )


def row_softmax(*shape: int) -> Case:
    return Case(f"softmax {times(*shape)}", {"x": shape}, "return softmax(x);", softmax)


def normalisation(rows: int, width: int) -> Case:
    return Case(
        f"layer normalisation {times(rows, width)}",
        {"x": (rows, width), "gain": (width,), "bias": (width,)},
        """var centred := x - tensor::mean(x, -1);
        return centred / tensor::sqrt(tensor::mean(centred * centred, -1) + 0.00001) * gain + bias;""",
        layer_norm,
    )


def chain(*shape: int) -> Case:
    return Case(
        f"element-wise chain {times(*shape)}",
        dict.fromkeys("abc", shape),
        "return tensor::tanh(a * b + c) * tensor::exp(-a * a) + 0.5 * b;",
        lambda np, a, b, c: np.tanh(a * b + c) * np.exp(-a * a) + 0.5 * b,
    )


def in_rows(np: Any, x: Any) -> Any:
    """NumPy would leave a transpose as a view."""
    return np.ascontiguousarray(x) if np.__name__ == "numpy" else x


def transposes(*shape: int, element: str = "f32") -> Case:
    return Case(
        f"element-wise product of transposes {times(*shape)}, {element}",
        dict.fromkeys("ab", shape),
        "return tensor::transpose(a) * tensor::transpose(b);",
        lambda np, a, b: np.multiply(a.T, b.T, order="C") if np.__name__ == "numpy" else a.T * b.T,
        element=element,
    )


def column_sums(*shape: int) -> Case:
    name = f"column sums {times(*shape)}"
    return Case(name, {"x": shape}, "return tensor::sum(x, 0);", lambda _, x: x.sum(0, keepdims=True))


def stencil(*shape: int) -> Case:
    return Case(
        f"five-point stencil {times(*shape)}",
        {"x": shape},
        """var m := tensor::dim(x, 0);
        var n := tensor::dim(x, 1);
        var rows := tensor::slice(x, 0, 1, m - 1);
        var columns := tensor::slice(x, 1, 1, n - 1);
        return 0.2 * (tensor::slice(rows, 1, 1, n - 1) + tensor::slice(rows, 1, 0, n - 2) + tensor::slice(rows, 1, 2, n)
            + tensor::slice(columns, 0, 0, m - 2) + tensor::slice(columns, 0, 2, m));""",
        lambda _, x: 0.2 * (x[1:-1, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[:-2, 1:-1] + x[2:, 1:-1]),
    )


def expression(name: str, shapes: list[Shape], text: str, peer: Callable[..., Any], element: str = "f32") -> Case:
    """Of `a`, `b` and so on."""
    name = f"{name} {times(*shapes[0])}"
    return Case(name, dict(zip("abc", shapes, strict=False)), f"return {text};", peer, element=element)


def permutation(shape: Shape, *axes: int) -> Case:
    text = f"tensor::permute(a, {', '.join(map(str, axes))})"
    return expression(f"permute {axes}", [shape], text, lambda np, a: in_rows(np, a.transpose(axes)))


HEADLINE = [
    product("product", (1024, 1024), (1024, 1024)),
    product("product", (1024, 1024), (1024, 1024), "f64"),
    product("product", (256, 256), (256, 256)),
    product("odd product", (1000, 1111), (1111, 999)),
    product("odd product", (500, 555), (555, 499), "f64"),
    product("skinny product", (16, 2048), (2048, 2048)),
    product("skinny product", (16384, 256), (256, 16)),
    product("matrix by vector", (4096, 4096), (4096,)),
    product("matrix by vector", (2048, 2048), (2048,), "f64"),
    product("vector by matrix", (768,), (768, 3072)),
    dense_layer(1024, 1024, 1024),
    left_transposed(1024, 1024, 1024),
    mlp(256, 512, 2048),
    attention(8, 512, 64),
    row_softmax(4096, 1024),
    normalisation(4096, 768),
    chain(2048, 2048),
    transposes(2048, 2048),
    column_sums(4096, 4096),
    stencil(2048, 2048),
]

OTHERS = [
    product("product", (64, 64), (64, 64)),
    product("product", (128, 128), (128, 128), "f64"),
    product("product", (512, 512), (512, 512)),
    product("product", (2048, 2048), (2048, 2048)),
    product("odd product", (97, 131), (131, 113)),
    product("odd product", (333, 777), (777, 200)),
    product("skinny product", (4096, 64), (64, 4096)),
    product("skinny product", (64, 4096), (4096, 4096)),
    product("skinny product", (4, 1024), (1024, 4096)),
    product("skinny product", (4096, 4096), (4096, 8)),
    product("skinny product", (100000, 32), (32, 32), "f64"),
    product("skinny product", (64, 50000), (50000, 64)),
    product("batched product", (256, 32, 32), (256, 32, 32)),
    product("batched product", (20000, 4, 4), (20000, 4, 4)),
    product("matrix by vector", (1000, 1111), (1111,)),
    product("matrix by vector", (100000, 40), (40,)),
    product("vector by matrix", (4096,), (4096, 4096)),
    dense_layer(128, 784, 256),
    left_transposed(48, 100000, 48),
    left_transposed(300, 2000, 500),
    expression("product ABᵀ", [(768, 1024)] * 2, "tensor::matmul(a, tensor::transpose(b))", lambda _, a, b: a @ b.T),
    expression("product AᵀA", [(4096, 512)], "tensor::matmul(tensor::transpose(a), a)", lambda _, a: a.T @ a),
    mlp(16, 768, 3072),
    mlp(2048, 128, 512),
    attention(1, 2048, 64),
    attention(96, 128, 32),
    row_softmax(64, 50257),
    row_softmax(200000, 10),
    row_softmax(64, 128),
    normalisation(100000, 20),
    normalisation(128, 1000),
    chain(1000, 111),
    transposes(1000, 1111, element="f64"),
    column_sums(1000000, 3),
    column_sums(50000, 40),
    column_sums(1000, 1111),
    stencil(500, 555),
    permutation((128, 128, 128), 2, 0, 1),
    permutation((64, 512, 64), 1, 0, 2),
    permutation((1024, 1024, 3), 2, 0, 1),
    permutation((3, 1024, 1024), 1, 2, 0),
    expression("sum of two", [(1000, 1000)] * 2, "a + b", lambda _, a, b: a + b),
    expression("scaled rows", [(500000, 6), (6,)], "a * b", lambda _, a, b: a * b),
    expression("row sums", [(500000, 7)], "tensor::sum(a, 1)", lambda _, a: a.sum(1, keepdims=True)),
    expression("row argmax", [(4096, 1000)], "tensor::argmax(a, 1)", lambda _, a: a.argmax(1, keepdims=True)),
    expression("column maxima", [(2048, 2048)], "tensor::max(a, 0)", lambda _, a: a.max(0, keepdims=True)),
    expression("middle means", [(64, 256, 256)], "tensor::mean(a, 1)", lambda _, a: a.mean(1, keepdims=True)),
    expression("running sums", [(1024, 2048)], "tensor::cumsum(a, 1)", lambda np, a: np.cumsum(a, 1)),
    expression("centred columns", [(4096, 512)], "a - tensor::mean(a, 0)", lambda _, a: a - a.mean(0, keepdims=True)),
    expression(
        "distances",
        [(2000, 1, 16), (1, 200, 16)],
        "tensor::sum((a - b) * (a - b), 2)",
        lambda _, a, b: ((a - b) ** 2).sum(2, keepdims=True),
    ),
    expression(
        "sine and logarithm, f64",
        [(1000, 1000)],
        "tensor::sin(a) * tensor::log(1.0 + a * a)",
        lambda np, a: np.sin(a) * np.log(1.0 + a * a),
        "f64",
    ),
]
