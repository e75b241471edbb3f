"""How long work reports on itself without printing."""


class Progress:
    """Hears of work as it goes. This one ignores it; the command line and the page show it."""

    def note(self, message: str) -> None:
        """One line that a person should see, such as the size of a download."""

    def start(self, task: str, total: int) -> None:
        """A task of `total` steps begins, and the one before it is over."""

    def advance(self, steps: int) -> None:
        """The current task is `steps` further."""
