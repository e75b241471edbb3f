"""The shape of the source tree: layers, import cycles, folder sizes and class names."""

import ast
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import fewtag

LAYERS = ["cli", "review report", "collection", "store formats encode learn", "images", "core"]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}
SOURCE = Path(fewtag.__file__).parent


@cache
def modules():
    """Every module's syntax tree, by its dotted name."""
    trees = {}
    for file in SOURCE.rglob("*.py"):
        name = ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts)
        trees[name.removesuffix(".__init__")] = ast.parse(file.read_text(encoding="utf-8"))
    return trees


@cache
def imported_by(name):
    """The modules that a module imports anywhere: at its top, in functions, or for types alone."""
    found = []
    for node in ast.walk(modules()[name]):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{name} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                found.append(submodule if submodule in modules() else node.module)
    return found


def imports():
    for name in modules():
        if (package := f"{name}.".split(".")[1]) in DEPTH:
            yield from ((package, name, module.split(".")) for module in imported_by(name))


def test_every_package_has_a_layer():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(DEPTH)


def test_imports_point_down():
    upward = [
        (name, module)
        for package, name, module in imports()
        if module[0] == "fewtag" and module[1:] and module[1] in DEPTH.keys() - {package}
        if DEPTH[module[1]] <= DEPTH[package]
    ]
    assert upward == []


def test_only_the_store_speaks_sql_and_only_the_command_line_shows():
    homes = {"sqlite3": "store", "typer": "cli", "rich": "cli"}
    strays = [name for package, name, m in imports() if homes.get(m[0], package) != package]
    assert strays == []


def test_no_import_cycle():
    # Raises a CycleError that lists the modules.
    TopologicalSorter({name: set(imported_by(name)) for name in modules()}).prepare()


def test_no_folder_has_over_16_modules():
    sizes = Counter(file.parent for file in SOURCE.rglob("*.py") if file.stem != "__init__")
    assert [folder for folder, size in sizes.items() if size > 16] == []


def test_no_class_name_is_defined_twice():
    nodes = (node for tree in modules().values() for node in ast.walk(tree))
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
