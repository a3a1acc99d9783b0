"""How commands get their settings, reach a store and print what they found."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from convbench.errors import DryRun, InputError, needs_extra
from convbench.wording import printable

if TYPE_CHECKING:
    from convbench.config import Config
    from convbench.pipeline.run import Run
    from convbench.report.display import Display
    from convbench.store.store import Store


def configured(arguments: Mapping[str, Any], **tables: Mapping[str, Any]) -> "Config":
    """A command's `locals()` that are named like a setting override the file, as do the keys of `tables`."""
    from convbench.config import Config, load_config

    # A switch that is off was not given, and `logs` names files here but a table in the config.
    given = {name: value for name, value in arguments.items() if value is not False and name != "logs"}
    return load_config(arguments["config"], **{name: given.get(name) for name in Config.model_fields} | tables)


def require_spark() -> None:
    with needs_extra("spark", "Running without a cluster"):
        import pyspark  # noqa: F401


def require_store(config: "Config") -> None:
    """Refuse a mistyped local path without starting Spark."""
    from pathlib import Path

    from convbench.store.files import absolute, in_catalog

    location = absolute(config.store)
    if not in_catalog(config.store) and ":/" not in location and not Path(location, "runs").is_dir():
        raise InputError(f"There is no store at {location}. Give --store, or run `convbench build`.")
    require_spark()


@contextmanager
def opened(config: "Config") -> Iterator["Store"]:
    """An existing store, to read."""
    require_store(config)
    from convbench.pipeline.run import open_store

    yield open_store(config)


@contextmanager
def writing(config: "Config", command: str, models: Iterable[str] = (), as_json: bool = False) -> Iterator["Run"]:
    """A store to write to, with `run.ledger` for model calls. A dry run ends the block and prints its estimate."""
    require_spark()
    from convbench.pipeline.run import running

    with estimating(as_json), running(config, command, list(models)) as run:
        yield run


@contextmanager
def estimating(as_json: bool) -> Iterator[None]:
    try:
        yield
    except DryRun as dry:
        from convbench.models.account import describe_usage

        costs = [row["cost"] for row in dry.usage]
        total = {
            "calls": sum(row["calls"] for row in dry.usage),
            "cost": None if None in costs else sum(costs),
        }
        unpriced = "cost unknown: give each model a `price` in the config"
        cost = unpriced if total["cost"] is None else f"cost {total['cost']:.2f}"
        lines = [
            *map(describe_usage, dry.usage),
            f"Estimate: {total['calls']:,} calls, {cost}. Nothing was paid.",
        ]
        show({"dry_run": True, **total, "usage": dry.usage}, "\n".join(lines), as_json)


def show(fields: Mapping[str, Any], shown: "str | Display", as_json: bool) -> None:
    """`fields` may hold dataclasses, and NaN becomes null."""
    if as_json:
        from pydantic_core import to_jsonable_python

        print(json.dumps(to_jsonable_python(fields, inf_nan_mode="null"), allow_nan=False))
    elif isinstance(shown, str):
        print(printable(shown))
    else:
        from convbench.report.terminal import print_display

        print_display(shown)
