"""Errors whose message is one line, fit to show to a user."""


class FewtagError(Exception):
    """A failure whose message is one line. The command line exits with 1.

    It is also the base class of `InputError`.

    Examples
    --------
    >>> import fewtag
    >>> try:
    ...     fewtag.Collection("no-such-folder")
    ... except fewtag.FewtagError as error:
    ...     print(error)
    no-such-folder does not exist
    """


class InputError(FewtagError, ValueError):
    """Wrong usage or input; also a `ValueError`. The command line exits with 2.

    Examples
    --------
    >>> import fewtag
    >>> try:
    ...     fewtag.Collection(".", method="magic")
    ... except fewtag.InputError as error:
    ...     print(error)
    there is no method 'magic': use auto, multitask, rsslda
    """


class UnreadableImageError(FewtagError):
    """One file cannot be decoded. The message is the reason, without the file's name."""


def needs_extra(what: str, extra: str) -> str:
    """The sentence that tells a user which optional dependencies to install."""
    return f"{what} needs the '{extra}' extra: in fewtag's checkout, run pip install \".[{extra}]\""
