"""Code of your own around each call."""

from ._native import Proposal, Returned


class Hook:
    """Can rewrite, label and object, but never allow. Its methods are not async, and return `None`."""

    def before(self, call: Proposal) -> None:
        """Runs before each call is judged. An exception denies the call."""

    def after(self, result: Returned) -> None:
        """Runs after each result is scanned. An exception keeps the result from the model."""
