"""The manual's examples run, and print what it says."""

import inspect
import re
from pathlib import Path

import bootfold as bf
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_print_what_it_shows(page, capsys):
    names = {}
    for kind, block in re.findall(r"```(python|text)\n(.*?)```", page.read_text(), re.S):
        if kind == "python":
            exec(block, names)
        else:
            assert capsys.readouterr().out == block


@pytest.mark.parametrize("module", [bf, bf.stats, bf.models])
def test_every_public_function_and_model_has_an_example(module):
    public = [
        getattr(module, name)
        for name in module.__all__
        if not name.endswith(("Result", "Interval"))
    ]
    assert [own for own in public if not inspect.ismodule(own) and ">>>" not in own.__doc__] == []


@pytest.mark.parametrize("module", [bf, bf.stats, bf.models])
def test_every_public_name_has_an_example(module):
    documented = {name: getattr(module, name) for name in module.__all__ if name[0] != "_"}
    assert [
        name for name, own in documented.items() if callable(own) and ">>>" not in own.__doc__
    ] == []
