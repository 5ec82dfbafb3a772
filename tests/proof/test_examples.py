"""The examples in the trusted code run, and each rule has one that fails without it."""

import doctest
import importlib
import pkgutil

import pytest
import sympy

import theory.proof
from theory.proof import axioms, mdp_terms, terms
from theory.proof.checker import RULES, check
from theory.proof.language import Lemma, ProofError, Statement
from theory.search.budget import Budget
from theory.search.counterexamples import find_example

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.iter_modules(theory.proof.__path__, "theory.proof.")
]
EXAMPLES = [
    test for module in MODULES for test in doctest.DocTestFinder().find(module) if test.examples
]
VARIABLES = (
    *sympy.symbols("x y t", real=True),
    *sympy.symbols("k m n", integer=True),
    terms.Sequence("r", real=True),
    *(mdp_terms.Kernel("P"), mdp_terms.Values("v"), mdp_terms.ActionValues("q")),
    *(mdp_terms.Policy("pi"), mdp_terms.Policy("other")),
)
NAMES = {
    **vars(sympy),
    **vars(mdp_terms),
    **vars(terms),
    **{rule.__name__: rule for rule in RULES},
    "Statement": Statement,
    "LOG_OF_PRODUCT": axioms.LOG_OF_PRODUCT,
    **{variable.name: variable for variable in VARIABLES},
}


def accepts(statement, example, steps, witness):
    try:
        check(Lemma("example", statement, example, steps, witness))
    except ProofError:
        return False
    return True


@pytest.mark.parametrize("test", EXAMPLES, ids=lambda test: test.name.removeprefix("theory.proof."))
def test_an_example_runs_and_needs_its_last_step(test):
    def proves(then, *steps, given=(), exists=None, witness=None):
        statement = Statement(tuple(given), then, exists)
        example = find_example(statement, Budget())
        assert not accepts(statement, example, steps[:-1], witness)
        return accepts(statement, example, steps, witness)

    test.globs |= {**NAMES, "proves": proves}
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_each_rule_has_an_example(rule):
    examples = doctest.DocTestParser().get_examples(rule.__doc__)
    assert any(f"{rule.__name__}(" in example.source for example in examples)


def test_a_step_of_ones_own_is_no_rule():
    class Admit(RULES[0]):
        def apply(self, checker, scope):
            checker.assume(self.fact, scope)

    assert not accepts(Statement((), sympy.false), {}, (Admit(sympy.false),), None)
