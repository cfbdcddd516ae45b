"""Errors that reach the user as one message, with no traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the key, row or file, and the likely fix."""


class SettingError(InputError):
    """A plugin refuses one of its settings. The engine adds the table that the key is in."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"

    def within(self, table: str) -> "SettingError":
        return SettingError(f"{table}.{self.key}", self.problem)


class RunError(RuntimeError):
    """The run cannot go on for a reason other than its input, such as a full disk."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the likely spelling of `word`, or else the choices."""
    spellings = {name.casefold(): name for name in known}
    if close := difflib.get_close_matches(word.casefold(), spellings, n=1):
        return f"Did you mean {spellings[close[0]]!r}?"
    names = list(spellings.values())
    return f"The choices are: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
