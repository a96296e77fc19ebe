import html
from collections.abc import Iterable
from typing import Any

_SHOWN_ROWS = 20


class Table(list[dict[str, Any]]):
    """Rows as dicts. A notebook shows the first of them, and `pandas.DataFrame(table)` takes them all."""

    def __init__(self, rows: Iterable[dict[str, Any]] = ()) -> None:
        super().__init__(rows)

    def _cells(self) -> list[list[str]]:
        columns = [key for key, value in self[0].items() if not isinstance(value, dict | list)]
        return [columns, *([_text_of(row.get(key)) for key in columns] for row in self[:_SHOWN_ROWS])]

    def _rest(self) -> str:
        return f"and {len(self) - _SHOWN_ROWS:,} more rows" if len(self) > _SHOWN_ROWS else ""

    def __str__(self) -> str:
        if not self:
            return "no rows"
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells]
        return "\n".join([*lines, self._rest()]).rstrip()

    def _repr_html_(self) -> str:
        if not self:
            return "<p>no rows</p>"
        rows = (
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for tag, row in zip(["th", *["td"] * _SHOWN_ROWS], self._cells(), strict=False)
        )
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + f"</table><p>{self._rest()}</p>"


def _text_of(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = f"{value:,}" if type(value) is int else str(value)
    return "".join(letter if letter.isprintable() else "?" for letter in text[:80])
