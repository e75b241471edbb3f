"""`--only-tags`, which keeps labels from bringing other tags into use until `--all-tags`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fewtag.core.hierarchy import with_ancestors
from fewtag.core.records import Tag
from fewtag.labels.answers import resolve
from fewtag.project.workspace import Workspace

_SETTING = "only_tags"
"""None, or while it holds, the tags that were in use before."""


@contextmanager
def importing_labels(workspace: Workspace, tags: Sequence[Tag] = ()) -> Iterator[None]:
    """While `--only-tags` holds, an import in this block brings only `tags` into use."""
    vocabulary = workspace.vocabulary
    with workspace.database.transaction():
        is_held = workspace.database.setting(_SETTING) is not None
        before = {tag.id for tag in vocabulary.active()}
        yield
        if is_held:
            named = map(vocabulary.find, with_ancestors(tag.name for tag in tags))
            kept = before.union(filter(None, named))
            if others := sum(tag.id not in kept for tag in vocabulary.active()):
                vocabulary.keep_only(kept)
                workspace.progress.note(
                    f"--only-tags holds until --all-tags. Other tags left aside: {others:,}."
                )


def hold_only_tags(workspace: Workspace) -> None:
    """Call this before the other tags are set aside."""
    earlier = workspace.database.setting(_SETTING) or []
    names = [tag.name for tag in workspace.vocabulary.active()]
    workspace.database.remember(_SETTING, list(dict.fromkeys([*earlier, *names])))


def restore_all_tags(workspace: Workspace) -> None:
    """Bring back the tags set aside that have a yes, and those that never had an answer."""
    vocabulary = workspace.vocabulary
    with workspace.database.transaction():
        earlier = set(workspace.database.setting(_SETTING) or ())
        workspace.database.remember(_SETTING, None)
        aside = [t for t in vocabulary.out_of_use(deleted=False) if vocabulary.find(t.name) == t.id]
        table = resolve(workspace, [tag.name for tag in (*aside, *vocabulary.active())])
        has_yes = (table.values == 1).any(axis=0)
        ever_answered = {
            tag
            for _, listings in workspace.log.current_actions()
            for listing in listings
            for tag in listing.answers
        }
        back = [
            Tag(tag.name)
            for column, tag in enumerate(aside)
            if has_yes[column] or (tag.name in earlier and tag.id not in ever_answered)
        ]
        vocabulary.add(back, declared=False)
