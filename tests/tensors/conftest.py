"""Compiles Thrust for the tests. `THRUSTC` names another compiler than the debug build."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
THRUSTC = os.environ.get("THRUSTC", ROOT / "target/debug/thrustc")
os.environ.setdefault("THRUST_DEVICE", "cpu")


class Compiler:
    root = ROOT

    def __init__(self, folder):
        self.folder = folder
        sys.path.insert(0, str(folder))

    def run(self, arguments):
        done = subprocess.run(
            [THRUSTC, *map(str, arguments)], check=False, capture_output=True, text=True, cwd=self.folder
        )
        assert done.returncode == 0, done.stderr
        return done

    def __call__(self, *arguments):
        done = self.run(arguments)
        assert done.stderr == ""
        return done.stdout

    def warnings(self, *arguments):
        return self.run(arguments).stderr

    def write(self, name, text):
        path = self.folder / f"{name}.thrust"
        path.write_text("import std::tensor;\n" + text)
        return path

    def module(self, name, source, flags=("-cpu", "native", "--devices", "cpu")):
        path = source if isinstance(source, Path) else self.write(name, source)
        self("-O1", *flags, "-emit", "python", "-o", self.folder / name, path)
        importlib.invalidate_caches()
        return importlib.import_module(name)


@pytest.fixture(scope="session")
def thrustc(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("tensors"))


@pytest.fixture(scope="session", params=["cpu", "lavapipe", "swiftshader"])
def device(request):
    """The environment of a process that runs on each device."""
    if request.param == "cpu":
        return {**os.environ, "THRUST_DEVICE": "cpu"}
    if request.param == "lavapipe":
        manifest = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    else:
        manifest = subprocess.check_output([ROOT / "scripts/install-swiftshader"], text=True).strip()
    return {**os.environ, "THRUST_DEVICE": "vulkan", "VK_ICD_FILENAMES": str(manifest)}
