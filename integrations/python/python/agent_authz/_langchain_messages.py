"""What LangChain's messages mean to a session."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langgraph.types import Command

from . import Authorizer

_MEDIA = {"audio", "file", "image", "image_url", "video"}


def record_input(session: Authorizer, messages: Sequence[BaseMessage]) -> None:
    """Records the messages after the last that the session has seen."""
    unseen = list(takewhile(lambda message: session.consult(_bookmark(session, message)) is None, reversed(messages)))
    for message in reversed(unseen):
        # What middleware writes in the user's role, such as a summary, has an `lc_source`.
        if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:
            session.user_said(str(message.text))
            if any(block["type"] != "text" for block in message.content_blocks):
                session.observe("an attachment")
        elif isinstance(message, AIMessage):
            _record_reply(session, message)
        elif not isinstance(message, SystemMessage):
            session.observe(text_of(message))
    if unseen:
        session.publish(_bookmark(session, messages[-1]), "")


def record_last(session: Authorizer, message: BaseMessage) -> None:
    """Records the message that ends a run."""
    _record_reply(session, message)
    session.publish(_bookmark(session, message), "")


def _bookmark(session: Authorizer, message: BaseMessage) -> str:
    """A key on the blackboard. The agent's state will not do: a checkpointer may outlive the session's store."""
    return f"langchain/{session.session_id}/{message.id}"


def _record_reply(session: Authorizer, message: BaseMessage) -> None:
    """Only a message that ends the model's turn is sure to be shown to the user."""
    if isinstance(message, AIMessage) and message.text and not message.tool_calls:
        session.assistant_said(str(message.text))


def text_of(message: BaseMessage) -> str:
    """All of a message that can be scanned."""
    if isinstance(message.content, str):
        return message.content
    return "\n".join(_text_of_block(block) for block in message.content)


def _text_of_block(block: str | dict[str, Any]) -> str:
    if isinstance(block, str):
        return block
    if block.get("type") == "text":
        return str(block["text"])
    return f"[{block['type']}]" if block.get("type") in _MEDIA else json.dumps(block, ensure_ascii=False, default=str)


def messages_in(result: object) -> list[BaseMessage]:
    """The messages that a tool's result adds for the model."""
    if isinstance(result, Command):
        return messages_in(result.update)
    if isinstance(result, dict):
        return messages_in(result.get("messages"))
    if isinstance(result, list | tuple):
        return [message for item in result for message in messages_in(item)]
    return [result] if isinstance(result, BaseMessage) else []
