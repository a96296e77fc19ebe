"""The results, as text and as JSON."""

import dataclasses
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

DETAILS_SHOWN = 12


@dataclass(frozen=True)
class Result:
    name: str
    result: Literal["passed", "failed", "skipped"]
    message: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    versions: Mapping[str, str | None]
    gpu: str | None
    seconds: float
    checks: Sequence[Result]


def printable(text: str) -> str:
    """Text from a job must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def line_of(result: Result, name_width: int) -> str:
    word = result.result.upper() if result.result == "failed" else result.result
    return printable(f"{word:<7}  {result.name:<{name_width}}  {result.message}")


def conclusion_of(report: Report) -> str:
    lines = [""]
    for check in report.checks:
        if check.result == "failed" and check.details:
            lines += [f"More on {check.name}:", *(f"  {line}" for line in check.details[:DETAILS_SHOWN])]
            if (left_out := len(check.details) - DETAILS_SHOWN) > 0:
                lines.append(f"  and {left_out} more lines, which --json gives")
            lines.append("")
    versions = [f"{name} {version}" for name, version in report.versions.items() if version]
    lines.append(", ".join([*versions, report.gpu or "no GPU"]))
    counts = Counter(check.result for check in report.checks)
    lines.append(
        f"{counts['passed']} passed, {counts['failed']} failed and {counts['skipped']} skipped "
        f"in {report.seconds:.0f} s"
    )
    return "\n".join(map(printable, lines))


def json_of(report: Report) -> str:
    return json.dumps(dataclasses.asdict(report), indent=2)
