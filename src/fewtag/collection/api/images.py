"""`Collection`'s methods for finding and encoding the images."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewtag.collection.indexing import encoding
from fewtag.collection.indexing.encoding import Encoded, Scanned
from fewtag.collection.indexing.items import ItemTable
from fewtag.collection.labels.imports import storing
from fewtag.collection.options import Options
from fewtag.collection.outputs.destinations import check_destinations
from fewtag.collection.workspace import Workspace
from fewtag.core.errors import InputError
from fewtag.core.records import Box

PathLike = str | os.PathLike[str]


class ImageMethods:
    workspace: Workspace
    folder: Path
    _scanned = False
    _table: ItemTable | None = None

    def scan(self, exclude: Sequence[str] | None = None) -> Scanned:
        """Find the images. No file is read.

        Parameters
        ----------
        exclude : list of str, optional
            Globs of paths to leave out, from now on.

        Returns
        -------
        Scanned
            The number of `files`, and those `skipped`, as (path, reason).

        Examples
        --------
        >>> photos.scan(exclude=["1*.png"]).files
        10
        """
        if exclude is not None:
            self.workspace.choose(exclude=exclude)
        scanned = encoding.scan(self.workspace)
        self._scanned, self._table = True, None
        return scanned

    def encode(self, *, limit: int | None = None, scheduler: str | None = None) -> Encoded:
        """Encode the images that are new.

        Parameters
        ----------
        limit : int, optional
            Work from now on with at most so many: the labelled, then random ones.
        scheduler : str, optional
            The address of a Dask cluster to encode on.

        Returns
        -------
        Encoded
            Counts of `encoded` and `cached` images, and lists of `skipped` and `replaced` ones.

        Examples
        --------
        >>> done = photos.encode()
        >>> done.encoded + done.cached
        12
        """
        self.workspace.choose(limit=limit)
        self._need_scan()
        self._table = None
        encoded, self._table = encoding.encode(self.workspace, scheduler)
        storing.settle(self.workspace)
        return encoded

    def vectors(self) -> tuple[list[tuple[str, Box | None]], np.ndarray]:
        """Give the encoder's vector for each image or region, by path.

        Returns
        -------
        items : list of (path, box)
            `box` is None for a whole image.
        vectors : ndarray of shape (n_items, n_dimensions)
            In float16.

        Examples
        --------
        >>> items, vectors = photos.vectors()
        >>> items[0], len(vectors)
        (('00.png', None), 12)
        """
        table = self.table
        boxes = (table.items[row].box for row in table.line_rows)
        return list(zip(table.line_paths, boxes, strict=True)), table.vectors[table.line_rows]

    # What follows serves the command line, the report and the page.

    @property
    def options(self) -> Options:
        return self.workspace.options

    def check_outputs(self, *paths: PathLike) -> None:
        """Refuse an output that cannot be written, or that would replace an input."""
        check_destinations(self.workspace, list(map(Path, paths)))

    @property
    def table(self) -> ItemTable:
        if self._table is None:
            self.encode(limit=self.workspace.options.limit)
        assert self._table is not None
        return self._table

    def _need_state(self) -> None:
        if not self.workspace.exists:
            raise InputError(f"{self.folder} has no answers yet: run fewtag tag or fewtag review")

    def _need_scan(self) -> None:
        if not self._scanned:
            self.scan()
