"""Authorization for the tool calls of AI agents, in process."""

from typing import Literal

from ._native import (
    Authorizer,
    AuthzError,
    Committed,
    Declined,
    Denial,
    Evidence,
    Explanation,
    Model,
    Offer,
    Permit,
    Policy,
    PolicyError,
    Reason,
    Receipt,
    Recovered,
    Request,
    Seen,
    Service,
)
from .provider import Provider

Decision = Permit | Request | Denial | Receipt
"""The answer to a check. Only a `Permit` lets the call run, and only a `Permit` is true."""

Answer = Literal["refuse", "once", "for_session", "as_rule", "trust_source"]
"""A person's answer to a `Request`."""

__all__ = [
    "Answer",
    "Authorizer",
    "AuthzError",
    "Committed",
    "Decision",
    "Declined",
    "Denial",
    "Evidence",
    "Explanation",
    "Model",
    "Offer",
    "Permit",
    "Policy",
    "PolicyError",
    "Provider",
    "Reason",
    "Receipt",
    "Recovered",
    "Request",
    "Seen",
    "Service",
]
