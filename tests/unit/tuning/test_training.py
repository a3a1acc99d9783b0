"""A tiny model, made from a config, is really trained. scripts/test-deployed installs what this needs."""

import json
import shutil
from dataclasses import replace
from functools import partial
from statistics import fmean

import pytest

from convbench import Bench, load_config
from convbench.cli import main
from convbench.errors import ConvbenchError, InputError
from convbench.models.endpoints import resolve
from convbench.models.tuned import read_record
from convbench.store.store import Store
from convbench.store.tables import Call, Simulator
from convbench.tuning.from_logs import logs_split
from convbench.tuning.from_study import study_split
from convbench.tuning.plan import LIMITS, Limits, plan
from tests.scripted_server import ScriptedServer
from tests.tuning_data import follow_ups, store_of, write_study

pytest.importorskip("trl", reason="needs the 'tune' extra")

import tokenizers
import torch
import transformers

from convbench.tuning import model, training

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setitem(LIMITS, model.device(), Limits(steps=4, scored=8, compared=4))


@pytest.fixture
def float32(monkeypatch):
    """bfloat16 rounds too coarsely to show that two ways of computing a loss agree."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


@pytest.fixture(scope="module")
def base(tmp_path_factory, study):
    folder = tmp_path_factory.mktemp("base")
    pairs = tokenizers.ByteLevelBPETokenizer()
    pairs.train([str(study / "train.jsonl")], 600, special_tokens=["<|im_start|>", "<|im_end|>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(pairs.to_str()), eos_token="<|im_end|>", chat_template=TEMPLATE
    )
    sizes = {"hidden_size": 64, "intermediate_size": 80, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=1, initializer_range=0.1, **sizes)
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def tune(source, base, to, steps=None):
    return Bench(load_config()).tune(source, base=base, to=to, steps=steps)


def test_a_tuned_folder_is_an_ordinary_model_that_simulate_uses(study, base, tmp_path, capsys, monkeypatch):
    folder = tmp_path / "user-135M"
    main(["tune", str(study), "--base", base, "--to", str(folder), "--steps", "12", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert found["loss"]["after"] < 0.9 * found["loss"]["before"]
    assert [it["user"] for it in found["users"]] == ["real", "prompted", "tuned"]
    assert not [file for file in folder.iterdir() if file.is_dir() or "adapter" in file.name]
    assert transformers.AutoTokenizer.from_pretrained(folder).chat_template == TEMPLATE
    with pytest.raises(InputError, match="holds a model from other examples or settings"):
        tune(study, base, folder, steps=13)

    monkeypatch.setattr("convbench.models.weights.HF_HOME", tmp_path)
    with ScriptedServer(lambda body: "RED.") as server:
        simulation = {"simulator": f"local:{folder}", "samples": 1, "max_exchanges": 3}
        config = load_config(
            store=str(tmp_path / "store"), base_url=server.url, candidates=["m"], simulation=simulation
        )
        Bench(config).simulate(study / "test_questions.jsonl", methods=["two_step"], report=tmp_path / "page.html")
    # llama.cpp counts as many tokens in a first prompt as training does.
    chat = model.checked_base(base)
    trained = {len(chat.prompt(it.prompt)) for it in study_split(study, 0).held_out if not it.exchanges}
    assert trained <= {call.input_tokens for call in Store(config).rows(Call, model=f"local:{folder}")}


@pytest.mark.usefixtures("float32")
def test_the_trainers_loss_on_a_sequence_is_that_of_the_users_words_in_its_examples(base, tmp_path):
    chat = model.checked_base(base)
    planned = plan(logs_split(store_of(tmp_path / "store", follow_ups()), 0), chat, 1, LIMITS["cpu"], 0)
    follow_up, ending = sequence = planned.train[0]
    trainer = training._trainer(base, chat, replace(planned, train=[sequence]), tmp_path, 0)
    batch = next(iter(trainer.get_train_dataloader()))
    counted = chat.tokenizer.decode([label for label in batch["labels"][0].tolist() if label != -100])
    assert counted == f"{follow_up.example.target}<|im_end|>{ending.example.target}<|im_end|>"
    expected = model.load(base)(input_ids=batch["input_ids"], labels=batch["labels"]).loss.item()
    assert trainer.compute_loss(trainer.model, batch).item() == pytest.approx(expected, rel=1e-3)
    singly = [model.LoadedModel(base, chat).losses([it])[0] for it in sequence]
    assert model.LoadedModel(base, chat).losses(sequence) == pytest.approx(singly, rel=1e-4)
    assert fmean(singly, [len(it.target) for it in sequence]) == pytest.approx(expected, rel=1e-3)


def test_a_word_weighs_the_same_in_every_step(base, tmp_path, monkeypatch):
    chat, compute, divisors = model.checked_base(base), training._Trainer.compute_loss, []
    planned = plan(logs_split(store_of(tmp_path / "store", follow_ups()), 0), chat, 2, LIMITS["cpu"], 0)
    planned = replace(planned, train=[*planned.train[:3], planned.train[3][1:]])  # The last has only an ending.

    def watched(*given, **named):
        divisors.append(named["num_items_in_batch"])
        return compute(*given, **named)

    monkeypatch.setattr(training._Trainer, "compute_loss", watched)
    training.train(base, chat, planned, tmp_path / "model", 0)
    assert divisors == [sum(len(it.target) for it in planned.trained_on) / 2] * 4


@pytest.mark.usefixtures("float32")
def test_reusing_the_start_of_a_prompt_changes_nothing(study, base):
    chat = model.checked_base(base)
    reused = model.LoadedModel(base, chat)
    for it in plan(study_split(study, 0), chat, 1, LIMITS["cpu"], 0).trained_on:
        fresh = partial(model.LoadedModel, base, chat)
        assert reused.write(it.prompt, 5, seed=0) == fresh().write(it.prompt, 5, seed=0)
        assert reused.losses([it]) == pytest.approx(fresh().losses([it]), rel=1e-4)


def test_a_run_that_dies_goes_on_from_its_last_whole_checkpoint(base, tmp_path, monkeypatch):
    store = store_of(tmp_path / "store", follow_ups())
    bench, compute, seen = Bench(load_config(store=store.location)), training._Trainer.compute_loss, []

    def dying(*given, **named):
        seen.append(given)
        if len(seen) == 3 * 2 + 1:
            raise torch.OutOfMemoryError
        return compute(*given, **named)

    whole = bench.tune(base=base, to=tmp_path / "whole")
    monkeypatch.setattr(training._Trainer, "compute_loss", dying)
    folder = tmp_path / "resumed"
    with pytest.raises(ConvbenchError, match="ran out of memory"):
        bench.tune(base=base, to=folder)
    [row] = store.rows(Simulator, folder=str(folder))
    assert row.conversations == read_record(folder).conversations
    assert 4 <= len(row.conversations) <= 8

    (folder / "checkpoints" / "checkpoint-3" / "trainer_state.json").write_text('{"global_')
    assert bench.tune(base=base, to=folder)["loss"]["after"] == pytest.approx(whole["loss"]["after"], rel=1e-3)
    assert len(seen) == 3 * 2 + 1 + 2 * 2
    assert resolve(f"local:{folder}", load_config()).revision == read_record(tmp_path / "whole").fingerprint


def test_a_base_that_cannot_be_tuned_here_is_refused(study, base, tmp_path):
    plain, huge = (shutil.copytree(base, tmp_path / name) for name in ("plain", "huge"))
    (plain / "chat_template.jinja").unlink()
    transformers.LlamaConfig(hidden_size=2**17, num_hidden_layers=100).save_pretrained(huge)
    for folder, message in ((plain, "no chat template"), (huge, r"needs about [\d,.]+ GB"), (study, "Cannot load")):
        with pytest.raises(ConvbenchError, match=message):
            tune(study, str(folder), tmp_path / "model")
    assert not (tmp_path / "model").exists()
