"""Random expressions on every device. `TENSOR_SEED` and `TENSOR_CASES` choose others, and more."""

import os
import subprocess
import sys

import expressions
import pytest

FIRST, COUNT = int(os.environ.get("TENSOR_SEED", "0")), int(os.environ.get("TENSOR_CASES", "40"))


@pytest.fixture(scope="session")
def compiled(thrustc):
    source = expressions.PRELUDE + "".join(expressions.Case(seed).source() for seed in range(FIRST, FIRST + COUNT))
    return thrustc.module("cases", source, ["-cpu", "native", "--devices", "cpu,vulkan"])


def test_random_expressions_agree_with_numpy(thrustc, compiled, device):
    command = [sys.executable, expressions.__file__, compiled.__name__, str(FIRST), str(COUNT)]
    subprocess.run(command, env={**device, "PYTHONPATH": str(thrustc.folder)}, check=True)
