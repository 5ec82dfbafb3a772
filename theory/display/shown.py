"""The one way in which a result shows itself: at a prompt, in a notebook and as JSON."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from typing import Any

from theory.display.document import Part


class Shown(ABC):
    """A result. A dataclass that derives from it needs `repr=False`."""

    @abstractmethod
    def headline(self) -> str:
        """The finding, in one line."""

    @abstractmethod
    def __str__(self) -> str:
        """The whole answer, as the command prints it."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `to_json` writes, as plain Python values."""

    def to_json(self) -> str:
        """The document that the command prints with `--json`."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline()}>"

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(str(self))}</pre>'


class Answer(Shown):
    """A result that is a document: one list of parts gives both its text and its HTML."""

    _wrapped = False  # whether its lines are prose and formulas, which text must wrap

    @abstractmethod
    def _parts(self) -> Iterable[Part]:
        """Lines and tables."""

    def __str__(self) -> str:
        from theory.display.text import as_text

        return as_text(self._parts(), 100).rstrip() if self._wrapped else as_text(self._parts())

    def _repr_html_(self) -> str:
        from theory.display.html import as_html

        return as_html(self._parts())
