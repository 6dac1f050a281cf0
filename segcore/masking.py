"""Masks what identifies people in the text that a report quotes: long numbers, addresses and URLs."""

import itertools
import re
from collections.abc import Sequence

MASK = "•"

_DIGIT = r"[\d〇零一二三四五六七八九幺]"
_NUMBER = re.compile(rf"\d(?:[ .\-–－()（）]{{0,3}}\d){{4,}}[Xx]?|{_DIGIT}(?: ?{_DIGIT}){{6,}}")
_MAY_BE_ADDRESS = re.compile("[A-Za-z@＠密]")  # far quicker than the search for one
_UNTIL = r"[^\s，。！？；、<>\"]"
_ADDRESS = re.compile(
    rf"(?:\b[a-z]{{2,10}}[:：]/|www\.){_UNTIL}+"  # a URL
    rf"|(?:[a-z0-9._%+ａ-ｚ０-９．-]{{1,64}})?[@＠]{_UNTIL}{{1,80}}"  # an e-mail address, or an @name
    r"|(?<![a-z0-9.-])[a-z0-9.-]{1,80}\.(?:com|cn|net|org|io|cc|edu|gov|hk|tw)(?![a-z])[!#-;=?-~]*"  # a host
    r"|(?<![a-z0-9_-])(?:(?=[a-z_-]{0,64}[0-9])[a-z0-9_-]{13,}|[a-z0-9]+_[a-z0-9_]*[0-9][a-z0-9_]*)"  # an id
    r"|(?:password|passwd|pwd|token|secret|密码)[ \"]*[:=：是为][ \"]*[!-~]+",
    re.IGNORECASE | re.ASCII,
)


def masked(text: str) -> str:
    """The text with MASK for each such character. Years, small numbers and plain words stay."""
    patterns = (_NUMBER, _ADDRESS) if _MAY_BE_ADDRESS.search(text) else (_NUMBER,)
    for start, end in [found.span() for pattern in patterns for found in pattern.finditer(text)]:
        text = text[:start] + re.sub(r"\S", MASK, text[start:end]) + text[end:]
    return text


def masked_tokens(tokens: Sequence[str]) -> list[str]:
    """The tokens of one line, masked together, since a number may be several."""
    line, ends = masked(" ".join(tokens)), itertools.accumulate(len(token) + 1 for token in tokens)
    return [line[end - 1 - len(token) : end - 1] for token, end in zip(tokens, ends, strict=True)]
