"""Reads terms as quotients of unknowns, and formulas as signs of polynomials, as the checker does.

Each reading comes with a Coq proof that it changes nothing. That is empty where the two are the
same by definition. Sums and products are left to Coq's `field`, and any other term is rewritten
until it is an atom.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from theory.arithmetic.formulas import Formula, Polynomial, Quotient, denied, joined, primitive
from theory.coq.knowledge import Knowledge, NotShown
from theory.coq.printing import ANY, CONNECTIVES, RELATIONS, arguments, stated, written
from theory.coq.terms import (
    FALSE,
    NUMBER,
    ONE,
    PROPOSITION,
    ZERO,
    NotExported,
    Term,
    Variable,
    number,
)
from theory.coq.translation import Scope, meaning, translate
from theory.proof import axioms

# A term, and a proof about it.
Proved = tuple[Term, str]

ARITHMETIC: Mapping[str, Any] = {"+": operator.add, "*": operator.mul, "opposite": operator.neg}
_FORMULAS = {*RELATIONS, *CONNECTIVES, "<>", "summable", "has_limit", "for_all"}
_TRUE = Formula(">=", "0")


class Reader(Knowledge):
    """`readers` and `rules` hold what the other modules add, by operator and by kind of step.

    A term's reader calls `rewrite` or `name`. A formula's gives an equivalent one, with a proof.
    """

    def __init__(
        self,
        about_mdps: bool,
        readers: Mapping[str, Callable[[Reader, Term], Any]],
        rules: Mapping[type, Callable[[Reader, Any, Scope], Scope | None]],
    ) -> None:
        super().__init__(about_mdps)
        self._readers, self._rules = readers, rules

    def run(self, steps: Sequence[Any], scope: Scope) -> Scope:
        outer = self.task
        for place, step in enumerate(steps, 1):
            own = f"step {place} ({type(step).__name__})"
            self.task = f"{own} in {outer}" if outer.startswith("step") else own
            if type(step) not in self._rules:
                raise NotExported(f"{self.task} has no translation")
            scope = self._rules[type(step)](self, step, scope) or scope
        self.task = outer
        return scope

    def settled(self, term: Any, scope: Scope) -> Term:
        """The value of one of the checker's terms."""
        return self.term(self.read(translate(term, scope)))

    def cite(self, lemma: str, *parts: Term | str) -> str:
        """Applies a lemma to Coq's text, to terms, and to a proof of each formula among them."""

        def text(part: Term) -> str:
            is_formula = part.head in _FORMULAS or part.kind == PROPOSITION
            return self.show(part) if is_formula else written(part)

        return f"({' '.join([lemma, *(x if isinstance(x, str) else text(x) for x in parts)])})"

    # Formulas

    def assume(self, formula: Term, places: Sequence[str] = ()) -> str:
        """Adds a hypothesis for all these places, and returns its name."""
        everywhere = f"forall {' '.join(places)}, " if places else ""
        name = self.hypothesis(everywhere + written(formula, ANY))
        self.know(formula, self.cite(name, *places))
        return name

    @contextmanager
    def any_number(
        self, within: Callable[[Term], Term] | None = None, whole: bool = True, bound: bool = False
    ) -> Iterator[tuple[Term, Callable[[str], str]]]:
        """Yields a new number that is `within`, and what makes a proof about it one about all."""
        with self.inside():
            point, names = self.variable(whole, bound)
            hypothesis = self.assume(within(point)) if within else ""
            yield point, lambda proof: f"(fun {names} {hypothesis} => {proof})"

    def know(self, formula: Term, proof: str) -> None:
        if formula.head == "and":
            self.know(formula.parts[0], f"(proj1 {proof})")
            return self.know(formula.parts[1], f"(proj2 {proof})")
        if formula.head == "implies":
            premise, same = self.formula(formula.parts[0])
            if holds := "(Rle_refl 0)" if premise == _TRUE else self.known(premise):
                return self.know(formula.parts[1], f"({proof} (proj2 {same} {holds}))")
        normal, same = self.formula(formula)
        return self.add(normal, self.lemma(stated(normal), f"(proj1 {same} {proof})"))

    def show(self, formula: Term) -> str:
        """A proof of the formula, which is known from then on."""
        if formula.head == "and":
            return self.lemma(written(formula), f"(conj {' '.join(map(self.show, formula.parts))})")
        if formula.operator == "whole":
            return self._whole(*formula.parts)
        normal, same = self.formula(formula)
        self.add(normal, proof := self.require(normal))
        return self.lemma(written(formula), f"(proj2 {same} {proof})")

    def is_plain(self, formula: Term) -> bool:
        return self.plainly(self.formula(formula)[0]) is not None

    def formula(self, formula: Term) -> tuple[Formula, str]:
        """Its normal form, and a proof that the two are equivalent."""
        if (found := self.recall(formula)) is None:
            normal, proof = self._formula(formula)
            same = self.lemma(f"{written(formula)} <-> {stated(normal)}", proof)
            found = self.remember(formula, (normal, same))
        return found[0], found[1]

    def _formula(self, formula: Term) -> tuple[Formula, str]:
        head, parts = formula.head, formula.parts
        if head in RELATIONS:
            return self._relation(head, *parts)
        if head == "<>":
            return self.formula(Term("not", (parts[0].equals(parts[1]),)))
        if head in ("True", "False"):
            return (_TRUE, "(read_true I)") if head == "True" else (Formula(">", "0"), "read_false")
        if head == "implies":
            premise, first = self.formula(parts[0])
            with self.assuming(premise, keep=lambda fact: True) as name:
                conclusion, second = self.formula(parts[1])
            proof = f"(read_implies {first} (fun {name} => {second}))"
            return joined(head, premise, conclusion), proof
        if head in ("and", "or", "iff", "not"):
            normals, proofs = zip(*map(self.formula, parts), strict=True)
            return joined(head, *normals), self.cite(f"read_{head}", *proofs)
        if formula.operator == "whole" and self.is_whole(self.read(parts[0])):
            return _TRUE, self.cite("read_true", formula)
        if (unfolded := meaning(formula)) is not None:
            return self.formula(unfolded)
        read = self._readers.get(head)
        normal, same = read(self, formula) if read else (formula, "(iff_refl _)")
        return Formula(">", self.atom(Term("truth", (normal,))).text), f"(read_truth {same})"

    def _relation(self, head: str, left: Term, right: Term) -> tuple[Formula, str]:
        """The difference of the sides, times a `factor` that clears its denominators."""
        difference = left - right if head.startswith(">") else right - left
        gap = self.read(difference)
        content, polynomial = primitive(gap.dividend)
        above, below, kind = int(content.q), int(content.p), "ne" if head == "=" else "gt"
        factor, sign = number(above) / below, f"({kind}_ratio {above} {below})"
        if content == 1:
            factor, sign = ONE, "R1_neq_R0" if head == "=" else "Rlt_0_1"
        for divisor in gap.divisors:
            multiple, times, proof = self._clearing(divisor, keep_sign=head != "=")
            factor, sign = factor * multiple, f"({kind}_times_{kind} {sign} {proof})"
            polynomial *= times
        is_flipped = polynomial != 0 and polynomial.leading_coefficient() < 0
        if gap.unknowns and self.is_whole(gap):
            self._know_gap(-polynomial if is_flipped else polynomial)
        if head == "=" and is_flipped:
            polynomial, factor, sign = -polynomial, -factor, f"(Ropp_neq_0_compat _ {sign})"
        same = self.equal(difference * factor, self.term(Quotient(polynomial)))
        normal = Formula("=" if head == "=" else ">=" if "=" in head else ">", str(polynomial))
        return normal, f"(read_{RELATIONS[head]} {sign} {same})"

    def _clearing(self, divisor: Polynomial, keep_sign: bool) -> tuple[Term, Polynomial, str]:
        """A multiple of the divisor, how many times it is that, and a proof of its sign."""
        for times in (1, -1) if keep_sign else ():
            if positive := self.plainly(Formula(">", str(times * divisor))):
                return self.term(Quotient(times * divisor)), times, positive
        term, nonzero = self.term(Quotient(divisor)), self._nonzero(divisor)
        return (term * term, divisor, f"(gt_square {nonzero})") if keep_sign else (term, 1, nonzero)

    def _nonzero(self, divisor: Polynomial) -> str:
        return self.require(denied(Formula("=", str(divisor))))

    # Integers

    def is_whole(self, value: Quotient) -> bool:
        integers = value.below.is_one() and all(number.q == 1 for number in value.above.coeffs())
        return integers and all(
            x.label.condition == "whole"
            if x.head == "variable"
            else x.operator in ("floor", "ceiling")
            for x in self.atoms(value.text).values()
        )

    def _whole(self, term: Term) -> str:
        value, same = self.normal(term)
        if not self.is_whole(value):
            raise NotShown(f"{self.task} needs an integer")
        proof = self.lemma(f"whole {value.text}", "ltac:(is_whole)")
        return f"(whole_equal {same} {proof})" if same else proof

    def _know_gap(self, p: Polynomial) -> None:
        """No integer lies strictly between 0 and ±1."""
        zero_or_more = joined("or", Formula("=", str(p)), Formula(">=", str(p - 1)))
        gap = joined("or", Formula(">=", str(-p - 1)), zero_or_more)
        given = {f"whole ({p})": self._whole(self.term(Quotient(p)))}
        self.add(gap, self.general(given, stated(gap), "intros W%whole_gap; lra."))

    # Terms

    def read(self, term: Term) -> Quotient:
        if term.head == "^":
            return self.read(term.parts[0]) ** int(term.label)
        if term.head in ARITHMETIC:
            value: Quotient = ARITHMETIC[term.head](*map(self.read, term.parts))
            return value
        return self.normal(term)[0]

    def normal(self, term: Term) -> tuple[Quotient, str]:
        """Its value, and a proof that it equals the value's text."""
        if term.head == "variable":
            return self.atom(term), ""
        if term.head in ("number", "value"):
            return Quotient(term.label) if term.head == "number" else term.label.value, ""
        if term.head in (*ARITHMETIC, "^"):
            value = self.read(term)
            return value, self.equal(term, self.term(value))
        if self.recall(term) is None:
            with self.everywhere() if term.is_operation else nullcontext():
                self._read_function(term)
        found: tuple[Quotient, str] = self.recall(term)
        return found

    def equal(self, first: Term, second: Term) -> str:
        """A proof that two terms with the same value are equal."""
        equations: dict[str, str] = {}
        nonzero: dict[str, str] = {}
        names: dict[Term, str] = {}

        def shape(term: Term) -> Term:
            """With a variable for each part that equals its value by a proof."""
            if term.head in (*ARITHMETIC, "^"):
                return term.with_parts(*map(shape, term.parts))
            value, proof = self.normal(term)
            nonzero.update({f"{x} <> 0": self._nonzero(x) for x in value.divisors})
            name = names.setdefault(term, f"y{len(equations)}" if proof else value.text)
            if proof:
                equations[f"forall {name}, {name} = {value.text}"] = f"_ {proof}"
            return Term(name)

        goal = written(shape(first).equals(shape(second)), ANY)
        tactic = "fractions" if "/" in goal + "".join(equations) else "ring"
        return self.general(nonzero | equations, goal, f"intros; subst; {tactic}.")

    def rewrite(self, term: Term, other: Term, proof: str) -> None:
        """The term is read as another, which `proof` shows it to equal."""
        value, same = self.normal(other)
        proof = _chained(proof, same)
        self.remember(term, (value, proof and self.lemma(f"{written(term)} = {value.text}", proof)))

    def name(self, term: Term) -> None:
        """The term, whose parts are values, is read as an atom."""
        self.remember(term, (self.atom(term), ""))
        if term.head == "word" and (word := term.label).range:
            self.know(word.range(term), self._about(f"{word.name}_range", term))
        if term.head == "word" and term.label.source in axioms.TERM_AXIOMS:
            self.know_axiom(term)

    def _about(self, lemma: str, word: Term) -> str:
        return self.cite(lemma, arguments(word), *word.kind.places)

    def _read_function(self, term: Term) -> None:
        word = term.label if term.head == "word" else None
        if word and (unfolded := meaning(term)) is not None:
            return self.rewrite(term, unfolded, word.by and self._about(word.by, term))
        normal, same = self._with_normal_parts(term)
        if normal != term:
            return self.rewrite(term, normal, same)
        if word and word.symmetric and written(term.parts[0]) > written(term.parts[1]):
            swapped = word(*term.parts[::-1])
            return self.rewrite(term, swapped, self._about(f"{word.name}_symmetric", term))
        self._readers.get(term.operator, Reader.name)(self, term)
        return None

    def _with_normal_parts(self, term: Term) -> Proved:
        """With the values of a word's arguments, of an index, and of what a mean is over."""
        kinds = term.label.takes if term.head == "word" else ()
        if term.head in ("mean", "element"):
            kinds = [term.parts[0].kind] if term.head == "mean" else [term.parts[0].kind, NUMBER]
        parts, proof = list(term.parts), ""
        for i, kind in enumerate(kinds):
            value, same = self.normal(parts[i])
            if same:
                places = "".join(kind.places)
                same = f"(same_at_{places} {for_each(kind.places, same)})" if places else same
                parts[i] = Variable("hole", kind).term
                around = written(term.with_parts(*parts), ANY)
                proof = _chained(proof, f"(f_equal (fun hole : {kind.type} => {around}) {same})")
            parts[i] = self.term(value)
        return term.with_parts(*parts), proof

    def know_axiom(self, term: Term) -> None:
        """Adds the checker's own axiom about a word that has been read.

        Coq derives it from the prelude's lemma, and so would find a mistake in it.
        """
        word, axiom = term.label, axioms.TERM_AXIOMS[term.label.source]

        def fact(about: Term) -> Term:
            scope = dict(zip(axiom.term.args, about.parts, strict=True))
            return translate(axiom.fact, {**scope, axioms.value: about})

        names = [f"y{i}" for i in range(len(term.parts))]
        general = word(*(Variable(name).term for name in names))
        formulas = [*word.requires(*general.parts), fact(general)]
        statement = "".join(f"forall {x}, " for x in names) + " -> ".join(map(written, formulas))
        given = " ".join([*names, "defined"] if formulas[1:] else names)
        script = f"intros {given}; generalize (about_{word.name} {given}); clear; in_other_words."
        lemma = self.general({}, statement, script)
        self.know(fact(term), self.cite(lemma, *term.parts, *word.requires(*term.parts)))


def read_inverse(reader: Reader, term: Term) -> None:
    divisor = reader.read(term.parts[0])
    if divisor.above == 0:  # What is known here is contradictory: any value will do.
        return reader.rewrite(term, ZERO, f"(False_ind _ {reader.show(FALSE)})")
    value = reader.term(Quotient(divisor.below, divisor.above))
    return reader.rewrite(term, value, f"(inverse_is {reader.equal(term.parts[0] * value, ONE)})")


def _chained(first: str, second: str) -> str:
    return f"(eq_trans {first} {second})" if first and second else first or second


def for_each(places: Sequence[str], proof: str) -> str:
    return f"(fun {' '.join(places)} => {proof})" if places else proof
