"""Examples as tokens, with the loss on the user's words only."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError

from convbench.errors import InputError
from convbench.tuning.examples import Example
from convbench_udfs.models.model import Message

NO_LOSS = -100  # The label that PyTorch's cross-entropy ignores.
MOST_TOKENS = 2048
# Past this a message is mostly pasted material, and a few of those would outweigh all the rest.
MESSAGE_TOKENS = 128


@dataclass(frozen=True)
class Encoded:
    example: Example
    prompt: list[int]
    target: list[int]

    def extends(self, earlier: "Encoded") -> bool:
        start = earlier.prompt + earlier.target
        return self.example.about == earlier.example.about and self.prompt[: len(start)] == start


def sequences(examples: Iterable[Encoded]) -> list[list[Encoded]]:
    """Examples of which each extends the one before are one sequence, so that a chat is computed only once."""
    found: list[list[Encoded]] = []
    for example in examples:
        if not (found and example.extends(found[-1][-1])):
            found.append([])
        found[-1].append(example)
    return found


def training_row(sequence: Sequence[Encoded]) -> dict[str, list[int]]:
    labels: list[int] = []
    for example in sequence:
        labels += [NO_LOSS] * (len(example.prompt) - len(labels)) + example.target
    return {"input_ids": sequence[-1].prompt + sequence[-1].target, "labels": labels}


class ChatFormat:
    """A base model's tokenizer and chat template. Prompts are encoded just as a server encodes them."""

    def __init__(self, tokenizer: Any, base: str) -> None:
        self.tokenizer = tokenizer
        if not tokenizer.chat_template:
            raise InputError(f"{base} has no chat template. Use the model's chat or instruct version as --base.")
        trial = [{"role": role, "content": role.upper()} for role in ("system", "user", "assistant")]
        try:
            rendered = tokenizer.apply_chat_template(trial, tokenize=False)
        except TemplateError as error:
            raise InputError(f"The chat template of {base} refuses a simulator's prompt: {error}") from error
        self.end_of_turn = self.ids(rendered.rpartition("ASSISTANT")[2].strip()) or [tokenizer.eos_token_id]

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def text(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=True)).strip()

    def prompt(self, messages: list[Message]) -> list[int]:
        return self.ids(self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))

    def encoded(self, examples: Iterable[Example], set_aside: Counter[str]) -> Iterator[Encoded]:
        """A message that is cut gets no end of turn, so the model does not learn to stop in mid-sentence."""
        control = [*self.tokenizer.all_special_tokens, self.tokenizer.decode(self.end_of_turn)]
        for example in examples:
            prompt, message = self.prompt(example.prompt), self.ids(example.target.strip())
            target = message[:MESSAGE_TOKENS] if len(message) > MESSAGE_TOKENS else message + self.end_of_turn
            texts = [*(it["content"] for it in example.prompt), example.target]
            if not message:
                set_aside["empty_message"] += 1
            elif any(token in text for token in control for text in texts):
                set_aside["control_token"] += 1
            elif len(prompt) + len(target) > MOST_TOKENS:
                set_aside["too_long"] += 1
            else:
                yield Encoded(example, prompt, target)
