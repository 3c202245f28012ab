"""Writes a chapter's C entry points. Each converts its arguments, runs the table's C++ and raises what that throws."""

import re
from collections import deque
from collections.abc import Iterator

from c_header import declare, signature
from table import Chapter, Parameter, Procedure, TableError

PLACEHOLDER = re.compile(r"([@$])(\w+(?:\[\])?)?")
# These have out-of-line copies in the namespace bindings::outlined.
HAS_OUTLINED_COPY = re.compile(
    r"(?<![\w:.])(?:coll::(?=start<|prepare<)|(?=to_object<|to_object_or_null<|NewHandle<|to_buffer\(|to_blocks\())"
)
COMMON_INCLUDES = ["bindings/handles.hpp", "bindings/outputs.hpp", "bindings/raise.hpp", "tool/call.hpp"]


def mentions(code: str, variable: str) -> bool:
    """Whether the C++ uses the variable, as opposed to a member, namespace or string with that name."""
    return re.search(rf'(?<![\w.>:"]){variable}(?![\w"]|::)', code) is not None


def given(parameter: Parameter) -> str:
    """The C parameter's name, which leaves the standard's name free for the converted value."""
    return parameter.name if parameter.conversion == "$" else f"given_{parameter.name}"


class Conversions:
    """A procedure's conversions, each after those that it needs."""

    def __init__(self, procedure: Procedure) -> None:
        self.parameters = procedure.parameters
        self.partner = procedure.partner
        self.expressions: dict[str, str] = {}
        self.started: set[str] = set()
        code = "; ".join(procedure.statements)
        taken = {
            self.partner(parameter, family).name
            for parameter in self.parameters
            for sigil, family in PLACEHOLDER.findall(parameter.conversion)
            if sigil == "@" and family
        }
        for parameter in sorted(self.parameters, key=self.urgency):
            if mentions(code, parameter.name) or parameter.name not in taken:
                self.add(parameter)
            if parameter.kind.direction == "out" and not mentions(code, parameter.name):
                raise TableError(f"the output {parameter.name} is never written")

    @staticmethod
    def urgency(parameter: Parameter) -> int:
        """The object that errors are raised on comes first, then inputs and buffers, and then the other outputs."""
        if parameter.kind.subject:
            return 0
        takes_others = any(family for _, family in PLACEHOLDER.findall(parameter.conversion))
        return 1 if parameter.kind.direction != "out" or takes_others else 2

    def subject(self) -> str:
        return next((self.add(each) for each in self.parameters if each.kind.subject), "nullptr")

    def length_of(self, array: Parameter) -> str:
        for other in self.parameters:
            if other.name == array.length:
                return self.add(other)
        raise TableError(f"{array.name} needs another parameter as its length")

    def add(self, parameter: Parameter) -> str:
        """Returns the name of the converted value."""

        def expand(placeholder: re.Match[str]) -> str:
            sigil, family = placeholder.groups()
            target = self.partner(parameter, family) if family else parameter
            if sigil == "@":
                return f'Argument({given(target)}, "{target.name}")'
            return self.add(target) if family else given(target)

        if parameter.conversion != "$" and parameter.name not in self.expressions:
            if parameter.name in self.started:
                raise TableError(f"the conversion of {parameter.name} needs its own result")
            self.started.add(parameter.name)
            expression = PLACEHOLDER.sub(expand, parameter.conversion).replace("~", f'"{parameter.name}"')
            expression = re.sub(r"\^", lambda _: self.subject(), expression)
            self.expressions[parameter.name] = re.sub("#", lambda _: self.length_of(parameter), expression)
        return parameter.name


def observed(procedure: Procedure) -> list[str]:
    """The procedure's statements, between those that pass its parameters to its tool::CallRecord."""

    def recording(calls: list[str]) -> list[str]:
        joined = "".join(f" record->{call};" for call in calls)
        return [f"if (auto* record = call.record()) [[unlikely]] {{{joined} }}"] if calls else []

    converted = [each for each in procedure.parameters if each.conversion != "$"]
    before = [each.kind.before.replace("$", each.name) for each in converted if each.kind.before]
    after = [each.kind.after.replace("$", each.name) for each in converted if each.kind.after]
    if before:
        before += ["is_collective()"] if procedure.collective else []
        before.append(f"begin(tool::CallRecord::StartMode::{'later' if procedure.persistent else 'now'})")
    return [*recording(before), *procedure.statements, *recording(after)]


def work_of(procedure: Procedure, recorded: bool) -> list[str]:
    """The conversions, and then the statements that use them."""
    statements = observed(procedure) if recorded else list(procedure.statements)
    for name, expression in reversed(Conversions(procedure).expressions.items()):
        needed = mentions("; ".join(statements), name)
        statements.insert(0, f"auto&& {name} = {expression}" if needed else expression)
    if mentions("; ".join(statements), "form"):
        statements.insert(
            0, f"constexpr auto form = datatype::CountForm::{'large_count' if procedure.large else 'plain'}"
        )
    return statements


def fast_path_of(procedure: Procedure, general_path: str) -> list[str]:
    """The work for a call that nothing records and whose buffers can only be the host's, after a test for that."""
    work = [re.sub(r"\blocated\(", "on_host(", statement) for statement in work_of(procedure, recorded=False)]
    call = ["const tool::Call call"] if mentions("; ".join(work), "call") else []
    return [f"if (needs_general_path()) [[unlikely]] {{ {general_path}; return Abi::success; }}", *call, *work]


def body_of(procedure: Procedure, shared: str = "") -> list[str]:
    """`shared` names a function from `shared_work`, to which all but a fast path is left."""
    name = f'"{procedure.c_name("MPI_")}"'
    if shared:
        arguments = [*map(given, procedure.parameters), name, "__builtin_return_address(0)"]
        general_path = f"{shared}({', '.join(arguments)})"
        statements = fast_path_of(procedure, general_path) if procedure.fast else [general_path]
    else:
        statements = work_of(procedure, recorded=procedure.instrumented)
        if mentions("; ".join(statements), "return_address"):  # These two are parameters of a shared function.
            statements[:0] = [f"const char* procedure = {name}", "void* return_address = __builtin_return_address(0)"]
    if procedure.returns:
        if len(statements) > 1:
            raise TableError("it returns no error code, so it can check nothing and is one expression")
        return [f"return {statements[0]}"]
    guard = "tool::require_initialized()" if procedure.for_tools else "comm::require_running()"
    call = [f"const tool::Call call({name})"] if procedure.instrumented and not shared else []
    return [*([] if procedure.anytime else [guard]), *call, *statements, "return Abi::success"]


def lines_of(statements: list[str], procedure: Procedure) -> str:
    text = "".join(f"  {statement}{'' if statement.startswith('if (') else ';'}\n" for statement in statements)
    return HAS_OUTLINED_COPY.sub("outlined::", text) if procedure.outlined else text


def declarations_for(procedure: Procedure, code: str) -> list[str]:
    """A parameter that the code does not use has no name."""
    return [declare(each, given(each) if mentions(code, given(each)) else "") for each in procedure.parameters]


def attributes_of(procedure: Procedure) -> str:
    """A persistent request is made once and started often, so the procedure that makes it is optimised for size."""
    return "[[gnu::cold]] " if procedure.persistent else ""


def can_share_work(plain: Procedure, large: Procedure) -> bool:
    """Whether these are outlined or fast twins that differ only in the width of integers that are passed by value."""
    if (
        large.name != f"{plain.name}_c"
        or not ((plain.outlined or plain.fast) and plain.instrumented)
        or plain.statements != large.statements
    ):
        return False
    if mentions("; ".join(plain.statements), "form") or len(plain.parameters) != len(large.parameters):
        return False
    differing = [each.kind for each, twin in zip(plain.parameters, large.parameters, strict=True) if each != twin]
    return not any(kind.array or "*" in kind.c_type for kind in differing)


def shared_work(widest: Procedure, name: str) -> str:
    """The function that does the work of a procedure and of any twin, or the work that their fast paths leave."""
    body = lines_of(["const tool::Call call(procedure, return_address)", *work_of(widest, recorded=True)], widest)
    parameters = ", ".join([*declarations_for(widest, body), "const char* procedure", "const void* return_address"])
    return f"[[gnu::noinline]] {attributes_of(widest)}static void {name}({parameters}) {{\n{body}}}\n"


def subject_of(procedure: Procedure) -> str:
    for parameter in procedure.parameters:
        if parameter.kind.subject:
            return parameter.kind.subject.replace("$", given(parameter))
    return "nullptr"


def entry_point(procedure: Procedure, shared: str = "") -> str:
    name = procedure.c_name("MPI_")
    try:
        body = lines_of(body_of(procedure, shared), procedure)
    except TableError as error:
        raise TableError(f"{name}: {error}") from None
    if procedure.outlined:
        body = HAS_OUTLINED_COPY.sub("outlined::", body)
    if procedure.returns:
        block = f"{{\n{body}}}"
    else:
        raising = f'raise_error("{name}", error, {subject_of(procedure)})'
        handler = f"  return {'tool_error(error)' if procedure.for_tools else raising};\n"
        block = f"try {{\n{body}}} catch (const std::exception& error) {{\n{handler}}}"
    heading = signature(procedure, "PMPI_", declarations_for(procedure, block))
    alias = f'decltype(P{name}) {name} __attribute__((weak, alias("P{name}")));'
    return f"{attributes_of(procedure)}{heading} {block}\n{attributes_of(procedure)}{alias}\n"


def functions_of(procedures: list[Procedure]) -> Iterator[str]:
    """A large-count twin directly follows its plain form."""
    remaining = deque(procedures)
    while remaining:
        procedure = remaining.popleft()
        text = entry_point(procedure)  # This also reports a mistake in the entry, under the procedure's name.
        name = f"do_{procedure.name.lower()}"
        if remaining and can_share_work(procedure, remaining[0]):
            large = remaining.popleft()
            yield from (shared_work(large, name), entry_point(procedure, name), entry_point(large, name))
        elif procedure.fast:
            yield from (shared_work(procedure, name), entry_point(procedure, name))
        else:
            yield text


def write_chapter(chapter: Chapter) -> str:
    includes = "".join(f'#include "{path}"\n' for path in sorted({*COMMON_INCLUDES, *chapter.includes}))
    usings = "".join(f"using {name};\n" for name in ["namespace starling", "namespace bindings", *chapter.usings])
    heading = f"// {chapter.title}: C entry points, generated from src/bindings/table.\n"
    opening = '#pragma GCC visibility push(default)\nextern "C" {\n'
    closing = "}\n#pragma GCC visibility pop\n"
    return "\n".join([heading, includes, usings, opening, *functions_of(chapter.procedures), closing])
