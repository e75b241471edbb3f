"""A Griffe extension for docstrings that list a parameter's choices."""

import re

import griffe


class PlainChoices(griffe.Extension):
    """Griffe would show the first of `{"a", "b"}` as the default, whatever the signature says."""

    def on_instance(self, *, obj, **_context):
        if obj.docstring:
            choices = re.compile(r"^(\w+ : )\{(.+)\}", re.MULTILINE)
            obj.docstring.value = choices.sub(
                lambda match: match[1] + match[2].replace(", ", " or "), obj.docstring.value
            )
