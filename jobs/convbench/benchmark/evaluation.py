"""The two paying stages of an evaluation, from DataFrames to DataFrames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from convbench.config import Config
from convbench.models.account import Account
from convbench.models.ledger import Ledger, Step
from convbench.models.offline import estimate
from convbench_udfs.benchmark.evaluation import ANSWERED, JUDGED, answer, judge

ANSWER_TOKENS = 600
VERDICTS_TOKENS = 350
INSTRUCTION_TOKENS = 250
JUDGE_PROMPT_TOKENS = 450


def answer_id(text: Column) -> Column:
    return F.substring(F.sha2(text, 256), 1, 16)


def each_of(values: Sequence[object]) -> Column:
    return F.explode(F.array(*map(F.lit, values)))


def estimate_evaluation(account: Account, config: Config, items: int, supplied: int) -> list[dict[str, Any]]:
    """For a dry run: answering and judging this many items that do not exist yet, at typical lengths."""
    answering = [
        estimate("answer", account.model(name), items, INSTRUCTION_TOKENS, ANSWER_TOKENS) for name in config.candidates
    ]
    return answering + estimate_judging(account, config, items * len(config.candidates) + supplied, items)


def estimate_judging(account: Account, config: Config, answers: int, items: int) -> list[dict[str, Any]]:
    calls = answers + 2 * min(items, config.judging.controls)
    tokens = JUDGE_PROMPT_TOKENS + INSTRUCTION_TOKENS + ANSWER_TOKENS
    return [estimate("judge", account.model(name), calls, tokens, VERDICTS_TOKENS) for name in config.role("judge")]


@contextmanager
def answered(ledger: Ledger, items: DataFrame, candidates: Sequence[str]) -> Iterator[DataFrame]:
    """Rows of `answers`: every candidate's answer to every item, or its failure."""
    asked = items.withColumn("model", each_of(candidates)).select(
        "version",
        "model",
        F.col("id").alias("item"),
        F.array_compact(F.array("conversation")).alias("about"),
        F.struct("model", "instruction").alias("input"),
    )
    with ledger.run(Step("answer", answer, candidates, ANSWERED, reply_tokens=ANSWER_TOKENS), asked) as done:
        identity = F.lit("candidate").alias("kind"), answer_id(F.col("output.text")).alias("id")
        yield done.select("version", "model", "item", "about", *identity, "output.*", "failure")


@contextmanager
def judged(ledger: Ledger, answers: DataFrame, items: DataFrame, judges: Sequence[str]) -> Iterator[DataFrame]:
    """Rows of `verdicts`: one per answer, judge and requirement. Without an answer or a verdict, `passed` is null."""
    keys = ["version", "kind", "model", "item", "answer", "judge", "checklist"]
    pairs = (
        answers.withColumnRenamed("id", "answer")
        .join(items.select(F.col("id").alias("item"), "instruction", "checklist"), "item", "inner")
        .withColumn("judge", each_of(judges))
    )
    refused = F.coalesce("refused", F.lit(False)).alias("refused")
    questions = F.transform("checklist", lambda entry: entry.dropFields("origin", "message")).alias("checklist")
    unit = F.struct("judge", F.col("text").alias("answer"), refused, "instruction", questions)
    asked = pairs.where(F.col("failure").isNull()).select(*keys, "about", unit.alias("input"))
    unanswered = pairs.where(F.col("failure").isNotNull()).select(*keys, "failure")
    with ledger.run(Step("judge", judge, judges, JUDGED, reply_tokens=VERDICTS_TOKENS), asked) as done:
        rows = done.select(*keys, "output", "failure").unionByName(unanswered, allowMissingColumns=True)
        verdict = F.get(F.filter("output.verdicts", lambda found: found["id"] == F.col("entry.id")), 0)
        yield rows.withColumn("entry", F.explode("checklist")).select(
            *keys[:-1],
            F.col("entry.id").alias("requirement"),
            F.col("entry.origin").alias("origin"),
            verdict["passed"].alias("passed"),
            verdict["reason"].alias("reason"),
            "failure",
        )
