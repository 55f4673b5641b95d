"""The order of imports that docs/architecture.md gives."""

import ast
from graphlib import TopologicalSorter

from tests.outside import ROOT

ORDER = """cli ui workshop lab langchain pydantic_ai fitting assistant memory reader documents
    prompt strategies stores formats models search transcript text shapes conversation_memory
    messages errors words""".split()


def imports():
    """Each module of the package, with what it imports from the package, as (module, name)."""
    for path in (ROOT / "memoire").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        ours = [n for n in nodes if isinstance(n, ast.ImportFrom) and "memoire" in n.module]
        yield module, [(node.module, alias.name) for node in ours for alias in node.names]


def folder(module):
    return module.split(".")[1]


def test_imports_run_downwards_and_take_no_private_name():
    wrong = [
        (module, source, name)
        for module, taken in imports()
        for source, name in taken
        if module not in ("memoire", "memoire.__main__") and source != "memoire"
        if ORDER.index(folder(source)) < ORDER.index(folder(module)) or name.startswith("_")
    ]
    assert wrong == []


def test_the_package_has_no_import_cycle():
    found = {module: taken for module, taken in imports() if module != "memoire"}
    graph = {
        module: {f"{s}.{name}" if f"{s}.{name}" in found else s for s, name in taken}
        for module, taken in found.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(found)
