"""The examples that `explain` and the docs show are true."""

import pytest

from leaklint.rules.rule import all_rules
from tests.harness import found

each_rule = pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())


def codes_in(example, rule, project, **options):
    root = project({"leaklint.toml": rule.settings, **rule.other_files, rule.example_file: example})
    return {code for _, _, code in found(root, **options)}


@each_rule
def test_bad_example_is_reported(rule, project):
    assert rule.code in codes_in(rule.bad, rule, project, extend_select=[rule.code])


@each_rule
def test_good_example_passes_the_rule_and_all_default_ones(rule, project):
    assert codes_in(rule.good, rule, project, extend_select=[rule.code]) == set()
