"""Imports point down the layers only, and packages of one layer do not know each other."""

import ast
from pathlib import Path

import fewtag

LAYERS = ["cli", "review report", "collection", "store formats encode learn", "images", "core"]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer.split()}
SOURCE = Path(fewtag.__file__).parent


def imports():
    for package in DEPTH:
        for file in (SOURCE / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom):
                    yield package, file, [*node.module.split("."), node.names[0].name]
                elif isinstance(node, ast.Import):
                    yield from ((package, file, alias.name.split(".")) for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(DEPTH)


def test_imports_point_down():
    upward = [
        (file.name, module)
        for package, file, module in imports()
        if module[0] == "fewtag" and module[1:] and module[1] in DEPTH.keys() - {package}
        if DEPTH[module[1]] <= DEPTH[package]
    ]
    assert upward == []


def test_only_the_store_speaks_sql_and_only_the_command_line_shows():
    homes = {"sqlite3": "store", "typer": "cli", "rich": "cli"}
    strays = [file.name for package, file, m in imports() if homes.get(m[0], package) != package]
    assert strays == []
