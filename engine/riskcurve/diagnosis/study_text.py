"""A design as a study file, for a person to read and edit."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from riskcurve.analysis.text import printable
from riskcurve.diagnosis.design import Design

_WIDTH = 100
_OPENING = (
    "# Written by `riskcurve diagnose`. To go further, edit it and run:",
    "#     riskcurve run study.toml -o edited.h5",
    "# As it stands it resumes result.h5, which --replicates extends.",
)
_DATA = "Each replicate trains on n rows drawn at random, and is tested on the rest."
_VALIDATION = "Chooses among the candidates from the training rows alone, so the test rows judge the choice."


def study_text(design: Design) -> str:
    document = design.document
    parts = [
        _OPENING,
        [line for note in design.notes for line in _comment(note)],
        _pairs({key: value for key, value in document.items() if not isinstance(value, dict)}),
        _table("data", _DATA, document["data"]),
        *(_table(f"models.{model.name}", model.comment, model.settings) for model in design.models),
        _table("validation.cv", _VALIDATION, document["validation"]["cv"]),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _table(name: str, comment: str, settings: Mapping[str, Any]) -> list[str]:
    return [*_comment(comment), f"[{name}]", *_pairs(settings)]


def _pairs(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, dict) and "from" not in value:
            yield from _pairs(value, f"{key}.")
        else:
            yield f"{prefix}{key} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return (
            repr(value) if 1e-3 <= value < 1e4 else np.format_float_scientific(value, trim="-", exp_digits=1)
        )
    return f'"{"".join(map(_letter, value))}"' if isinstance(value, str) else repr(value)


def _letter(letter: str) -> str:
    if letter in '"\\':
        return f"\\{letter}"
    return letter if letter.isprintable() else f"\\U{ord(letter):08X}"
