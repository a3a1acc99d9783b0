"""The Python API. The commands are thin over it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from convbench.benchmark.evaluation import estimate_evaluation
from convbench.benchmark.supplied import read_answers, read_items
from convbench.config import Config
from convbench.errors import DryRun, InputError
from convbench.logs.ingest import ingest
from convbench.logs.sources import check_sources
from convbench.pipeline.evaluate import evaluate, import_items
from convbench.pipeline.export import exported
from convbench.pipeline.forget import forget
from convbench.pipeline.results import read_evidence, write_report
from convbench.pipeline.run import Run, open_store, running
from convbench.pipeline.screen import screen
from convbench.pipeline.synthesize import synthesize
from convbench.scoring.score import score
from convbench.scoring.scores import Scores
from convbench.store.files import check_target

log = logging.getLogger(__name__)

Location = str | Path
Logs = Location | Sequence[Location]
Counts = dict[str, Any]


class Bench:
    """A store and its settings. Each method is the command of its name, and returns what --json prints.

    A `spark` session is used as it is. Without one, the active session is used, or a local one is started.
    """

    def __init__(self, config: Config, spark: SparkSession | None = None) -> None:
        self._config, self._spark = config, spark

    def ingest(self, logs: Logs) -> Counts:
        sources = _sources(logs)
        with self._running("ingest") as run:
            return _ingest(run, sources)

    def screen(self, *, refit: bool = False) -> Counts:
        with self._running("screen", create=False) as run:
            counts = _screen(run, refit)
            topics = run.store.read("topics").drop("embedder", "centroid").collect()
            return counts | {"topics": [topic.asDict() for topic in sorted(topics)]}

    def build(self, logs: Logs = ()) -> Counts:
        sources = _sources(logs)
        with self._running("build", self._config.role("builder"), create=bool(sources)) as run:
            built = _build(run, sources)
            run.end_if_dry()
            return built | {"usage": run.account.usage()}

    def evaluate(
        self,
        *,
        version: int | None = None,
        answers: Location | None = None,
        benchmark: Location | None = None,
    ) -> Counts:
        if benchmark and version is not None:
            raise InputError("--benchmark makes a version of its own, so it cannot go with --version.")
        supplied = read_answers(Path(answers)) if answers else {}
        items = read_items(Path(benchmark)) if benchmark else []
        models = [*self._config.candidates, *self._config.role("judge")]
        with self._running("evaluate", models, create=bool(items)) as run:
            if items:
                with _estimating_evaluation(run, len(supplied)):
                    run.step("import", lambda: import_items(run, items, str(benchmark)))
            counts = _evaluate(run, version, supplied)
            run.end_if_dry()
            return counts | {"usage": run.account.usage()}

    def score(self, *, version: int | None = None) -> Counts:
        evidence = read_evidence(open_store(self._config, self._spark), self._config, version)
        return score(evidence, self._config.scoring, self._config.seed).as_json()

    def report(self, to: Location = "report.html", *, version: int | None = None) -> Counts:
        scores = write_report(open_store(self._config, self._spark), self._config, version, to)
        return {"judge_unfit": scores.judge_unfit, "headline": scores.headline, "report": str(to)}

    def run(self, logs: Logs, *, report: Location = "report.html") -> Counts:
        return run_all(self._config, self._spark, logs, report)[1]

    def export(self, table: str, *, version: int | None = None) -> DataFrame:
        return exported(open_store(self._config, self._spark), table, version)

    def forget(self, *, conversations: Sequence[str] = (), users: Sequence[str] = ()) -> Counts:
        if isinstance(conversations, str) or isinstance(users, str) or not (conversations or users):
            raise InputError("Name what to forget: a list of conversation ids, or of users (--user).")
        with self._running("forget", create=False) as run:
            return run.step("forget", lambda: forget(run, conversations, users))

    def _running(self, command: str, models: Sequence[str] = (), create: bool = True) -> AbstractContextManager[Run]:
        return running(self._config, command, models, self._spark, create)


def run_all(config: Config, spark: SparkSession | None, logs: Logs, report: Location) -> tuple[Scores, Counts]:
    sources = _sources(logs)
    check_target(report, sources)
    if not config.candidates:
        raise InputError("No candidate is named. Give --candidate for each model to measure.")
    models = [*config.role("builder"), *config.candidates, *config.role("judge")]
    with running(config, "run", models, spark) as run:
        with _estimating_evaluation(run):
            built = _build(run, sources)
        _evaluate(run, built["version"], {})
        run.end_if_dry()
    # After the run is recorded, since the report reads its judges and its usage from there.
    scores = write_report(run.store, config, built["version"], report)
    extras = {"funnel": built["funnel"], "usage": run.account.usage(), "report": str(report)}
    return scores, scores.as_json() | extras


@contextmanager
def _estimating_evaluation(run: Run, supplied: int = 0) -> Iterator[None]:
    """A dry run that ends before its items exist adds what evaluating them would cost."""
    try:
        yield
    except DryRun as dry:
        raise DryRun(dry.usage + estimate_evaluation(run.account, run.config, dry.units, supplied)) from None


def _sources(logs: Logs) -> list[str]:
    sources = [str(logs)] if isinstance(logs, str | Path) else [str(source) for source in logs]
    check_sources(sources)
    return sources


def _ingest(run: Run, sources: list[str]) -> Counts:
    counts = run.step("ingest", lambda: asdict(ingest(run.store, sources, run.config.logs)))
    if counts["read"]:
        log.info("Read %s records, and added %s conversations", f"{counts['read']:,}", f"{counts['added']:,}")
    else:
        log.info("The logs are as an earlier run found them")
    return counts


def _screen(run: Run, refit: bool = False) -> Counts:
    counts = run.step("screen", lambda: screen(run, refit))
    log.info("%s of %s conversations pass the screen", f"{counts['passed']:,}", f"{counts['conversations']:,}")
    return counts


def _build(run: Run, sources: list[str]) -> Counts:
    if sources:
        _ingest(run, sources)
    screening = _screen(run)
    built = run.step("synthesize", lambda: synthesize(run, screening))
    log.info("Benchmark version %s has %s items", built["version"], f"{built['items']:,}")
    return _public(built)


def _evaluate(run: Run, version: int | None, supplied: dict[tuple[str, str], str]) -> Counts:
    return _public(run.step("evaluate", lambda: evaluate(run, version, supplied)))


def _public(counts: Counts) -> Counts:
    return {name: value for name, value in counts.items() if name != "fingerprint"}
