"""The screen's score: a sum of signals on fixed scales, so its threshold holds for any share of the domain."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from convbench.screening.settings import ScreenSettings

# What 0, 1, 2 and more keyword hits add to the margin. The first says the most.
HIT_BONUS = (0.0, 1.5, 2.0, 2.5)
# How far above the median everyday request a conversation must be, in the margin's units.
BAR = 0.75
TOPIC_SHARE = 0.3


def decide(placed: DataFrame, settings: ScreenSettings) -> DataFrame:
    """Score each conversation by its own evidence and its topic's mean evidence. A pin overrides the score."""
    # A decimal, since a sum of doubles would depend on the partitioning.
    own = placed.withColumn("own", _evidence().cast("decimal(9,4)"))
    topics = own.where("fits").groupBy("topic").agg(F.avg("own").alias("topic_mean"))
    company = F.when(F.col("fits"), F.col("topic_mean")).otherwise(F.col("own"))
    score = F.round((1 - TOPIC_SHARE) * F.col("own") + TOPIC_SHARE * company, 4)
    reason = (
        F.when(F.col("topic").isin(list(settings.drop_topics)), "topic_pinned_out")
        .when(F.col("topic").isin(list(settings.keep_topics)) | F.lit(not settings.enabled), None)
        .when(score < settings.threshold, "out_of_domain")
    )
    return own.join(F.broadcast(topics), "topic", "left").select(
        "id",
        "source_id",
        "topic",
        "fits",
        score.alias("score"),
        reason.isNull().alias("passed"),
        reason.alias("reason"),
    )


def _evidence() -> Column:
    bonus = F.array(*map(F.lit, HIT_BONUS))[F.least("hits", F.lit(len(HIT_BONUS) - 1))]
    return F.col("margin") + bonus - BAR
