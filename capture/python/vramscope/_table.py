import html
from typing import Any


class Table(list[dict[str, Any]]):
    """Rows as dicts. A notebook shows the first of them, and `pandas.DataFrame(table)` takes them all."""

    _shown_rows: int | None = 20

    def _cells(self) -> list[list[str]]:
        columns = [key for key, value in self[0].items() if not isinstance(value, dict | list)]
        return [columns, *([_text_of(row.get(key)) for key in columns] for row in self[: self._shown_rows])]

    def _rest(self) -> str:
        hidden = len(self) - len(self[: self._shown_rows])
        return f"and {hidden:,} more rows" if hidden else ""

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
            for tag, row in zip(["th", *["td"] * len(self)], self._cells(), strict=False)
        )
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + f"</table><p>{self._rest()}</p>"


def _text_of(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = f"{value:,}" if type(value) is int else str(value)
    return "".join(letter if letter.isprintable() else "?" for letter in text[:80])
