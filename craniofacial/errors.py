"""The one error that is meant for users, and help with wording it."""

from collections.abc import Sequence


class Refusal(ValueError):
    """An input that cannot be handled; the message is a plain sentence that names the cause."""


def listing(names: Sequence[str], most: int = 5) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
