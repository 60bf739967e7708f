"""What counts as a secret, and finding it however it is written."""

import html
import json
import pickle
import shlex
import string
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpprobe.secrets.registry import Secrets
from mcpprobe.text import words

ESCAPES = {
    "none": lambda text: text,
    "json": lambda text: json.dumps(text)[1:-1],
    "php": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "go": lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("&", "\\u0026"),
    "every unit": lambda text: (
        "\\u" + text.encode("utf-16-be").hex(" ", 2).upper().replace(" ", "\\u")
    ),
    "url": lambda text: quote(text, safe=""),
    "form": quote_plus,
    "every byte": lambda text: "%" + text.encode().hex("%"),
}
OUTER = [ESCAPES[name] for name in ("none", "json", "php", "go", "url")]
passwords = st.text(string.ascii_letters + "09&/\\\"' +%=é😀", min_size=4, max_size=16).map(
    lambda middle: f"Zq8{middle}7x"
)


def knowing(**variables):
    secrets = Secrets()
    secrets.add_environment(variables)
    return secrets


@settings(max_examples=150)
@given(passwords, st.sampled_from(list(ESCAPES)), st.sampled_from(OUTER))
def test_a_secret_is_found_under_two_layers_of_escapes(password, inner, outer):
    written = outer(ESCAPES[inner](password))
    assert knowing(PASSWORD=password).mask(f"bad: {written}!") == "bad: ***!"


@pytest.mark.parametrize("escape", [html.escape, shlex.quote, repr, lambda s: repr(s.encode())])
def test_a_secret_as_programs_quote_it(escape):
    assert "word9x" not in knowing(PASSWORD="pä'ss<&word9x").mask(escape("pä'ss<&word9x"))


@pytest.mark.parametrize("escape", ["none", "go", "url"])
def test_a_secret_that_was_cut_at_any_place(escape):
    secrets, written = knowing(TOKEN="Zq8h&unter/2pw&4xKm"), ESCAPES[escape]("Zq8h&unter/2pw&4xKm")
    for kept in range(4, len(written)):
        assert secrets.mask(words.clip(f"got {written} back", kept + 7)) == "got ***..."
        assert secrets.mask(f"...{written[-kept:]} back") == "...*** back"
    assert secrets.mask("Zq8h is loading... 4xKm") == "Zq8h is loading... 4xKm"


def test_secrets_that_overlap_leave_nothing():
    assert knowing(A_TOKEN="abc123xyz", B_TOKEN="xyz789def").mask("abc123xyz789def") == "***"


def test_keys_never_merge():
    masked = knowing(A_TOKEN="first-9-x", B_TOKEN="other-9-x").mask(
        {"first-9-x": 1, "other-9-x": 2, "***": 3}
    )
    assert masked == {"*** (2)": 1, "*** (3)": 2, "***": 3}


def test_a_secret_that_comes_back_as_a_number():
    assert knowing(PIN_SECRET="48151623").mask_known([48151623, 7]) == ["***", 7]


def test_an_ordinary_word_is_masked_only_where_it_is_the_password():
    secrets, text = knowing(PGPASSWORD="postgres"), "query_postgres, postgres, me:postgres@db"
    assert secrets.mask(text) == secrets.mask_known(text) == "query_postgres, postgres, me:***@db"
    assert secrets.mask_known({"password": {"default": "postgres"}, "user": "postgres"}) == {
        "password": {"default": "***"},
        "user": "postgres",
    }


def test_a_plain_header_is_masked_only_where_a_message_repeats_it():
    (secrets := Secrets()).add_header("x-tools", "get_file_contents")
    text = "No get_file_contents in X-Tools: get_file_contents"
    assert secrets.mask_given(text) == text
    assert secrets.mask(text) == "No get_file_contents in X-Tools: ***"


@pytest.mark.parametrize(
    "line",
    [
        "--pin {}",
        "--db-pass={}",
        "-p{}",
        "-p {}",
        "-u me:{}",
        "-eAPI_KEY={}",
        "--env=API_KEY={}",
        "-Ddb.password={}",
        "--headers X-Private {}",
        "'--header=X-Private: {}'",
        "'dbname=x password={} host=h'",
        "'Server=h;Pwd={{a;{}}};Uid=me'",
        "'Server=h;User Password=\"a;{}\"'",
        "jdbc:oracle:thin:scott/{}@//h/x",
        "scott/{}@orcl",
        "redis://:{}@h:6379",
        "jdbc:mysql://h/x?user=me&password={}",
        '\'{{"db": {{"password": "a\\"{}"}}}}\'',
        "sh -c \"srv --password 'a {}'\"",
    ],
)
def test_a_password_in_a_command(line):
    command, secrets = shlex.split(line.format("Kx7tr0ub4dor")), Secrets()
    secrets.add_command(command)
    for shown in (" ".join(secrets.mask_command(command)), secrets.mask(" ".join(command))):
        assert "tr0ub4" not in shown
        assert "***" in shown


@pytest.mark.parametrize(
    "line",
    [
        "npx -y -p typescript @scope/server-postgres@1.2.3 QuarterlyReports2025",
        "docker run -p 8080:80 -e REGION=ap-southeast-2 mcp/postgres@sha256:0a1b",
        "uvx --from owner/repository@main srv --auth-type oauth --key-file my.pem",
        "srv postgres://me@db/postgres?sslmode=require --sort-key created_at",
        "python postgres.py -port 80",
        "docker run -e MODEL=sonnet-4-5-20250929 -e USE_AUTH=1 -e TOOL=getUserByIdNumber srv",
    ],
)
def test_a_command_with_no_password_stays_whole(line):
    secrets = knowing(PGPASSWORD="postgres")
    secrets.add_command(line.split())
    assert secrets.mask_command(line.split()) == line.split()


def test_secrets_pass_between_processes_with_their_labels():
    secrets, other = knowing(API_KEY="a&b-12345"), Secrets()
    assert secrets.mask("a%26b-12345") == "***"
    other.adopt(pickle.loads(pickle.dumps(secrets)))
    assert (other.mask("a%26b-12345"), other.label("a&b-12345")) == ("***", "API_KEY")
    assert Secrets().mask("a&b-12345") == "a&b-12345"


def test_a_token_that_a_logger_folded_over_several_lines():
    secrets, token = Secrets(), "ghp_" + "".join(f"A{n}b9Zq" for n in range(12))
    secrets.add(token)
    lines = [f"│ {piece} │" for piece in (token[:17], token[17:60], token[60:])]
    assert [secrets.mask(line) for line in lines] == ["│ *** │"] * 3
