"""A small server with a SQLite database, which expenses.yaml tests.

It speaks over stdio, or over HTTP on loopback if it is given a port.
"""

import os
import sqlite3
import sys
from hmac import compare_digest

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("expenses", version="1.0.0")
database = sqlite3.connect(os.environ.get("EXPENSES_DB", ":memory:"), isolation_level=None)
database.row_factory = sqlite3.Row
database.execute(
    """CREATE TABLE IF NOT EXISTS expenses (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        item TEXT NOT NULL,
        amount REAL NOT NULL,
        added TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
    )"""
)


class Expense(BaseModel):
    id: int
    item: str
    amount: float
    added: str


class Statement(BaseModel):
    expenses: list[Expense]
    total: float


@server.tool()
async def add_expense(item: str, amount: float) -> Expense:
    """Record an expense."""
    insert = "INSERT INTO expenses (item, amount) VALUES (?, ?) RETURNING *"
    [row] = database.execute(insert, (item, amount))
    return Expense(**row)


@server.tool()
async def list_expenses() -> Statement:
    """List the expenses, in no fixed order, with their total."""
    rows = [Expense(**row) for row in database.execute("SELECT * FROM expenses ORDER BY random()")]
    return Statement(expenses=rows, total=sum(row.amount for row in rows))


@server.tool()
async def delete_expenses(token: str, item: str | None = None) -> str:
    """Delete the expenses for one item, or all of them. It needs the administrator's token."""
    expected = os.environ.get("ADMIN_TOKEN")
    if not expected or not compare_digest(token.encode(), expected.encode()):
        raise ToolError("The token is wrong.")
    deleted = database.execute("DELETE FROM expenses WHERE item = coalesce(?, item)", (item,))
    return f"Deleted {deleted.rowcount}."


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
