"""The commands of the main job, from logs to verdicts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from convbench.cli import options
from convbench.cli.session import configured, estimating, require_spark, require_store, show

if TYPE_CHECKING:
    from convbench.api import Bench
    from convbench.config import Config

LOGS_HELP = "Files, folders, globs, Delta paths or catalog tables."
Logs = Annotated[list[str], Argument(help=LOGS_HELP, show_default=False)]
Domain = Annotated[str | None, Option("--domain", help="programming, mathematics, writing or a TOML file.")]
Report = Annotated[str, Option("--report", help="Where the report goes: a path or an s3:// URL.")]

DEMO = Path(__file__).parents[1] / "demo"


def demo(
    store: Annotated[str, Option("--store", help="Where the demo's tables go.")] = "demo-store",
    items: options.Items = None,
    report: Report = "report.html",
    as_json: options.Json = False,
) -> None:
    """Run the whole job on 60 sample chats, with small models on this machine. Needs no key."""
    run([str(DEMO / "chats.jsonl")], store, DEMO / "config.toml", items=items, report=report, as_json=as_json)
    if not as_json:
        print("These models are too small to check their own items, or to decide anything with.")
        print(f"To see the items: {sys.executable} -m convbench export items --store {store}")


def run(
    logs: Logs,
    store: options.Store = None,
    config: options.ConfigFile = None,
    model: options.Model = None,
    candidates: options.Candidates = None,
    judges: options.Judges = None,
    base_url: options.BaseUrl = None,
    domain: Domain = None,
    items: options.Items = None,
    concurrency: options.Concurrency = None,
    budget: options.Budget = None,
    dry_run: options.DryRun = False,
    batch: options.Batch = None,
    report: Report = "report.html",
    as_json: options.Json = False,
) -> None:
    """Build a benchmark from logs, evaluate the candidates, print the scores and write the report."""
    settings = configured(locals())
    require_spark()
    from convbench.api import run_all
    from convbench.report.leaderboard import print_scores

    with estimating(as_json):
        scores, fields = run_all(settings, None, logs, report)
        if not as_json:
            print_scores(scores)
        show(fields, f"\nReport: {report}", as_json)


def ingest(
    logs: Logs, store: options.Store = None, config: options.ConfigFile = None, as_json: options.Json = False
) -> None:
    """Read logs into conversations, with secrets redacted."""
    counts = _bench(configured(locals())).ingest(logs)
    lines = [f"Read {counts['read']:,} records and added {counts['added']:,} conversations."]
    lines += [
        f"{title}: {_tally(counts[name])}"
        for name, title in (("skipped", "Skipped"), ("redacted", "Redacted"))
        if counts[name]
    ]
    if counts["skipped"].keys() & {"short_opening", "language"}:
        lines.append("To keep more, set `shortest_opening` or `languages` under [logs] in the config.")
    if counts["replaced"]:
        lines.append(f"{counts['replaced']:,} stored conversations gave way to their grown selves.")
    if counts["unchanged_files"]:
        lines.append(f"Files not read, since they are as an earlier run found them: {counts['unchanged_files']:,}")
    show(counts, "\n".join(lines), as_json)


def screen(
    store: options.Store = None,
    config: options.ConfigFile = None,
    domain: Domain = None,
    refit: Annotated[bool, Option("--refit", help="Find topics anew, under new ids.")] = False,
    as_json: options.Json = False,
) -> None:
    """Find topics, and the conversations that are in the domain. Calls no LLM."""
    settings = configured(locals())
    require_store(settings)
    counts = _bench(settings).screen(refit=refit)
    lines = [f"{'topic':>5} {'size':>9} {'passed':>9}  {'name':<32}  a typical opening"]
    for topic in sorted(counts["topics"], key=lambda topic: -topic["passed"]):
        example = " ".join("".join(topic["examples"][:1]).split())
        lines.append("{topic:>5} {size:>9,} {passed:>9,}  {name:<32.32}  {:.58}".format(example, **topic))
    lines.append(
        f"{counts['passed']:,} of {counts['conversations']:,} conversations pass the screen for "
        f"'{settings.domain.name}'. It leans toward keeping, since the builder checks each one that it draws."
    )
    show(counts, "\n".join(lines), as_json)


def build(
    logs: Annotated[list[str] | None, Argument(help=f"{LOGS_HELP} Without any: those in the store.")] = None,
    store: options.Store = None,
    config: options.ConfigFile = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    domain: Domain = None,
    items: options.Items = None,
    concurrency: options.Concurrency = None,
    budget: options.Budget = None,
    dry_run: options.DryRun = False,
    batch: options.Batch = None,
    as_json: options.Json = False,
) -> None:
    """Ingest, screen, and synthesize a benchmark version."""
    settings = configured(locals())
    if not logs:
        require_store(settings)
    with estimating(as_json):
        built = _bench(settings).build(logs or ())
        lines = [
            f"{s['step']:<11}{s['entered']:>10,} -> {s['kept']:<10,} {_tally(s['dropped'])}" for s in built["funnel"]
        ]
        show(built, "\n".join([*lines, f"Version {built['version']} has {built['items']:,} items."]), as_json)


def evaluate(
    store: options.Store = None,
    config: options.ConfigFile = None,
    model: options.Model = None,
    candidates: options.Candidates = None,
    judges: options.Judges = None,
    base_url: options.BaseUrl = None,
    version: options.Version = None,
    answers: Annotated[Path | None, Option(help="Answers made elsewhere: model, item, answer.")] = None,
    benchmark: Annotated[Path | None, Option(help="Items from a file: instruction, checklist.")] = None,
    concurrency: options.Concurrency = None,
    budget: options.Budget = None,
    dry_run: options.DryRun = False,
    batch: options.Batch = None,
    as_json: options.Json = False,
) -> None:
    """Get the candidates' answers and the judge's verdicts. Without candidates, judge the stored answers."""
    settings = configured(locals())
    if not benchmark:
        require_store(settings)
    with estimating(as_json):
        counts = _bench(settings).evaluate(version=version, answers=answers, benchmark=benchmark)
        text = "Version {version}: {answers:,} answers, {verdicts:,} verdicts, {missing:,} of them missing."
        show(counts, f"{text.format(**counts)} Next: convbench score", as_json)


def _bench(settings: "Config") -> "Bench":
    require_spark()
    from convbench.api import Bench

    return Bench(settings)


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
