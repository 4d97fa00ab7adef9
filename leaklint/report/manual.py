"""The rules' own documentation as Markdown, for `explain`, `rules`, the pages under docs/ and SARIF."""

from __future__ import annotations

import os
import re
import textwrap

from leaklint.rules.rule import Rule, all_rules

_WIDTH = 80
_HEADINGS = {"Shows": "How it shows", "Silent": "When it stays silent", "Fixed": "The fix"}
"""By a paragraph's first word. What comes before these says what goes wrong."""


def summary(rule: Rule) -> str:
    return next(iter(_paragraphs(rule)), rule.name)


def what_goes_wrong(rule: Rule) -> str:
    return " ".join(sections(rule)["What goes wrong"])


def sections(rule: Rule) -> dict[str, list[str]]:
    heading = "What goes wrong"
    found: dict[str, list[str]] = {heading: []}
    for paragraph in _paragraphs(rule)[1:]:
        heading = _HEADINGS.get(paragraph.partition(" ")[0], heading)
        found.setdefault(heading, []).append(paragraph)
    return found


def _paragraphs(rule: Rule) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in (rule.explanation or "").strip().split("\n\n")]


def page(rule: Rule) -> str:
    state = "On by default." if rule.is_default else f"Off by default: use `--extend-select {rule.code}`."
    blocks = [f"# {rule.code} {rule.name}", _wrapped(summary(rule)), f"Level: {rule.level}. {state}"]
    for heading, paragraphs in sections(rule).items():
        blocks += [f"## {heading}", *map(_wrapped, paragraphs)]
    suffix = os.path.splitext(rule.example_file)[1][1:]
    language = "python" if suffix == "py" else suffix
    blocks += ["## Bad", _fenced(rule.bad, language), "## Good", _fenced(rule.good, language)]
    for name, content in ({"leaklint.toml": rule.settings} | rule.other_files).items():
        if content:
            blocks += [f"Both examples assume this `{name}`:", _fenced(content, os.path.splitext(name)[1][1:])]
    return "\n\n".join(blocks) + "\n"


def _wrapped(paragraph: str) -> str:
    """A code span is kept on one line, so that it can be copied."""
    glued = re.sub(r"`[^`]*`", lambda span: span[0].replace(" ", "\0"), paragraph)
    return textwrap.fill(glued, _WIDTH, break_long_words=False, break_on_hyphens=False).replace("\0", " ")


def _fenced(code: str, language: str) -> str:
    return f"```{language}\n{code.rstrip()}\n```"


def _default(rule: Rule) -> str:
    return rule.level if rule.is_default else "off"


def listing() -> str:
    rules = all_rules().values()
    width = max(len(rule.name) for rule in rules)
    return "".join(f"{rule.code}  {rule.name:<{width}}  {_default(rule):<7}  {summary(rule)}\n" for rule in rules)


def pages() -> dict[str, str]:
    """The contents of docs/rules/, by file name."""
    rules = all_rules().values()
    rows = "".join(f"| [{r.code}]({r.code}.md) | {r.name} | {_default(r)} | {summary(r)} |\n" for r in rules)
    index = (
        "# Rules\n\n"
        "`leaklint explain CODE` prints the same pages. A rule marked `off` runs only when selected.\n"
        "These pages are written from the rules' source files by `leaklint rules --write-pages docs/rules`.\n\n"
        f"| Code | Name | Level | Finds |\n|---|---|---|---|\n{rows}"
    )
    return {"README.md": index} | {f"{rule.code}.md": page(rule) for rule in rules}
