"""Permits and streams for asyncio."""

from collections.abc import Callable
from typing import Generic, TypeVar

from ._native import AuthzError, Committed, OutputStream, Permit, Seen
from ._threads import call, complete, start

T = TypeVar("T")
Held = TypeVar("Held", Permit, OutputStream)


class _Unfinished(Generic[Held]):
    """Holds a permit or a stream, and gives it to one thread at a time."""

    def __init__(self, held: Held) -> None:
        self._held: Held | None = held

    def _take(self) -> Held:
        held, self._held = self._held, None
        if held is None:
            raise AuthzError("this call is already finished, or an await on it was cancelled")
        return held

    async def _end(self, work: Callable[[Held], T]) -> T:
        held = self._take()

        def work_and_close() -> T:
            with held:
                return work(held)

        return await complete(work_and_close)

    async def __aexit__(self, *_exception: object) -> None:
        if self._held is not None:
            await self._end(lambda _: None)


class AsyncPermit(_Unfinished[Permit]):
    """A `Permit` that never blocks. If it leaves its `async with` block unfinished, the outcome is unknown."""

    def __init__(self, permit: Permit) -> None:
        super().__init__(permit)
        self.tool = permit.tool
        self.args = permit.args
        self.verdict = permit.verdict
        self.reasons = permit.reasons
        self.idempotency_key = permit.idempotency_key
        self.effect = permit.effect
        self.needs_commit = permit.needs_commit

    async def __aenter__(self) -> "AsyncPermit":
        return self

    async def run(self, function: Callable[..., object]) -> Seen:
        """Calls `function(**args)`, and records its result or exception. A call that has a provider is committed."""
        if self.needs_commit:
            return (await self.commit()).seen
        # With a handle of its own, a second `run` of this permit cannot start the tool again.
        async with AsyncPermit(self._take()) as permit:
            try:
                output = await call(function, **permit.args)
            except TimeoutError:
                raise  # It may still be running, so the outcome is unknown.
            except Exception as error:
                return await permit.finish(f"{type(error).__name__}: {error}", failed=True)
            return await permit.finish(output)

    async def finish(self, output: object, *, failed: bool = False, no_effect: bool = False) -> Seen:
        """As `Permit.finish`. The outcome is recorded even if this is cancelled."""
        return await self._end(lambda permit: permit.finish(output, failed=failed, no_effect=no_effect))

    async def commit(self) -> Committed:
        """As `Permit.commit`."""
        return await self._end(Permit.commit)

    async def detach(self) -> str:
        """As `Permit.detach`."""
        return await self._end(Permit.detach)

    async def stream(self) -> "AsyncOutputStream":
        """As `Permit.stream`."""
        return AsyncOutputStream(await self._end(Permit.stream))


class AsyncOutputStream(_Unfinished[OutputStream]):
    """An `OutputStream` that never blocks."""

    async def __aenter__(self) -> "AsyncOutputStream":
        return self

    async def push(self, piece: str) -> Seen:
        """As `OutputStream.push`. One that is cancelled loses its text, so the stream ends with an unknown outcome."""
        stream = self._take()
        try:
            seen = await complete(lambda: stream.push(piece))
        except BaseException:
            start(stream.__exit__)
            raise
        self._held = stream
        return seen

    async def finish(self, output: str = "", *, failed: bool = False, no_effect: bool = False) -> Seen:
        """As `OutputStream.finish`."""
        return await self._end(lambda stream: stream.finish(output, failed=failed, no_effect=no_effect))
