"""JUnit XML, for any command that reports to CI."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from mcpprobe.render import escape


@dataclass(frozen=True)
class JunitCase:
    """A test case, which passed unless it has `failure` or `skipped`. The caller masks its text."""

    group: str
    name: str
    failure: str | None = None
    """What went wrong, in a line."""
    failure_type: str = "error"
    skipped: str | None = None
    """Why it was not run."""
    details: Sequence[str] = ()
    """The lines of a failure's body, or else of the case's output."""
    seconds: float | None = None


def junit_xml(suite_name: str, cases: Iterable[JunitCase]) -> bytes:
    suites = ElementTree.Element("testsuites")
    suite = _child(suites, "testsuite", name=suite_name)
    for case in cases:
        _add_case(suite, case)
    return _serialize(suites)


def with_error(report: bytes, case: JunitCase) -> bytes:
    """Add a case whose failure is an error of the run itself, not the verdict of a test."""
    suites = ElementTree.fromstring(report)
    _add_case(suites[0], case, failure_tag="error")
    return _serialize(suites)


def has_failure(report: bytes) -> bool:
    return ElementTree.fromstring(report).find(".//failure") is not None


def _serialize(suites: ElementTree.Element) -> bytes:
    suite = suites[0]
    _number_duplicates(suite)
    suite.attrib |= {
        "tests": str(len(suite)),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(suite.findall("*/error"))),
        "skipped": str(len(suite.findall("*/skipped"))),
    }
    ElementTree.indent(suites)
    xml: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return xml + b"\n"


def _number_duplicates(suite: ElementTree.Element) -> None:
    """CI systems keep one case for each classname and name, so a pass could hide a failure."""
    keys = [(case.attrib["classname"], case.attrib["name"]) for case in suite]
    taken, seen = set(keys), Counter[tuple[str, str]]()
    for case, key in zip(suite, keys, strict=True):
        seen[key] += 1
        if seen[key] > 1:
            group, name = key
            while (group, numbered := f"{name} ({seen[key]})") in taken:
                seen[key] += 1
            case.set("name", numbered)


def _add_case(suite: ElementTree.Element, case: JunitCase, failure_tag: str = "failure") -> None:
    element = _child(suite, "testcase", classname=case.group, name=case.name)
    if case.seconds is not None:
        element.set("time", f"{case.seconds:.3f}")
    body = "\n".join(map(escape.line, case.details))
    if case.failure is not None:
        _child(element, failure_tag, type=case.failure_type, message=case.failure).text = body
        return
    if case.skipped is not None:
        _child(element, "skipped", message=case.skipped)
    if body:
        _child(element, "system-out").text = body


def _child(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    """Add an element with its attributes escaped, since XML cannot hold control characters."""
    safe = {name: escape.line(value) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, safe)
