"""Rewrites the rule reference and the tables of hosts from the code: `python docs/generate.py`."""

import re
from itertools import groupby
from pathlib import Path

from docs.host_tables import host_tables
from mcpprobe.check.judge import select
from mcpprobe.render.check_report import rule_scope

RULES_PAGE = Path(__file__).with_name("rules.md")
HOSTS_PAGE = Path(__file__).with_name("as-host.md")
_TABLES = re.compile(r"(?<=-->\n\n).*(?=<!-- End of the tables)", re.DOTALL)
_HEAD = """\
# Rules

<!-- Written by docs/generate.py. Edit the rules, not this page. -->

The rules of [`mcpprobe check`](check.md). Each links to its source. A rule with no scope applies
to every revision and transport. Where a rule also gives another level, its text says so.
"""


def rule_reference() -> str:
    rules = select([], [])
    groups = list(dict.fromkeys(rule.group for rule in rules))
    rules.sort(key=lambda rule: groups.index(rule.group))
    lines = [_HEAD]
    for group, members in groupby(rules, lambda rule: rule.group):
        lines += [f"## {group}\n", "| Rule | Level | Scope | What must hold |", "| --- " * 4 + "|"]
        for rule in members:
            name = f"[`{rule.id}`]({rule.link})" if rule.link else f"`{rule.id}`"
            lines.append(f"| {name} | {rule.level} | {rule_scope(rule)} | {rule.description} |")
        lines.append("")
    return "\n".join(lines)


def hosts_page() -> str:
    return _TABLES.sub(lambda _: f"{host_tables()}\n", HOSTS_PAGE.read_text())


if __name__ == "__main__":
    RULES_PAGE.write_text(rule_reference())
    HOSTS_PAGE.write_text(hosts_page())
