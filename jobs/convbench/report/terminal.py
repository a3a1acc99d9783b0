"""Results in a terminal. Names are never read as markup or control codes."""

from collections.abc import Sequence

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from convbench.report.display import Display, Table
from convbench.wording import printable

WIDTH_OF_A_PIPE = 160


class Terminal(Console):
    def __init__(self) -> None:
        super().__init__(markup=False, highlight=False, emoji=False)
        if not self.is_terminal:
            self.width = WIDTH_OF_A_PIPE

    def say(self, text: str, style: str = "") -> None:
        self.print(Text(printable(text), style), soft_wrap=True)

    def list_caveats(self, caveats: Sequence[str]) -> None:
        if caveats:
            self.say("\nCaveats", "bold yellow")
        for caveat in caveats:
            self.say(f"- {caveat}")


def print_display(display: Display) -> None:
    terminal = Terminal()
    terminal.say(display.headline, "bold")
    for table in display.tables:
        if not table.detail:
            terminal.print(Text(f"\n{table.title}", "bold"), Text(table.lead, "dim"), _grid(table), sep="\n")
    terminal.list_caveats(display.caveats)


def _grid(table: Table) -> rich.table.Table:
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(table.headers):
        grid.add_column(header, justify="left" if index < table.text else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid
