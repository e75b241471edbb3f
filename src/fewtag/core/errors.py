"""Errors whose message is one line, fit to show to a user."""


class FewtagError(Exception):
    """A failure that is not the caller's fault. The command line exits with 1."""


class InputError(FewtagError, ValueError):
    """Wrong usage or input. The command line exits with 2."""


class UnreadableImageError(FewtagError):
    """One file cannot be decoded. The message is the reason, without the file's name."""


def needs_extra(what: str, extra: str) -> str:
    """The sentence that tells a user which optional dependencies to install."""
    return f"{what} needs the '{extra}' extra: in fewtag's checkout, run pip install \".[{extra}]\""
