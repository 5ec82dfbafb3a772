"""Where each claim and lemma of a run stands among the pages, and what cites what."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from theory.claims.claim import Claim
from theory.claims.document import Prose
from theory.claims.run import Result, Verification
from theory.claims.source import Source
from theory.display.document import Marked
from theory.notation.plain import TRUSTED
from theory.notation.trust import beneath
from theory.proof.checker import Theorem
from theory.proof.language import Lemma
from theory.search.library import DESCRIPTIONS, GENERAL_LEMMAS

_LONGEST_SLUG = 60
_DOI = r"\bdoi:10\.\d+/[\w./-]*\w"
_ID = r"(?<![\w/.-])\w[\w.-]*(?:/[\w.-]*\w)+"
_NUMBER = r"(?<![\w)*′^/])\(\d+(?:\.\d+)*[a-z]?\)"  # "(13)" or "(4.2b)", but not in F(1)
_REFERENCE = re.compile(f"({_DOI}|{_NUMBER}|{_ID})")
_LINK = Markup('<a class="{}" href="{}">{}</a>')


class Catalogue:
    """`hrefs` has the address of each source, claim, claim's id and lemma that has a page, and of
    each pair of a source and a number in a title, such as "(13)"."""

    def __init__(self, verification: Verification) -> None:
        self._taken: set[str] = set()
        self.results = {result.claim: result for result in verification}
        self.sections = sections(verification)
        self.names = {claim: self._new_name("claim", claim.id) for claim in self.results}
        origins = (source for source in self.sections if isinstance(source, Source))
        self.sources = {source: self._new_name("source", source.name) for source in origins}
        self.hrefs: dict[object, str] = {}
        for owner, name in (*self.names.items(), *self.sources.items()):
            self.hrefs[owner] = f"{name}.html"

        self._authored: dict[str, Claim] = {}
        self.theorems: dict[Lemma, Theorem] = {}
        self.rechecked_by: dict[Lemma, Claim] = {}
        self.proves: dict[Lemma, Claim] = {}
        for claim, result in self.results.items():
            self.hrefs.setdefault(claim.id, self.hrefs[claim])
            for cited in re.findall(_NUMBER, claim.title.partition(":")[0]):
                self.hrefs.setdefault((_section(claim), cited), self.hrefs[claim])
            self._add_authored(claim)
            for theorem in beneath(result.verdict.theorems):
                self.theorems.setdefault(theorem.lemma, theorem)
                self.rechecked_by.setdefault(theorem.lemma, claim)
            # A refuted claim's theorems say its opposite, so a citation must not lead to it.
            for number, theorem in enumerate(result.verdict.theorems if result.verdict else (), 1):
                if theorem.lemma not in self.proves or theorem.lemma.name == claim.id:
                    self.hrefs[theorem.lemma] = f"{self.hrefs[claim]}#theorem-{number}"
                    self.proves[theorem.lemma] = claim
        others = (lemma for lemma in self.theorems if lemma not in self.proves)
        self.supporting = {lemma: self._new_name("lemma", lemma.name) for lemma in others}
        self.hrefs.update((lemma, f"{name}.html") for lemma, name in self.supporting.items())

    def _add_authored(self, claim: Claim) -> None:
        if claim.id not in self._authored:
            self._authored[claim.id] = claim
            for other in (*claim.parts, *claim.using):
                self._add_authored(other)

    def _new_name(self, kind: str, title: str) -> str:
        """A file's stem that is safe everywhere, and distinct even where case is ignored."""
        slug = "-".join([kind, *re.findall("[a-z0-9]+", title.lower())])[:_LONGEST_SLUG]
        name, number = slug, 1
        while name in self._taken:
            number += 1
            name = f"{slug}_{number}"
        self._taken.add(name)
        return name

    def address(self, span: Marked) -> str | None:
        """The page of the span's target, if this run has one."""
        return f"axioms.html#{span}" if span.target == TRUSTED else self.hrefs.get(span.target)

    def link(self, span: Marked) -> Markup | None:
        if isinstance(span.target, Prose):
            return self.linked(span, span.target.claim)
        address = self.address(span)
        return None if address is None else _LINK.format(span.role, address, span)

    def linked(self, words: str, claim: Claim | None = None) -> Markup:
        """The words of this claim, escaped, with a link on each DOI, claim's id and number."""
        pieces, section = _REFERENCE.split(words), None if claim is None else _section(claim)
        for place in range(1, len(pieces), 2):
            piece = pieces[place]
            doi = f"https://doi.org/{piece[4:]}" if piece.startswith("doi:") else None
            address = doi or self.hrefs.get(piece) or self.hrefs.get((section, piece))
            if address not in (None, self.hrefs.get(claim)):
                pieces[place] = _LINK.format("", address, piece)
        return Markup().join(pieces)

    def described(self, lemma: Lemma) -> tuple[str, str]:
        """A lemma's title and its statement in words, as far as its author gave them."""
        if lemma in GENERAL_LEMMAS:
            return DESCRIPTIONS[lemma.name]
        claim = self._authored.get(lemma.name)
        if claim is None or claim.formal != (lemma.statement,):
            return lemma.name, ""
        return claim.title or claim.id, "" if claim.statement == claim.formula else claim.statement

    def graph(self, theorems: Iterable[Theorem]) -> dict[Lemma, str]:
        """The label of each of these, and of all that they rest on, that cites or is cited."""
        found, labels = beneath(theorems), {}
        cited = {use.lemma for theorem in found for use in theorem.uses}
        for lemma in (x.lemma for x in found if x.uses or x.lemma in cited):
            whole = self.proves[lemma].id if lemma in self.proves else lemma.name
            labels[lemma] = whole if whole == lemma.name else f"{whole}: {lemma.name}"
        return labels


def sections(results: Iterable[Result]) -> dict[Source | str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[_section(result.claim)].append(result)
    return dict(groups)


def _section(claim: Claim) -> Source | str:
    """Its source, or else the part of its id before the first slash, or else its file."""
    prefix, slash, _ = claim.id.partition("/")
    return claim.origin or (prefix if slash else claim.file.name if claim.file else "Claims")


def terms_used(results: Sequence[Result]) -> dict[str, str]:
    """The notation that these results of one section use."""
    source = results[0].claim.origin
    claims = [result.claim for result in results]
    texts = [text for claim in claims for text in (claim.title, claim.statement, claim.note)]
    return source.terms_in(*texts) if source else {}
