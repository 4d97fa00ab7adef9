"""Runs the rules on the files of one project."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from leaklint.analysis.pools.services import is_test_code
from leaklint.analysis.subject import Analysis, Subject
from leaklint.frontends.codebase import Codebase
from leaklint.frontends.languages import frontend_for
from leaklint.ir.source import Site, Unreadable
from leaklint.knowledge.catalog import Catalog, load_catalog
from leaklint.knowledge.mistakes import KnowledgeError
from leaklint.project.deployment import environment_of
from leaklint.project.findings import NOT_ANALYSED, UNUSED_SUPPRESSION, Finding, Place, UsageError
from leaklint.project.fixes import with_fixability
from leaklint.project.identity import normalised_statement, qualified_name
from leaklint.project.layout import Project, imported_siblings
from leaklint.project.selection import Selection
from leaklint.project.settings import Config, Overrides
from leaklint.project.spelling import did_you_mean
from leaklint.project.suppressions import Comments
from leaklint.rules.rule import Report, Rule, all_rules

_FOR_TEST_CODE = ("LK0", "LK1")


def catalog_of(config: Config, language: str) -> Catalog:
    paths = [Path(config.folder, entry) for entry in config.settings.knowledge]
    try:
        return load_catalog(
            language, [file for path in paths for file in (sorted(path.glob("*.toml")) if path.is_dir() else [path])]
        )
    except KnowledgeError as error:
        raise UsageError(f"{error}{did_you_mean(error.word, error.options)}") from error


class Checker:
    def __init__(
        self, project: Project, config: Config, overrides: Overrides, unsaved: Mapping[str, bytes], shortcuts: bool
    ) -> None:
        self._selection = Selection(config, overrides)
        self._unsaved = unsaved
        self._settings = config.settings
        catalog = catalog_of(config, project.language)
        frontend = frontend_for(project.language)
        siblings = imported_siblings(project, lambda path: frontend.imported_modules(self._read_or_nothing(path)))
        files = [*project.files, *(path for root in siblings for path in project.siblings[root])]
        roots = [os.path.normpath(os.path.join(config.folder, root)) for root in config.settings.import_roots]
        roots += [folder for root in siblings for folder in (root, os.path.join(root, "src"))]
        self.codebase = Codebase(project.root, project.language, files, self._read, roots, catalog.modules, shortcuts)
        self.analysis = Analysis(self.codebase, catalog, environment_of(project, config.settings, catalog))

    def _read(self, path: str) -> bytes:
        if path in self._unsaved:
            return self._unsaved[path]
        if os.path.exists(path) and not os.path.isfile(path):  # Reading a pipe would never end.
            raise OSError(0, "not a regular file")
        with open(path, "rb") as file:
            return file.read()

    def _read_or_nothing(self, path: str) -> bytes:
        try:
            return self._read(path)
        except OSError:
            return b""

    def check(self, path: str) -> list[Finding]:
        has_database_code = self.analysis.relevance.has_database_code(path)
        codes, source = self._selection.codes_for(path), self.codebase.source(path)
        judges_comments = UNUSED_SUPPRESSION in codes and b"LK" in source
        if not has_database_code and not judges_comments and self.codebase.shortcuts and source:
            return []
        if is_test_code(self.codebase.root, path):
            codes = {code for code in codes if code.startswith(_FOR_TEST_CODE)}
        module = self.codebase.module(path)
        is_valid = not has_database_code or self.codebase.frontend.check_syntax(module)
        subjects = self.analysis.subjects(path) if is_valid else []
        findings = [finding for code in sorted(codes) for finding in _findings(all_rules()[code], subjects)]
        if has_database_code or not source:
            findings += [_not_analysed(path, fault) for fault in module.faults]
        unique = {(finding.code, finding.place.line, finding.place.column): finding for finding in reversed(findings)}
        comments = Comments(path, module.language, module.text, self.codebase.frontend.comments)
        standing = (finding for finding in comments.applied([*unique.values()], codes) if finding.code in codes)
        return [with_fixability(finding, module, self._settings) for finding in standing]


def _findings(rule: Rule, subjects: list[Subject]) -> Iterator[Finding]:
    reports: list[Report] = []
    functions: dict[Site, str] = {}
    for subject in subjects:
        try:
            for report in rule.check(subject):
                reports.append(report)
                functions[report.site] = qualified_name(subject.function)
        except Exception as error:  # One function must not cost the findings of all the others.
            cause = (
                "it nests too deeply"
                if isinstance(error, RecursionError)
                else f"leaklint failed with {type(error).__name__}"
            )
            problem = f"`{subject.function.name}` was not analysed: {cause}"
            yield Finding(
                _place(subject.function.site), NOT_ANALYSED, problem, function=qualified_name(subject.function)
            )
    for report in rule.once_a_file(reports) if rule.once_a_file else reports:
        trail = tuple(_place(site, label) for site, label in report.places)
        level, identity = report.level or rule.level, (functions[report.site], normalised_statement(report.site))
        yield Finding(
            _place(report.site),
            rule.code,
            report.problem,
            report.repair,
            level,
            trail,
            *identity,
            report.example,
            remedy=report.remedy,
        )


def _place(site: Site, label: str = "") -> Place:
    span = site.span
    return Place(site.path, span.line, span.column, span.end_line, span.end_column, label)


def _not_analysed(path: str, fault: Unreadable) -> Finding:
    return Finding(
        Place(path, fault.line, fault.column, fault.line, fault.column + 1),
        NOT_ANALYSED,
        f"not analysed: {fault.reason}",
    )
