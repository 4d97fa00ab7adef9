"""Mutated fixtures must never break a lowering or the analysis. LEAKLINT_FUZZ_SEEDS=500 makes a long run of it."""

import keyword
import os
import random
import re

import pytest

import leaklint
from leaklint.project.discovery import language_of
from leaklint.project.texts import Texts
from leaklint.report.formats import FORMATS, renderer
from leaklint.report.page import Page
from tests.harness import FIXTURES

SEEDS = range(int(os.environ.get("LEAKLINT_FUZZ_SEEDS", 4)))
MUTANTS_A_SEED = 24
_TOKEN = re.compile(r"\w+|\s+|.")
_KEYWORDS = set(keyword.kwlist) | set("const let var function new catch throw export default of typeof".split())
_NOISE = [
    *"()[]{}'\"`\\#:;,.*@=\f\t\r\0é😀",
    '"""',
    "/*",
    "${",
    "await ",
    "yield ",
    "lambda: ",
    "async ",
    " => ",
    "\\\n",
]


def sources_in(language):
    return sorted(path for path in FIXTURES.rglob("*") if language_of(path.name) == language and path.stat().st_size)


def mutated(text, chance):
    """Most changes keep the syntax valid, so that they reach the analysis."""
    for _ in range(chance.randint(1, 3)):
        text = chance.choice([_swap_names, _swap_names, _swap_lines, _swap_lines, _swap_lines, _add_noise])(
            text, chance
        )
    return text


def _swap_names(text, chance):
    tokens = _TOKEN.findall(text)
    names = [index for index, token in enumerate(tokens) if token.isidentifier() and token not in _KEYWORDS] or [0]
    for _ in range(len(names) // 12 + 1):
        tokens[chance.choice(names)] = tokens[chance.choice(names)]
    return "".join(tokens)


def _swap_lines(text, chance):
    lines = text.split("\n")
    whole = [index for index, line in enumerate(lines) if _is_whole_statement(line)] or [0]
    for _ in range(len(whole) // 4 + 1):
        at = chance.choice(whole)
        lines[at] = re.match(r"\s*", lines[at])[0] + lines[chance.choice(whole)].lstrip()
    return "\n".join(lines)


def _is_whole_statement(line):
    is_balanced = sum(map(line.count, "([{")) == sum(map(line.count, ")]}"))
    return is_balanced and re.match(r"\s+\w.*[\w);]$", line) and not re.search("#|//", line)


def _add_noise(text, chance):
    at = chance.randrange(len(text) + 1)
    return text[:at] + chance.choice(_NOISE) + text[at + chance.choice([0, 0, 1, 40]) :]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("language", ["python", "javascript"])
def test_mutants_get_findings_with_true_places_or_a_named_cause(language, seed, project):
    chance, sources = random.Random(seed), sources_in(language)
    originals = (chance.choice(sources) for _ in range(MUTANTS_A_SEED))
    mutants = {
        f"m{n}{path.suffix}": mutated(path.read_text(encoding="utf-8"), chance) for n, path in enumerate(originals)
    }
    project({name: text.encode() for name, text in mutants.items()})
    result = leaklint.lint(select=["LK"])
    findings = result.findings
    for name in FORMATS:
        assert findings[0].code in renderer(name)(result, Page(Texts({}), chance.randint(20, 120), False))
    assert any(finding.code != "LK001" for finding in findings)
    for finding in findings:
        assert "leaklint failed" not in finding.problem, finding
        for place in (finding.place, *finding.trail) if finding.code != "LK001" else ():
            lines = re.split(r"\r\n|\r|\n", mutants[os.path.basename(place.path)])
            assert lines[place.line - 1][place.column - 1].strip(), finding
