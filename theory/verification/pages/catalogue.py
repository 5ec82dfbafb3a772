"""Where each claim and lemma of a run stands among the pages, and what cites what."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from theory.claims.claim import Claim, verify_command
from theory.claims.run import Result, Verification
from theory.claims.source import Source
from theory.claims.verdict import Verdict
from theory.display.document import Marked
from theory.notation.plain import AXIOM, PROSE, RULE
from theory.notation.trust import beneath
from theory.proof.checker import Theorem
from theory.proof.language import Axiom, Lemma
from theory.search.library import DESCRIPTIONS, GENERAL_LEMMAS
from theory.verification.pages.graph import Drawing, Node, components, layout

_LONGEST_SLUG = 60
_DOI = r"\bdoi:10\.\d+/[\w./-]*\w"
# A number in brackets is no reference where it is an argument or a power: F(1), V*(0), x^(2).
_NUMBER = r"(?<![\w)*′^/])\(\d+(?:\.\d+)*[a-z]?\)"
_ID = r"(?<![\w/.-])\w[\w.-]*(?:/[\w.-]*\w)+"
_REFERENCE = re.compile(f"({_DOI}|{_NUMBER}|{_ID})")
_LINK = Markup('<a href="{}">{}</a>')


class Catalogue:
    def __init__(self, verification: Verification) -> None:
        results = verification.results
        self._taken: set[str] = set()
        self.results = {result.claim: result for result in results}
        self.names = {claim: self.new_name("claim", claim.id) for claim in self.results}
        self.sections = sections(results)
        self.sources = {
            source: self.new_name("source", source.name)
            for source in self.sections
            if isinstance(source, Source)
        }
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
            lemma: self.new_name("lemma", lemma.name)
            for lemma in self.theorems
            if lemma not in self._homes
        }
        self._homes |= {lemma: f"{name}.html" for lemma, name in self.supporting.items()}

        self.cited_by: dict[Lemma, list[Lemma]] = defaultdict(list)
        for lemma, theorem in self.theorems.items():
            for use in theorem.uses:
                self.cited_by[use.lemma].append(lemma)

    def new_name(self, kind: str, title: str) -> str:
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

    def link(self, span: Marked, claim: Claim | None) -> Markup | None:
        if span.target == PROSE:
            return self.linked(span, claim)
        if (address := self.address(span)) is None:
            return None
        return Markup('<a class="{}" href="{}">{}</a>').format(span.role, address, span)

    def linked(self, words: str, claim: Claim | None = None) -> Markup:
        """Words of this claim, escaped, with a link on each DOI, claim's id and number: "(13)"."""
        pieces = []
        for place, piece in enumerate(_REFERENCE.split(words)):
            address = self._referred(piece, claim) if place % 2 else None
            pieces.append(_LINK.format(address, piece) if address else escape(piece))
        return Markup().join(pieces)

    def _referred(self, reference: str, claim: Claim | None) -> str | None:
        """A number leads to the claim of the same source that has it, or else to the notation."""
        if reference.startswith("doi:"):
            return f"https://doi.org/{reference.removeprefix('doi:')}"
        if not reference.startswith("(") or claim is None:
            return next((self.href(other) for other in self.results if other.id == reference), None)
        for other in (result.claim for result in self.sections[section_of(claim)]):
            if reference in numbers_in(other.title):
                return None if other is claim else self.href(other)
        if claim.origin and any(reference in term.split(", ") for term in claim.origin.notation):
            return f"{self.href(claim.origin)}#notation"
        return None

    def corrected_by(self, claim: Claim) -> list[Result]:
        return [result for other, result in self.results.items() if other.correction is claim]

    def described(self, lemma: Lemma) -> tuple[str, str]:
        """A lemma's title and its statement in words, as far as its author gave them."""
        if lemma in GENERAL_LEMMAS:
            return DESCRIPTIONS[lemma.name]
        claim = self._authored.get(lemma.name)
        if claim is None or claim.formal != (lemma.statement,):
            return lemma.name, ""
        return claim.title or claim.id, "" if claim.statement == claim.formula else claim.statement

    def graph(self, theorems: Iterable[Theorem]) -> Drawing | None:
        """These theorems and all that they rest on; nothing if they cite no lemma."""
        own = tuple(theorems)
        cites = self._cites(beneath(own), {theorem.lemma for theorem in own})
        return layout(cites) if any(cites.values()) else None

    def whole_graph(self) -> list[Drawing]:
        cites = self._cites(self.theorems.values(), self.theorems.keys() - self.supporting.keys())
        return [layout(part) for part in components(cites)]

    def _cites(self, theorems: Iterable[Theorem], marked: set[Lemma]) -> dict[Node, list[Node]]:
        def node(lemma: Lemma) -> Node:
            whole = self._proves[lemma].id if lemma in self._proves else lemma.name
            label = whole if whole == lemma.name else f"{whole}: {lemma.name}"
            return Node(label, self.href(lemma), "marked" if lemma in marked else "plain")

        return {node(citer.lemma): [node(use.lemma) for use in citer.uses] for citer in theorems}


def numbers_in(title: str) -> list[str]:
    """The numbers that a claim has: those in its title, before any colon."""
    return re.findall(_NUMBER, title.partition(":")[0])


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


def section_of(claim: Claim) -> Source | str:
    """Its source, or else the part of its id before the first slash, or else its file."""
    prefix, slash, _ = claim.id.partition("/")
    return claim.origin or (prefix if slash else claim.file.name if claim.file else "Claims")


def sections(results: Iterable[Result]) -> dict[Source | str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[section_of(result.claim)].append(result)
    return dict(groups)


def terms_used(results: Sequence[Result]) -> dict[str, str]:
    """The notation that these results of one section use."""
    source = results[0].claim.origin
    claims = [result.claim for result in results]
    texts = [text for claim in claims for text in (claim.title, claim.statement, claim.note)]
    return source.terms_in(*texts) if source else {}


def recheck_command(claim: Claim, verdict: Verdict | None = None) -> str:
    drawn = {} if verdict is None else {"examples": verdict.examples, "seed": verdict.seed}
    return verify_command(claim.file, claim.id, **drawn)
