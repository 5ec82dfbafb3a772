"""z3 as an untrusted guide: whether formulas contradict each other, and which few of them do.

Its work is counted in its own steps and never in time, so the answers do not depend on the load.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import z3

from theory.arithmetic.formulas import SIGNS, Formula, unknowns

QUICK, THOROUGH, UTMOST = 40_000, 640_000, 10_240_000
_FIRST_TURN = 10_000
_MONOMIAL = re.compile(r"x[x\d*^]+")


class Oracle:
    """It has a z3 context to itself, because z3's choices depend on all that a context has seen."""

    def __init__(self) -> None:
        self._context = context = z3.Context()
        z3.Z3_enable_concurrent_dec_ref(context.ref())
        in_order = z3.With(z3.Tactic("nlsat", context), reorder=False)
        self._strategies = (
            z3.Then("simplify", "tseitin-cnf", in_order, ctx=context),
            z3.Then("simplify", "propagate-values", "solve-eqs", "smt", ctx=context),
            z3.Tactic("qfnra-nlsat", context),
        )
        self._answers: dict[tuple[tuple[Formula, ...], int], bool] = {}

    def contradictory(self, formulas: Sequence[Formula], steps: int = QUICK) -> bool:
        """False also if z3 does not know after so many steps."""
        question = tuple(formulas), steps
        if question not in self._answers:
            self._answers[question] = self._solve(formulas, steps) == z3.unsat
        return self._answers[question]

    def _solve(self, formulas: Sequence[Formula], most: int) -> Any:
        """No strategy is always fast, so they take lengthening turns."""
        # With the parameters first, the rest is linear. Other orders meet huge algebraic numbers.
        formulas = [*(Formula(">", f"{x}^2 + 1") for x in _parameters(formulas)), *formulas]
        script = _declarations(formulas) + "".join(f"(assert {_smtlib(x)})" for x in formulas)
        steps = _FIRST_TURN
        while steps <= most:
            for strategy in self._strategies:
                solver = strategy.solver()
                solver.set(rlimit=steps, ctrl_c=False)
                solver.from_string(script)
                if (answer := solver.check()) != z3.unknown:
                    return answer
            steps *= 4
        return z3.unknown

    def linear_core(self, formulas: Sequence[Formula]) -> list[int] | None:
        """The places of a few that contradict each other even if each monomial is an unknown."""
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set("core.minimize", True, rlimit=UTMOST, ctrl_c=False)
        named = (f"(assert (! {_smtlib(x)} :named fact{i}))" for i, x in enumerate(formulas))
        opening = "(set-option :produce-unsat-cores true)" + _declarations(formulas, linear=True)
        solver.from_string(opening + "".join(named))
        if solver.check() != z3.unsat:
            return None
        return sorted(int(name.decl().name().removeprefix("fact")) for name in solver.unsat_core())

    def core(self, formulas: Sequence[Formula], steps: int = QUICK) -> list[Formula] | None:
        """A small contradictory subset, in which short formulas are preferred."""
        kept = sorted(dict.fromkeys(formulas), key=lambda formula: -len(formula.text))
        if not self.contradictory(kept, steps):
            return None
        run = max(len(kept) // 4, 1)
        while run:
            start = 0
            while start < len(kept):
                fewer = kept[:start] + kept[start + run :]
                if fewer and self.contradictory(fewer):
                    kept = fewer
                else:
                    start += run
            run //= 2
        return kept


def _parameters(formulas: Sequence[Formula]) -> list[str]:
    """A few unknowns, such that the formulas are linear in the others."""
    products = [_factors(x) for formula in formulas for x in _MONOMIAL.findall(formula.text)]
    chosen: list[str] = []
    while True:
        free = [[x for x in product if x not in chosen] for product in products]
        if not (nonlinear := Counter(x for product in free if len(product) > 1 for x in product)):
            return chosen
        chosen.append(nonlinear.most_common(1)[0][0])


def _factors(monomial: str) -> list[str]:
    """Such as x0, x0 and x1 for x0^2*x1."""
    powers = (factor.partition("^") for factor in monomial.split("*"))
    return [base for base, _, exponent in powers for _ in range(int(exponent or 1))]


def _declarations(formulas: Sequence[Formula], linear: bool = False) -> str:
    """In SMT-LIB, each monomial has a name. That is an unknown if `linear`, or else a product."""
    text = " ".join(formula.text for formula in formulas)
    monomials = dict.fromkeys(_MONOMIAL.findall(text))
    free = monomials if linear else [f"x{x}" for x in sorted(unknowns(text))]
    products = (x for x in monomials if x not in free)
    return "".join(f"(declare-const {x} Real)" for x in free) + "".join(
        f"(define-fun {x} () Real (* {' '.join(_factors(x))}))" for x in products
    )


@lru_cache(maxsize=20_000)
def _smtlib(formula: Formula) -> str:
    """The formula's coefficients are integers."""
    if formula.head not in SIGNS:
        connective = {"implies": "=>", "iff": "="}.get(formula.head, formula.head)
        return f"({connective} {' '.join(map(_smtlib, formula.parts))})"
    terms = re.findall(r"(-?) ?(?=[x\d])(\d*)\*?(\S*)", formula.polynomial)
    products = (f"(* {sign}{size or 1}.0 {monomial})" for sign, size, monomial in terms)
    return f"({formula.head} (+ 0.0 {' '.join(products)}) 0.0)"
