"""The one error type that users are expected to see."""


class AutocastError(Exception):
    """A fault that the user can fix. The message names the item and the remedy."""
