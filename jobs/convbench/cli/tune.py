"""`convbench tune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from convbench.cli import options
from convbench.cli.shell import opened, show
from convbench.errors import InputError


def tune(
    base: Annotated[str, Option(help="A chat model to start from: a folder, or a name on the Hugging Face hub.")],
    to: Annotated[
        str, Option(metavar="FOLDER", help="The folder for the tuned model. The same command resumes a run there.")
    ],
    study: Annotated[Path | None, Argument(metavar="[DIR]", help="What `study --tuning-to` wrote.")] = None,
    store: Annotated[str | None, Option(help="In place of DIR: learn from the users in this store's logs.")] = None,
    steps: Annotated[
        int | None, Option(help="Steps of two sequences. Default: two passes, but at most 160 steps on a CPU.")
    ] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Train a simulated user on real users, and compare it with them."""
    if (study and store) or not (study or store or config):
        raise InputError("Give either DIR, which `study --tuning-to` wrote, or --store, to learn from its logs.")
    with opened(locals()) as bench:
        show(bench.tune(study, base=base, to=to, steps=steps), as_json)
