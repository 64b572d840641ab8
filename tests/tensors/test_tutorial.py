"""The tutorial's last step. The language tests run its Thrust programs."""

import re
import subprocess
import sys


def test_the_python_module(thrustc):
    page = (thrustc.root / "docs/tutorial.md").read_text()
    program, script = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL)[-1] for kind in ("thrust", "python"))
    (thrustc.folder / "heat.thrust").write_text(program)
    thrustc(*re.search(r"^thrustc (.*-emit python.*)$", page, re.MULTILINE)[1].split())
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=thrustc.folder, text=True)
    assert printed.splitlines() == re.findall(r"# expect: (.*)", script)
