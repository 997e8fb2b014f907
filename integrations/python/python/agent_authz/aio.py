"""The authorizer for asyncio. Whatever may wait for a store runs on a thread, and each await is safe to cancel."""

import asyncio
import copy
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from os import PathLike
from typing import Any

from . import Answer, AnswerDict, Authorizer, AuthzError, Decision, Denial, Permit, Receipt, Request, Seen
from ._async_permit import AsyncOutputStream, AsyncPermit
from ._threads import call, complete, start

__all__ = ["Approver", "AsyncAuthorizer", "AsyncDecision", "AsyncOutputStream", "AsyncPermit"]

AsyncDecision = AsyncPermit | Request | Denial | Receipt
"""The answer to a check. Only an `AsyncPermit` lets the call run, and only it is true."""

Approver = Callable[[Request], Awaitable[Answer | AnswerDict] | Answer | AnswerDict]
"""Puts a request to a person. One that is not async runs on a thread."""


class AsyncAuthorizer:
    """Wraps an `Authorizer`. `on_ask` answers each ask, here and in the sessions that this handle opens.

    For a method that it lacks, use `blocking`, as in `await asyncio.to_thread(authz.blocking.pause)`.
    """

    def __init__(self, authorizer: Authorizer, *, on_ask: Approver | None = None) -> None:
        self.blocking = authorizer
        self._on_ask = on_ask
        # The asks that are being put to someone. Each ends in the denial that holds for all of its calls, or in none.
        self._questions: dict[str, Future[Denial | None]] = {}

    async def run(
        self,
        tool: str,
        args: dict[str, Any],
        function: Callable[..., object],
        *,
        call_id: str | None = None,
        cwd: str | PathLike[str] | None = None,
    ) -> str:
        """Checks a call, has the permit `run` the function if there is one, and returns the text for the model."""
        decision = await self.check(tool, args, call_id=call_id, cwd=cwd)
        return str(await decision.run(function)) if isinstance(decision, AsyncPermit) else decision.for_model()

    async def check(
        self, tool: str, args: dict[str, Any], *, call_id: str | None = None, cwd: str | PathLike[str] | None = None
    ) -> AsyncDecision:
        """As `Authorizer.check`. With `on_ask` it is never a `Request`; if it is cancelled, the ask stays open."""
        while True:
            decision = await _decide(lambda: self.blocking.check(tool, args, call_id=call_id, cwd=cwd))
            if not isinstance(decision, Request) or self._on_ask is None:
                return decision
            # Calls that share an ask share one question. After a yes, each of the others is checked again.
            own: Future[Denial | None] = Future()
            question = self._questions.setdefault(decision.id, own)
            if question is own:
                return await self._ask(self._on_ask, decision)
            denial = await asyncio.shield(asyncio.wrap_future(question))
            if denial is not None:
                return denial

    async def _ask(self, approver: Approver, request: Request) -> AsyncDecision:
        decision: AsyncDecision = request
        try:
            # An approval can lead to another ask, if a new reason has come up.
            while isinstance(decision, Request):
                decision = await self.resolve(decision.id, await call(approver, decision))
            return decision
        except ValueError as error:
            # From `check`, a `ValueError` means that the model's arguments are at fault.
            raise AuthzError(f"`on_ask` gave no usable answer: {error}") from error
        finally:
            self._questions.pop(request.id).set_result(decision if isinstance(decision, Denial) else None)

    async def resolve(self, request_id: str, answer: Answer | AnswerDict, *, by: str | None = None) -> AsyncDecision:
        """As `Authorizer.resolve`."""
        return await _decide(lambda: self.blocking.resolve(request_id, answer, by=by))

    async def open_requests(self) -> list[Request]:
        """As `Authorizer.open_requests`."""
        return await complete(self.blocking.open_requests)

    async def user_said(self, text: str) -> None:
        """As `Authorizer.user_said`."""
        await complete(lambda: self.blocking.user_said(text))

    async def assistant_said(self, text: str) -> None:
        """As `Authorizer.assistant_said`."""
        await complete(lambda: self.blocking.assistant_said(text))

    async def observe(self, text: str, label: str = "untrusted") -> Seen:
        """As `Authorizer.observe`."""
        return await complete(lambda: self.blocking.observe(text, label))

    async def session(self, id: str) -> "AsyncAuthorizer":
        """As `Authorizer.session`."""
        return await self._open(lambda: self.blocking.session(id))

    async def delegate(
        self, session: str, prompt: str, *, only: list[str] | None = None, ring: int = 0
    ) -> "AsyncAuthorizer":
        """As `Authorizer.delegate`."""
        return await self._open(lambda: self.blocking.delegate(session, prompt, only=only, ring=ring))

    async def report_back(self, text: str) -> Seen:
        """As `Authorizer.report_back`."""
        return await complete(lambda: self.blocking.report_back(text))

    async def _open(self, open_session: Callable[[], Authorizer]) -> "AsyncAuthorizer":
        sibling = copy.copy(self)
        sibling.blocking = await complete(open_session)
        return sibling


async def _decide(decide: Callable[[], Decision]) -> AsyncDecision:
    """Until the caller has a permit, nothing can have run under it. So a cancelled one is finished as "no effect"."""
    made: Future[Decision | None] = Future()

    def make() -> Decision:
        decision = None
        try:
            decision = decide()
            return decision
        finally:
            made.set_result(decision)

    def give_back() -> None:
        if isinstance(permit := made.result(), Permit):
            permit.finish("It was cancelled.", no_effect=True)

    try:
        decision = await complete(make)
    except asyncio.CancelledError:
        # The pool takes work in order, so `make` has a thread before this waits for it.
        start(give_back)
        raise
    return AsyncPermit(decision) if isinstance(decision, Permit) else decision
