"""Items and answers that come from a file. Needs no Spark."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from convbench.errors import InputError
from convbench.sheets import numbers, read_sheet, with_none
from convbench_udfs.text import storable

TAGGED = re.compile(r"\s*\[(?:I|F(\d*))\]\s*:?\s*", re.I)


def read_items(path: Path) -> list[dict[str, Any]]:
    """Our own export, or `instruction` with a `checklist` of strings that may start with [I] or [Fn]."""
    sheet = read_sheet(path, ["instruction", "checklist"])
    if "weight" in sheet:
        sheet["weight"] = numbers(sheet["weight"], path)
    items = []
    for number, row in enumerate(_records(sheet), 1):
        try:
            items.append(_item(row))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(
                f"{path}, item {number}: it needs an instruction, and a checklist that is a list of questions, "
                "whose origin, if given, is instruction or feedback."
            ) from error
    if not items:
        raise InputError(f"{path} holds no items.")
    return items


def read_answers(path: Path) -> dict[tuple[str, str], str]:
    """By model and item id. An empty cell is an empty answer; an absent row is a missing one."""
    answers: dict[tuple[str, str], str] = {}
    for number, row in enumerate(_records(read_sheet(path, ["model", "item", "answer"])), 1):
        if row["model"] is None or row["item"] is None:
            raise InputError(f"{path}, answer {number}: the model or the item is empty.")
        key = str(row["model"]).strip(), str(row["item"]).strip()
        text = "" if row["answer"] is None else storable(str(row["answer"]))
        if answers.setdefault(key, text) != text:
            raise InputError(f"{path} has two different answers of {key[0]} to item {key[1]}. Keep one.")
    if not answers:
        raise InputError(f"{path} holds no answers.")
    spellings: dict[str, str] = {}
    for model in sorted({model for model, _ in answers}):
        if (other := spellings.setdefault(unicodedata.normalize("NFKC", model).casefold(), model)) != model:
            raise InputError(f"{path} has the models {other!r} and {model!r}. Spell them alike, or name them apart.")
    return answers


def _records(sheet: pd.DataFrame) -> list[dict[Any, Any]]:
    return with_none(sheet).to_dict("records")


def _item(row: dict[str, Any]) -> dict[str, Any]:
    entries = json.loads(row["checklist"]) if isinstance(row["checklist"], str) else list(row["checklist"])
    if not row["instruction"].strip() or not entries or not isinstance(entries, list):
        raise ValueError
    return {
        "instruction": storable(row["instruction"]),
        "checklist": [{"id": number, **_requirement(entry)} for number, entry in enumerate(entries, 1)],
        "topic": None if row.get("topic") is None or "topic_name" not in row else int(row["topic"]),
        "topic_name": row.get("topic_name"),
        "weight": row.get("weight"),
    }


def _requirement(entry: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(entry, dict):
        question, origin, message = (
            entry["question"],
            entry.get("origin") or "instruction",
            entry.get("message"),
        )
    elif tag := TAGGED.match(entry):
        question, origin, message = (
            entry[tag.end() :],
            "instruction" if tag[1] is None else "feedback",
            tag[1],
        )
    else:
        question, origin, message = entry, "instruction", None
    if origin not in ("instruction", "feedback") or not question.strip():
        raise ValueError
    return {
        "question": storable(question.strip()),
        "origin": origin,
        "message": int(message) if message else None,
    }
