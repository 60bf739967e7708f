"""A server with two tools that have no network, and one that fails after its fourth call."""

from faulty import Healthy, Refusal

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


class WearsOut(Healthy, name="wears-out"):
    totals = 0

    def answer(self, method, params):
        if method == "tools/list":
            tool = {"inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
            return {"tools": [tool | {"name": name} for name in ("search", "fetch", "total")]}
        if method != "tools/call":
            return super().answer(method, params)
        if params["name"] != "total":
            raise Refusal(-32603, f"No route to https://host.invalid/{params['name']}")
        self.totals += 1
        if self.totals > 4:
            raise Refusal(-32603, "The total overflowed.")
        return {"content": [{"type": "text", "text": "ok"}]}


WearsOut().run()
