"""Resolves a dotted key such as `issue.title`. The schema says which of its dots divide it."""

from mcpprobe.schema import queries
from mcpprobe.schema.validate import is_known_invalid
from mcpprobe.text.jsontext import Json, JsonObject, as_list, as_object


class ObjectMembers:
    """The members of one object, at the top of a schema or nested in it."""

    def __init__(self, schema: Json, root: Json, *, is_top: bool) -> None:
        self._root, self._is_top = queries.document(root), is_top
        self._leaves = queries.alternatives(schema, self._root)
        self.listed = queries.properties(schema, self._root)

    def schema_of(self, name: str) -> Json:
        """Return a member's schema, or None if it is neither listed nor explicitly allowed."""
        if name in self.listed:
            return self.listed[name][0]
        for leaf in self._leaves:
            for each in _pattern_schemas(leaf, name):
                return each
            for keyword in ("additionalProperties", "unevaluatedProperties"):
                if leaf.get(keyword, False) is not False:
                    return leaf[keyword]
        return None

    def within(self, name: str) -> "ObjectMembers":
        return ObjectMembers(self.schema_of(name), self._root, is_top=False)

    def split(self, key: str) -> tuple[str, str | None]:
        """Return the member that a key names, and the rest of the key if it leads further."""
        if "." not in key or self._is_declared(key):
            return key, None
        cuts = [(key[:at], key[at + 1 :]) for at, each in enumerate(key) if each == "."]
        if not (listed := [cut for cut in reversed(cuts) if cut[0] in self.listed]):
            if self._is_top:
                return key, None
        elif self._is_top and any(_pattern_schemas(leaf, key) for leaf in self._leaves):
            return key, None
        cuts = [cut for cut in listed or cuts if may_be_object(self.schema_of(cut[0]), self._root)]
        # A map's key may have dots of its own, as in `hosts.example.com.port`.
        known = (cut for cut in cuts if self.within(cut[0])._starts_with_member(cut[1]))
        return next(known, cuts[0] if cuts else (key, None))

    def _is_declared(self, key: str) -> bool:
        return key in self.listed or any(key in as_list(e.get("required")) for e in self._leaves)

    def _starts_with_member(self, key: str) -> bool:
        return any(key == name or key.startswith(f"{name}.") for name in self.listed)


def may_be_object(schema: Json, root: Json) -> bool:
    leaves = queries.alternatives(schema, root)
    return any("object" in (queries.types(leaf) or ["object"]) for leaf in leaves)


def _pattern_schemas(leaf: JsonObject, name: str) -> list[Json]:
    patterns = as_object(leaf.get("patternProperties"))
    return [own for each, own in patterns.items() if not is_known_invalid(name, {"pattern": each})]
