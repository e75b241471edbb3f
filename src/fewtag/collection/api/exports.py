"""`Collection`'s methods that write files."""

from collections.abc import Sequence
from pathlib import Path

from fewtag.collection.api.images import PathLike
from fewtag.collection.api.models import ModelMethods
from fewtag.collection.modelling import suggesting
from fewtag.collection.modelling.model import write_model
from fewtag.collection.modelling.suggesting import Suggestion
from fewtag.collection.outputs import exporting
from fewtag.collection.outputs.backup import write_backup
from fewtag.collection.outputs.destinations import writing
from fewtag.collection.outputs.exporting import Exported
from fewtag.formats.read.vocabulary import read_tags
from fewtag.formats.write.outputs import write_suggestions
from fewtag.formats.xmp.changes import SidecarReport


class ExportMethods(ModelMethods):
    def export(
        self,
        format: str,
        output: PathLike | None = None,
        *,
        dry_run: bool = False,
        application: str = "digikam",
        include: Sequence[str] = (),
        embed: bool = False,
        under: str | None = None,
        exclude_tags: Sequence[str] = (),
        bom: bool = False,
        gap: float | None = None,
    ) -> Exported:
        """Write the tags for other programs.

        Parameters
        ----------
        format : str
            "csv", "jsonl", "coco", "labelstudio", "events", "megadetector", "camtrap-dp" or "xmp".
            "xmp" writes a sidecar beside each image, "camtrap-dp" a folder, and the others a file.
        output : path, optional
            That file or folder.
        dry_run : bool, default False
            Report what would change, and write nothing.
        application : {"digikam", "darktable", "immich", "lightroom"}, default "digikam"
            Name new sidecars as this one does.
        include : list of str, optional
            Tags whose guesses become keywords although validation shows no skill.
        embed : bool, default False
            Write keywords into JPEG, TIFF, PNG, HEIC and DNG files. It needs exiftool.
        under : str, optional
            A new keyword, beneath which guesses are filed.
        exclude_tags : list of str, optional
            Tags that never become keywords, with all below them.
        bom : bool, default False
            Start a CSV file with the byte-order mark by which Excel knows UTF-8.
        gap : float, optional
            A longer pause than so many seconds starts a new event. By default 60.

        Returns
        -------
        Exported
            The number of `items`, a report on `sidecars`, its sums `by_tag`, the tags
            `withheld` from keywords, and the files `left_out` of events.

        Examples
        --------
        >>> photos.export("jsonl", "tags.jsonl").items
        12
        """
        workspace, path = self.workspace, None if output is None else Path(output)
        options = exporting.KeywordOptions(application, include, embed, under, exclude_tags)
        exporting.check_export(workspace, format, path, options)
        predictions = self.predictions()
        if path:
            return exporting.export_file(
                workspace, predictions, format, path, dry_run=dry_run, bom=bom, gap=gap
            )
        return exporting.export_keywords(workspace, predictions, options, dry_run=dry_run)

    def export_labels(
        self, output: PathLike, *, suspects: bool = False, n: int | None = None, bom: bool = False
    ) -> None:
        """Write people's answers as a table that `import_labels` reads back.

        Parameters
        ----------
        output : path
            The CSV file.
        suspects : bool, default False
            Rank them by how likely they are wrong, as `suspects` does.
        n : int, optional
            The most suspects to write.
        bom : bool, default False
            Start a CSV file with the byte-order mark by which Excel knows UTF-8.

        Examples
        --------
        >>> photos.export_labels("backup.csv")
        >>> len(Path("backup.csv").read_text().splitlines())
        17
        """
        self._need_state()
        self.check_outputs(output)
        write_backup(self.workspace, Path(output), self.suspects(n) if suspects else None, bom=bom)

    def export_suggestions(
        self,
        output: PathLike,
        n: int,
        *,
        random: bool = False,
        tags: PathLike | None = None,
        encoding: str | None = None,
    ) -> list[Suggestion]:
        """Write what `suggest` chooses as a table to fill in.

        Parameters
        ----------
        output : path
            The CSV file. One whose labels have not been imported is never replaced.
        n : int
            The most to choose.
        random : bool, default False
            Draw all at random. They teach less, and measure the quality.
        tags : path, optional
            A file of tags to add first.
        encoding : str, optional
            Of a text file that is not UTF-8, UTF-16 or cp1252.

        Returns
        -------
        list of Suggestion
            What was written.

        Examples
        --------
        >>> len(photos.export_suggestions("next.csv", 2))
        2
        """
        vocabulary = read_tags(Path(tags), encoding=encoding) if tags else []
        self._need_scan()
        suggesting.check_suggestion_file(self.workspace, Path(output), [Path(tags)] if tags else [])
        self.workspace.vocabulary.add(vocabulary, declared=True)
        picks = self.suggest(n, random=random)
        write_suggestions(Path(output), [pick[:2] for pick in picks], regions=self.options.regions)
        return picks

    def undo_export(self, *, dry_run: bool = False, embed: bool = False) -> SidecarReport:
        """Take fewtag's keywords back out of sidecars and images, keeping every edit made since.

        Parameters
        ----------
        dry_run : bool, default False
            Report what would change, and write nothing.
        embed : bool, default False
            Also rewrite the images into which a photo manager has copied a sidecar.

        Returns
        -------
        SidecarReport
            The `changes`, the `problems` with files that were left alone, and what is `remaining`.

        Examples
        --------
        >>> written = photos.export("xmp").sidecars
        >>> len(photos.undo_export().changes) == len(written.changes)
        True
        """
        return exporting.undo_keywords(self.workspace, dry_run=dry_run, embed=embed)

    def save_model(self, path: PathLike) -> None:
        """Write a file with which `load_model` tags any other folder, or any single image.

        Parameters
        ----------
        path : path
            The file to write.

        Examples
        --------
        >>> photos.save_model("colours.model")
        """
        self.check_outputs(path)
        model = self.model()
        with writing(self.workspace, Path(path)):
            write_model(model, Path(path))
