"""A server that gives the results in a JSON file: `canned.py FILE`, `{method: result}`.

A result that is a string goes onto the wire as it is. A list is a list of pages.
"""

import json
import sys
from pathlib import Path

from faulty import Healthy, Refusal


class Canned(Healthy, name="canned"):
    capabilities = {"tools": {}, "resources": {}, "prompts": {}}

    def __init__(self, results):
        self.results = results

    def answer(self, method, params):
        if method not in self.results:
            return super().answer(method, params)
        result = self.results[method]
        if isinstance(result, list):
            return result[int(params.get("cursor", 0))]
        if "error" in result and isinstance(result, dict):
            raise Refusal(*result["error"])
        return result

    def frame(self, message):
        if not isinstance(result := message.get("result"), str):
            return json.dumps(message).encode() + b"\n"
        return f'{{"jsonrpc":"2.0","id":{json.dumps(message["id"])},"result":{result}}}\n'.encode()


if __name__ == "__main__":
    Canned(json.loads(Path(sys.argv[1]).read_text())).run()
