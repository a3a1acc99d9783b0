"""The same embedder inside the JVM. It needs a classic session: Spark NLP does not speak Spark Connect."""

import json
import tempfile
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from convbench.errors import ConvbenchError, InputError, needs_extra
from convbench_udfs.embedding import TOKENIZER, Embedder
from convbench_udfs.screening.vectors import EMBEDDED, pack_annotations


def embed_in_jvm(texts: DataFrame, embedder: Embedder) -> DataFrame:
    """`text_id, opening` to EMBEDDED."""
    with needs_extra("spark-nlp", 'engine = "spark-nlp"'):
        import sparknlp
        from sparknlp.base import DocumentAssembler

    _require_jar(texts.sparkSession, sparknlp.version())
    # Spark NLP gives no vector for a blank text.
    opening = F.when(F.col("opening").rlike(r"[\p{L}\p{N}\p{P}]"), F.col("opening")).otherwise(".")
    assembler = DocumentAssembler().setInputCol("opening").setOutputCol("document")
    documents = assembler.transform(texts.withColumn("opening", opening))
    annotated = _annotator(texts.sparkSession, embedder).transform(documents)
    found: DataFrame = annotated.select("text_id", F.col("annotations.embeddings").alias("vectors"))
    return found.mapInPandas(pack_annotations, EMBEDDED)


def _require_jar(spark: SparkSession, version: str) -> None:
    # Py4J answers with a package, which has no such attribute of its own, for a class that it cannot find.
    jvm = getattr(spark, "_jvm", None)
    if jvm is None or type(jvm.com.johnsnowlabs.nlp.DocumentAssembler).__name__ != "JavaClass":
        scala = "2.12" if spark.version.startswith("3.") else "2.13"
        raise ConvbenchError(
            'engine = "spark-nlp" needs a classic Spark session with Spark NLP\'s jar. Install it on the cluster, or '
            f'put this under [spark]: "spark.jars.packages" = "com.johnsnowlabs.nlp:spark-nlp_{scala}:{version}"'
        )


def _annotator(spark: SparkSession, embedder: Embedder) -> Any:
    """E5Embeddings runs any WordPiece encoder with mean pooling, and is in older releases than MiniLMEmbeddings."""
    from sparknlp.annotator import E5Embeddings

    tokenizer = json.loads(embedder.folder.read(TOKENIZER) or b"{}")
    if tokenizer["model"].get("type") != "WordPiece":
        raise InputError('Spark NLP needs an embedder with a WordPiece tokenizer. For this one, use engine = "onnx".')
    vocabulary = tokenizer["model"]["vocab"]
    # Not removed afterwards: executors fetch the model from here when their tasks start.
    folder = Path(tempfile.mkdtemp(prefix="convbench-spark-nlp-"))
    (folder / "assets").mkdir()
    (folder / "assets" / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)), encoding="utf-8")
    (folder / "model.onnx").write_bytes(embedder.folder.read(embedder.weights) or b"")
    return (
        E5Embeddings.loadSavedModel(folder.as_uri(), spark)
        .setInputCols("document")
        .setOutputCol("annotations")
        .setCaseSensitive(not (tokenizer["normalizer"] or {}).get("lowercase"))
        .setMaxSentenceLength(embedder.tokens)
        .setBatchSize(1)  # Its batches would follow the order of rows, and a vector would then depend on that.
    )
