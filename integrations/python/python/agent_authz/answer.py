"""A person's answer to a `Request`."""

from typing import Any, Literal, TypedDict

Answer = Literal["refuse", "once", "for_session", "as_rule", "trust_source"]
"""An answer that is only a choice."""


class _Choice(TypedDict):
    choice: Answer | dict[str, Any]


class AnswerDict(_Choice, total=False):
    """An answer as plain JSON values. `message` is for the model, and `args` are approved in place of the model's."""

    by: str
    message: str
    args: dict[str, Any]
