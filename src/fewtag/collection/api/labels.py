"""`Collection`'s methods for importing, giving and withdrawing answers."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from fewtag.collection.api.images import PathLike
from fewtag.collection.api.tags import TagMethods, as_tags
from fewtag.collection.labels import answering, editing, importing
from fewtag.collection.labels.answers import Conflict, conflicts, each_answer, resolve
from fewtag.collection.labels.imports import storing
from fewtag.collection.labels.imports.copies import conflicts_of_copies
from fewtag.collection.labels.keywords import needs_pixels
from fewtag.core.records import Answer, Box, Problem, Tag
from fewtag.formats.read.options import ColumnRoles
from fewtag.store.history import Change, History


class LabelMethods(TagMethods):
    def import_labels(
        self,
        source: Any,
        *,
        name: str = "table",
        tags: Iterable[str | Tag] = (),
        partial: bool | None = None,
        regions: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        columns: ColumnRoles | None = None,
    ) -> list[Problem]:
        """Take answers from a source, replacing its earlier ones for the images that it lists.

        Parameters
        ----------
        source : path, DataFrame, dict, "keywords" or "folders"
            A file of labels, the images' own keywords, or their folders' names. A pandas or polars
            DataFrame is read as its CSV file would be. A dict holds columns, or else for each path
            its tags, or True, False or None by tag.
        name : str, default "table"
            What a DataFrame or a dict is called. Those of one name are one source.
        tags : list of str or Tag, optional
            More tags, to which the listed images say no.
        partial : bool, optional
            Whether a tag that an image's row leaves out is unknown, not a no. Kept for the source.
        regions : bool, default False
            COCO, YOLO and such files label their boxes, not whole images.
        encoding : str, optional
            Of a text file that is not UTF-8, UTF-16 or cp1252.
        separator : str, optional
            What parts the tags in a cell, if not a semicolon or a comma.
        columns : str or dict, optional
            The headings that serve as `path`, `folder`, `tags`, `answer` and the four box edges, as
            in ``"path=File,tags=Species"`` or ``{"tags": ["scene", "light"]}``.

        Returns
        -------
        list of (path, reason)
            The rows that were not used, and those whose path now shows another picture.

        Examples
        --------
        >>> _ = Path("more.csv").write_text("path,tags\\n08.png,red\\nlost.png,red")
        >>> [row.path for row in photos.import_labels("more.csv")]
        ['lost.png']
        >>> photos.import_labels({"09.png": "blue", "10.png": ["red"]})
        []
        """
        self._need_scan()
        if isinstance(source, str) and needs_pixels(self.workspace, [source]):
            self.encode(limit=self.workspace.options.limit)
        listed = as_tags(tags)
        imported = importing.read_source(
            self.workspace,
            source,
            name=name,
            tags=listed,
            regions=regions,
            encoding=encoding,
            separator=separator,
            columns=columns,
        )
        reports = storing.store_sources(self.workspace, [imported], tags=listed, partial=partial)
        self.workspace.remember()
        self._table = None
        entry = self.workspace.catalogue.entry
        if reports[0].unlisted and all(entry(path).pixels for path, _ in imported.matched):
            storing.settle_unlisted(self.workspace, reports[0])
        return [*imported.unmatched, *storing.changed_pictures(self.workspace, reports)]

    def set_regions(
        self,
        source: PathLike | None,
        *,
        columns: ColumnRoles | None = None,
        min_confidence: float | None = None,
    ) -> list[Problem]:
        """Describe the boxes in a file from now on, in place of whole images.

        Parameters
        ----------
        source : path or None
            A file of boxes, or None for whole images again.
        columns : str or dict, optional
            As for `import_labels`.
        min_confidence : float, optional
            Leave out a detector's boxes below this. For MegaDetector, the default is its usual cut.

        Returns
        -------
        list of (path, reason)
            The rows that were not used.

        Examples
        --------
        >>> _ = Path("boxes.csv").write_text("path,xmin,ymin,xmax,ymax\\n08.png,0,0,40,30")
        >>> photos.set_regions("boxes.csv")
        []
        >>> photos.vectors()[0]
        [('08.png', Box(xmin=0, ymin=0, xmax=40, ymax=30))]
        """
        self._need_scan()
        boxes = None
        if source is not None:
            boxes = importing.read_boxes(
                self.workspace, Path(source), columns=columns, min_confidence=min_confidence
            )
        importing.store_regions(self.workspace, boxes)
        self.workspace.remember()
        self._table = None
        return boxes.unmatched if boxes else []

    def answer(
        self, path: PathLike, tags: Mapping[str, bool | None], *, box: Box | None = None
    ) -> int:
        """Answer for one image. Such answers beat any import.

        Parameters
        ----------
        path : path
            The image, within the folder.
        tags : dict
            True, False or None (unknown) by tag. A new tag joins the vocabulary.
        box : Box, optional
            The region, after `set_regions`.

        Returns
        -------
        int
            An id for `undo`.

        Examples
        --------
        >>> action = photos.answer("08.png", {"red": True, "blue": False})
        >>> photos.status().labelled
        9
        """
        self._need_scan()
        item = answering.find_item(self.workspace, Path(path).as_posix(), box)
        if self._table and item not in self._table.row_of:
            self._table = None
        return answering.save_answers(self.workspace, {item: tags}).action or 0

    def undo(self, action: int | None = None) -> int | None:
        """Take back a save of answers or an edit of the tags, from any program or page.

        Parameters
        ----------
        action : int, optional
            Its id; by default the latest.

        Returns
        -------
        int or None
            The id, or None if there was nothing to take back.

        Examples
        --------
        >>> action = photos.answer("08.png", {"red": True})
        >>> photos.undo() == action
        True
        """
        return editing.undo(self.workspace, action).action

    def redo(self, action: int | None = None) -> int | None:
        """Restore what `undo` took back, as the newest change.

        Parameters
        ----------
        action : int, optional
            Its id; by default the last that was undone, unless a change has been made since.

        Returns
        -------
        int or None
            The id, or None if there was nothing to restore.

        Examples
        --------
        >>> photos.delete_tag("blue")
        >>> photos.undo() == photos.redo()
        True
        >>> photos.tags
        ['red']
        """
        return editing.redo(self.workspace, action).action

    def history(self, n: int = 100, *, undone: bool = False) -> list[Change]:
        """List the changes that `undo` can take back, newest first.

        Parameters
        ----------
        n : int, default 100
            The most to list.
        undone : bool, default False
            List those that `redo` can restore too.

        Returns
        -------
        list of Change
            Each with `id`, `time` in seconds since 1970, a `note`, `remarks` and `undone`.

        Examples
        --------
        >>> action = photos.answer("08.png", {"red": True})
        >>> [change.note for change in photos.history()]
        ['08.png: red, yes']
        """
        return History(self.workspace.database).latest(n, undone=undone)

    def forget(self, source: PathLike) -> str:
        """Withdraw all the answers that came from a source.

        Parameters
        ----------
        source : path, "keywords", "folders" or "review"
            As `status` lists it, or its file name.

        Returns
        -------
        str
            The source's full name.

        Examples
        --------
        >>> name = photos.forget("labels.csv")
        >>> list(photos.labels())
        []
        """
        self._need_state()
        self._table = None
        return importing.forget_source(self.workspace, source)

    def labels(self) -> Iterator[Answer]:
        """Give every yes and no from people, by path, for missing images too.

        Returns
        -------
        iterator of Answer
            Each with `path`, `box`, `tag`, `value`, `source` and `random`.

        Examples
        --------
        >>> [(x.tag, x.value) for x in photos.labels() if x.path == "00.png"]
        [('red', True), ('blue', False)]
        """
        return each_answer(self.workspace)

    def conflicts(self) -> list[Conflict]:
        """List where imported sources, or the rows for copies of one photo, contradict each other.

        Returns
        -------
        list of Conflict
            Each with `path`, `tag`, `yes_from`, `no_from`, and the answer that is `kept`.

        Examples
        --------
        >>> _ = Path("more.csv").write_text("path,tags\\n00.png,blue")
        >>> _ = photos.import_labels("more.csv")
        >>> [(x.path, x.tag, x.kept) for x in photos.conflicts()]
        [('00.png', 'blue', True)]
        """
        table = resolve(self.workspace)
        return [*conflicts(self.workspace, table), *conflicts_of_copies(self.workspace, table)]
