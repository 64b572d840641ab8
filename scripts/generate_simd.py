#!/usr/bin/env python3
"""Writes the two SIMD modules of `std`, which spell out every operation for 30 vector types."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STD = Path(__file__).resolve().parent.parent / "std"
NOTICE = "// Written by scripts/generate_simd.py: change that, not this file.\n"
OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
BIT_OPERATORS = {"and": "&", "or": "|", "xor": "^"}
SHIFTS = {"shl": "<<", "shr": ">>"}


@dataclass(frozen=True)
class Vector:
    kind: str  # "f", "s" or "u"
    bits: int
    lanes: int

    @property
    def element(self) -> str:
        return f"{self.kind}{self.bits}"

    @property
    def name(self) -> str:
        return f"{self.element.upper()}x{self.lanes}"

    @property
    def long_name(self) -> str:
        if self.kind == "f":
            precision = "Single" if self.bits == 32 else "Double"
            return f"Packed{precision}Precision{self.bits * self.lanes}"
        sign = "Signed" if self.kind == "s" else "Unsigned"
        return f"Packed{sign}Int{self.bits}x{self.lanes}"

    @property
    def llvm_name(self) -> str:
        return f"v{self.lanes}{'f' if self.kind == 'f' else 'i'}{self.bits}"

    def alias(self) -> str:
        return f"type {self.name} @public = NativeVector[{self.element}; {self.lanes}];\n"

    def parameters(self, names: str) -> str:
        types = {"amount": "u32", "poison": "bool"}
        return ", ".join(f"{name}: {types.get(name, self.name)}" for name in names.split(", "))

    def function(self, name: str, names: str, result: str) -> str:
        signature = f"fn {name}({self.parameters(names)}) {self.name}"
        return f"{signature} @public @simd {{ return {result}; }}\n"


VECTORS = [
    Vector(kind, bits, width // bits)
    for kind, sizes in (("f", (32, 64)), ("s", (8, 16, 32, 64)), ("u", (8, 16, 32, 64)))
    for bits in sizes
    for width in (128, 256, 512)
]


def intrinsics(vector: Vector) -> Iterator[tuple[str, str, str]]:
    """Each operation that is an LLVM intrinsic: its name, its parameters and LLVM's name."""
    for name in ("min", "max"):
        yield name, "left, right", f"{name}imum" if vector.kind == "f" else vector.kind + name
    if vector.kind == "f":
        yield "sqrt", "value", "sqrt"
        yield "abs", "value", "fabs"
    elif vector.kind == "s":
        yield "abs", "value, poison", "abs"


def operations(vector: Vector) -> Iterator[tuple[str, str, str]]:
    """Each operation: its name, its parameters and the expression that computes it."""
    for name, operator in OPERATORS.items():
        yield name, "left, right", f"left {operator} right"
    for name, parameters, _ in intrinsics(vector):
        arguments = parameters.replace("poison", "false")
        yield name, parameters.removesuffix(", poison"), f"{name}{vector.name}Native({arguments})"
    if vector.kind == "f":
        return
    for name, operator in BIT_OPERATORS.items():
        yield name, "left, right", f"left {operator} right"
    yield "not", "value", "~value"
    yield "neg", "value", f"(0 as {vector.element}) - value"
    for name, operator in SHIFTS.items():
        yield name, "value, amount", f"value {operator} (amount as {vector.element})"


def short_names() -> Iterator[str]:
    yield "// Lane-by-lane operations on SIMD vectors, named like `addF32x4`.\n" + NOTICE
    for vector in VECTORS:
        yield "\n" + vector.alias()
        for name, parameters, llvm in intrinsics(vector):
            yield (
                f'intrinsic("llvm.{llvm}.{vector.llvm_name}") {name}{vector.name}Native'
                f"({vector.parameters(parameters)}) {vector.name} @public @simd;\n"
            )
        for name, parameters, result in operations(vector):
            yield vector.function(name + vector.name, parameters, result)


def long_names() -> Iterator[str]:
    yield "// Lane-by-lane operations on SIMD vectors, named like `addPackedSinglePrecision128`.\n"
    yield NOTICE + "\nimport std::intrinsics::x86_64::simd;\n"
    for vector in VECTORS:
        yield "\n" + vector.alias()
        for name, parameters, _ in operations(vector):
            call = f"simd::{name}{vector.name}({parameters})"
            yield vector.function(name + vector.long_name, parameters, call)


if __name__ == "__main__":
    (STD / "intrinsics/x86_64/simd.thrust").write_text("".join(short_names()))
    (STD / "simd/x86_64.thrust").write_text("".join(long_names()))
