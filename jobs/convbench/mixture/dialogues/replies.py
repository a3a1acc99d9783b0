"""Get a reply from each model at each turn, give it its signals, and keep it in `dialogue_replies`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from convbench.benchmark.evaluation import each_of
from convbench.errors import DryRun, InputError
from convbench.mixture.dialogues.plan import KEY, Plan, Supplied
from convbench.mixture.dialogues.turns import read_dialogues, reply_points, sample
from convbench.models.ledger import Step
from convbench.models.offline import estimate
from convbench.pipeline.run import Run
from convbench.screening.embedder import for_replies, shared_embedder
from convbench.sheets import with_none
from convbench.wording import counted, listed
from convbench_udfs.mixture import batches
from convbench_udfs.mixture.programs import next_turn, rate

TABLE = "dialogue_replies"
REPLY = ["conversation", "turn", "model"]
NUMBERS, WORDS = "map<string,double>", "map<string,string>"
# For --dry-run: a reply, a judge's instructions, and its ratings.
REPLY_TOKENS, PROMPT_TOKENS, RATING_TOKENS = 300, 400, 150


@contextmanager
def signalled_replies(run: Run, plan: Plan) -> Iterator[tuple[DataFrame, dict[str, int]]]:
    """This run's rows of the table, and how many records and turns were skipped for each reason."""
    store = run.store
    with ExitStack() as stack:
        turns, skipped = _turns(run, plan, stack)
        # Before any call is paid for, since both can fail.
        embedder = shared_embedder(for_replies(run.config.screen), store.work)
        parts = [_supplied(turns, plan.supplied)] if plan.supplied else []
        if plan.turns:
            turns = stack.enter_context(store.scratch(sample(turns, plan.turns, run.config.seed)))
            parts = [part.join(turns, ["conversation", "turn"], "left_semi") for part in parts]
        if plan.candidates:
            parts.append(_generated(run, plan, turns, stack))
        replies = reduce(DataFrame.unionByName, parts).withColumn("about", F.array("conversation"))
        replies = stack.enter_context(store.scratch(replies))
        rated = _rated(run, plan, replies, stack)
        run.end_if_dry()
        # A dialogue's turns meet in one batch, where each is embedded once.
        together = replies.repartition("conversation").sortWithinPartitions("conversation")
        classical = together.mapInPandas(partial(batches.signal_batches, embedder=embedder), batches.SCHEMA)
        rows = stack.enter_context(store.scratch(_joined(replies, classical, rated)))
        store.delete(TABLE, rows.select(REPLY))
        store.append(TABLE, rows)
        yield rows, skipped


def _turns(run: Run, plan: Plan, stack: ExitStack) -> tuple[DataFrame, dict[str, int]]:
    with read_dialogues(run.store, plan.sources, run.config.logs) as (dialogues, skipped):
        points = stack.enter_context(run.store.scratch(reply_points(dialogues)))
    counts = {row.usable: row["count"] for row in points.groupBy("usable").count().collect()}
    if not counts.get(True):
        raise InputError(f"No dialogue in {listed(plan.sources)} has an assistant's reply to a user's message.")
    if counts.get(False):
        skipped["turn_answers_no_user"] = counts[False]
    return points.where("usable").drop("usable"), skipped


def _supplied(turns: DataFrame, supplied: Supplied) -> DataFrame:
    texts = with_none(supplied.rows[[*KEY, "reply"]]).itertuples(index=False)
    records = [
        (*row, signals.dropna().to_dict()) for row, (_, signals) in zip(texts, supplied.signals.iterrows(), strict=True)
    ]
    schema = f"dialogue string, turn int, model string, reply string, brought {NUMBERS}"
    replies = turns.sparkSession.createDataFrame(records, schema)
    strays = replies.join(turns, ["dialogue", "turn"], "left_anti").orderBy("dialogue", "turn")
    if stray := strays.first():
        known = turns.orderBy("dialogue", "turn").head(1)[0]
        raise InputError(
            f"{supplied.path} has {counted(strays.count(), 'row')} for no turn of the dialogues, such as "
            f"dialogue {stray.dialogue!r}, turn {stray.turn}. A turn counts the assistant's messages from 1, "
            f"and must answer the user, as dialogue {known.dialogue!r}, turn {known.turn} does."
        )
    failure = F.when(F.col("reply").isNull(), "not_supplied: the cell is empty")
    return turns.join(replies, ["dialogue", "turn"], "inner").withColumns(
        {"truncated": F.lit(False), "failure": failure}
    )


def _generated(run: Run, plan: Plan, turns: DataFrame, stack: ExitStack) -> DataFrame:
    step = Step("reply", next_turn, plan.candidates, "reply string, truncated boolean", 1, REPLY_TOKENS)
    units = turns.withColumn("model", each_of(plan.candidates)).withColumns(
        {"input": F.struct("model", "context"), "about": F.array("conversation")}
    )
    try:
        results = stack.enter_context(run.ledger.run(step, units))
    except DryRun as dry:
        raise DryRun(dry.usage + _rating_estimate(run, plan, dry.usage)) from None
    nothing = F.create_map().cast(NUMBERS).alias("brought")
    return results.select(*turns.columns, "model", "output.*", "failure", nothing)


def _rating_estimate(run: Run, plan: Plan, writing: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The cost of rating replies that are not yet written."""
    replies = sum(row["calls"] for row in writing)
    context = sum(row["input_tokens"] for row in writing) / replies
    replies += len(plan.supplied.rows) if plan.supplied else 0
    # Half of the calls also hold the reference.
    tokens = PROMPT_TOKENS + context + 1.5 * REPLY_TOKENS
    return [estimate("rate", run.account.model(judge), 2 * replies, tokens, RATING_TOKENS) for judge in plan.judges]


def _rated(run: Run, plan: Plan, replies: DataFrame, stack: ExitStack) -> DataFrame:
    """Each reply's scores and reasons from all judges. A rating that failed has a reason and no score."""
    if not plan.judges:
        nothing = F.create_map()
        return replies.select(*REPLY, nothing.cast(NUMBERS).alias("judged"), nothing.cast(WORDS).alias("reasons"))
    program = partial(rate, dimensions=run.config.dialogues.dimensions)
    step = Step("rate", program, plan.judges, f"signals {NUMBERS}, reasons {WORDS}", 1, RATING_TOKENS)
    shown = F.when(F.col("with_reference"), F.col("reference")).alias("reference")
    units = (
        replies.where(F.col("failure").isNull())
        .withColumn("judge", each_of(plan.judges))
        .withColumn("with_reference", each_of((False, True)))
        .select(
            *REPLY,
            "about",
            "judge",
            "with_reference",
            F.struct("judge", "context", shown, "reply").alias("input"),
        )
    )
    results = stack.enter_context(run.ledger.run(step, units))
    rater = F.concat("judge", F.when(F.col("with_reference"), ":with_reference").otherwise(""))
    reasons = F.coalesce("output.reasons", F.create_map(rater, "failure"))
    return results.groupBy(REPLY).agg(
        _merged(F.col("output.signals")).alias("judged"), _merged(reasons).alias("reasons")
    )


def _joined(replies: DataFrame, classical: DataFrame, rated: DataFrame) -> DataFrame:
    known = F.map_filter(F.from_json("classical", NUMBERS), lambda _, value: value.isNotNull())
    signals = F.map_concat(known, F.coalesce("judged", F.create_map().cast(NUMBERS)), F.col("brought"))
    return (
        replies.join(classical, REPLY, "left")
        .join(rated, REPLY, "left")
        .select(
            *REPLY, "dialogue", "context", "reference", "reply", "truncated", "failure", "about",
            signals.alias("signals"),
            F.coalesce("reasons", F.create_map().cast(WORDS)).alias("reasons"),
        )
    )  # fmt: skip


def _merged(maps: Column) -> Column:
    return F.map_from_entries(F.flatten(F.collect_list(F.map_entries(maps))))
