"""Finds test files and reads them, refusing whatever would be ignored or could not fail.

test-file.schema.json states the same format for editors.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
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

TEST_KEYS = ("name", "steps")
STEP_KEYS = (*STEP_KINDS, "args", "validate", "answer", "elicit", "sample", "expect", "save")
ACTIONS = ("accept", "decline", "cancel")

_SUFFIXES = (".yaml", ".yml")
_SHAPE = "A file is a list of tests, each with name and steps."


def load_tests(
    paths: Sequence[str], keywords: Sequence[str], warn: Callable[[Problem], None]
) -> list[Scenario]:
    """Every file is checked whole, whichever tests the keywords pick."""
    found = {os.path.realpath(file): file for path in paths for file in _files_at(path)}
    tests = [test for file in found.values() for test in parse_tests(files.read_text(file), file)]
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


def parse_tests(text: str, file: str) -> list[Scenario]:
    try:
        root = read_yaml(text)
        if root.is_null or root.items == []:
            raise LineError(root.line, "The file has no test.", _SHAPE)
        if root.items is None:
            raise LineError(root.line, "This is not a list.", f"{_SHAPE} Begin each with a dash.")
        return [_test(node, file) for node in root.items]
    except LineError as error:
        raise UsageError(f"{file}, line {error.line}: {error}", error.hint) from None


def _test(node: YamlNode, file: str) -> Scenario:
    members = read_mapping(node, "A test", TEST_KEYS)
    if missing := next((key for key in TEST_KEYS if key not in members), None):
        raise LineError(node.line, f"The test has no {missing}.")
    name, listed = _nonempty_text(members["name"], "name"), members["steps"].items
    if not listed:
        raise LineError(node.key_lines["steps"], "steps must be a list of one step or more.")
    steps: list[ScenarioStep] = []
    known: set[str] = set()
    for each in listed:
        _check_names(each, known)
        steps.append(_step(each))
        known.update(steps[-1].save)
    return Scenario(name, file, node.line, steps)


def _check_names(node: YamlNode, known: set[str]) -> None:
    """Refuse any `${name}` in the node that no earlier step has saved."""
    for text, line in [(node.text, node.line), *node.key_lines.items()]:
        try:
            used = variables.names_in(text)
        except ValueError:
            hint = "Write $$ for a dollar sign."
            raise LineError(line, "A ${ is never closed.", hint) from None
        if unknown := [name for name in used if name not in known]:
            nearest = words.did_you_mean(unknown[0], known)
            message = f"No earlier step of this test saves ${{{unknown[0]}}}. {nearest}"
            raise LineError(line, message, "Each test starts with no names. $$ is a dollar sign.")
    for child in node.children:
        _check_names(child, known)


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
        args=_args(members["args"]) if "args" in members else None,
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
    is_saved_object = re.fullmatch(r"\$\{[^{}]*\}", node.text)
    return node.text if is_saved_object else read_object(node, "args")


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
