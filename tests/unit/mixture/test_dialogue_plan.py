import pytest

from convbench.config import load_config
from convbench.errors import InputError
from convbench.mixture.dialogues.plan import plan


def test_missing_dialogues_are_found_out_without_spark(tmp_path):
    with pytest.raises(InputError, match="no logs at"):
        plan(load_config(candidates=["a"]), [str(tmp_path / "absent.jsonl")], None, None, None)
