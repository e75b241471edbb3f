"""What a command that needs no tags says about the files that it read."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

from fewtag.cli.terminal import list_problems, say
from fewtag.core.records import Problem

if TYPE_CHECKING:
    from fewtag.index.windows import KindShown
    from fewtag.pipeline.run.stages import Pipeline


class FilesRead(NamedTuple):
    skipped: list[Problem]
    warnings: list[Problem]
    kinds: list["KindShown"]

    @classmethod
    def of(cls, pipeline: "Pipeline") -> Self:
        """Scans the folder, and encodes what is new."""
        from fewtag.index.windows import how_shown, odd_files

        skipped = sorted({*pipeline.scan().skipped, *pipeline.encode().skipped})
        return cls(
            skipped, odd_files(pipeline.workspace, pipeline.table), how_shown(pipeline.table)
        )

    def show(self) -> None:
        list_problems("Skipped", self.skipped, "; --json lists them all")
        list_problems("To check", self.warnings, "; --json lists them all")
        for kind in self.kinds:
            say(f"Read {kind}.")

    def as_json(self) -> dict[str, Any]:
        return {name: [x._asdict() for x in getattr(self, name)] for name in self._fields}
