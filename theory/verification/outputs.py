"""What `verify` can save: JUnit XML for CI services, and the MDPs that refute claims as CSV."""

import re
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from theory.claims.document import sampling, surprise, surprise_text
from theory.claims.run import Verification
from theory.display.text import as_text
from theory.files import check_replaceable, make_folder, write_bytes
from theory.mdp.model import Model
from theory.mdp.model.csv_text import COLUMNS

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(verification: Verification, path: Path) -> None:
    """A surprise is a `failure` if the claim is at fault, and an `error` if it stayed open."""
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="farsighted")
    for result in verification.results:
        claim = result.claim
        group = claim.file.stem if claim.file else "ledger"
        case = SubElement(
            suite, "testcase", classname=group, name=claim.id, time=f"{result.seconds:.3f}"
        )
        if not result.as_expected:
            kind = "failure" if result.failed else "error"
            SubElement(case, kind, message=surprise(result)).text = surprise_text(result)
        if drawn := sampling(result.verdict):
            SubElement(case, "system-out").text = as_text(drawn)
    for name, query in {"tests": "*", "failures": "*/failure", "errors": "*/error"}.items():
        suite.set(name, str(len(suite.findall(query))))
    suite.set("time", f"{sum(result.seconds for result in verification.results):.3f}")
    indent(suites)
    text = _NOT_IN_XML.sub("�", tostring(suites, encoding="unicode"))
    make_folder(path.parent)
    write_bytes(path, f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode())


_LONGEST_STEM = 100
_OUR_START = re.compile(rf"{','.join(COLUMNS)}(,[a-z_]+)*\n(s1|end),a1,".encode())


def save_counterexamples(verification: Verification, folder: Path) -> list[Path]:
    """A file for each MDP, named after its claim, and after itself where a claim has several."""
    files = {folder / f"{stem}.csv": model for stem, model in _named(verification)}
    for path in files:
        check_replaceable(path, "a counterexample", lambda file: _OUR_START.match(file.read(200)))
    make_folder(folder)
    for path, model in files.items():
        model.to_csv(path)
    return list(files)


def _named(verification: Verification) -> Iterator[tuple[str, Model]]:
    taken: set[str] = set()
    for result in verification:
        models = result.verdict.models
        for name, model in models.items():
            # Of "M.but(r=…)", the file's name keeps "M-but".
            title = result.claim.id + (f" {name.partition('(')[0]}" if len(models) > 1 else "")
            words = "-".join(re.findall(r"\w+", title))
            first = words.encode()[:_LONGEST_STEM].decode(errors="ignore")
            stems = chain([first], (f"{first}-{number}" for number in count(2)))
            stem = next(stem for stem in stems if stem.casefold() not in taken)
            taken.add(stem.casefold())
            yield stem, model
