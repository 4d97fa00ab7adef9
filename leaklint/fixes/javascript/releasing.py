"""Releases a connection on every path, with `try` and `finally`."""

from __future__ import annotations

from tree_sitter import Node

from leaklint.fixes.edits import Fix
from leaklint.fixes.javascript.draft import Draft, ancestors, descendants, mentions, scope_of, semicolon
from leaklint.frontends.javascript import syntax
from leaklint.frontends.javascript.syntax import children, field, text
from leaklint.ir.remedies import Release

_WORK = frozenset({"call_expression", "await_expression", "yield_expression"})
_BRANCHES = frozenset({"statement_block", "if_statement", "else_clause", "catch_clause", "finally_clause"})


def release(draft: Draft, call: Node, remedy: Release) -> Fix | None:
    found = _acquisition(call)
    if found is None or remedy.has_other_releases or remedy.pool is not None or remedy.is_from_helper:
        return None
    statement, name = found
    block = statement.parent
    if block is None or block.type != "statement_block" or not draft.has_own_lines(statement):
        return None
    scope = scope_of(statement)
    uses = [
        use
        for use in mentions(block if statement.type == "lexical_declaration" else scope, name)
        if use.start_byte > statement.end_byte
    ]
    if any(use.end_byte > block.end_byte or scope_of(use) != scope or _is_copied(use) for use in uses):
        return None
    rest = [later for later in children(block) if later.start_byte > statement.start_byte]
    if not all(map(draft.has_own_lines, rest)) or any(later.type in syntax.FUNCTION_DECLARATIONS for later in rest):
        return None
    return _Repair(draft, remedy, statement, name, uses, rest).planned()


def _acquisition(call: Node) -> tuple[Node, str] | None:
    """The statement and the variable in `const name = await call`, `name = await call` or `await name.connect()`."""
    awaiting = call.parent
    holder = awaiting.parent if awaiting and awaiting.type == "await_expression" else None
    if holder is None or holder.parent is None:
        return None
    if holder.type == "expression_statement" and (method := syntax.method_call(call)):
        statement, variable = holder, method[0]
    elif holder.type in ("variable_declarator", "assignment_expression") and len(children(holder.parent)) == 1:
        statement, variable = holder.parent, children(holder)[0]
    else:
        return None
    return (statement, text(variable)) if variable.type == "identifier" else None


def _is_copied(use: Node) -> bool:
    return use.parent is not None and use.parent.type in ("variable_declarator", "assignment_expression")


def _statement_of(call: Node) -> Node | None:
    """The statement that is only this call, awaited or not."""
    outer = call.parent.parent if call.parent and call.parent.type == "await_expression" else call.parent
    is_in_block = outer and outer.parent and outer.parent.type == "statement_block"
    return outer if outer and is_in_block and outer.type == "expression_statement" else None


class _Repair:
    def __init__(
        self, draft: Draft, remedy: Release, acquire: Node, name: str, uses: list[Node], rest: list[Node]
    ) -> None:
        self.draft = draft
        self.remedy = remedy
        self.acquire = acquire
        self.name = name
        self.uses = uses
        self.rest = rest
        self.indent = draft.indent(acquire)
        self.step = self.indent.removeprefix(draft.indent(acquire.parent or acquire)) or "  "
        self.end = semicolon(acquire)
        self.releasing = f"{'await ' * remedy.is_awaited}{name}.{remedy.method}(){self.end}"

    def planned(self) -> Fix | None:
        draft, remedy = self.draft, self.remedy
        title = f"Release `{self.name}` on every path"
        if mistaken := [use.parent for use in self.uses if use.parent and self.is_mistaken(use.parent)]:
            for member in mistaken:
                draft.replace(field(member, "property").start_byte, member.end_byte, remedy.method)
                awaiting = member.parent.parent if member.parent else None
                if awaiting and awaiting.type == "await_expression" and not remedy.is_awaited:
                    draft.replace(awaiting.start_byte, member.start_byte, "")
            return draft.fix(f"Call `{remedy.method}()`")
        if remedy.is_handed_on:
            return self.on_failure(title)
        releases = [self.release_at(*position) for position in remedy.releases]
        statements = [each for each in releases if each and draft.has_own_lines(each)]
        region = self.region()
        if len(statements) < len(releases) or not region or region == statements:
            return None
        self.await_returns(region)
        if len(statements) == 1 and self.widens_try(statements[0], region):
            return draft.fix(title, True)
        if all(self.is_last_work(each, region) and len(children(each.parent)) > 1 for each in statements):
            for each in statements:
                draft.remove(each)
            self.wrap(region, "", "finally", [self.releasing])
        elif not self.wrap_with_flag(region, statements):
            return None
        return draft.fix(title, remedy.is_ever_settled)

    def is_mistaken(self, member: Node) -> bool:
        return text(member.child_by_field_name("property")) in self.remedy.mistaken and not self.remedy.releases

    def release_at(self, line: int, column: int) -> Node | None:
        """Only the connection's own method, which a `finally` can call again in the same words."""
        offset = self.draft.offset(line, column)
        use = next((use for use in self.uses if use.start_byte == offset), None)
        call = use.parent.parent if use and use.parent else None
        return _statement_of(call) if call and text(call) == f"{self.name}.{self.remedy.method}()" else None

    def region(self) -> list[Node]:
        """The statements up to the last use, and then all that need what those declare."""
        count = sum(each.start_byte <= self.uses[-1].start_byte for each in self.rest) if self.uses else 0
        for at, later in enumerate(self.rest):
            declared = (name for each in self.rest[:count] for name in syntax.bound_names(each))
            if at >= count and any(mentions(later, name) for name in declared):
                count = at + 1
        return self.rest[:count]

    def await_returns(self, region: list[Node]) -> None:
        """A promise that is only returned would still be running when `finally` releases its connection."""
        for node in (node for each in region for node in descendants(each) if node.type == "return_statement"):
            value = next(iter(children(node)), None)
            if value and value.type == "call_expression" and mentions(value, self.name):
                self.draft.insert(value.start_byte, "await ")

    def is_last_work(self, node: Node, region: list[Node]) -> bool:
        """Whether nothing is called between this statement and the end of the region."""
        while node.parent and node.parent.type in _BRANCHES | {"try_statement"}:
            is_block = node.parent.type == "statement_block"
            siblings = region if node in region else children(node.parent) if is_block else []
            for later in (each for each in siblings if each.start_byte > node.start_byte):
                if later.type.endswith(("break_statement", "continue_statement")) or _works(later):
                    return False
                if later.type in ("return_statement", "throw_statement"):
                    return not self.is_in_try(later)
            if node in region:
                return True
            if node.parent.type == "try_statement" and node.parent.child_by_field_name("finalizer") not in (None, node):
                return False
            node = node.parent
        return False

    def is_in_try(self, node: Node) -> bool:
        above = (each for each in ancestors(node) if each.start_byte > self.acquire.start_byte)
        return any(each.type == "try_statement" for each in above)

    def widens_try(self, released: Node, region: list[Node]) -> bool:
        """Where a plain `try` already releases it and only starts too late, its start moves up."""
        last = region[-1]
        final = last.child_by_field_name("finalizer")
        if not final or last.child_by_field_name("handler") or children(field(final, "body")) != [released]:
            return False
        opening = self.draft.line_start(last.start_byte)
        if self.draft.source[opening : self.draft.line_end(opening)].strip() != b"try {" or len(region) < 2:
            return False
        start = self.draft.line_end(self.acquire.end_byte)
        self.draft.insert(start, f"\n{self.indent}try {{")
        self.draft.replace(opening - 1, self.draft.line_end(opening), "")
        self.draft.shift(start, opening, scope_of(last), self.step)
        return True

    def wrap_with_flag(self, region: list[Node], statements: list[Node]) -> bool:
        """A release that more work follows stays where it is."""
        flag = f"{self.name}Released"
        if flag.encode() in self.draft.source and mentions(scope_of(self.acquire), flag):
            return False
        for each in statements:
            self.draft.insert(each.start_byte, f"{flag} = true{self.end}\n{self.draft.indent(each)}{self.step}")
        self.wrap(region, f"let {flag} = false{self.end}", "finally", [f"if (!{flag}) {self.releasing}"])
        return True

    def on_failure(self, title: str) -> Fix | None:
        """It is set up and then returned, so only a failure releases it."""
        last = self.rest[-1] if self.rest else None
        returns = [node for each in self.rest for node in descendants(each) if node.type == "return_statement"]
        is_returned = last is not None and returns == [last] and list(map(text, children(last))) == [self.name]
        region = self.rest[:-1]
        if not (is_returned and region and self.remedy.is_lost_by_raising) or self.remedy.releases:
            return None
        self.wrap(region, "", "catch (error)", [self.releasing, f"throw error{self.end}"])
        return self.draft.fix(title, True)

    def wrap(self, region: list[Node], before: str, clause: str, lines: list[str]) -> None:
        draft, indent = self.draft, self.indent
        start, end = draft.line_end(self.acquire.end_byte), draft.line_end(region[-1].end_byte)
        draft.shift(start, end, scope_of(self.acquire), self.step)
        start += len(draft.source[start:end]) - len(draft.source[start:end].lstrip(b"\n")) - 1  # After blank lines.
        draft.insert(start, f"\n{indent}{before}" * bool(before) + f"\n{indent}try {{")
        body = "".join(f"\n{indent}{self.step}{line}" for line in lines)
        draft.insert(end, f"\n{indent}}} {clause} {{{body}\n{indent}}}")


def _works(node: Node) -> bool:
    return any(each.type in _WORK for each in descendants(node))
