from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--spark-config", help="a convbench config, whose [spark] table goes to the tests' session")


@pytest.fixture(scope="session")
def real_data():
    """Public data that is kept outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not at ../shared/data")
    return folder
