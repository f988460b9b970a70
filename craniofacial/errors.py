"""The one error that is meant for users."""


class Refusal(ValueError):
    """An input that cannot be handled; the message is a plain sentence that names the cause."""
