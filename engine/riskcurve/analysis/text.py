"""Makes a user's text safe to print."""

Label = int | float | bool | str


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def label(value: Label) -> str:
    """A value of an axis, as a study file would spell it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))
