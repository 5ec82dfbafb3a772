"""The names by which readers search for a claim: "eq 44", "Table 4", "greedy loss".

Sphinx's search drops numbers from a query, but ranks an entry of the index above all else. So each
name becomes such an entry.
"""

import re

from theory.verification.pages.catalogue import Catalogue

_WORDS = {
    "eq": ("eq", "eq.", "eqn", "equation"),
    "fig": ("fig", "fig.", "figure"),
    "sec": ("sec", "sec.", "section"),
    "table": ("table",),
}
_NUMBERED = re.compile(rf"({'|'.join(_WORDS)})0*(\d+(?:\.\d+)*)")
# A number in brackets is no equation's where it is an argument or a power: F(1), V*(0), x^(2).
_NUMBER = re.compile(r"(?<![\w)*′^/])\(\d+(?:\.\d+)*[a-z]?\)")


def search_names(index: Catalogue) -> dict[str, list[str]]:
    """By the name of each page. A number leads to the first page that has it."""
    pages = {page: _of_id(claim.id) for claim, page in index.names.items()}
    numbers = {
        page: _NUMBER.findall(claim.title.partition(":")[0]) for claim, page in index.names.items()
    }
    for source, page in index.sources.items():
        numbers[page] = _NUMBER.findall(" ".join(source.notation))
    for page, found in numbers.items():
        for number in found:
            taken = {name for names in pages.values() for name in names}
            new = [name for name in _forms("eq", number.strip("()")) if name not in taken]
            pages[page] = [*pages.get(page, []), *new]
    return pages | {"errata": ["errata", "erratum"]}


def _of_id(claim_id: str) -> list[str]:
    own = claim_id.rpartition("/")[2]
    names = [claim_id, own, own.replace("-", " ")]
    if found := _NUMBERED.match(own):
        # The printed statement comes first, and its page leads on to the correction.
        ending = " corrected" if own.endswith("-corrected") else ""
        names += [name + ending for name in _forms(*found.groups())]
    return list(dict.fromkeys(names))


def _forms(kind: str, number: str) -> list[str]:
    endings = [number, f" {number}", *([f" ({number})"] if kind == "eq" else [])]
    return [word + ending for word in _WORDS[kind] for ending in endings]
