"""Telling text in cp1252 from text in another encoding that was read as cp1252."""

import re

# Almost any bytes are valid cp1252, but other encodings give what no Western language writes.
_FOREIGN = "[^\0-\x7f\xa0‘’‚“”„«»–—…•°€]"
NOT_WESTERN = re.compile(
    rf"{_FOREIGN}{{3}}"  # a word in another alphabet
    rf"|(?<![A-Za-z])(?!çà|[«“„‘][àÀéÉå])[^\0-\x7f\xa0]{_FOREIGN}(?![A-Za-z])"  # or short
    r"|[Â-ÅÐÑ][\x80-\x9f¡-ª¬-¿Œ-™]|â€"  # UTF-8, in a file that is not all UTF-8
    r"|[ƒˆ˜‡¤¦¨¬¯¸]|[³¹±¼¾][a-z]|[a-z][¿¹±][a-z]"  # signs that stand for letters elsewhere
)
