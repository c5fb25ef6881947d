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
result = bf.bootstrap([1, 2, 6], "mean", progress=True)
for needs_more, message in [
    (result.plot, 'plots need matplotlib: pip install matplotlib, or the "plot" extra'),
    (result.to_frame, "to_frame needs pandas, Polars or PyArrow: pip install polars"),
]:
    try:
        needs_more()
    except ImportError as error:
        assert str(error) == message
    else:
        raise AssertionError(message)
