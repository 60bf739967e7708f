"""How Python, JavaScript and their standard libraries word the errors that they raise.

The Python SDK 1 and both TypeScript SDKs pass on an exception's message, and neither its type nor
a log. These words are then all that tells a crash from a refusal. Each pattern is matched at the
start of the message: a tool that puts its own words first has handled the error.
"""

import re

_PYTHON = (
    r"(float |complex |integer )(floor )?(division|modulo|divmod)( or modulo)?( by zero|\(\)|$)",
    r"0(\.0)? cannot be raised to a negative|zero to a negative",
    r"pop from (an )?empty|list\.(remove|index)\(x\)|(substring|subsection) not found$",
    r"\S+ is not in list$|(list|tuple|string|slice|byte) indices must be",
    r"'[\w.]+' object (is not|cannot be|does not support|doesn't support)",
    r"(object|argument) of type '\w+' (has no len|is not)|unhashable type: ",
    r"unsupported operand type|bad operand type|'[<>=]+' not supported between",
    r"can only (concatenate|join)|can't (multiply sequence|compare|subtract offset)",
    r"(not enough|too many) values to unpack|cannot unpack non-iterable|sequence item \d+: ",
    r"[\w.]+\(\) (arg |argument |iterable argument |missing \d|takes |got an? |not defined for)",
    r"invalid literal for int|could not convert string to float|non-hexadecimal number",
    r"cannot convert (float )?(NaN|[iI]nfinity)|cannot fit '\w+' into|must be real number",
    r"math (domain|range) error|\(34, '|expected a (nonnegative|positive) input",
    r"(Python )?int too (large|big) to convert|integer division result too large",
    r"Exceeds the limit \(\d+|repeated (string|bytes) (is|are) too long|negative (shift )?count$",
    r"can't convert negative|signed (\w+ )?integer is (greater|less)|bytes? must be in range",
    r"'\w' format requires|argument out of range$|u?(byte|short) format requires",
    r"'[\w-]+' codec can't (en|de)code|embedded null (byte|character)|unknown encoding: ",
    r"Incorrect padding$|Invalid base64-encoded string: |string argument should contain only",
    r"maximum recursion depth|(dictionary|Set) changed size|(coroutine|generator) raised Stop",
    r"name '\w+' is not defined|cannot access (local|free) variable|local variable '\w+' ref",
    r"(nothing to repeat|multiple repeat|unterminated |unbalanced paren|missing [):>]|bad escape"
    r"|bad character range|unknown extension|invalid group ref|unexpected end of).* at position \d",
    r"(Expecting|Extra data|Unterminated string|Invalid (control|\\)).*: line \d+ column \d+",
    r"Object of type \w+ is not JSON|Out of range float values|Unable to serialize|Error serializ",
    r"(?s:near \".*\": syntax error)|unrecognized token: |no such column: |incomplete input$"
    r"|the query contains a null",
    r"(UNIQUE|NOT NULL|CHECK|FOREIGN KEY) constraint failed",
    r"Incorrect number of bindings|Error binding parameter|datatype mismatch$|fts5: syntax",
    r"date value out of range|year -?\d+ is out of range|day is out of range for month",
    r"(month|hour|minute|second) must be in \d+\.\.\d|days=-?\d+; must have|timestamp out of range",
    r"Invalid isoformat string|time data .* does not match format|unconverted data remains",
    r"(mean|fmean|variance|stdev) requires at least|no (median|mode) for empty",
    r"empty range (for|in) randrange|Sample larger than population|Cannot choose from an empty",
    r"Single '[{}]' encountered|expected '}' before end|Replacement index \d|unmatched '{'",
    r"not (all|enough) arguments (converted|for format)|unsupported format (character|string)",
    r"incomplete format$|Unknown format code|empty separator$|slice step cannot be zero",
    r"expected (string or bytes|str, bytes or os)|No closing quotation$|No escaped character$",
    r"\[<class 'decimal\.|Fraction\(-?\d+, 0\)|invalid width -?\d+ \(must",
    r"\[(Errno (22|36|75|84)|WinError 123)\]",
)
_JAVASCRIPT = (
    r"Cannot (read|set) propert(y|ies) .*of (undefined|null)|Cannot destructure ",
    r"Cannot convert (undefined or null|a BigInt|.* to a BigInt)|Cannot mix BigInt|Cannot use 'in'",
    r"(\S+|.*\(intermediate value\)\S*) is not (a function|iterable|a constructor)",
    r"(undefined|object null|object|number \S+) is not iterable|[\w$]+ is not defined$",
    r"Cannot access '\w+' before init|Assignment to constant|Cannot (assign to read|create prop)",
    r"Reduce of empty array|Maximum call stack size|Array buffer allocation failed",
    r"Invalid (array length$|string length$|typed array length|count value|time value$|code point)",
    r"Invalid regular expression: /|URI malformed$|Invalid character$",
    r"to\w+\(\) (digits |radix )?argument must be|\w+Digits value is out of range",
    r"The number \S+ cannot be converted to a BigInt|Do not know how to serialize|Maximum BigInt",
    r"Unexpected (token .* JSON|end of JSON|\S+ (character )?(in|after) JSON)|Converting circular",
    r"(Expected|Unterminated|Bad|No number) .* JSON at position|\".*\" is not valid JSON$",
    r"The (value of )?\"\w+\" (argument must be|is out of range)|The argument '\w+' must be",
    r"Offset is outside the bounds|Attempt to access memory outside|Incorrect locale information",
)
# No tool raises these on purpose, so they count even after a prefix from a catch-all handler.
_NEVER_DELIBERATE = (
    r".*Cannot (read|set) properties of (undefined|null) \(",
    r".*'NoneType' object (has no attribute|is not)",
    r"(.*: )?'[\w.]+' object has no attribute '\w+'$",
    r"(.*: )?(list|tuple|string|range object|bytearray|deque|array|pop)( assignment)? index out of "
    "range$",
    r".*runtime error: (index out of|slice bounds|invalid memory|integer divide)",
)


def runtime_error(message: str) -> str | None:
    """Return the pattern that the message fits, which is the same for errors of one kind."""
    patterns = _PYTHON + _JAVASCRIPT + _NEVER_DELIBERATE
    return next((each for each in patterns if re.match(each, message)), None)
