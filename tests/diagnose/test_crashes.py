import pytest

from mcpprobe.diagnose.crashes import crash_in_result

TRACEBACK = 'Traceback (most recent call last):\n  File "s.py", line 3, in t\n    run()\n'


def crash(text, stderr=""):
    result = {"isError": True, "content": [{"type": "text", "text": text}]}
    return crash_in_result({"name": "t"}, {}, result, stderr.encode().splitlines())


@pytest.mark.parametrize(
    "code",
    [
        "1 / 0", "1.0 % 0", "[].pop()", "{}['a']", "{}[3]", "''[0]", "None + 1", "len(None)",
        "int('')", "int(1e999)", "10.0**400", "'a' * 2**63", "chr(2**63)", "next(iter(()))",
        "min([])", "'{'.format()", "'a'.split('')", "range(1, 2, 0)", "[1].index(2)", "chr(-1)",
        "__import__('json').loads('')", "__import__('datetime').timedelta(2**53)",
    ],
)  # fmt: skip
def test_what_python_raises_is_a_crash_under_the_sdk_1(code):
    with pytest.raises(Exception) as raised:  # noqa: PT011
        eval(code)
    assert crash(f"Error executing tool t: {raised.value}")


@pytest.mark.parametrize(
    ("text", "stderr", "is_crash"),
    [
        ("Error executing tool t", "", True),
        ("Failed", f"{TRACEBACK}KeyError: 1", True),
        ("Error: Cannot read properties of null (reading 'a')", "", True),
        ("Give a number.", f"{TRACEBACK}ValueError: invalid literal", False),
        (
            "Error calling tool 't': no table",
            f"{TRACEBACK}sqlite3.OperationalError: no table",
            True,
        ),
        (
            "Search failed: list index out of range",
            f"{TRACEBACK}IndexError: list index out of range",
            True,
        ),
        ("Error executing tool t: no", f"{TRACEBACK}ValueError: no\nTool 't' failed: 'no'", False),
        ("Failed", "panic: oh", True),
        ("Error calling tool 't': Width must be >= 0", "", True),
        ("Error executing tool t: Width must be >= 0", "", False),
        ("Error: Reduce of empty array with no initial value", "", True),
        ("An unexpected error occurred: invalid literal for int() with base 10", "", True),
        ("Could not search: list index out of range", "", True),
        ("Error executing tool t: Error: pop from empty list", "Tool 't' failed: 'Error'", True),
        ("Page 9: list index out of range, so use 1-3", "", False),
        ("Error: no such note", "", False),
        ("No such record", f"{TRACEBACK}fastmcp.exceptions.ToolError: No such record", False),
        ("Error executing tool t: division by zero", "Tool 't' failed: 'Error'", False),
        ("Error executing tool t: 1 validation error for tArguments", "", False),
        ("Error executing tool t: 'abc' is no colour", "", False),
        ("Bad query: Invalid regular expression: /(/", "", False),
        ("MCP error -32602: Input validation error: Invalid arguments", "", False),
    ],
)
def test_a_crash_or_a_refusal(text, stderr, is_crash):
    assert bool(crash(text, stderr)) == is_crash
