"""Where each claim and lemma of a run stands among the pages, and what cites what."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from markupsafe import Markup

from theory.claims.claim import Claim
from theory.claims.run import Result, Verification
from theory.claims.source import Source
from theory.display.document import Marked
from theory.notation.plain import AXIOM, PROSE, RULE
from theory.notation.trust import beneath
from theory.proof.checker import Theorem
from theory.proof.language import Axiom, Lemma
from theory.search.library import DESCRIPTIONS, GENERAL_LEMMAS

_LONGEST_SLUG = 60
_DOI = r"\bdoi:10\.\d+/[\w./-]*\w"
_ID = r"(?<![\w/.-])\w[\w.-]*(?:/[\w.-]*\w)+"
_REFERENCE = re.compile(f"({_DOI}|{_ID})")
_LINK = Markup('<a class="{}" href="{}">{}</a>')


class Node(NamedTuple):
    """A row of a dependency graph, with the rows that it `cites` and all that it `rests_on`."""

    label: str
    href: str
    is_claim: bool
    cites: list[int]
    rests_on: list[int]


class Catalogue:
    def __init__(self, verification: Verification) -> None:
        results = verification.results
        self._taken: set[str] = set()
        self.results = {result.claim: result for result in results}
        self.names = {claim: self._new_name("claim", claim.id) for claim in self.results}
        self.sections = sections(results)
        self.sources = {
            source: self._new_name("source", source.name)
            for source in self.sections
            if isinstance(source, Source)
        }
        self._by_id = {claim.id: self.href(claim) for claim in reversed(self.results)}
        self._authored = {claim.id: claim for claim in _with_supports(self.results)}

        self.theorems: dict[Lemma, Theorem] = {}
        self.rechecked_by: dict[Lemma, Claim] = {}
        for result in results:
            for theorem in beneath(result.verdict.theorems):
                self.theorems.setdefault(theorem.lemma, theorem)
                self.rechecked_by.setdefault(theorem.lemma, result.claim)

        # A refuted claim's theorems say its opposite, so a citation must not lead to that claim.
        self._homes: dict[Lemma, str] = {}
        self._proves: dict[Lemma, Claim] = {}
        for result in filter(lambda result: result.verdict, results):
            for number, theorem in enumerate(result.verdict.theorems, 1):
                if theorem.lemma not in self._homes or theorem.lemma.name == result.claim.id:
                    self._homes[theorem.lemma] = f"{self.href(result.claim)}#theorem-{number}"
                    self._proves[theorem.lemma] = result.claim
        self.supporting = {
            lemma: self._new_name("lemma", lemma.name)
            for lemma in self.theorems
            if lemma not in self._homes
        }
        self._homes |= {lemma: f"{name}.html" for lemma, name in self.supporting.items()}

        self.cited_by: dict[Lemma, list[Lemma]] = defaultdict(list)
        for lemma, theorem in self.theorems.items():
            for use in theorem.uses:
                self.cited_by[use.lemma].append(lemma)

    def _new_name(self, kind: str, title: str) -> str:
        """A file's stem that is safe everywhere, and distinct even where case is ignored."""
        slug = "-".join([kind, *re.findall("[a-z0-9]+", title.lower())])[:_LONGEST_SLUG]
        name, number = slug, 1
        while name in self._taken:
            number += 1
            name = f"{slug}_{number}"
        self._taken.add(name)
        return name

    def href(self, target: Source | Claim | Lemma | Axiom) -> str:
        if isinstance(target, Source):
            return f"{self.sources[target]}.html"
        if isinstance(target, Claim):
            return f"{self.names[target]}.html"
        return self._homes[target] if isinstance(target, Lemma) else f"axioms.html#{target.name}"

    def address(self, span: Marked) -> str | None:
        """The page of the span's target, if this run has one."""
        target = span.target
        if target in (RULE, AXIOM):
            return f"axioms.html#{span}"
        if isinstance(target, Claim):
            return self.href(target) if target in self.results else None
        return self.href(target) if isinstance(target, Lemma | Axiom) else None

    def link(self, span: Marked) -> Markup | None:
        if span.target == PROSE:
            return self.linked(span)
        address = self.address(span)
        return None if address is None else _LINK.format(span.role, address, span)

    def linked(self, words: str) -> Markup:
        """The words, escaped, with a link on each DOI and each claim's id."""
        pieces = []
        for piece in _REFERENCE.split(words):
            address = self._by_id.get(piece) if "/" in piece else None
            if re.fullmatch(_DOI, piece):
                address = f"https://doi.org/{piece.removeprefix('doi:')}"
            pieces.append(_LINK.format("", address, piece) if address else piece)
        return Markup().join(pieces)

    def described(self, lemma: Lemma) -> tuple[str, str]:
        """A lemma's title and its statement in words, as far as its author gave them."""
        if lemma in GENERAL_LEMMAS:
            return DESCRIPTIONS[lemma.name]
        claim = self._authored.get(lemma.name)
        if claim is None or claim.formal != (lemma.statement,):
            return lemma.name, ""
        return claim.title or claim.id, "" if claim.statement == claim.formula else claim.statement

    def graph(self, theorems: Iterable[Theorem]) -> list[Node]:
        """These theorems and all that they rest on, less those that neither cite nor are cited."""
        found = beneath(theorems)
        cited = {use.lemma for theorem in found for use in theorem.uses}
        linked = [theorem for theorem in found if theorem.uses or theorem.lemma in cited]
        rows = {theorem.lemma: row for row, theorem in enumerate(linked)}
        nodes = []
        for theorem in linked:
            lemma, claim = theorem.lemma, self._proves.get(theorem.lemma)
            part_of = "" if claim is None or claim.id == lemma.name else f"{claim.id}: "
            cites = [rows[use.lemma] for use in theorem.uses]
            below = [rows[other.lemma] for other in beneath([theorem])]
            nodes.append(
                Node(part_of + lemma.name, self.href(lemma), claim is not None, cites, below)
            )
        return nodes


def _with_supports(claims: Iterable[Claim]) -> Iterable[Claim]:
    """These claims, their parts and all that they build on."""
    found = dict.fromkeys(claims)
    waiting = list(found)
    while waiting:
        claim = waiting.pop()
        new = [other for other in (*claim.parts, *claim.using) if other not in found]
        found |= dict.fromkeys(new)
        waiting += new
    return found


def sections(results: Iterable[Result]) -> dict[Source | str, list[Result]]:
    """By a claim's source, or else the part of its id before the first slash, or else its file."""
    groups = defaultdict(list)
    for result in results:
        claim = result.claim
        prefix, slash, _ = claim.id.partition("/")
        section = claim.origin or (prefix if slash else claim.file.name if claim.file else "Claims")
        groups[section].append(result)
    return dict(groups)


def terms_used(results: Sequence[Result]) -> dict[str, str]:
    """The notation that these results of one section use."""
    source = results[0].claim.origin
    claims = [result.claim for result in results]
    texts = [text for claim in claims for text in (claim.title, claim.statement, claim.note)]
    return source.terms_in(*texts) if source else {}
