"""Validation problems, and the exception that carries them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self, TypedDict

from acopbench.model.advice import COMMAND_ADVICE, AdviceTable, ProblemParameter, format_advice

_MAX_LISTED_PER_KIND = 8


class ProblemJson(TypedDict):
    """A problem as `validate --json` prints it. `message` includes the command's advice."""

    kind: str
    message: str
    file: str | None
    line: int | None
    column: str | None
    severity: Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Problem:
    """One error or warning about the input."""

    kind: str
    """A stable identifier for programs."""
    description: str
    """The cause and the remedy. If a web form can show the problem, it must not name a command option."""
    file: str | None = None
    line: int | None = None
    column: str | None = None
    severity: Literal["error", "warning"] = "error"
    parameters: Mapping[str, ProblemParameter] = field(default_factory=dict, hash=False)
    """The values from which each interface formats its own advice. See `model/advice.py`."""

    def __str__(self) -> str:
        return self.format_with_location()

    @property
    def message(self) -> str:
        """`description` with the advice for the command and the Python API."""
        return self.format_message()

    def format_message(self, advice_table: AdviceTable = COMMAND_ADVICE) -> str:
        """`description`, followed by the advice of one interface."""
        return " ".join([self.description, *format_advice(advice_table, self.kind, self.parameters)])

    def format_with_location(self, advice_table: AdviceTable = COMMAND_ADVICE) -> str:
        parts = [self.file, self.line and f"line {self.line}", self.column and f"column {self.column}"]
        location, message = ", ".join(part for part in parts if part), self.format_message(advice_table)
        return f"{location}: {message}" if location else message

    @classmethod
    def from_json(cls, fields: ProblemJson) -> Self:
        """The advice is already in `fields["message"]`, so the result has no parameters."""
        return cls(
            fields["kind"], fields["message"], fields["file"], fields["line"], fields["column"], fields["severity"]
        )

    def to_json(self) -> ProblemJson:
        return ProblemJson(
            kind=self.kind,
            message=self.message,
            file=self.file,
            line=self.line,
            column=self.column,
            severity=self.severity,
        )


class Refused(ValueError):
    """The input cannot be scored. `problems` lists every error and warning that was detected."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    @property
    def kind(self) -> str:
        """The kind of the first problem."""
        return self.problems[0].kind

    def __str__(self) -> str:
        return format_problems(self.problems)


def create_validation_error(
    kind: str, message: str, file: str | None = None, line: int | None = None, **parameters: ProblemParameter
) -> Refused:
    """The exception for a single problem. The caller raises it."""
    return Refused(Problem(kind, message, file, line, parameters=parameters))


def create_no_truth_text_error(name: str | None = None) -> Refused:
    message = (
        "no box of the pages to score has any text, so there is no error rate. Check that the truth is transcribed, "
        "and with `acopbench inspect` which field is read as its text."
    )
    return create_validation_error("no-truth-text", message, name)


def has_errors(problems: Iterable[Problem]) -> bool:
    return any(problem.severity == "error" for problem in problems)


def raise_errors(problems: Sequence[Problem]) -> None:
    """Raises `Refused` with all of `problems`, including warnings, if any is an error."""
    if has_errors(problems):
        raise Refused(*problems)


def format_problems(problems: Iterable[Problem], advice_table: AdviceTable = COMMAND_ADVICE) -> str:
    """Formats `problems` as text: errors first, grouped by kind, with at most `_MAX_LISTED_PER_KIND` of each."""
    groups: dict[tuple[str, str], list[Problem]] = {}
    for problem in sorted(dict.fromkeys(problems), key=lambda problem: problem.severity):
        groups.setdefault((problem.severity, problem.kind), []).append(problem)
    lines = []
    for (severity, kind), group in groups.items():
        messages = [problem.format_with_location(advice_table) for problem in group[:_MAX_LISTED_PER_KIND]]
        if len(group) == 1:
            lines.append(f"{severity}: {messages[0]}")
            continue
        lines.append(f"{severity}: {kind} ({len(group)} times)")
        lines += [f"  {message}" for message in messages]
        if len(group) > _MAX_LISTED_PER_KIND:
            lines.append(f"  and {len(group) - _MAX_LISTED_PER_KIND} more")
    return "\n".join(map(escape_control_characters, lines))


def escape_control_characters(text: str) -> str:
    """Escapes control characters, so that a file name cannot inject terminal escape sequences."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
