"""`Collection`: the whole flow, one method for each step. Most of them are in `api`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from fewtag.collection.api.exports import ExportMethods
from fewtag.collection.api.images import PathLike
from fewtag.collection.api.labels import LabelMethods
from fewtag.collection.listed import listed_paths, state_for
from fewtag.collection.notebook.progress import default_progress
from fewtag.collection.status import Status, describe
from fewtag.collection.workspace import Workspace
from fewtag.core.progress import Progress


class Collection(LabelMethods, ExportMethods):
    """A folder of images, and what is known about them.

    Methods return data and print nothing. Each runs the steps before it that have not run yet:
    `predict` fits, `fit` encodes, `encode` scans. An option left at None is as it was last time.

    Parameters
    ----------
    folder : path
        The images, subfolders included.
    state : path, optional
        Where answers and the model are kept; by default ``.fewtag`` in the folder.
    encoder : str, optional
        Such as "siglip2", which is the default, "dinov2" or "picsom".
    detail : {"whole", "patches", "tiles"}, optional
        How closely images are looked at. A new collection has "patches", which finds small things
        at almost no cost; "tiles" also encodes crops. Only siglip2 and dinov2 have either.
    method : {"auto", "multitask", "rsslda"}, optional
        The default model, that of Loeff et al., or that of Zhuang et al.
    dtype : {"auto", "float32"}, optional
        "float32" forces the plain, slower encoder.
    model_folder : path, optional
        The encoder's files, in place of the hub's.
    seed : int, optional
        For every random choice.
    device : {"auto", "cpu", "cuda", "mps"}, default "auto"
        Where the encoder runs. "auto" is where it ran before, or else a GPU if there is one.
    jobs : int, optional
        Worker processes; by default one for each core.
    progress : Progress, optional
        Receives reports of slow work. In Jupyter, the default is a bar.
    remember : bool, default True
        Whether these options replace those that an existing state holds.

    Examples
    --------
    Make twelve pictures, red and blue by turns, and label eight. The examples of the methods each
    go on from here.

    >>> from pathlib import Path
    >>> import numpy as np
    >>> from PIL import Image
    >>> import fewtag
    >>> Path("photos").mkdir()
    >>> rng, rows = np.random.default_rng(0), ["path,tags"]
    >>> for n in range(12):
    ...     tag, colour = ("blue", (40, 60, 200)) if n % 2 else ("red", (200, 40, 40))
    ...     pixels = rng.normal(colour, 30, (4, 4, 3)).clip(0, 255).astype(np.uint8)
    ...     Image.fromarray(pixels).resize((48, 48)).save(f"photos/{n:02}.png")
    ...     rows.append(f"{n:02}.png,{tag}")
    >>> _ = Path("labels.csv").write_text("\\n".join(rows[:9]))
    >>> photos = fewtag.Collection("photos", encoder="picsom")
    >>> photos.import_labels("labels.csv")
    []
    >>> photos.tags
    ['red', 'blue']
    """

    def __init__(
        self,
        folder: PathLike,
        state: PathLike | None = None,
        *,
        encoder: str | None = None,
        detail: str | None = None,
        method: str | None = None,
        dtype: str | None = None,
        model_folder: PathLike | None = None,
        seed: int | None = None,
        device: str = "auto",
        jobs: int | None = None,
        progress: Progress | None = None,
        remember: bool = True,
    ) -> None:
        self.workspace = Workspace(
            Path(folder),
            None if state is None else Path(state),
            jobs=jobs,
            device=device,
            progress=progress or default_progress(),
        )
        self.workspace.remembers = remember or not self.workspace.exists
        self.folder = self.workspace.folder
        self._weights = str(Path(model_folder).resolve()) if model_folder else None
        given = {"encoder": encoder, "method": method, "dtype": dtype, "seed": seed}
        given |= {"model_folder": self._weights, "detail": detail}
        self.workspace.choose(**{name: value for name, value in given.items() if value is not None})

    @classmethod
    def from_files(
        cls, paths: Iterable[PathLike], state: PathLike | None = None, **options: Any
    ) -> Self:
        """Make a collection of listed files, from any folders. Results name them as they are given.

        Parameters
        ----------
        paths : list or column of paths
            Absolute, or relative to the working directory. That stands in for the folder, outside
            which `export` writes no keywords.
        state : path, optional
            Where answers and the model are kept. The default, among the user's data, belongs to
            these very files: name one if the list will change.
        **options
            As for `Collection`.

        Returns
        -------
        Collection

        Examples
        --------
        >>> with fewtag.Collection.from_files(["photos/00.png"], "own", encoder="picsom") as some:
        ...     some.vectors()[0]
        [('photos/00.png', None)]
        """
        listed = listed_paths(paths)
        collection = cls(Path.cwd(), state or state_for(listed), **options)
        collection.workspace.listed = listed
        return collection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the state's files. Everything is saved already, and `with` does this too.

        Examples
        --------
        >>> photos.close()
        """
        self.workspace.database.close()

    def status(self) -> Status:
        """Describe the collection as of its last scan, without reading an image.

        Returns
        -------
        Status
            Counts of `images` and `labelled` ones, the `tags`, the `sources`, and the `estimate`
            of the last validated model.

        Examples
        --------
        >>> status = photos.status()
        >>> status.images, status.labelled
        (12, 8)
        """
        return describe(self.workspace)
