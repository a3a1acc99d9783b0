"""`export` and `forget`."""

import json
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from convbench.cli import options
from convbench.cli.session import configured, opened, require_store, show
from convbench.store.tables import SCHEMAS, check_table

if TYPE_CHECKING:
    from collections.abc import Iterator

    from pyspark.sql import DataFrame


def export(
    table: Annotated[str, Argument(help=f"One of {', '.join(SCHEMAS)}.", show_default=False)],
    store: options.Store = None,
    config: options.ConfigFile = None,
    version: options.Version = None,
    to: Annotated[str | None, Option("--to", help="A .jsonl, .csv, .tsv or .parquet file.")] = None,
) -> None:
    """Write a table as JSON Lines on standard output, or to a file."""
    check_table(table)
    with opened(configured(locals())) as source:
        import pandas as pd

        from convbench.pipeline.export import exported
        from convbench.sheets import sheet_bytes
        from convbench.store.files import write_file

        rows = exported(source, table, version)
        if to:
            records = [json.loads(line) for line in _lines(rows)]
            write_file(to, sheet_bytes(pd.DataFrame(records, columns=rows.columns, dtype=object), to))
        else:
            for line in _lines(rows):
                print(line)


def forget(
    conversations: Annotated[list[str] | None, Argument(help="Ids: convbench's own, or those in the logs.")] = None,
    users: Annotated[list[str] | None, Option("--user", help="A user's id in the logs. Repeats.")] = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Remove conversations, and all that was made from them, for good."""
    settings = configured(locals())
    require_store(settings)
    from convbench.api import Bench

    counts = Bench(settings).forget(conversations=conversations or (), users=users or ())
    text = "Forgot {conversations:,} conversations and {items:,} items. Remove old reports and exports yourself."
    show(counts, text.format(**counts), as_json)


def _lines(rows: "DataFrame") -> "Iterator[str]":
    from pyspark.sql import functions as F

    lines = rows.select(F.to_json(F.struct("*"), {"ignoreNullFields": "false"}))
    return (row[0] for row in lines.toLocalIterator())
