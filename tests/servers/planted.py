"""Tools with one bug each, named `bug_*`, among sound ones. It runs on the Python SDK 1 or 2."""

import logging
import math
import os
import re
import sqlite3
import time
from typing import Annotated, Literal

from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

try:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError as Refusal
except ImportError:
    from mcp.server.fastmcp import FastMCP as Server

    Refusal = ValueError  # The SDK 1 passes on any exception's message, so this is the custom.

server = Server("planted")
tool = server.tool(annotations=ToolAnnotations(readOnlyHint=True))


class Address(BaseModel):
    city: str
    zip: str | None = "0150"


class Person(BaseModel):
    address: Address


@tool
def bug_division(total: int, people: int) -> int:
    return total // people


@tool
def bug_empty_list(words: list[str]) -> str:
    return max(words)


@tool
def bug_none(title: str | None = "Dr") -> str:
    return title.upper()


@tool
def bug_bound(month: Annotated[int, Field(ge=0, le=57)]) -> int:
    return list(range(57))[month]


@tool
def bug_enum(unit: Literal["m", "km", "mi", "ft"]) -> int:
    return {"m": 1, "km": 1000, "ft": 0}[unit]


@tool
def bug_overflow(power: float) -> str:
    return str(math.exp(power))


@tool
def bug_encoding(text: str) -> int:
    return len(text.encode("latin-1"))


@tool
def bug_sql(name: str) -> str:
    return sqlite3.connect(":memory:").execute(f"select '{name}'").fetchone()[0]


@tool
def bug_regex(query: str) -> bool:
    return bool(re.search(query, "otters"))


@tool
def bug_together(mode: Literal["sum", "count", "mean"], values: list[int]) -> int:
    return sum(values) // (len(values) if mode == "mean" else 1)


@tool
def bug_nested(person: Person) -> str:
    return person.address.zip[:2]


@tool
def bug_output(count: int) -> int:
    return count or "none"


@tool
def bug_hang(wait: bool) -> str:
    time.sleep(600 * wait)
    return "done"


@tool
def bug_exit(level: Annotated[int, Field(ge=0, le=9)]) -> str:
    return os._exit(3) if level == 9 else "fine"


@tool
def lookup(key: str) -> str:
    raise Refusal(f"No such record: {key}")


@tool
def divide(a: int, b: int) -> int:
    if not b:
        raise Refusal("Cannot compute: division by zero")
    return a // b


@tool
def search(pattern: str) -> bool:
    try:
        return bool(re.search(pattern, "otters"))
    except re.error as error:
        raise Refusal(f"Bad pattern: {error}") from error


@tool
def handled(number: str, is_strict: bool) -> int:
    try:
        return int(number)
    except ValueError:
        logging.getLogger("planted").exception("Not a number")
        if is_strict:
            raise Refusal("Give a whole number.") from None
        return 0


@tool
def echo(text: str, person: Person | None = None) -> str:
    return f"{text} Error: division by zero"


@server.tool()
def wipe() -> str:
    os._exit(9)


server.run()
