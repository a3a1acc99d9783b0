import pytest

from convbench.config import load_config
from convbench.spark import session
from convbench.store.store import Store


@pytest.fixture(scope="session")
def spark(pytestconfig):
    settings = load_config(pytestconfig.getoption("spark_config")).spark
    return session({"spark.sql.shuffle.partitions": "2", **settings})


@pytest.fixture
def store(spark, tmp_path):
    return Store(spark, str(tmp_path / "store"))
