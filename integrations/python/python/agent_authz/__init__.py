"""Authorization for the tool calls of AI agents, in process."""

from typing import Literal

from ._native import (
    Authorizer,
    AuthzError,
    Denial,
    Explanation,
    Model,
    Offer,
    Permit,
    Policy,
    PolicyError,
    Reason,
    Receipt,
    Request,
    Seen,
)

Decision = Permit | Request | Denial | Receipt
"""The answer to a check. Only a `Permit` lets the call run, and only a `Permit` is true."""

Answer = Literal["refuse", "once", "for_session", "as_rule", "trust_source"]
"""A person's answer to a `Request`."""

__all__ = [
    "Answer",
    "Authorizer",
    "AuthzError",
    "Decision",
    "Denial",
    "Explanation",
    "Model",
    "Offer",
    "Permit",
    "Policy",
    "PolicyError",
    "Reason",
    "Receipt",
    "Request",
    "Seen",
]
