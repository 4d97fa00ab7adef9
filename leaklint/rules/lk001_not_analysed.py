"""A file or function that could hold a finding could not be analysed.

The file cannot be read, decoded or parsed, or a function is past a stated limit. Nothing in it has been
checked, so it must not pass for clean. `select` cannot turn this rule off; `ignore` can.

Shows as a leak in production from a file that seemed to pass.

Silent for a file with no database code.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import sqlite3

def count(path:
    return sqlite3.connect(path)
"""

GOOD = """\
import sqlite3

def connect(path):
    return sqlite3.connect(path)
"""


def check(subject: Subject) -> Iterator[Report]:
    if subject.flow.gave_up:
        problem = f"`{subject.function.name}` was not analysed: it holds connections in too many combinations"
        yield Report(subject.function.site, problem, "split it up")


RULE = Rule(code="LK001", name="not-analysed", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check)
