"""What tests have shown of values that are not followed, so that the same test takes the same branch again.

A fact's key is built from definitions, not names, so rebinding a name cannot leave a stale fact behind.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from leaklint.analysis.flow.state import Fact, State
from leaklint.ir import nodes as ir

Facts = dict[Hashable, Fact]
_MAX_DEPTH = 12
_NONE = "constant", None
_SPELLED = (ir.Parameter, ir.Attribute, ir.Constant, ir.Operation)


def subject(expr: ir.Expr, depth: int = 0) -> Hashable:
    """Equal for two expressions that are taken to have the same value."""
    if depth > _MAX_DEPTH:
        return expr
    if type(expr) is ir.Name:
        definition = _definition(expr)
        if definition is None:
            return "captured" if expr.captures else "outer", expr.id
        return subject(definition, depth + 1) if type(definition) in _SPELLED else definition
    if type(expr) is ir.Attribute:
        return "attribute", subject(expr.base, depth + 1), expr.name
    if type(expr) is ir.Parameter:
        return "parameter", expr.name
    if type(expr) is ir.Constant:
        return "constant", expr.value
    if type(expr) is ir.Bind:
        return subject(expr.value, depth + 1) if type(expr.value) in _SPELLED else expr.value
    operands = ir.operands(expr)
    if not operands:
        return expr
    return expr.operator if type(expr) is ir.Operation else "call", *[
        subject(operand, depth + 1) for operand in operands
    ]


def _definition(name: ir.Name) -> ir.Expr | None:
    definition = name.definition
    while True:
        if isinstance(definition, ir.Checked) or (isinstance(definition, ir.Declared) and definition.value):
            definition = definition.value
        elif isinstance(definition, ir.Changed) and definition.path and not definition.call:
            definition = definition.base
        elif isinstance(definition, ir.Name) and definition.definition:
            definition = definition.definition
        else:
            return None if isinstance(definition, ir.Name) and definition.id == name.id else definition


def truth(facts: Facts, key: Hashable) -> bool | None:
    if key in facts:
        return bool(facts[key].value)
    match key:
        case ("constant", value):
            return bool(value)
        case ("not", inner):
            known = truth(facts, inner)
            return known if known is None else not known
        case ("and" | "or" as operator, *operands):
            truths = [truth(facts, operand) for operand in operands]
            decisive = operator == "or"
            return decisive if decisive in truths else None if None in truths else not decisive
        case ("is" | "==", ("constant", left), ("constant", right)):
            return bool(left == right)
        case ("is" | "==", inner, ("constant", None | False)) if inner in facts:
            return not facts[inner].value  # `if not x` and `if x is None` are used for one another.
        case ("is" | "==", inner, ("constant", value)) if ("equals", inner) in facts:
            return facts["equals", inner].value == value
    return bool(facts["equals", key].value) if ("equals", key) in facts else None


def learn(facts: Facts, key: Hashable, value: bool, at: int) -> None:
    match key:
        case ("not", inner):
            learn(facts, inner, not value, at)
            return
        case ("and" | "or" as operator, *operands) if value == (operator == "and"):
            for operand in operands:
                learn(facts, operand, value, at)
        case ("is" | "==", inner, ("constant", constant)) if value:
            facts["equals", inner] = Fact(constant, at)
    facts[key] = Fact(value, at)


def assuming(state: State, test: ir.Expr, value: bool, at: int, remember: bool = True) -> State | None:
    """The state on the branch where the test has this value. None if it cannot."""
    # A flag remembers what was true when it was set, even once that has changed.
    flag = _definition(test) if isinstance(test, ir.Name) else None
    key = subject(test)
    known = bool(state.facts[flag].value) if flag in state.facts else truth(state.facts, key)
    if known is not None:
        return state if known == value else None
    if not remember:
        return state
    facts = state.facts.copy()
    learn(facts, key, value, at)
    if flag is not None and not isinstance(flag, ir.Parameter):
        facts[flag] = Fact(value, at)
    return state.knowing(facts)


def topics(key: Hashable) -> Iterator[Hashable]:
    """What a test is about, whichever way it is put."""
    while type(key) is tuple and key[0] in ("not", "is", "=="):
        key = key[1]
    yield key
    for operand in key[1:] if type(key) is tuple and key[0] in ("and", "or") else ():
        yield from topics(operand)


def without(state: State, is_stale: Callable[[Hashable, Fact], bool]) -> State:
    facts = {key: fact for key, fact in state.facts.items() if not is_stale(key, fact)}
    return state if len(facts) == len(state.facts) else state.knowing(facts)


def mentions(key: Hashable, part: Hashable) -> bool:
    return key == part or (type(key) is tuple and any(mentions(inner, part) for inner in key[1:]))


def is_stale(loop_start: int, loop_end: int, key: Hashable, fact: Fact) -> bool:
    """Whether the next pass of a loop may find otherwise."""
    return loop_start <= fact.at < loop_end and not _is_fixed(key)


def _is_fixed(key: Hashable) -> bool:
    """Whether a fact is about parameters alone, which no pass of a loop can change."""
    match key:
        case ("parameter" | "constant", _):
            return True
        case ("is" | "==" | "equals", *operands):
            return all(map(_is_fixed, operands))
        case _:
            return False


def assumptions(state: State) -> frozenset[tuple[Hashable, bool]]:
    """What this path takes to be true of globals, parameters and their attributes. A caller may know better."""
    return frozenset([(key, bool(fact.value)) for key, fact in state.facts.items() if is_callers_choice(key)])


def is_callers_choice(key: Hashable) -> bool:
    if type(key) is not tuple:
        return False
    if key[0] == "attribute" or (key[0] == "is" and key[2] == _NONE):
        return is_callers_choice(key[1])
    return key[0] in ("outer", "parameter")


def taken_for_none(key: Hashable, value: bool) -> str | None:
    """The parameter that this fact says is None."""
    match key:
        case ("is", ("parameter", str(name)), ("constant", None)) if value:
            return name
        case _:
            return None


def may_be_none(expr: ir.Expr) -> bool:
    """Whether the source gives any reason to think so."""
    if isinstance(expr, ir.Name):
        expr = _definition(expr) or expr
    match expr:
        case ir.Constant(value):
            return value is None
        case ir.Call(ir.Attribute(_, "get" | "pop"), [_, default]):
            return may_be_none(default)
        case ir.Call():
            return expr.name == "get"
        case ir.Operation("or", [*_, last]):
            return may_be_none(last)
        case _:
            return not isinstance(expr, ir.Sequence | ir.Mapping | ir.Comprehension | ir.Text | ir.Await)


def is_portable(key: Hashable) -> bool:
    """Whether a caller could test the same thing."""
    return type(key) is tuple and all(
        (type(inner) is not tuple and not isinstance(inner, ir.Expr)) or is_portable(inner) for inner in key
    )


def translated(key: Hashable, arguments: Callable[[str], Hashable]) -> Hashable:
    """A callee's key in its caller's terms."""
    if type(key) is not tuple or key[0] == "constant":
        return key
    return arguments(key[1]) if key[0] == "parameter" else tuple(translated(inner, arguments) for inner in key)
