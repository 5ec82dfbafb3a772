"""The Coq file of one lemma: its statement first, then the proof, and last the theorem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from theory.coq import calculus, examples, logic, mdps, powers, sums
from theory.coq.printing import ANY, function, written
from theory.coq.reading import Proved, Reader, for_each, read_inverse
from theory.coq.statement import MDP_SETS, TIES, Translated
from theory.coq.terms import Term, conjunction, everywhere
from theory.coq.translation import WHOLE, Scope
from theory.proof.language import Axiom, Evaluate, Lemma, Use

_READERS: Mapping[str, Any] = {
    "inverse": read_inverse,
    "power": powers.read_power,
    "Derivative": calculus.read_derivative,
    **mdps.READERS,
    **sums.READERS,
    **logic.READERS,
}
RULES: Mapping[Any, Any] = {Evaluate: examples.evaluate} | logic.RULES | sums.RULES | mdps.RULES


@dataclass(frozen=True)
class CoqFile:
    """`statement` is the part of the `text` that says what is proved. It `needs` other modules."""

    statement: str
    text: str
    needs: tuple[str, ...]


def coq_file(lemma: Lemma, module_of: Callable[[Lemma], str]) -> CoqFile:
    """Raises `NotExported`, which names the term or the step that is in the way."""
    statement, needs = Translated(lemma.statement), dict[str, None]()

    def cite(source: Axiom | Lemma, arguments: str) -> str:
        if isinstance(source, Axiom):
            return f"({source.name.replace('-', '_')} {arguments})"
        cited, module = Translated(source.statement), module_of(source)
        needs[module] = None
        proof = f"(proj1 {module}.theorem {' '.join(cited.sets)} {arguments})"
        return f"(proj2 {proof})" if cited.defined else proof

    claim, rules = statement.text(lemma.name), {**RULES, Use: partial(logic.use, cite)}
    proof = _proof(Reader(statement.about_mdps, _READERS, rules), lemma, statement)
    example = examples.witness(Reader(False, _READERS, rules), statement, lemma.example)
    cited = "".join(f"\nFrom Farsighted Require {module}." for module in needs)
    parts = [
        "From Farsighted Require Import Definitions.",
        claim,
        "(* The rest is the proof, which a program wrote. Its last lines are the theorem. *)",
        f"From Farsighted Require Import Rules.{cited}",
        f"Module Replay.\n{proof}\nEnd Replay.",
        f"Module Witness.\n{example}\nEnd Witness.",
        "Theorem theorem : Claim.holds /\\ Claim.can_be_met.\n"
        "Proof. exact (conj Replay.holds Witness.can_be_met). Qed.",
    ]
    return CoqFile(claim, "\n\n".join(parts) + "\n", tuple(needs))


def _proof(reader: Reader, lemma: Lemma, statement: Translated) -> str:
    variables = statement.variables.values()
    given = {f"given{i}": formula for i, formula in enumerate(statement.given)}
    context = [f"({x.name} : {x.kind.type})" for x in variables]
    context += [
        f"({x.condition}_{x.name} : {x.condition} {x.name})" for x in variables if x.condition
    ]
    context += [f"({name} : {written(everywhere(x), ANY)})" for name, x in given.items()]
    for variable in variables:  # The order of the unknowns must not depend on the steps.
        reader.read(variable.term)

    def admit(name: str) -> None:
        reader.know(given[name], reader.cite(name, *given[name].places))
        del given[name]

    for name in list(given) * len(given):  # Each is read once the others show that it is defined.
        with reader.trying():
            if name in given:
                admit(name)
    inner = reader.run(lemma.steps, statement.scope)
    for name in list(given):
        admit(name)
    goal, proof = _conclusion(reader, lemma, statement, inner)
    opening = ["Section Steps.", *(f"Context {line}." for line in context)]
    holds = "body"
    if statement.about_mdps:
        if "greedy" not in statement.sets:  # The proof may break ties all the same.
            holds = "(fun St Ac => body St Ac first_best)"
        opening.insert(1, f"Context {MDP_SETS} {TIES}.")
        opening.append("Implicit Types (s : St) (a : Ac).")
        proof = f"(let s := last St in let a := last Ac in {proof})"
    general, steps = reader.items(proof)
    closing = [
        f"Lemma body : {written(goal, ANY)}.\nProof using All. exact {reader.filled(proof)}. Qed.",
        "End Steps.",
        f"Lemma holds : Claim.holds.\nProof. exact {holds}. Qed.",
    ]
    return "\n".join([*general, *opening, *steps, *closing])


def _conclusion(reader: Reader, lemma: Lemma, statement: Translated, inner: Scope) -> Proved:
    """That every term is defined and the conclusion is true, and a proof of it."""
    reader.task = "the conclusion"
    then, exists = statement.then, statement.exists
    witness = {exists.name: reader.settled(lemma.witness, inner)} if exists else {}
    goal, proof = everywhere(then), for_each(then.places, reader.show(then.substituted(witness)))
    if statement.defined:
        reader.task, defined = (
            "the proof that every term is defined",
            conjunction(statement.defined),
        )
        shown = calculus.established(reader, defined.substituted(witness))
        goal, proof = defined & goal, f"(conj {shown} {proof})"
    if exists is None:
        return goal, proof
    if exists.condition:
        goal, proof = (
            WHOLE(exists.term) & goal,
            reader.cite("conj", WHOLE(*witness.values()), proof),
        )
    goal = Term("exists", (goal,), exists)
    return goal, reader.cite("ex_intro", function(goal), *witness.values(), proof)
