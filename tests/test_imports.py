"""The package's modules import one another in one direction only."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import bootfold

ROOT = Path(bootfold.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imports_of(module):
    """Every module of the package that it imports, inside functions and for type checkers too."""
    path = MODULES[module]
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{source}.{alias.name}" if f"{source}.{alias.name}" in MODULES else source


def test_no_imports_go_in_a_circle():
    graph = {module: set(imports_of(module)) - {"bootfold"} for module in MODULES}
    assert "bootfold._data.columns" in graph["bootfold._data.table"]
    # It raises a CycleError that lists the circle.
    TopologicalSorter(graph).prepare()
