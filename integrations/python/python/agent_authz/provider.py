"""The contract of a service that carries out at-most-once effects."""

from abc import ABC, abstractmethod
from typing import Any


class Provider(ABC):
    """Holds a service's credential. A result is text or a JSON value.

    Raise `Declined` if the service has turned an attempt down for good. Any other exception leaves its outcome unknown.
    """

    account: str
    """Your lasting name for the account. Recovery refuses to ask another one, where the keys would protect nothing."""

    key_lifetime: float = 0
    """For how many seconds the service is sure to remember a key. With 0, nothing is sent twice."""

    @abstractmethod
    def deliver(self, tool: str, args: dict[str, Any], key: str) -> object:
        """Sends the call, and returns its result. All deliveries under one key must have at most one effect."""

    def lookup(self, tool: str, args: dict[str, Any], key: str) -> object | None:
        """The result of the effect under this key, or `None` if none is known. It must cause no effect."""
        return None

    def fence(self, tool: str, args: dict[str, Any], key: str) -> object | None:
        """Makes sure that the key never takes effect, and returns `None`. If it has already, returns its result."""
        raise NotImplementedError("this provider has no fence")

    def state(self, tool: str, args: dict[str, Any]) -> object:
        """The current state of what the call acts on, for a tool with a `state_argument`."""
        raise NotImplementedError("this provider has no state")
