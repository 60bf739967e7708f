"""A server of 2026-07-28 whose `echo` is a task. `text` says how the task goes."""

from faulty import ModernOnly, main

QUESTION = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}}


class Tasking(ModernOnly, name="tasking"):
    polls, answer_given = 0, None

    def answer(self, method, params):
        task = {"resultType": "complete", "taskId": "t", "status": "working", "pollIntervalMs": 50}
        if method == "tools/call":
            offered = params["_meta"]["io.modelcontextprotocol/clientCapabilities"]
            assert "io.modelcontextprotocol/tasks" in offered["extensions"]
            self.fate = params["arguments"]["text"]
            return task | {"resultType": "task"}
        if method == "tasks/update":
            assert self.answer_given is None
            self.answer_given, self.polls = params["inputResponses"]["q"]["content"], 0
        if method != "tasks/get":
            return {} if method.startswith("tasks/") else super().answer(method, params)
        self.polls += 1
        if self.fate == "fails":
            return task | {"status": "failed", "error": {"code": 7, "message": "It broke"}}
        if self.fate == "asks" and (not self.answer_given or self.polls < 2):
            return task | {"status": "input_required", "inputRequests": {"q": QUESTION}}
        if self.fate == "asks":
            return task | {"status": "completed", "result": {"content": [self.answer_given]}}
        return task


main()
