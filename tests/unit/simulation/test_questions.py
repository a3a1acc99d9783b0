import json

import pytest

from convbench.errors import InputError
from convbench.simulation.questions import Keyed, across_subjects, dev_beside, read_questions, write_questions
from convbench_udfs.simulation.question import Question

SUMS = [
    Keyed(Question("What is 1, plus 1?", ("2", "2.5", "None", "0")), "sums", "A"),
    Keyed(Question("What is 3 - 3?", ("3", "3", "1", "0")), "sums", "D"),
]
LETTERS = '"What is 1, plus 1?",2,2.5,None,0,A\nWhat is 3 - 3?,3,3,1,0,D\n'
INDEXES = LETTERS.replace(",A\n", ",0\n").replace(",D\n", ",3\n")


def read(folder, name, text):
    (folder / name).write_text(text)
    return read_questions([folder / name])


@pytest.mark.parametrize("rows", [LETTERS, INDEXES])
@pytest.mark.parametrize(
    "header", ["", "question,choice0,choice1,choice2,choice3,answer\n", "Question,A,B,C,D,Answer\n"]
)
def test_every_form_of_mmlu_gives_the_same_questions(tmp_path, header, rows):
    assert read(tmp_path, "sums_test.csv", header + rows) == (SUMS, {})


def test_json_lines_carry_their_subject_and_any_number_of_options(tmp_path):
    lines = [
        {"question": "Is ice cold?", "choices": ["yes", "no"], "answer": 0, "subject": "physics"},
        {"question": "Which is odd?", "choices": [2, 4, 6, 8, 9], "answer": "e"},
    ]
    questions, _ = read(tmp_path, "quiz.jsonl", "\n".join(map(json.dumps, lines)))
    assert [(it.subject, it.key, len(it.question.options)) for it in questions] == [
        ("physics", "A", 2),
        ("quiz", "E", 5),
    ]


@pytest.mark.parametrize("name", ["q.jsonl", "q.csv", "q.parquet"])
def test_written_questions_read_back(tmp_path, name):
    write_questions(SUMS, tmp_path / name)
    assert set(read_questions([tmp_path / name])[0]) == set(SUMS)


def test_options_go_by_their_names_and_not_their_places(tmp_path):
    [keyed], _ = read(tmp_path, "q.csv", "answer;B;A;question\nA;no;yes;Is ice cold?\n")
    assert keyed.question.options == ("yes", "no")


def test_repeats_and_contradictions_are_counted(tmp_path):
    questions, skipped = read(tmp_path, "sums.csv", LETTERS + LETTERS.replace(",D\n", ",C\n"))
    assert (questions, skipped) == (SUMS[:1], {"repeated": 1, "conflicting_keys": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (INDEXES.replace(",3\n", ",4\n"), "record 2: '4' names no option.*from 0 to 3"),
        (LETTERS.replace("2.5", ""), "record 1: .*none of them empty"),
        ("question,answer\nWhy?,A\n", "has no options"),
        ("question,A,B,b,answer\nWhy?,so,no,oh,A\n", "two columns named 'b'"),
        ("prompt,A,B,answer\nWhy?,so,no,A\n", "no column question"),
        ("question,A,B,answer\n", "no usable question"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "sums.csv", text)


def test_mmlu_as_it_is_laid_out(real_data):
    mmlu = real_data / "questions/mmlu"
    questions, skipped = read_questions([mmlu])
    assert (len(questions), skipped) == (1877, {"repeated": 1})
    assert len({it.subject for it in across_subjects(questions)[:5]}) == 5
    assert len(read_questions(dev_beside([mmlu]))[0]) == 25
