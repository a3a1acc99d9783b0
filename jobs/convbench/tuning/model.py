"""A Hugging Face model on this machine's GPU or CPU: loading it, and asking what it would write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from operator import eq
from typing import Any

import psutil
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache, DynamicLayer, PreTrainedTokenizerFast

from convbench.errors import ConvbenchError, InputError
from convbench.tuning.tokens import NO_LOSS, ChatFormat, Encoded, training_row
from convbench_udfs.simulation.dialogue import TEMPERATURE

GIGABYTE = 1e9
# The weights, and a quarter more for the adapter, its optimizer and one sequence's activations.
MEMORY_PER_WEIGHT = 1.25
SMALLER = "Use a smaller --base, or a machine with more memory."


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def dtype() -> Any:
    """Older CPUs and GPUs only emulate bfloat16, which is then many times slower than float32."""
    if device() == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def checked_base(base: str) -> ChatFormat:
    """All that can be refused before the weights are downloaded."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with _loading(base), torch.device("meta"):
        outline = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(base, trust_remote_code=False))
    needed = outline.num_parameters() * dtype().itemsize * MEMORY_PER_WEIGHT
    free = torch.cuda.mem_get_info()[0] if device() == "cuda" else psutil.virtual_memory().available
    if needed > free:
        raise ConvbenchError(
            f"Tuning {base} needs about {needed / GIGABYTE:,.1f} GB of memory ({device()}), "
            f"and {free / GIGABYTE:,.1f} GB are free. {SMALLER}"
        )
    with _loading(base):
        # AutoTokenizer would rebuild the tokenizer from its class, and lose SmolLM2's rule for digits.
        return ChatFormat(PreTrainedTokenizerFast.from_pretrained(base), base)


def load(name: str) -> Any:
    with _loading(name):
        return AutoModelForCausalLM.from_pretrained(name, dtype=dtype(), device_map=device(), trust_remote_code=False)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load {name} as a language model, from a folder or the Hugging Face hub: "
            f"{str(error).strip().splitlines()[0]}"
        ) from error


@contextmanager
def enough_memory(base: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU, torch raises a plain RuntimeError.
        if not (isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error)):
            raise
        raise ConvbenchError(f"Tuning {base} ran out of memory ({device()}). {SMALLER}") from error


class LoadedModel:
    """What a prompt shares with the one before is not computed again."""

    def __init__(self, name: str, chat: ChatFormat) -> None:
        self._model, self._chat = load(name), chat
        self._cache, self._cached = DynamicCache(config=self._model.config), list[int]()

    def losses(self, sequence: Sequence[Encoded]) -> list[float]:
        """Each example's mean over its target's tokens, in nats, from a single pass."""
        row = training_row(sequence)
        tokens = row["input_ids"]
        places = [place for place, label in enumerate(row["labels"][1:]) if label != NO_LOSS]
        logits = self._logits(tokens[:-1], places)
        following = torch.tensor([tokens[place + 1] for place in places], device=logits.device)
        each = torch.nn.functional.cross_entropy(logits, following, reduction="none")
        return [float(part.mean()) for part in each.split([len(it.target) for it in sequence])]

    def chances(self, prompt: list[int], tokens: Sequence[int]) -> list[float]:
        """The probability of each token, given that one of them comes next."""
        return list((self._logits(prompt, [len(prompt) - 1])[0, list(tokens)] / TEMPERATURE).softmax(0).tolist())

    def write(self, prompt: list[int], most_tokens: int, seed: int) -> list[int]:
        transformers.set_seed(seed)
        given = torch.tensor([prompt], device=self._model.device)
        written = self._model.generate(
            given,
            cache=self._cache_for(prompt, len(prompt) - 1),
            attention_mask=torch.ones_like(given),
            max_new_tokens=most_tokens,
            do_sample=True,
            temperature=TEMPERATURE,
            eos_token_id=self._chat.end_of_turn[-1],
        )
        return list(written[0, len(prompt) :].tolist())

    def _logits(self, tokens: list[int], places: list[int]) -> Any:
        """For the token that follows each of `places`."""
        cache = self._cache_for(tokens, places[0])
        known = 0 if cache is None else cache.get_seq_length()
        given, kept = (torch.tensor(it, device=self._model.device) for it in ([tokens[known:]], places))
        with torch.no_grad():
            return self._model(given, cache=cache, logits_to_keep=kept - known).logits[0].float()

    def _cache_for(self, tokens: list[int], most: int) -> Any:
        """The cache, cut back to what it shares with `tokens`. Only plain attention can be cut back."""
        if any(type(layer) is not DynamicLayer for layer in self._cache.layers):
            return None
        shared = sum(takewhile(bool, map(eq, self._cached, tokens[:most])))
        self._cache.crop(shared - self._cache.get_seq_length())
        self._cached = tokens
        return self._cache
