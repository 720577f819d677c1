"""The outline that TSPLIB's problem and tour files share: keywords and sections of numbers."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from heritable.formats.text import Passage, quoted

# Starting at the line end, not at "^", lets the search skip through a large matrix.
_KEYWORD_LINE = re.compile(r"\n[^\S\n]*+([A-Za-z#][^\n]*)")
_KEYWORD = re.compile(r"(\w+)\s*([:=]?)(.*)")
_SETTINGS = {"NAME", "TYPE", "COMMENT", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT"}


class Outline:
    """The value or section under each keyword of a file."""

    def __init__(self, file: Passage) -> None:
        self.file = file
        self.entries: dict[str, Passage] = {}
        for keyword, entry in _entries(file):
            earlier = self.entries.setdefault(keyword, entry)
            if earlier.text != entry.text and keyword != "COMMENT":
                raise entry.error(f"{quoted(keyword)} was already given on line {earlier.line}")

    def __contains__(self, keyword: str) -> bool:
        return keyword in self.entries

    def __getitem__(self, keyword: str) -> Passage:
        if keyword not in self.entries:
            last_line = 1 + self.file.text.rstrip().count("\n")
            raise self.file.error(f"the file ends without {keyword}", last_line)
        return self.entries[keyword]

    def choice(self, keyword: str, options: Collection[str]) -> str:
        """A value's first word: some of TSPLIB's own files put a remark after it."""
        entry = self[keyword]
        word = "".join(entry.text.upper().split()[:1])
        if word not in options:
            raise entry.error(
                f"{keyword} {quoted(word)} is not supported; expected {', '.join(options)}"
            )
        return word

    def allow_sections(self, *sections: str) -> None:
        """Refuse any other section, since ignoring it would solve a different problem."""
        for keyword, entry in self.entries.items():
            if keyword.endswith("_SECTION") and keyword not in sections:
                raise entry.error(f"{quoted(keyword)} is not supported in this kind of file")


def _entries(file: Passage) -> Iterator[tuple[str, Passage]]:
    text = "\n" + file.text
    match = _KEYWORD_LINE.search(text)
    _require_blank(replace(file, text=text[1 : match.start() if match else None]))
    line, position = 0, 0
    while match:
        line += text.count("\n", position, match.start(1))
        position = match.start(1)
        parts = _KEYWORD.match(match[1])
        keyword, colon, value = parts.groups() if parts else ("COMMENT", ":", "")
        keyword = keyword.upper()
        if keyword == "EOF":
            return
        following = _KEYWORD_LINE.search(text, match.end())
        below = text[match.end() : following.start() if following else None]
        if keyword.endswith("_SECTION"):
            yield keyword, Passage(file.path, value.strip() + below, line)
        elif colon or keyword in _SETTINGS:
            _require_blank(Passage(file.path, below, line))
            yield keyword, Passage(file.path, value.strip(), line)
        else:
            raise file.error(f"expected 'KEYWORD: value' or numbers: {quoted(match[1])}", line)
        match = following


def _require_blank(passage: Passage) -> None:
    if stray := next(passage.lines(), None):
        raise stray.error(f"{quoted(stray.text)} is outside any section")
