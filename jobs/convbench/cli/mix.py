"""`convbench mix`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from convbench.cli import options
from convbench.cli.session import configured, show
from convbench.errors import InputError

MixtureFile = Annotated[Path | None, Option("--mixture", help="Score with a mixture that `mix --save` wrote.")]


def mix(
    ratings: Annotated[Path, Argument(help="A row for each reply: CSV, TSV, JSON, JSON Lines or Parquet.")],
    target: Annotated[str, Option(help="The column of people's ratings. It may have gaps.")] = "rating",
    group: Annotated[str, Option(help="The column that names the dialogue.")] = "dialogue",
    by: Annotated[str | None, Option(help="The column of models to rank. Default: model, if present.")] = None,
    signal: Annotated[
        list[str] | None,
        Option(help="Use only these columns, such as 'judge_*'. Repeats. Default: all numeric."),
    ] = None,
    ignore: Annotated[list[str] | None, Option(help="Leave out these columns. Repeats.")] = None,
    reply: Annotated[str | None, Option(help="A column of text to compute classical signals from.")] = None,
    reference: Annotated[str | None, Option(help="The column of trusted replies to compare it with.")] = None,
    context: Annotated[str | None, Option(help="The column of the turns before it.")] = None,
    save: Annotated[str | None, Option(help="Write the mixture to this JSON file.")] = None,
    mixture: MixtureFile = None,
    to: Annotated[str | None, Option(help="Write the rows here, with their scores as `mixture`.")] = None,
    report: Annotated[str | None, Option(help="Write an HTML page here.")] = None,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Learn a mixture of signals from people's ratings, or score replies with a saved one."""
    from convbench.mixture.columns import Columns
    from convbench.mixture.display import display, write_findings
    from convbench.mixture.mix import apply, learn, load_mixture
    from convbench.sheets import sheet_bytes
    from convbench.store.files import check_target, write_file

    settings = configured(locals())
    columns = Columns(target, group, by, signal or (), ignore or (), reply, reference, context)
    for output in filter(None, [save, report]):  # --to may name the ratings, since it keeps them.
        check_target(output, [ratings, mixture, config])
    if mixture is None:
        findings = learn(ratings, columns, settings.screen, seed=settings.seed)
    elif save or signal or ignore:
        raise InputError("--mixture learns nothing, so it cannot go with --save, --signal or --ignore.")
    else:
        findings = apply(ratings, columns, load_mixture(mixture), settings.screen, seed=settings.seed)
    if save and findings.mixture:
        write_file(save, findings.mixture.readable().encode())
    if to:
        write_file(to, sheet_bytes(findings.scored, to))
    if report:
        write_findings(report, findings, ratings.name)
    show(findings.fields(), display(findings), as_json)
