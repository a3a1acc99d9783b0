"""The split, the loss mask and the comparison, none of which needs torch."""

import json
import logging
import sys
from collections import Counter

import pytest
from jinja2 import TemplateError

from convbench import Bench, load_config
from convbench.errors import ConvbenchError, InputError
from convbench.store.tables import Item
from convbench.tuning import comparison
from convbench.tuning.from_logs import logs_split
from convbench.tuning.from_study import study_split
from convbench.tuning.plan import Limits, plan
from convbench.tuning.replay import Responses, real_responses
from convbench.tuning.tokens import MESSAGE_TOKENS, NO_LOSS, ChatFormat, sequences, training_row
from convbench_udfs.simulation.together import two_step_prompt
from tests.tuning_data import conversation, follow_ups, said, store_of, write_study

END = "¶"


class Characters:
    """A tokenizer with a token for each character."""

    chat_template, all_special_tokens = "present", (END,)

    def apply_chat_template(self, messages, tokenize, add_generation_prompt=False):
        turns = "".join(f"{message['role']}: {message['content']}{END}\n" for message in messages)
        return turns + "assistant: " * add_generation_prompt

    def encode(self, text, add_special_tokens):
        return [ord(character) for character in text]

    def decode(self, ids, skip_special_tokens=False):
        return "".join(chr(n) for n in ids if not (skip_special_tokens and chr(n) == END))


CHAT = ChatFormat(Characters(), "base")


def counted_text(row):
    return "".join(chr(token) for token, label in zip(*row.values(), strict=True) if label == token)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"))


def copied(study, folder, change):
    for name in ("train.jsonl", "test.jsonl", "test_questions.jsonl"):
        (folder / name).write_text(change(name, (study / name).read_text()))
    return folder


def test_no_person_and_no_question_is_on_both_sides(study):
    split = study_split(study, seed=0)
    train, held_out = (
        {word for it in side if not it.ends for word in it.target.split()[:2]} for side in (split.train, split.held_out)
    )
    assert (len(train), len(held_out), train & held_out) == (8 + 3, 2 + 2, set())
    assert (len(split.train), len(split.held_out)) == (8 * 3 * 3, 2 * 2 * 3)
    assert split.set_aside == {"held_out_person": 2 * 3 * 3, "training_person": 8 * 2 * 3}
    assert all(it.prompt == two_step_prompt(it.asked.question, it.exchanges) for it in split.held_out)
    assert "worker-" not in (study / "train.jsonl").read_text()


def test_a_held_out_question_that_strays_into_the_training_file_is_not_learnt(study, tmp_path):
    test = (study / "test.jsonl").read_text()
    split = study_split(copied(study, tmp_path, lambda name, text: text + test * (name == "train.jsonl")), seed=0)
    assert split.train == study_split(study, seed=0).train


def test_files_that_name_no_people_are_split_by_question_with_a_warning(study, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("convbench"), "propagate", True)
    split = study_split(copied(study, tmp_path, lambda _, text: text.replace('"person"', '"other"')), seed=0)
    assert (len(split.train), len(split.held_out)) == (90, 60)
    assert "by question only" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "line 91"),
        ("{}", "record 91: the prompt"),
        (json.dumps({"messages": said("a", "b")}), "tags"),
    ],
)
def test_a_bad_line_is_named(study, tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        study_split(copied(study, tmp_path, lambda name, text: text + line * (name == "train.jsonl")), seed=0)


def test_logs_are_split_by_conversation_and_branches_stay_together(tmp_path):
    branches = [conversation(f"b{n}", said(f"task {n}", "RESULT.", "longer")) for n in range(30)]
    store = store_of(tmp_path, [*follow_ups(), *branches, conversation("alone", said("task 0"))])
    split = logs_split(store, seed=0)
    train, held_out = ({it.brief for it in side} for side in (split.train, split.held_out))
    assert (len(train), len(held_out), train & held_out) == (24, 6, set())
    assert split.set_aside == {"no_reply": 1}


def test_a_logged_chat_teaches_each_follow_up_and_the_end_and_never_shows_the_target(tmp_path):
    tool = [{"role": "assistant", "content": ""}, {"role": "tool", "content": "rows"}]
    messages = [
        {"role": "system", "content": "policy"},
        *said("book it"),
        *tool,
        *said("", "BOOKED.", "why", "SO.")[1:],
    ]
    store = store_of(tmp_path, [conversation("c", messages)])
    store.append("items", [Item(id="i", instruction="Book a seat.", checklist=[], conversation="c")])
    first, last = logs_split(store, seed=0).train
    assert [(it.target, it.ends) for it in (first, last)] == [("why", False), ("DONE", True)]
    shown = " ".join(message["content"] for message in first.prompt)
    assert [word for word in ("Book a seat.", "BOOKED.", "why", "rows", "policy") if word in shown] == [
        "Book a seat.",
        "BOOKED.",
    ]


def test_the_loss_counts_the_users_words_and_their_end_only(tmp_path):
    targets = ["shorter", "x" * 500, " ", f"a{END}b"]
    chats = [conversation(f"c{n}", said("task", "RESULT.", target)) for n, target in enumerate(targets)]
    set_aside = Counter()
    rows = [training_row([it]) for it in CHAT.encoded(logs_split(store_of(tmp_path, chats), seed=0).train, set_aside)]
    counted = [counted_text(row) for row in rows]
    assert counted == [f"shorter{END}", "x" * MESSAGE_TOKENS]
    assert rows[0]["labels"][: -len(counted[0])] == [NO_LOSS] * (len(rows[0]["input_ids"]) - len(counted[0]))
    assert CHAT.tokenizer.decode(rows[0]["input_ids"]).endswith(f"{END}\nassistant: shorter{END}")
    assert set_aside == {"empty_message": 1, "control_token": 1}


def test_a_chat_trains_as_one_sequence_for_each_window_with_the_prompts_of_use(tmp_path):
    typed = ["task", "one ", "x" * 150, "three", "four", "five", "six"]
    messages = said(*(text for message in typed for text in (message, "REPLY.")))
    examples = logs_split(store_of(tmp_path, [conversation("c", messages)]), seed=0).train
    found = sequences(CHAT.encoded(examples, Counter()))
    assert [counted_text(training_row(sequence)) for sequence in found] == [
        f"one{END}{'x' * MESSAGE_TOKENS}three{END}four{END}five{END}",
        f"six{END}DONE{END}",
    ]
    for sequence in found:
        tokens = training_row(sequence)["input_ids"]
        assert all(tokens[: len(it.prompt)] == CHAT.prompt(it.example.prompt) for it in sequence)


def test_a_control_token_earlier_in_a_chat_sets_its_later_examples_aside(tmp_path):
    chat, set_aside = conversation("c", said("task", f"A{END}B", "more", "REPLY.")), Counter()
    assert not list(CHAT.encoded(logs_split(store_of(tmp_path, [chat]), seed=0).train, set_aside))
    assert set_aside == {"control_token": 2}


def test_a_base_that_cannot_take_the_prompt_is_refused():
    class NoTemplate(Characters):
        chat_template = None

    class NoSystem(Characters):
        def apply_chat_template(self, messages, tokenize):
            raise TemplateError("System role not supported")

    for tokenizer, message in ((NoTemplate(), "plain has no chat template"), (NoSystem(), "System role")):
        with pytest.raises(InputError, match=message):
            ChatFormat(tokenizer, "plain")


def test_only_the_examples_that_the_steps_reach_are_planned(study):
    split, limits = study_split(study, seed=0), Limits(steps=1000, scored=5, compared=6)
    few, whole = (plan(split, CHAT, steps, limits, seed=0) for steps in (2, None))
    assert (len(few.train), len(whole.train), whole.steps) == (4, 72, 2 * 72 / 2)
    assert (len(few.scored), len(few.compared), len(few.choices)) == (5, 6, 3)


def test_users_are_compared_at_the_same_points(study):
    split = study_split(study, seed=0)
    planned = plan(split, CHAT, 1, Limits(1, 12, 12), seed=0)
    real = real_responses(planned, CHAT)
    pasted = [it.example.brief for it in planned.compared]
    paster = Responses(pasted, [False] * 12, [{"Answer: A": 0.75, "Answer: B": 0.25}] * 4)
    people, pasting = (comparison.behaviour("", it, real, planned, split.held_out, 0) for it in (real, paster))
    assert (people.messages, people.words.value, people.copied.value, people.turns.value) == (8, 3, 0, 2)
    assert (pasting.messages, pasting.words.value, pasting.copied.value, pasting.ends.value) == (12, 5, 1, 0)
    assert (people.lower_case.value, pasting.lower_case.value, pasting.accuracy.value) == (1, 0, 0.75)
    assert pasting.overlap.value == pytest.approx(0.25 / 2)  # The first messages share "colour".
    assert pasting.copied.low < 0.5  # Two questions prove little.


def test_the_loss_is_a_mean_over_tokens(study):
    scored = [it for [it] in plan(study_split(study, seed=0), CHAT, 1, Limits(1, 12, 12), seed=0).scored]
    sizes = [len(it.target) for it in scored]
    loss = comparison.loss(scored, [3.0] * 12, [3.0 - 12 / size for size in sizes], seed=0)
    assert (loss.before, loss.tokens) == (3, sum(sizes))
    assert loss.fall.value == pytest.approx(loss.before - loss.after) == pytest.approx(12 * 12 / sum(sizes))


def test_what_is_wrong_is_said_before_any_training(study, tmp_path, monkeypatch):
    store = store_of(tmp_path / "store", follow_ups(10))
    bench, fine = Bench(load_config(store=store.location)), {"base": "absent", "to": tmp_path / "model"}
    monkeypatch.setitem(sys.modules, "torch", None)
    for source, change, message in [
        (None, {}, "Too few examples: 8 messages of users to train on and 2 held out"),
        (tmp_path, {}, "no file .*train.jsonl"),
        (study, {"to": study}, "already holds something"),
        (study, {"to": "s3://bucket/model"}, "a folder on this machine"),
        (study, {"steps": 0}, "1 or more"),
    ]:
        with pytest.raises(InputError, match=message):
            bench.tune(source, **fine | change)
    monkeypatch.delitem(sys.modules, "convbench.tuning.model", raising=False)
    monkeypatch.delattr("convbench.tuning.model", raising=False)
    with pytest.raises(ConvbenchError, match=r'pip install ".\[tune\]"'):
        bench.tune(study, **fine)
    assert not fine["to"].exists()
