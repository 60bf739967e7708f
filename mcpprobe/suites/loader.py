"""Finds test files and reads them, refusing whatever would be ignored or could not fail.

test-file.schema.json states the same format for editors.
"""

import math
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mcpprobe import files
from mcpprobe.model.problem import Cause, Problem, UsageError
from mcpprobe.suites import variables
from mcpprobe.suites.expect_loader import read_expect
from mcpprobe.suites.scenario import STEP_KINDS, LocatedValue, Scenario, ScenarioStep
from mcpprobe.suites.yaml_nodes import LineError, YamlNode, read_yaml
from mcpprobe.suites.yaml_values import read_mapping, read_object, read_text
from mcpprobe.text import words
from mcpprobe.text.jsontext import Json

FILE_KEYS = ("setup", "teardown", "tests")
TEST_KEYS = ("name", "steps", "skip")
STEP_KEYS = (
    *STEP_KINDS,
    "args",
    "meta",
    "timeout",
    "validate",
    "answer",
    "elicit",
    "sample",
    "expect",
    "save",
)
ACTIONS = ("accept", "decline", "cancel")

_SUFFIXES = (".yaml", ".yml")
_SHAPE = "A file is a list of tests, each with name and steps, or a map with that list as tests."


def load_tests(paths: Sequence[str], given: Collection[str] = ()) -> list[Scenario]:
    """Read and check every file whole. `given` holds the names of the variables."""
    found = {os.path.realpath(file): file for path in paths for file in _files_at(path)}
    return [
        test for file in found.values() for test in parse_tests(files.read_text(file), file, given)
    ]


def pick_tests(
    tests: list[Scenario], keywords: Sequence[str], warn: Callable[[Problem], None]
) -> list[Scenario]:
    if not keywords:
        return tests
    chosen = [test for test in tests if any(_has_keyword(test, each) for each in keywords)]
    if unmatched := [k for k in keywords if not any(_has_keyword(test, k) for test in tests)]:
        nearest = words.did_you_mean(unmatched[0], [test.name for test in tests])
        message = f"No test has {' or '.join(unmatched)} in its name. {nearest}".strip()
        if not chosen:
            raise UsageError(message)
        warn(Problem(Cause.USAGE, message))
    return chosen


def _has_keyword(test: Scenario, keyword: str) -> bool:
    return keyword.casefold() in test.name.casefold()


def _files_at(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    if not (found := list(_files_under(path))):
        raise UsageError(f"{path} holds no .yaml or .yml file, so there is no test to run.")
    return found


def _files_under(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.")

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "node_modules")
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and name[0] != ".":
                yield str(Path(folder, name))


def parse_tests(text: str, file: str, given: Collection[str] = ()) -> list[Scenario]:
    try:
        return _tests(read_yaml(text), file, given)
    except LineError as error:
        raise UsageError(f"{file}, line {error.line}: {error}", error.hint) from None


def _tests(root: YamlNode, file: str, given: Collection[str]) -> list[Scenario]:
    is_map = root.members is not None and not root.members.keys() <= set(TEST_KEYS)
    parts = read_mapping(root, "A file", FILE_KEYS) if is_map else {"tests": root}
    listed = parts.get("tests")
    if listed is None or listed.is_null or listed.items == []:
        raise LineError((listed or root).line, "The file has no test.", _SHAPE)
    if listed.items is None:
        raise LineError(listed.line, "This is not a list.", f"{_SHAPE} Begin each with a dash.")
    setup, teardown = _steps(root, "setup"), _steps(root, "teardown")
    known = _check_names(setup, given)
    tests = [_test(node, file, known) for node in listed.items]
    # A teardown follows each test that runs, so it can use only the names that all of them save.
    saved = [{name for step in test.steps for name in step.save} for test in tests if not test.skip]
    if saved:
        _check_names(teardown, known | set.intersection(*saved))
    return [replace(test, setup=setup, teardown=teardown) for test in tests]


def _test(node: YamlNode, file: str, known: Collection[str]) -> Scenario:
    members = read_mapping(node, "A test", TEST_KEYS)
    if missing := next((key for key in ("name", "steps") if key not in members), None):
        raise LineError(node.line, f"The test has no {missing}.")
    name, steps = _nonempty_text(members["name"], "name"), _steps(node, "steps")
    _check_names(steps, known)
    skip = _reason(members["skip"]) if "skip" in members else None
    return Scenario(name, file, node.line, steps, skip=skip)


def _reason(node: YamlNode) -> str:
    if isinstance(node.value(), bool):
        hint = "To run the test, take skip out."
        raise LineError(node.line, "skip takes a reason, as in skip: not built yet.", hint)
    return _nonempty_text(node, "skip")


def _steps(owner: YamlNode, key: str) -> list[ScenarioStep]:
    if not owner.members or key not in owner.members:
        return []
    if not (listed := owner.members[key].items):
        raise LineError(owner.key_lines[key], f"{key} must be a list of one step or more.")
    return [_step(each) for each in listed]


def _check_names(steps: list[ScenarioStep], known_before: Collection[str]) -> set[str]:
    """Refuse any `${name}` that has no value by its step. Return the names known at the end."""
    known = set(known_before)
    for step in steps:
        for name, line in step.uses.items():
            if name not in known:
                nearest = words.did_you_mean(name, known)
                message = f"No earlier step of this test saves ${{{name}}}. {nearest}"
                hint = f"If it is a variable, pass --var {name}. $$ is a dollar sign."
                raise LineError(line, message, hint)
        known.update(step.save)
    return known


def _names_used(node: YamlNode) -> Iterator[tuple[str, int]]:
    for text, line in [(node.text, node.line), *node.key_lines.items()]:
        try:
            yield from ((name, line) for name in variables.names_in(text))
        except ValueError:
            hint = "Write $$ for a dollar sign."
            raise LineError(line, "A ${ is never closed.", hint) from None
    for child in node.children:
        yield from _names_used(child)


def _step(node: YamlNode) -> ScenarioStep:
    members = read_mapping(node, "A step", STEP_KEYS)
    kinds = [key for key in members if key in STEP_KINDS]
    if not kinds:
        raise LineError(node.line, f"A step needs one of {', '.join(STEP_KINDS)}.")
    if len(kinds) > 1:
        message = f"One step has both {kinds[0]} and {kinds[1]}."
        raise LineError(node.key_lines[kinds[1]], message, "Begin each step with a dash.")
    subject = members[kinds[0]]
    if kinds[0] != "read":  # A name that was cut short is not found, so the step cannot pass.
        subject = replace(subject, cut_off="")
    step = ScenarioStep(
        kind=kinds[0],
        subject=_nonempty_text(subject, kinds[0]),
        line=node.line,
        key_lines=node.key_lines,
        uses=dict(_names_used(node)),
        args=_args(members["args"]) if "args" in members else None,
        meta=read_object(members["meta"], "meta") if "meta" in members else {},
        timeout=_seconds(members["timeout"]) if "timeout" in members else None,
        validate=_flag(members["validate"], "validate") if "validate" in members else True,
        answer=read_object(members["answer"], "answer") if "answer" in members else {},
        elicit=_action(members["elicit"]) if "elicit" in members else None,
        sample=read_text(members["sample"], "sample") if "sample" in members else None,
        expect=read_expect(node) if "expect" in members else {},
        save=_save(members["save"]) if "save" in members else {},
    )
    if step.answer and step.elicit in ("decline", "cancel"):
        raise LineError(node.key_lines["elicit"], f"elicit: {step.elicit} sends no answer.")
    if step.method.startswith("notifications/"):
        raise LineError(node.line, f"{step.method} is a notification, which gets no reply.")
    if (error := step.expect.get("error")) and error.value is True and step.method != "tools/call":
        message = "Only a tool's result has isError."
        raise LineError(error.line, message, "Give the JSON-RPC code, as in error: -32602.")
    return step


def _args(node: YamlNode) -> Json:
    return node.text if variables.lone_name(node.text) else read_object(node, "args")


def _seconds(node: YamlNode) -> float:
    with suppress(ValueError):
        if node.is_plain and 0 <= (seconds := float(node.text)) < math.inf:
            return seconds
    message = "timeout takes a number of seconds, or 0 for no limit."
    if variables.lone_name(node.text):
        hint = "A ${name} cannot stand here. Write the number, or pass --timeout for the whole run."
        raise LineError(node.line, message, hint)
    raise LineError(node.line, message)


def _action(node: YamlNode) -> str:
    if node.text not in ACTIONS:
        nearest = words.did_you_mean(node.text, ACTIONS)
        raise LineError(node.line, f"elicit takes one of {', '.join(ACTIONS)}. {nearest}")
    return node.text


def _save(node: YamlNode) -> dict[str, LocatedValue]:
    if not (members := read_mapping(node, "save")):
        raise LineError(node.line, "save is empty.")
    for name, path in members.items():
        if not variables.NAME.fullmatch(name):
            raise LineError(path.line, f"{name} is not a name of letters, digits, _ and -.")
        if not variables.PATH.fullmatch(read_text(path, name)):
            raise LineError(path.line, f"{name} needs a path, such as content.0.text.")
    return {name: LocatedValue(path.text, path.line) for name, path in members.items()}


def _nonempty_text(node: YamlNode, what: str) -> str:
    if not read_text(node, what).strip():
        raise LineError(node.line, f"{what} is empty.")
    return node.text


def _flag(node: YamlNode, what: str) -> bool:
    if not isinstance(value := node.value(), bool):
        raise LineError(node.line, f"{what} takes true or false.")
    return value
