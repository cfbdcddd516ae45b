"""Makes a user's text safe to print."""


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
