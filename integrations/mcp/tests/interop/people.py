"""A server on the official Python SDK, whose results hold personal data under a strict output schema."""

from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("people")


class Person(BaseModel):
    name: str
    email: str = Field(max_length=20, pattern="@", json_schema_extra={"format": "email"})


class Card(BaseModel):
    number: int


@server.tool()
def get_person() -> Person:
    """Gives a person."""
    return Person(name="Ann", email="ann@corp.example")


@server.tool()
def get_card() -> Card:
    """Gives a card."""
    return Card(number=4111111111111111)


server.run()
