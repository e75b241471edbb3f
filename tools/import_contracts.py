"""A contract for import-linter, for the cycles that its `acyclic_siblings` lets pass.

That one compares siblings only. It accepts a folder and its own subfolder importing each other,
and a module importing the `__init__.py` that imports it.
"""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class NoMutualImports(Contract):
    """No two folders of `package` import each other, and its modules form no cycle."""

    package = fields.StringField()

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        modules = {self.package, *graph.find_descendants(self.package)}
        imported = {name: graph.find_modules_directly_imported_by(name) for name in modules}

        def folder_of(module: str) -> str:
            parent = module.rpartition(".")[0]
            # A module at the top, such as collection.py, is a layer of its own.
            return module if graph.find_children(module) or parent == self.package else parent

        between = defaultdict(list)
        for importer in sorted(modules):
            for module in sorted(imported[importer] & modules):
                between[folder_of(importer), folder_of(module)].append(f"{importer} -> {module}")
        # Listed are the imports of the rarer direction, which is usually the one to remove.
        faults = {
            f"{one} and {other} import each other:": min(imports, between[other, one], key=len)
            for (one, other), imports in between.items()
            if one < other and (other, one) in between
        }
        try:
            TopologicalSorter(imported).prepare()
        except CycleError as error:
            faults["These modules form a cycle:"] = error.args[1][::-1]
        return ContractCheck(kept=not faults, metadata=faults)

    def render_broken_contract(self, check: ContractCheck) -> None:
        for fault, lines in check.metadata.items():
            output.print_error("\n    ".join([fault, *lines]), bold=False)
            output.new_line()
