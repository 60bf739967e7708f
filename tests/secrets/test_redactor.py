"""The redactor finds a credential in any spelling, and changes nothing else."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpprobe.secrets.masks import NumberedMasks
from mcpprobe.secrets.redactor import Redactor
from mcpprobe.secrets.registry import Secrets
from mcpprobe.secrets.scanner import credentials_in
from mcpprobe.wire.frames import Frame, FrameKind
from mcpprobe.wire.recordings.format import LARGE, encode, from_json
from mcpprobe.wire.recordings.redaction import FrameRedactor

SECRET = "madeUp1Q81mLp0aWx77t"
SPELLINGS = [
    'API_KEY="@@"', "export API_TOKEN='@@'", "DB_PASSWORD=Xy7!@@", "PGPASSWORD=@@ psql",
    "password: @@", 'password: "two words @@"', "password: two words @@",
    "secret: |\n  a\n  @@\nb: 1",
    'api_key = "@@"', "aws_secret_access_key = @@", "<password>@@</password>",
    '<db password="@@"/>',
    '<add key="ApiKey" value="@@"/>', 'level=info token="@@"', "level=info token=@@ n=1",
    "Settings(api_key='@@')", "{'password': '@@'}", "{ apiKey: '@@', port: 3 }",
    "{User:ada Password:@@}", 'Config{Token:"@@"}', "Login[user=ada, password=@@]",
    ":password => '@@'", 'password := "@@"', 'api_key: str = "@@"', 'env["API_KEY"] = "@@"',
    "run --password @@", "run --token=@@", "curl -H 'X-Api-Key: @@'", "curl -u ada:@@ host",
    "Authorization: Basic @@", "Authorization: Token @@", "sent Bearer @@.", "mysql -u ada -p@@",
    "postgres://ada:@@@db/app", "Server=db;Password=@@;User Id=ada", "Pwd={a;@@};",
    "jdbc:mysql://db/app?user=ada&password=@@", "jdbc:oracle:thin:ada/@@@db", "ada:@@@tcp(db)/app",
    "Cookie: theme=dark; sid=@@", "Set-Cookie: sid=@@; Path=/", "https://a.example/?token=@@&n=1",
    "-----BEGIN PRIVATE KEY-----\n@@\n@@\n-----END PRIVATE KEY-----", "eyJhbGciOiJIUzI1.e30.@@",
    "use ghp_@@", "sk-@@", "- name: API_TOKEN\n  value: @@", "//host.example/:_authToken=@@",
    '{"name": "API_TOKEN", "value": "@@"}', '{"value": "@@", "name": "password"}',
    '[["Authorization", "@@"]]', '["--password", "@@"]', '{"apiKeys": ["a", "@@"]}',
    '{"credentials": {"db": "@@"}}', 'got {"password": "a\\"@@"} back', '{"password": "@@',
    'body="{\\"password\\": \\"@@\\"}"', "machine db login ada password @@",
    "CREATE USER ada IDENTIFIED BY '@@';", "| password | @@ |", "**Password:** @@", "password\t@@",
    "**Password**: @@", "{&quot;password&quot;: &quot;@@&quot;}", "PASSWORD ?= @@",
    "<password><![CDATA[@@]]></password>", "\x1b[32mpassword\x1b[0m=@@", "token=\x1b[1m@@",
    '"password": @@', "{'token': @@, 'n': 1}", "PASS: @@",
]  # fmt: skip
SPELLINGS += [
    "secret:\n    @@", "passwords:\n  - other1\n  - '@@'\nuser: ada", "U=postgres://ada:ab/@@@db/app",
    'log: {"passwords": ["other1", "@@"]}', '{ // c\n"api_keys": [\n"other1",\n"@@"]}',
]  # fmt: skip
DATA = [
    "if not password:\n    return", "Pass it with -e NOTES_TOKEN=VALUE.", "BASE_TOKEN=USDC",
    "SECRET_MANAGER_TOOL=read_text_file", "LLM_MAX_TOKEN=12345678", "http://a:port/users/@me",
    'headers["set-cookie"] = cookies;',
    "exports.fromCookie = require_language.fromCookie;",
    '{"pass": 42}', '{"pin": 13}', '{"password": 1234}', '{"secret": true}', '{"auth": "oauth"}',
    'got {"password": 1234}', '{"cookie": "0.7.1"}', '{"@inquirer/password": "^4.0.1"}',
    '{"jsonwebtoken": "^9.0.2"}', '{"Key": "logs/3f2a9c1e-77aa-4b1c-9d0e-5a6b7c8d9e0f.json"}',
    '{"pageToken": "@@"}', '{"nextCursor": "@@"}', '{"progressToken": "@@"}', '{"id": "@@"}',
    '{"token_type": "bearer"}', '{"required": ["password", "email"]}', '{"key": "colour"}',
    '{"inputSchema": {"properties": {"password": {"default": "changeme"}}}}',
    '{"password": {"type": "string", "description": "The password."}}', '{"password": ""}',
    "password = getPassword()", "apiKey: string", "token: process.env.X", "password=self.password",
    "connect(password=password)", "connect(password=given, n=1)", "password: Optional[str] = None",
    "const secret = other;", "if password == other:", 'print("password: " + x)', "PWD=/home/ada",
    "API_KEY=${API_KEY}", "API_KEY=<your key>", "password: The password to use.", "max_tokens=4096",
    "you can pass a pair", "Basic authentication", "a Bearer token", "task-1234567890abcdef12",
    "https://a.example:8080/a@b", "--password-file /run/x", "sort_key=created_at", "key=value",
    'input("Password: ").strip()', '{"key": "Ctrl+Shift+P"}',
    "| password | string |", "**Password:** required",
    "def f(private_key: ed25519.Ed25519PrivateKey, n):", "{ secret: !0, n: 1 }",
    'token = r"[-!#$%&*+.^_|~0-9a-zA-Z]+"',
    '{"password": new_password2, "secret": 1.2345e-10}',
    '{"password": {"en": "Password", "de": "Passwort", "hint": "min8", "format": "password"}}',
    '{"credentials": {"type": "object", "properties": {"db": {"format": "uri", "title": "db"}}}}',
]  # fmt: skip
SUSPECTED = [
    "ASIAPACIFICSALES2024Q1",
    "docs/hf_Llama3v2Model7B",
    '{"pwd": "src/app"}',
    '{"key": "3f2a9c1e-77aa-4b1c-9d0e-5a6b7c8d9e0f"}',
    '{"key": "col1_row2_x3"}',
    '{"token": "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"}',
    '{"projectKey": "550e8400-e29b-41d4-a716-446655440000"}',
    '{"credentials": {"help": "Ask us", "region": "eu-west-1"}}',
    "--- PASS: TestV2Parse3x (0.00s)",
]


def redact(*texts):
    redactor = Redactor(NumberedMasks())
    return [
        re.sub(r"\*\*\*\w{6}-(\d+)(?:~\w*)?\*\*\*", r"<\1>", redactor.redact(each))
        for each in texts
    ]


def nestings(form):
    text = form.replace("@@", SECRET)
    return text, json.dumps({"text": text}), json.dumps([json.dumps({"text": text}, indent=1)])


@pytest.mark.parametrize("form", SPELLINGS)
def test_a_credential_is_masked(form):
    plain, once, twice = (redact(each)[0] for each in nestings(form))
    assert SECRET[6:] not in plain + Secrets().mask(nestings(form)[0])
    assert json.loads(once) == json.loads(json.loads(twice)[0]) == {"text": plain}


@pytest.mark.parametrize("form", DATA)
def test_data_stays(form):
    assert redact(*nestings(form)) == list(nestings(form))


@pytest.mark.parametrize("form", SUSPECTED)
def test_what_may_be_data_is_only_suspected(form):
    assert [is_known for _, is_known in credentials_in(form)] == [False]


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("A=1\nMAIL_PASS={}\nB=2", "Sunflower2024"),
        ("export SMTP_PASS={}", "self.made (up) word"),
        ("TELEGRAM_TOKEN={}", "7123456789:AAHmadeUp"),
        ('{{"value": "{}", "type": "x", "name": "DB_PASSWORD"}}', "getIt"),
    ],
)
def test_the_name_decides_and_not_the_spelling(form, secret):
    assert credentials_in(form.format(secret)) == [(secret, True)]


@pytest.mark.parametrize("start", ["", "got "])
def test_a_word_in_a_group_of_credentials_is_masked(start):
    text = start + '{"credentials": {"user": "ada", "db": "%s", "mail": "%s"}, "db": "main"}'
    assert redact(text % ("hunter2", "swordfish")) == [text % ("<1>", "<2>")]


def test_a_name_is_found_across_the_windows_of_a_long_text():
    texts = ["é" * (2**16 - n) + " PASSWORD=%s" for n in range(7)]
    assert redact(*(each % "x7" for each in texts)) == [each % "<1>" for each in texts]


def test_json_keeps_its_spelling():
    text = r'{ "n":1.10, "t" : "\u00E9\/\ud83d\ude00 password=%s\n\/" }'
    assert redact(text % SECRET) == [text % "<1>"]


def test_only_a_distinctive_value_is_sought_elsewhere():
    named = json.dumps([{"password": each} for each in ("postgres", "a b/9Zq!x", SECRET)])
    assert redact(named, f"postgres q%3Da+b%2F9Zq%21x {SECRET}")[1] == "postgres q%3D<2> <3>"


def test_a_value_that_starts_a_longer_one_breaks_no_json():
    named = json.dumps([{"password": SECRET + "!?"}, {"password": SECRET}])
    assert redact(named, json.dumps([SECRET, 1]))[1] == '["<2>", 1]'


def test_a_page_token_among_the_arguments_is_no_credential():
    (secrets := Secrets()).add_traffic({"pageToken": SECRET, "id": SECRET, "password": "hunter2"})
    assert [each.text for each in secrets.given] == ["hunter2"]


def test_a_given_number_is_masked_only_where_it_is_the_whole_number():
    (secrets := Secrets()).add_environment({"PIN_SECRET": "48291736"})
    redactor = Redactor(lambda *_: "***", secrets.given)
    text = json.dumps([48291736, 148291736, 0.48291736, json.dumps({"n": 48291736})])
    assert json.loads(redactor.redact(text)) == ["***", 148291736, 0.48291736, '{"n": "***"}']


def test_no_header_measures_a_body():
    headers = {"content-length": "81", "etag": 'W/"51-abc"', "content-type": "application/json"}
    frame = Frame("c", FrameKind.HTTP_RESPONSE, 0, detail={"headers": headers})
    assert list(FrameRedactor(Secrets()).redact(frame).detail["headers"]) == ["content-type"]


def test_no_value_is_forgotten():
    rows = json.dumps([{"secret": f"{SECRET}{n}"} for n in range(5000)])
    assert redact(rows, f"{SECRET}20 {SECRET}4999 {SECRET}x")[1] == f"<21> <5000> {SECRET}x"


texts = st.sampled_from([each.replace("@@", SECRET) for each in DATA]) | st.text('ab1 "\\\n:=é{')
values = st.recursive(
    texts | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc"), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60)
@given(values, st.booleans(), st.integers())
def test_a_message_with_no_credential_is_read_back_unchanged(value, is_ascii, number):
    message = {"id": 1, "result": {"v": value, "text": json.dumps(value), "password": number}}
    frame = Frame("c", FrameKind.RECEIVED, 0, json.dumps(message, ensure_ascii=is_ascii).encode())
    assert from_json(json.loads(encode(FrameRedactor(Secrets()).redact(frame), 0)), 0) == frame


def test_a_large_message_is_read_back_unchanged():
    data = json.dumps({"text": 'é "\n' * (LARGE // 4)}, ensure_ascii=False).encode()
    frame = Frame("c", FrameKind.RECEIVED, 0, data)
    assert from_json(json.loads(encode(frame, 0)), 0) == frame


def test_a_cut_text_loses_the_start_of_a_credential_that_was_seen():
    redactor = Redactor(lambda value, is_known: "***")
    redactor.redact('{"password": "Zk81mQ0pLx77"}')
    assert redactor.redact_start("it was Zk81mQ") == "it was ***"


def test_what_is_typed_into_a_field_with_a_telling_caption():
    typed = '{"element": "Password textbox", "text": "sunflower"}'
    assert Redactor(lambda value, is_known: "***").redact(typed) == typed.replace(
        "sunflower", "***"
    )
