"""The manual's examples run as shown, and a wrong example would fail."""

from pathlib import Path

import pytest

from tests.docs.examples import PAGES, run_page

# The other pages search at length, solve large models, train or run Coq.
QUICK = ("README.md", "install.md", "check-a-claim.md", "choose-gamma.md")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.mark.parametrize(
    "page",
    [pytest.param(x, marks=() if x.name in QUICK else pytest.mark.deep) for x in PAGES],
    ids=lambda page: page.name,
)
def test_examples(page):
    run_page(page.read_text(encoding="utf-8"), page.name)


def test_blocks_share_files_and_names():
    run_page(
        "```text\n# data.csv\na,b\n```\n"
        "```python\nfirst = open('data.csv')\n```\n"
        "```pycon\n>>> with first: text = first.read()\n```\n"
        "```python\nassert text == 'a,b\\n'\nopen('ran', 'w').close()\n```\n"
        "```console\n$ cat data.csv; exit 3\na,...\n$ echo $?\n3\n```\n"
        "```sh\nexit 1\n```\n",
        "page",
    )
    assert Path("ran").exists()


@pytest.mark.parametrize(
    "block",
    [
        "python\nassert 1 == 2",
        "pycon\n>>> 1 + 1\n3",
        "console\n$ echo one\ntwo",
        "console\n$ false",
        "console\n$ farsighted threshold 4 20\nsomething else",
        "console\n$ farsighted threshold 2.5 20\n...",
        "console\n$ false\n$ true",
        "console\n$ true\n$ echo $?\n1",
    ],
)
def test_a_wrong_example_fails(block):
    with pytest.raises(AssertionError):
        run_page(f"```{block}\n```\n", "page")
