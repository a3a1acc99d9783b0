"""items → interactions. The leaderboard's tables are left alone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from convbench.benchmark.evaluation import (
    ANSWER_TOKENS,
    answer_id,
    answered,
    each_of,
    estimate_judging,
    judged,
)
from convbench.benchmark.versions import of_version
from convbench.errors import DryRun
from convbench.models.ledger import Step, whatever_the_model
from convbench.pipeline.run import Run
from convbench.simulation.interactive.scores import INTERACTIVE
from convbench.simulation.plan import simulator_of
from convbench.store.store import sql_list
from convbench.store.tables import MESSAGES
from convbench_udfs.benchmark.evaluation import ANSWERED
from convbench_udfs.simulation.interactive import converse

PLAYED = f"{ANSWERED}, messages {MESSAGES}, finished boolean"
KEYS = ["version", "model", "item"]


def play_items(run: Run, version: int, limit: int | None) -> dict[str, int]:
    """What `evaluate` has paid for, answers and verdicts alike, comes from the ledger."""
    store, config = run.store, run.config
    items = of_version(store, "items", version)
    items = items.orderBy("id").limit(limit) if limit else items  # Ids are hashes, so this is a sample.
    with _played(run, items) as played, answered(run.ledger, items, config.candidates) as one_shot:
        outcomes = played.select(one_shot.columns).unionByName(one_shot)
        with judged(run.ledger, outcomes, items, config.role("judge")) as verdicts:
            run.end_if_dry()
            rows = interactions(played, one_shot, verdicts)
            where = f"version = {version} AND model IN {sql_list(config.candidates)}"
            store.replace("interactions", rows.withColumn("simulator", F.lit(simulator_of(config))), where)
        return {"interactions": played.count()}


def units(items: DataFrame, candidates: Sequence[str]) -> DataFrame:
    """A program gets `input` alone, and the checklist is not in it."""
    from_user = F.filter("messages", lambda message: message["role"] == "user")["content"]
    # An item that came from a file has no chat, so its instruction stands for the first message.
    written = F.when(F.size(from_user) > 0, from_user).otherwise(F.array("instruction"))
    return items.withColumn("model", each_of(candidates)).select(
        "version",
        "model",
        F.col("id").alias("item"),
        F.array_compact(F.array("conversation")).alias("about"),
        F.struct("model", "instruction", written.alias("written")).alias("input"),
    )


def interactions(played: DataFrame, one_shot: DataFrame, verdicts: DataFrame) -> DataFrame:
    verdict = F.struct("kind", "judge", "requirement", "origin", "passed", "reason", "failure")
    graded = verdicts.groupBy(KEYS).agg(F.array_sort(F.collect_list(verdict)).alias("verdicts"))
    return (
        played.select(*KEYS, "messages", "finished", "truncated", "failure", "about")
        .join(one_shot.select(*KEYS, F.col("text").alias("one_shot")), KEYS, "left")
        .join(graded, KEYS, "left")
    )


@contextmanager
def _played(run: Run, items: DataFrame) -> Iterator[DataFrame]:
    """Rows like those of `answers`, for the last reply of each conversation, and the conversation itself."""
    config = run.config
    simulator, turns = simulator_of(config), config.simulation.max_turns
    program = partial(converse, simulator=simulator, max_turns=turns)
    step = Step("converse", program, [*config.candidates, simulator], PLAYED, 2 * turns - 1, ANSWER_TOKENS)
    try:
        with run.ledger.run(step, units(items, config.candidates), whatever_the_model()) as done:
            identity = F.lit(INTERACTIVE).alias("kind"), answer_id(F.col("output.text")).alias("id")
            yield done.select(*KEYS, "about", *identity, "output.*", "failure")
    except DryRun as dry:
        if not dry.usage or dry.usage[0]["step"] != step.name:
            raise
        raise DryRun(dry.usage + estimate_judging(run.account, config, dry.units, 0)) from None
