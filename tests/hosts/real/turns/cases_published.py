"""Ordinary calls to published servers."""

from base64 import b64encode

from tests.hosts.real.turns.images import noise_png
from tests.hosts.real.turns.marks import mark, ruler
from tests.hosts.real.turns.scenario import Call, PublishedScenario

PHOTO = noise_png(160)  # 77 KB.
BASE64_PIECES = tuple(b64encode(PHOTO)[at : at + 12].decode() for at in (600, 50_000, -600))
NOTE = {"name": mark("name"), "entityType": "note", "observations": [mark("observation")]}

PUBLISHED = [
    PublishedScenario(
        "filesystem",
        {
            "photo": Call("read_media_file", {"path": "photo.png"}, BASE64_PIECES),
            "long file": Call("read_text_file", {"path": "long.txt"}),
            "missing file": Call("read_text_file", {"path": mark("missing")}, ("ENOENT",)),
        },
        {"photo.png": PHOTO, "long.txt": ruler(30_000).encode()},
    ),
    PublishedScenario(
        "everything",
        {
            "image": Call("get-tiny-image", {}, ("MCP logo",)),
            "links": Call("get-resource-links", {"count": 2}, ("resource links", "demo://")),
            "structure": Call("get-structured-content", {"location": "Chicago"}, ("humidity",)),
        },
    ),
    PublishedScenario(
        "memory",
        {
            "create": Call("create_entities", {"entities": [NOTE]}),
            "read": Call("read_graph", {}, ("relations",)),
        },
    ),
]
