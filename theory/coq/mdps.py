"""Reads a mean, which is linear, and proves the rules about MDPs from the prelude's lemmas.

Each rule adds the checker's own `conclusion`, so Coq would find a mistake in one.
"""

from theory.arithmetic.formulas import Quotient
from theory.coq.calculus import established
from theory.coq.printing import RELATIONS, arguments, averaged_function, row, written
from theory.coq.reading import Reader, for_each
from theory.coq.statement import conditions, requirements
from theory.coq.terms import ONE, Term, everywhere, mean
from theory.coq.translation import Scope, averaged, translate
from theory.proof.mdp_rules import Average, MDPStep


def _read_mean(reader: Reader, term: Term) -> None:
    by, inside = term.parts
    (source,), f = reader.atoms(reader.read(by).text).values(), averaged_function(by, inside)
    if source.operator == "next_state":
        kernel, start, policy = source.parts
        later = mean(start, mean(policy, mean(kernel, inside)))
        reader.rewrite(term, later, reader.cite("mean_next_state", arguments(source), f))
    elif source.operator in ("restarting", "mix", "mix_policy"):
        usual, chance, other = source.parts
        proof = reader.cite("mean_mixture", row(usual), row(other), f, *requirements(source))
        reader.rewrite(
            term, (ONE - chance) * mean(usual, inside) + chance * mean(other, inside), proof
        )
    else:
        _read_linearly(reader, by, inside)


def _read_linearly(reader: Reader, by: Term, inside: Term) -> None:
    """The mean is pushed through sums, and past the factors that it does not average over."""
    drawn, value = by.kind.drawn, reader.read(inside)
    groups = value.grouped(
        [x for x, atom in reader.atoms(value.text).items() if drawn in atom.free]
    )
    linear = total = reader.term(groups.pop(Quotient(1), Quotient(0)))
    proof = reader.cite("mean_constant", row(by), total)
    for monomial, factor in (map(reader.term, group) for group in groups.items()):
        atom = reader.term(reader.atom(mean(by, monomial)))
        linear, total = factor * monomial + linear, factor * atom + total
        proof = reader.cite("mean_linear", row(by), factor, averaged_function(by, monomial), proof)
    functions = (averaged_function(by, side) for side in (inside, linear))
    same = reader.cite(
        "mean_eq", row(by), *functions, for_each(drawn, reader.equal(inside, linear))
    )
    reader.rewrite(mean(by, inside), total, f"(eq_trans {same} {proof})")


def _read_sup(reader: Reader, term: Term) -> None:
    if (inside := term.parts[0]).places:
        reader.name(term)
    else:
        reader.rewrite(term, inside, reader.cite("@sup_constant St Ac", inside))


def _average(reader: Reader, step: Average, scope: Scope) -> None:
    with reader.everywhere():
        fact = translate(step.fact, scope)
        proof, sides = reader.show(fact), fact.parts
        for by in (by for over in step.over for by in averaged(translate(over, scope))):
            given = *(averaged_function(by, side) for side in sides), for_each(by.kind.drawn, proof)
            proof = reader.cite(f"mean_{RELATIONS[fact.head]}", row(by), *given)
            sides = tuple(mean(by, side) for side in sides)
        reader.know(translate(step.conclusion, scope), proof)


def _conclude(reader: Reader, step: MDPStep, scope: Scope) -> None:
    """The prelude has a tactic for each of these rules, which needs their terms to be defined."""
    fact = translate(step.conclusion, scope)
    with reader.everywhere():
        given = [f"pose proof {established(reader, everywhere(x))}; " for x in conditions(fact)]
    tactic = f"ltac:({''.join(given)}by_{type(step).__name__} s a)"
    reader.know(fact, reader.lemma(written(fact), tactic))


READERS = {"mean": _read_mean, "sup": _read_sup}
RULES = {**dict.fromkeys(MDPStep.__subclasses__(), _conclude), Average: _average}
