"""How slow work reports its progress without printing."""


class Progress:
    """Receives reports of slow work. This class ignores them; subclass it to show them.

    Pass an instance to `Collection` as `progress`.

    Examples
    --------
    >>> import fewtag
    >>> class Printing(fewtag.Progress):
    ...     def start(self, task, total):
    ...         print(f"{task}: {total} steps")
    >>> Printing().start("Encoding", 12)
    Encoding: 12 steps
    """

    def note(self, message: str) -> None:
        """One line that a person should see, such as the size of a download."""

    def start(self, task: str, total: int) -> None:
        """A task of `total` steps begins, and the one before it is over."""

    def advance(self, steps: int) -> None:
        """The current task is `steps` further."""
