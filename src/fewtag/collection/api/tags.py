"""`Collection`'s methods for the vocabulary and its groups."""

from collections.abc import Iterable

from fewtag.collection.api.images import ImageMethods
from fewtag.collection.labels import editing, grouping
from fewtag.core.errors import InputError
from fewtag.core.records import Tag


class TagMethods(ImageMethods):
    def add_tags(self, tags: Iterable[str | Tag], *, only: bool = False) -> list[str]:
        """Add to the vocabulary.

        Parameters
        ----------
        tags : list of str or Tag
            The parents of a nested tag are added with it. Without `only`, the former name of a
            renamed or merged tag makes a new tag.
        only : bool, default False
            Set every other tag aside, keeping its answers.

        Returns
        -------
        list of str
            The tags as the vocabulary spells them.

        Examples
        --------
        >>> photos.add_tags(["RED", fewtag.Tag("sky", "a clear sky")])
        ['red', 'sky']
        """
        return editing.add_tags(self.workspace, as_tags(tags), only=only)

    def rename_tag(self, tag: str, name: str, *, description: str | None = None) -> str:
        """Rename a tag and those below it. Labels that use the old name still reach it.

        Parameters
        ----------
        tag : str
            A tag in use.
        name : str
            Its new name, which no other tag may have.
        description : str, optional
            New text to match in place of the name; an empty one removes it.

        Returns
        -------
        str
            The new name as the vocabulary spells it.

        Examples
        --------
        >>> photos.rename_tag("red", "warm|red")
        'warm|red'
        >>> photos.tags
        ['warm|red', 'blue', 'warm']
        """
        editing.rename_tag(self.workspace, tag, name, description)
        return self.workspace.vocabulary.spelling(name)

    def merge_tags(self, tag: str, into: str) -> str:
        """Make two tags one. An image with a yes to either keeps it.

        Parameters
        ----------
        tag : str
            The tag that goes. It must have no tags below it.
        into : str
            The tag that remains.

        Returns
        -------
        str
            The name that remains.

        Examples
        --------
        >>> photos.merge_tags("blue", into="red")
        'red'
        >>> photos.tags
        ['red']
        """
        editing.merge_tags(self.workspace, tag, into)
        return self.workspace.vocabulary.spelling(into)

    def delete_tag(self, tag: str) -> None:
        """Delete a tag and those below it. Their answers come back if they are added again.

        Parameters
        ----------
        tag : str
            A tag in use.

        Examples
        --------
        >>> photos.delete_tag("blue")
        >>> photos.tags
        ['red']
        """
        editing.delete_tag(self.workspace, tag)

    def set_threshold(self, tag: str, threshold: float | None) -> None:
        """Set the probability from which a tag is given. It lasts through refits.

        Parameters
        ----------
        tag : str
            A tag in use.
        threshold : float or None
            From 0 to 1, or None for the automatic one.

        Examples
        --------
        >>> photos.set_threshold("red", 0)
        >>> [tag.name for tag in list(photos.predict())[11].tags]
        ['blue', 'red']
        """
        editing.set_threshold(self.workspace, tag, threshold)

    def set_single_label(self, on: bool = True) -> None:
        """Make all tags one group, from now on: an image has one class.

        A group's probabilities sum to 1, its likeliest tag is given, and a yes is a no to the rest.
        "None of them" is a class too if a labelled image has none.

        Parameters
        ----------
        on : bool, default True
            False makes the tags independent again.

        Examples
        --------
        >>> photos.set_single_label()
        >>> {len(image.tags) for image in photos.predict()}
        {1}
        """
        editing.set_group(self.workspace, None, on)

    def set_one_of(self, parent: str, on: bool = True) -> None:
        """Make a parent's children one group, as `set_single_label` does with all tags.

        Parameters
        ----------
        parent : str
            A tag in use, with tags below it.
        on : bool, default True
            False makes them independent again, even if a table's column made them a group.

        Examples
        --------
        >>> _ = photos.add_tags(["light|day", "light|night"])
        >>> photos.set_one_of("light")
        >>> _ = photos.answer("08.png", {"light|day": True})
        >>> [(x.tag, x.value) for x in photos.labels() if x.path == "08.png"]
        [('light', True), ('light|day', True), ('light|night', False)]
        """
        editing.set_group(self.workspace, parent, on)

    @property
    def tags(self) -> list[str]:
        """The names of the tags in use, in the order in which they came.

        Examples
        --------
        >>> photos.tags
        ['red', 'blue']
        """
        return [tag.name for tag in self.workspace.vocabulary.active()]

    @property
    def groups(self) -> dict[str, list[str]]:
        """The tags that exclude each other, by their parent, which is "" for those at the top.

        Examples
        --------
        >>> photos.set_single_label()
        >>> photos.groups
        {'': ['red', 'blue']}
        """
        return grouping.groups_of(self.workspace, self.tags).by_parent()


def as_tags(tags: Iterable[str | Tag]) -> list[Tag]:
    if isinstance(tags, str):
        raise InputError("give a list of tags, not one string")
    return [Tag(tag) if isinstance(tag, str) else tag for tag in tags]
