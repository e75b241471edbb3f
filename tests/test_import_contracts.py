"""The project's own contract for import-linter fails where it should."""

from itertools import accumulate

import pytest

pytest.importorskip("importlinter", reason="import-linter comes with the lint extra")

from grimp import ImportGraph

from tools.import_contracts import NoMutualImports


@pytest.mark.parametrize(
    ("imports", "faults"),
    [
        ("a.x>a.sub.y a.sub.y>a.z", ["p.a and p.a.sub import each other:"]),
        ("a.one.x>a.two.y a.two.z>a.one.x", ["p.a.one and p.a.two import each other:"]),
        ("a>a.x a.x>a", ["These modules form a cycle:"]),
        ("a.x>a.sub.y a.x>a.z b.x>top top>a.x", []),
    ],
)
def test_mutual_imports_are_found(imports, faults):
    graph = ImportGraph()
    for pair in imports.split():
        importer, imported = (f"p.{name}" for name in pair.split(">"))
        for module in (importer, imported):
            for name in accumulate(module.split("."), "{}.{}".format):
                graph.add_module(name)
        graph.add_import(importer=importer, imported=imported)
    check = NoMutualImports("", {}, {"package": "p"}).check(graph, verbose=False)
    assert (list(check.metadata), check.kept) == (faults, not faults)
