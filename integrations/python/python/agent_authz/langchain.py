"""Middleware for LangChain's agents. It needs the `langchain` extra."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, NamedTuple

from langchain.agents.middleware.types import AgentMiddleware, AgentState, PrivateStateAttr, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime

from . import Authorizer, Denial, Permit, Policy, Receipt, Request
from ._langchain_messages import messages_in, record_input, record_last, text_of
from ._threads import call, complete
from .aio import Approver, AsyncAuthorizer, AsyncPermit

__all__ = ["Guard"]


class _Caller(NamedTuple):
    guard: "Guard"
    session_id: str


# Set while a guarded tool runs. An agent that it starts gets its prompt from a model, and not from the user.
_caller: ContextVar[_Caller | None] = ContextVar("agent_authz_caller", default=None)

# Errors that say nothing of how the call ended.
_UNKNOWN_OUTCOME = (GraphBubbleUp, TimeoutError, asyncio.TimeoutError)


class _State(AgentState):
    authz_session: Annotated[str, PrivateStateAttr]


class Guard(AgentMiddleware):
    """Checks each tool call of an agent, and screens each result. Put it last, so that nothing alters a checked call.

    With a checkpointer, a run's session is its `thread_id`; otherwise it is a new one. Without `on_ask`, a call that
    needs approval does not run.
    """

    state_schema = _State

    def __init__(self, authorizer: Authorizer, *, on_ask: Approver | None = None) -> None:
        super().__init__()
        self.authorizer = authorizer
        self._on_ask = on_ask
        self._async = AsyncAuthorizer(authorizer, on_ask=on_ask)

    @classmethod
    def infer(
        cls, tools: Sequence[Any], *, own: Policy | None = None, on_ask: Approver | None = None, **options: Any
    ) -> "Guard":
        """A guard whose policy is inferred from the agent's tools. `options` are those of `Authorizer`."""
        policy = Policy.infer([convert_to_openai_tool(tool) for tool in tools], own=own)
        return cls(Authorizer(policy, **options), on_ask=on_ask)

    def before_agent(self, state: _State, runtime: Runtime) -> dict[str, str]:
        caller, messages = _caller.get(), state["messages"]
        if caller is None:
            thread = runtime.execution_info.thread_id
            session = self.authorizer.session(uuid.uuid4().hex if thread is None else str(thread))
            record_input(session, messages)
        elif caller.guard is self:
            session = self.authorizer.session(caller.session_id)
        else:
            session = self.authorizer.session(uuid.uuid4().hex)
            for message in messages:
                session.observe(text_of(message))
        return {"authz_session": session.session_id}

    async def abefore_agent(self, state: _State, runtime: Runtime) -> dict[str, str]:
        return await complete(lambda: self.before_agent(state, runtime))

    def after_agent(self, state: _State, runtime: Runtime) -> None:
        if _caller.get() is None and state["messages"]:
            record_last(self.authorizer.session(state["authz_session"]), state["messages"][-1])

    async def aafter_agent(self, state: _State, runtime: Runtime) -> None:
        await complete(lambda: self.after_agent(state, runtime))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        session, proposed = self.authorizer.session(request.state["authz_session"]), request.tool_call
        try:
            decision = session.check(proposed["name"], proposed["args"], call_id=proposed["id"])
        except ValueError as error:
            return _reply(request, f"This call did not run: {error}", succeeded=False)
        while isinstance(decision, Request) and self._on_ask:
            decision = session.resolve(decision.id, asyncio.run(call(self._on_ask, decision)))
        if not isinstance(decision, Permit):
            return _reply_without_running(request, decision)
        with decision as permit:
            if permit.needs_commit:
                committed = permit.commit()
                return _reply(request, str(committed.seen), succeeded=committed.status == "done")
            try:
                with self._calling(session.session_id):
                    result = handler(request.override(tool_call={**proposed, "args": permit.args}))
            except _UNKNOWN_OUTCOME:
                raise
            except Exception as error:
                _raise_if_screened(error, str(permit.finish(str(error), failed=True)))
                raise
            output = _Output(result)
            return output.shown_as(str(permit.finish(output.text, failed=output.failed)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        session, proposed = await self._async.session(request.state["authz_session"]), request.tool_call
        try:
            decision = await session.check(proposed["name"], proposed["args"], call_id=proposed["id"])
        except ValueError as error:
            return _reply(request, f"This call did not run: {error}", succeeded=False)
        if not isinstance(decision, AsyncPermit):
            return _reply_without_running(request, decision)
        async with decision as permit:
            if permit.needs_commit:
                committed = await permit.commit()
                return _reply(request, str(committed.seen), succeeded=committed.status == "done")
            try:
                with self._calling(session.blocking.session_id):
                    result = await handler(request.override(tool_call={**proposed, "args": permit.args}))
            except _UNKNOWN_OUTCOME:
                raise
            except Exception as error:
                _raise_if_screened(error, str(await permit.finish(str(error), failed=True)))
                raise
            output = _Output(result)
            return output.shown_as(str(await permit.finish(output.text, failed=output.failed)))

    @contextmanager
    def _calling(self, session_id: str) -> Iterator[None]:
        previous = _caller.set(_Caller(self, session_id))
        try:
            yield
        finally:
            _caller.reset(previous)


class _Output:
    """A tool's result: a message, a `Command`, or a list of them."""

    def __init__(self, result: object) -> None:
        self._result = result
        self._messages = messages_in(result)
        self.text = "\n".join(map(text_of, self._messages))
        self.failed = any(isinstance(message, ToolMessage) and message.status == "error" for message in self._messages)

    def shown_as(self, seen: str) -> object:
        """The result as it is, unless screening has changed its text. Then it has that text alone."""
        if seen != self.text:
            for message in self._messages:
                message.content = seen if message is self._messages[-1] else "[See the last result.]"
        return self._result


def _raise_if_screened(error: Exception, seen: str) -> None:
    """Outer middleware may show an exception to the model."""
    if seen != str(error):
        raise ToolException(seen) from None


def _reply_without_running(request: ToolCallRequest, decision: Request | Denial | Receipt) -> ToolMessage:
    return _reply(request, decision.for_model(), succeeded=isinstance(decision, Receipt))


def _reply(request: ToolCallRequest, text: str, *, succeeded: bool) -> ToolMessage:
    name, call_id = request.tool_call["name"], request.tool_call["id"]
    return ToolMessage(text, name=name, tool_call_id=call_id, status="success" if succeeded else "error")
