"""Where claims come from: a paper, a post or a group of one's own."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from theory.errors import InputError, file_error

PICTURE_SUFFIXES = (".svg", ".png", ".jpg", ".jpeg")


@dataclass(frozen=True, eq=False)
class Source:
    """A paper or other origin of claims, for `claim(source=...)`. A report gives it a page.

    `name` is short, and names the page's file. `title` is its heading, `citation` is shown with
    each claim, and `setting` says in a paragraph what the claims are about. `main` lists the ids of
    the claims whose verdicts open the report.

    `notation` maps a symbol or a word to its meaning: several spellings are separated by ", ". A
    page defines those that it uses. `picture` is the path of an SVG, PNG or JPEG file, or a
    function that returns SVG as text, and `caption` describes it.
    """

    name: str
    _: KW_ONLY
    title: str = ""
    citation: str = ""
    setting: str = ""
    main: Sequence[str] = ()
    notation: Mapping[str, str] = field(default_factory=dict)
    picture: Path | str | Callable[[], str] | None = None
    caption: str = ""

    def __post_init__(self) -> None:
        require_words(name=self.name, title=self.title, citation=self.citation)
        require_words(setting=self.setting, caption=self.caption)
        if not self.name.strip():
            raise InputError("a source needs a `name`, such as 'smith2030'")
        if not isinstance(self.notation, Mapping) or not all(
            isinstance(words, str) and words for entry in self.notation.items() for words in entry
        ):
            raise InputError("`notation` must map words to words, as in {'H': 'The horizon.'}")
        if not isinstance(self.main, list | tuple) or not all(
            isinstance(i, str) for i in self.main
        ):
            raise InputError(f"`main` must be a list of the ids of claims, not {self.main!r}")
        if self.picture is not None and not callable(self.picture):
            object.__setattr__(self, "picture", _picture_file(self.picture))

    def __str__(self) -> str:
        return self.title or self.name

    def __repr__(self) -> str:
        return f"<Source {self.name}>"

    def image(self) -> tuple[str, bytes] | None:
        """The picture's file suffix and content."""
        if self.picture is None:
            return None
        if not callable(self.picture):
            try:
                return Path(self.picture).suffix.lower(), Path(self.picture).read_bytes()
            except OSError as error:
                raise file_error(f"cannot read the picture {self.picture}", error) from error
        try:
            drawn = self.picture()
        except Exception as error:  # It may be a user's function.
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"the `picture` of {self.name} raised {cause}") from error
        if not (isinstance(drawn, str) and "<svg" in drawn):
            raise InputError(f"the `picture` of {self.name} must return SVG as text")
        return ".svg", drawn.encode()

    def terms_in(self, *texts: str) -> dict[str, str]:
        """The notation that these texts use, and that its own meanings use in turn.

        Of several spellings, it lists those that are used.
        """
        used: set[str] = set()
        waiting = list(texts)
        while waiting:
            text = waiting.pop()
            for term, meaning in self.notation.items():
                if found := {word for word in term.split(", ") if _occurs(word, text)} - used:
                    used |= found
                    waiting.append(meaning)
        spelled = {
            ", ".join(word for word in term.split(", ") if word in used): meaning
            for term, meaning in self.notation.items()
        }
        return {term: meaning for term, meaning in spelled.items() if term}


def require_words(**arguments: object) -> None:
    for name, words in arguments.items():
        if not isinstance(words, str):
            raise InputError(f"`{name}` must be words, not {words!r}")


def _occurs(term: str, text: str) -> bool:
    """As a whole: "F" is in "F′(γ)" and "γⁿF", but not in "For" or "F₁"."""
    return bool(re.search(rf"(?<![A-Za-z_]){re.escape(term)}(?![A-Za-z_₀-₉ₐ-ₜ])", text))


def _picture_file(picture: object) -> Path:
    if not isinstance(picture, Path | str) or Path(picture).suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"`picture` must be an SVG, PNG or JPEG file or a function: {picture!r}")
    if not Path(picture).is_file():
        raise InputError(f"`picture` is {picture}, and there is no such file")
    return Path(picture).resolve()
