"""Questions to the `attempts` table: one row for each candidate, method, question and sample."""

from datetime import UTC, datetime
from functools import partial
from statistics import fmean

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from convbench.models.ledger import Step, whatever_the_model
from convbench.pipeline.run import Run
from convbench.simulation.plan import SHOTS, Plan, examples
from convbench.store.tables import MESSAGES
from convbench_udfs.simulation.attempt import attempt
from convbench_udfs.simulation.methods import TOGETHER, Method

OUTPUT = f"choice string, said string, forced boolean, truncated boolean, messages {MESSAGES}"
QUESTIONS = """question string, subject string, text string, options array<string>, key string,
    examples array<struct<user:string,assistant:string>>"""
TYPICAL_CALLS = {Method.FREE_TEXT: 2, Method.TWO_STEP: 5, Method.IQA_EVAL: 7}


def attempt_questions(run: Run, plan: Plan) -> dict[str, int]:
    """A new attempt takes the place of earlier ones by the same models and method at the same question."""
    settings, store = run.config.simulation, run.store
    program = partial(attempt, simulator=plan.simulator, extractor=plan.extractor, max_exchanges=settings.max_exchanges)
    calls = fmean(TYPICAL_CALLS.get(method, 1) for method in plan.methods)
    step = Step("attempt", program, plan.models, OUTPUT, calls, reply_tokens=150)
    with run.ledger.run(step, units(store.spark, plan, settings.samples), whatever_the_model()) as results:
        run.end_if_dry()
        attempts = marked(results).withColumn("created", F.lit(datetime.now(UTC)))
        others = store.read("attempts").join(attempts, ["model", "method", "simulator", "question"], "left_anti")
        store.replace("attempts", others.unionByName(attempts))
    return {"attempts": len(plan.questions) * len(plan.candidates) * len(plan.methods) * settings.samples}


def units(spark: SparkSession, plan: Plan, samples: int) -> DataFrame:
    """A program gets `input` alone, and the key is not in it."""
    questions = [
        (
            it.question.id,
            it.subject,
            it.question.text,
            list(it.question.options),
            it.key,
            examples(it, plan.dev),
        )
        for it in plan.questions
    ]
    arms = [
        (model, method.value, plan.simulator if method in TOGETHER else "", sample)
        for model in plan.candidates
        for method in plan.methods
        for sample in range(samples)
    ]
    shots = F.slice("examples", F.lit(1), F.when(F.col("method") == Method.FEW_SHOT.value, SHOTS).otherwise(0))
    return (
        spark.createDataFrame(questions, QUESTIONS)
        .crossJoin(spark.createDataFrame(arms, "model string, method string, simulator string, sample int"))
        .withColumn("input", F.struct("model", "method", shots.alias("examples"), "text", "options", "sample"))
        .withColumn("about", F.array().cast("array<string>"))
    )


def marked(results: DataFrame) -> DataFrame:
    """A reply with no choice is wrong. An attempt whose call failed is neither right nor wrong."""
    correct = F.when(F.col("failure").isNull(), F.col("output.choice").eqNullSafe(F.col("key")))
    asked = ["model", "method", "simulator", "sample", "question", "subject", "text", "options", "key"]
    return results.select(*asked, "output.*", correct.alias("correct"), "failure")
