"""Runs the README's first example. `make wheel` calls this where only the wheel is installed."""

import re
from importlib.util import find_spec
from pathlib import Path

import bootfold as bf

assert "site-packages" in bf.__file__
assert not any(map(find_spec, ["scipy", "sklearn", "pandas", "matplotlib"]))
exec(
    re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "README.md").read_text(), re.S)[
        0
    ]
)
try:
    bf.bootstrap([1, 2, 6], "mean").plot()
except ImportError as error:
    assert "pip install matplotlib" in str(error)
else:
    raise AssertionError("a plot without matplotlib should say what to install")
