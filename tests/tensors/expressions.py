"""Random tensor functions, each with arguments and the result that NumPy gives.

Run as a program, it compares a compiled module with NumPy on the current device.
"""

import importlib
import math
import random
import sys
from dataclasses import dataclass

import numpy as np

TYPES = {"f32": np.float32, "f64": np.float64, "s8": np.int8, "u8": np.uint8, "s16": np.int16, "s32": np.int32}
TYPES |= {"u32": np.uint32, "s64": np.int64, "u64": np.uint64, "bool": np.bool_}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
EXTENTS = [0, 1, 1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 7, 8, 13, 16, 17, 31, 33, 64, 67, 131, 257]
MAX_ELEMENTS = 60_000
MAX_MAGNITUDE = 2000
PRELUDE = """
fn _through[T](x: Tensor[T]) Tensor[T] @noInline { return x; }
fn _ramp[T](a: T, b: T) T { if a < b { return b - a; } return a; }
"""


class Unfit(Exception):
    """An operation does not suit the operands that were drawn."""


def require(condition):
    if not condition:
        raise Unfit


@dataclass
class Value:
    text: str
    array: np.ndarray
    # For each axis, whether its extent is a constant.
    known: list
    # Whether rounding has played no part, so that it can be compared or cut to an integer.
    exact: bool = True

    @property
    def element(self):
        return NAMES[self.array.dtype]

    @property
    def type(self):
        extents = (str(extent) if known else "_" for extent, known in zip(self.array.shape, self.known))
        return f"Tensor[{self.element}; {', '.join(extents)}]"


class Case:
    def __init__(self, seed):
        self.name, self.rng, self.numbers = f"case{seed}", random.Random(seed), np.random.default_rng(seed)
        self.parameters, self.lines, self.peak, self.uses_doubles = [], [], 1.0, False
        element = self.rng.choice(["f32"] * 8 + ["f64", "s32", *TYPES])
        self.values = [self.fresh(element, self.random_shape())]
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        steps += [self.step_arithmetic] * 3 + [self.step_reduce, self.step_centre, self.step_matmul]
        length = self.rng.randint(2, 10)
        while len(self.values) <= length:
            marks = len(self.parameters), len(self.lines)
            try:
                with np.errstate(all="ignore"):
                    self.keep(self.rng.choice(steps)(self.pick()))
            except Unfit:
                del self.parameters[marks[0] :], self.lines[marks[1] :]
        self.results = [self.values[-1], self.rng.choice(self.values[-3:])][: self.rng.choice([1, 1, 2])]

    def source(self):
        parameters = ", ".join(f"{name}: {kind}" for name, kind, _ in self.parameters)
        fields = ", ".join(f"r{index}: {result.type}" for index, result in enumerate(self.results))
        values = ", ".join(f"r{index}: {result.text}" for index, result in enumerate(self.results))
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return new Out{self.name} {{ {values} }};"])
        head = f"fn {self.name}({parameters}) Out{self.name} @public"
        return f"struct Out{self.name} @public {{ {fields} }}\n{head} {{\n{body}}}\n"

    def check(self, module):
        arguments = [argument for _, _, argument in self.parameters]
        before = [np.copy(argument) for argument in arguments]
        given = getattr(module, self.name)(*arguments)
        for index, result in enumerate(self.results):
            found, tolerance = getattr(given, f"r{index}"), 0 if result.exact else 1e-4 * self.peak
            assert (found.dtype, found.shape) == (result.array.dtype, result.array.shape), self.source()
            np.testing.assert_allclose(found, result.array, rtol=0, atol=tolerance, err_msg=self.source())
        assert all(map(np.array_equal, arguments, before)), self.source()

    def keep(self, value):
        value.array = np.asarray(value.array)
        require(value.array.size <= MAX_ELEMENTS and value.array.ndim <= 5)
        if value.element[0] == "f":
            peak = float(np.abs(value.array).max(initial=0))
            require(peak <= MAX_MAGNITUDE)
            self.peak = max(self.peak, peak)
        self.uses_doubles |= value.element == "f64"
        name = f"_v{len(self.values)}"
        self.lines.append(f"var {name} := {value.text};")
        self.values.append(Value(name, value.array, value.known, value.exact))

    def pick(self):
        return self.values[-1] if self.rng.random() < 0.8 else self.rng.choice(self.values)

    def random_shape(self):
        while True:
            shape = [self.rng.choice(EXTENTS) for _ in range(self.rng.choice([0, 1, 2, 2, 2, 2, 3, 3, 4]))]
            if math.prod(shape) <= MAX_ELEMENTS:
                return shape

    def fresh(self, element, shape, low=-3, high=4):
        require(math.prod(shape) <= MAX_ELEMENTS)
        low, high = (0, 2) if element == "bool" else (0 if element[0] == "u" else low, high)
        array = np.asarray(self.numbers.integers(low, high, shape).astype(TYPES[element]))
        value = Value(f"p{len(self.parameters)}", array, [self.rng.random() < 0.6 for _ in shape])
        self.parameters.append((value.text, value.type, array))
        self.uses_doubles |= element == "f64"
        return value

    def integer(self, number):
        """Its text, and whether that is a constant."""
        if self.rng.random() < 0.6:
            return str(number), True
        self.parameters.append((f"p{len(self.parameters)}", self.rng.choice(["s32", "s64"]), number))
        return self.parameters[-1][0], False

    def axis(self, x):
        require(x.array.ndim > 0)
        return self.rng.randrange(-x.array.ndim, x.array.ndim)

    def partner(self, x, element=None):
        """An earlier value or a new one, which `x` broadcasts with."""
        element, other = element or x.element, self.rng.choice(self.values)
        if other.element == element and other.array.shape == x.array.shape and self.rng.random() < 0.7:
            return other
        shape = [self.rng.choice([extent] * 3 + [1]) for extent in x.array.shape]
        return self.fresh(element, shape[self.rng.choice([0, 0, 0, 1, 2]) :])

    @staticmethod
    def broadcast(*operands):
        """Which extents of the result are constant."""
        known = []
        for back in range(max(x.array.ndim for x in operands), 0, -1):
            axes = [(x.array.shape[-back], x.known[-back]) for x in operands if x.array.ndim >= back]
            fixed = [axis for axis in axes if axis != (1, True)]
            require(len({extent for extent, _ in fixed}) <= 1)
            known.append(not fixed or any(is_known for _, is_known in fixed))
        return known

    def step_arithmetic(self, x):
        x, y = self.rng.sample([x, self.partner(x)], 2)
        logic = {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}
        numbers = {"+": np.add, "-": np.subtract, "*": np.multiply, "minimum": np.minimum, "maximum": np.maximum}
        choices = logic if x.element == "bool" else numbers if x.element[0] == "f" else logic | numbers
        name, known = self.rng.choice(list(choices)), self.broadcast(x, y)
        text = f"tensor::{name}({x.text}, {y.text})" if name.isalpha() else f"{x.text} {name} {y.text}"
        return Value(text, choices[name](x.array, y.array), known, x.exact and y.exact)

    def step_divide(self, x):
        require(x.element != "bool")
        y = self.partner(x)
        known = self.broadcast(x, y)
        if x.element[0] == "f":
            return Value(f"{x.text} / (tensor::abs({y.text}) + 1)", x.array / (abs(y.array) + 1), known, False)
        rest = np.fmod(x.array, y.array)
        if self.rng.random() < 0.5:
            return Value(f"{x.text} % {y.text}", rest, known)
        return Value(f"{x.text} / {y.text}", (x.array - rest) // y.array, known)

    def step_function(self, x):
        require(x.element[0] == "f")
        text, array = self.rng.choice([
            ("tensor::exp(tensor::tanh({}))", np.exp(np.tanh(x.array))),
            ("tensor::log(tensor::abs({}) + 1.0)", np.log(abs(x.array) + 1)),
            ("tensor::sqrt(tensor::abs({}) + 1.0)", np.sqrt(abs(x.array) + 1)),
            ("tensor::sin({})", np.sin(x.array)),
            ("-{} * 0.3", -x.array * x.array.dtype.type(0.3)),
        ])  # fmt: skip
        return Value(text.format(x.text), array, x.known, False)

    def step_map(self, x):
        y = self.partner(x)
        require(x.element != "bool" and x.exact and y.exact)
        known = self.broadcast(x, y)
        return Value(
            f"tensor::map(_ramp, {x.text}, {y.text})", np.where(x.array < y.array, y.array - x.array, x.array), known
        )

    def step_select(self, x):
        y, limit = self.partner(x), self.partner(x, "s32")
        known, text = self.broadcast(x, y, limit), f"tensor::select({limit.text} > 0, {x.text}, {y.text})"
        return Value(text, np.where(limit.array > 0, x.array, y.array), known, x.exact and y.exact)

    def step_cast(self, x):
        element = self.rng.choice(["f32"] * 6 + list(TYPES))
        is_safe = x.element[0] != "f" or (x.exact and ((x.array >= 0) & (x.array < 128)).all())
        require(element[0] == "f" or is_safe)
        return Value(f"tensor::cast[{element}]({x.text})", x.array.astype(TYPES[element]), x.known, x.exact)

    def step_reduce(self, x, names=("sum", "sum", "mean", "min", "max", "argmin", "argmax"), axis=None):
        name, axis = self.rng.choice(names), self.axis(x) if axis is None else axis
        require((name == "sum" or x.array.shape[axis] > 0) and (x.exact or not name.startswith("arg")))
        require(name != "mean" or x.element[0] == "f")
        array, known = getattr(np, name)(x.array, axis, keepdims=True), list(x.known)
        known[axis] = True
        return Value(f"tensor::{name}({x.text}, {axis})", array, known, x.exact and name != "mean")

    def step_centre(self, x):
        require(x.element[0] == "f" and x.array.ndim > 0)
        reduced = self.step_reduce(x, ("mean", "max", "sum"), self.rng.choice([-1, -1, 0]))
        return Value(f"{x.text} - {reduced.text}", x.array - reduced.array, x.known, reduced.exact)

    def step_reduce_all(self, x):
        name = self.rng.choice(["sum", "min", "max"])
        require(x.element[0] == "f" and x.array.size > 0)
        return Value(f"{x.text} + tensor::{name}All({x.text})", x.array + getattr(np, name)(x.array), x.known, x.exact)

    def step_cumsum(self, x):
        axis = self.axis(x)
        return Value(f"tensor::cumsum({x.text}, {axis})", np.cumsum(x.array, axis), x.known, x.exact)

    def step_matmul(self, x):
        require(x.element != "bool" and x.array.ndim > 0)
        batch, extent = list(x.array.shape[:-2]) * self.rng.randint(0, 1), self.rng.choice(EXTENTS)
        if self.rng.random() < 0.7:
            inner = x.array.shape[-1]
            a, b = x, self.fresh(x.element, self.rng.choice([[*batch, inner, extent]] * 4 + [[inner]]), -1, 2)
        else:
            inner = x.array.shape[-2:][0]
            a, b = self.fresh(x.element, self.rng.choice([[*batch, extent, inner]] * 4 + [[inner]]), -1, 2), x
        batches = [Value("", np.empty(y.array.shape[:-2]), y.known[:-2]) for y in (a, b)]
        known = self.broadcast(*batches) + a.known[-2:-1] + b.known[-2:][1:]
        return Value(f"tensor::matmul({a.text}, {b.text})", a.array @ b.array, known, x.exact)

    def step_permute(self, x):
        axes = self.rng.sample(range(x.array.ndim), x.array.ndim)
        if self.rng.random() < 0.4:
            return Value(f"tensor::transpose({x.text})", x.array.T, x.known[::-1], x.exact)
        text = f"tensor::permute({', '.join([x.text, *map(str, axes)])})"
        return Value(text, x.array.transpose(axes), [x.known[axis] for axis in axes], x.exact)

    def step_reshape(self, x):
        shape, rest = [], x.array.size
        for _ in range(self.rng.randint(0, 2)):
            shape.append(
                self.rng.choice([extent for extent in [*EXTENTS, *x.array.shape] if extent and rest % extent == 0])
            )
            rest //= shape[-1]
        shape.insert(self.rng.randint(0, len(shape)), rest)
        texts, known = zip(*map(self.integer, shape))
        return Value(f"tensor::reshape({x.text}, {', '.join(texts)})", x.array.reshape(shape), list(known), x.exact)

    def step_slice(self, x):
        axis = self.axis(x)
        extent, known = x.array.shape[axis], list(x.known)
        start = self.rng.randint(0, extent // 2)
        end = self.rng.randint((start + extent + 1) // 2, extent)
        (first, is_first_known), (last, is_last_known) = self.integer(start), self.integer(end)
        known[axis] = is_first_known and is_last_known
        array = x.array.take(np.arange(start, end), axis)
        return Value(f"tensor::slice({x.text}, {axis}, {first}, {last})", array, known, x.exact)

    def step_at(self, x):
        axis = self.axis(x)
        extent, known = x.array.shape[axis], list(x.known)
        require(extent > 0)
        del known[axis]
        index = self.rng.randrange(-extent, extent)
        text = f"squeeze({x.text}, {axis})" if extent == 1 else f"at({x.text}, {axis}, {self.integer(index)[0]})"
        return Value(f"tensor::{text}", x.array.take(index, axis), known, x.exact)

    def step_concat(self, x):
        axis, shape = self.axis(x), list(x.array.shape)
        shape[axis] = self.rng.choice(EXTENTS)
        a, b = self.rng.sample([x, x if self.rng.random() < 0.3 else self.fresh(x.element, shape)], 2)
        known = [first or second for first, second in zip(a.known, b.known)]
        known[axis] = a.known[axis] and b.known[axis]
        return Value(
            f"tensor::concat({a.text}, {b.text}, {axis})", np.concatenate([a.array, b.array], axis), known, x.exact
        )

    def step_pad(self, x):
        axis, widths, known = self.axis(x), [(0, 0)] * x.array.ndim, list(x.known)
        widths[axis] = self.rng.randint(0, 3), self.rng.randint(0, 18)
        (before, after), are_known = zip(*map(self.integer, widths[axis]))
        known[axis] &= all(are_known)
        text = f"tensor::pad({x.text}, {axis}, {before}, {after}, {'true' if x.element == 'bool' else 1})"
        return Value(text, np.pad(x.array, widths, constant_values=1), known, x.exact)

    def indices(self, x):
        axis = self.axis(x) % x.array.ndim
        extent, shape = x.array.shape[axis], [self.rng.choice(EXTENTS) for _ in range(self.rng.choice([0, 1, 1, 1, 2]))]
        require(extent > 0)
        return axis, self.fresh(self.rng.choice(["s32", "s64", "u32"]), shape, -extent, extent)

    def step_take(self, x):
        axis, indices = self.indices(x)
        require(x.array.size * indices.array.size <= MAX_ELEMENTS * x.array.shape[axis])
        known = x.known[:axis] + indices.known + x.known[axis + 1 :]
        return Value(
            f"tensor::take({x.text}, {indices.text}, {axis})", x.array.take(indices.array, axis), known, x.exact
        )

    def step_scatter(self, x):
        axis, indices = self.indices(x)
        require(x.element != "bool" and x.array.ndim + indices.array.ndim <= 6)
        values = self.fresh(x.element, x.array.shape[:axis] + indices.array.shape + x.array.shape[axis + 1 :])
        if self.rng.random() < 0.3:
            values = Value("1", x.array.dtype.type(1), [])
        array = x.array.copy()
        np.add.at(array, (slice(None),) * axis + (indices.array,), values.array)
        return Value(f"tensor::scatterAdd({x.text}, {indices.text}, {values.text}, {axis})", array, x.known, x.exact)

    def step_update(self, x):
        if self.rng.random() < 0.5:
            part = self.step_slice(x)
        else:
            part = self.fresh(x.element, [self.rng.randint(extent // 2, extent) for extent in x.array.shape])
        starts = [self.rng.randint(0, whole - extent) for whole, extent in zip(x.array.shape, part.array.shape)]
        array = x.array.copy()
        array[tuple(slice(start, start + extent) for start, extent in zip(starts, part.array.shape))] = part.array
        text = ", ".join([x.text, part.text, *(self.integer(start)[0] for start in starts)])
        return Value(f"tensor::update({text})", array, x.known, x.exact)

    def step_iota(self, x):
        require(x.element != "bool" and x.array.ndim > 0)
        counted = np.arange(x.array.shape[-1]).astype(x.array.dtype)
        return Value(
            f"{x.text} + tensor::iota[{x.element}](tensor::dim({x.text}, -1))", x.array + counted, x.known, x.exact
        )

    def step_call(self, x):
        return Value(f"_through({x.text})", x.array, x.known, x.exact)

    def step_loop(self, x):
        require(x.element != "bool")
        name, rounds = f"sum{len(self.lines)}", self.rng.randint(0, 3)
        self.lines.append(f"var {name} := {x.text};")
        self.lines.append(
            f"for var i: s64 = 0; i < {self.integer(rounds)[0]} + 1; i++; {{ if i > 0 {{ {name} += {x.text}; }} }}"
        )
        return Value(name, x.array * x.array.dtype.type(rounds + 1), x.known, x.exact)


def main(name, first, count):
    module = importlib.import_module(name)
    for case in map(Case, range(int(first), int(first) + int(count))):
        try:
            case.check(module)
        except RuntimeError as fault:
            # A device without `f64` has to say so.
            assert case.uses_doubles and "f64" in str(fault), f"{fault}\n{case.source()}"


if __name__ == "__main__":
    main(*sys.argv[1:])
