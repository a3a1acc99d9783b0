"""The program that plays one of the benchmark's items as a conversation."""

import re
from collections.abc import Sequence
from typing import Any

from convbench_udfs.context import system_messages
from convbench_udfs.models.asker import Asker
from convbench_udfs.models.model import Message
from convbench_udfs.prompting import chat, prompt
from convbench_udfs.simulation.dialogue import Dialogue, Exchange, simulator_prompt
from convbench_udfs.synthesis.transcript import clip

FOLLOW_UP = "user_follow_up"
DONE = "DONE"
# Enough of the real user's messages to show their manner, without the files that they pasted.
STYLE_MESSAGES = 6
STYLE_CHARACTERS = 500
# How much of a chat a tuned simulator sees.
WINDOW_EXCHANGES = 5
GOAL_CHARACTERS, MESSAGE_CHARACTERS, REPLY_CHARACTERS = 800, 700, 480
# The word ends the dialogue only as a sentence of its own: "Still not DONE." and "DONE?" are messages.
_DONE = re.compile(
    r"""
    \A\W*+(?i:done)[^\w?]*+\Z
    | \A\W*+DONE[^\w?\n]*+\n
    | (?: \A | [.!?。] | [^:\s][ ]*+\n | (?i:thanks|thank[ ]you|ok|okay|great|perfect) )
      [\s,*\u2013\u2014-]*+ (?i:i'm[ ]|i[ ]am[ ]|all[ ])? DONE [^\w?]*+\Z
    """,
    re.VERBOSE,
)


async def converse(unit: dict[str, Any], asker: Asker, *, simulator: str, max_turns: int) -> dict[str, Any]:
    """`written` is what the real user wrote. The outcome is the candidate's last reply."""
    written = unit["written"]
    # The candidate answers as it does in one shot, so that the conversation is all that differs.
    dialogue = Dialogue(asker, unit["model"], temperature=0.0)
    reply, finished = await dialogue.send(written[0], system_messages(unit)), False
    while not finished and (left := max_turns - len(dialogue.exchanges)):
        messages = _follow_up_prompt(asker.models[simulator].profile, unit, dialogue.exchanges, left)
        said = await dialogue.user_says(simulator, messages)
        if not (finished := is_done(said)):
            reply = await dialogue.send(said, system_messages(unit))
    outcome = {"text": reply.text, "refused": reply.refused, "truncated": reply.truncated}
    return outcome | {"messages": dialogue.messages(), "finished": finished}


def is_done(said: str) -> bool:
    return bool(_DONE.search(said))


def tuned_prompt(goal: str, exchanges: Sequence[Exchange]) -> list[Message]:
    """`tune` trains on this too. The roles are swapped, and there are no rules or samples: the manner is learnt."""
    goal, recent = shortened(goal, exchanges)
    turns = (turn for it in recent for turn in (("assistant", it.user), ("user", it.assistant)))
    return [*chat(prompt(f"tuned_{FOLLOW_UP}"), goal), *({"role": role, "content": text} for role, text in turns)]


def shortened(goal: str, exchanges: Sequence[Exchange]) -> tuple[str, list[Exchange]]:
    """A full window starts anew, and does not slide. So most prompts extend the one before, and train as one."""
    window = exchanges[(len(exchanges) - 1) // WINDOW_EXCHANGES * WINDOW_EXCHANGES :]
    recent = [Exchange(it.user.strip()[:MESSAGE_CHARACTERS], clip(it.assistant, REPLY_CHARACTERS)) for it in window]
    return clip(goal, GOAL_CHARACTERS), recent


def _follow_up_prompt(profile: str, unit: dict[str, Any], exchanges: Sequence[Exchange], left: int) -> list[Message]:
    if profile == "tuned":
        return tuned_prompt(unit["instruction"], exchanges)
    goal = ("goal", unit["instruction"])
    if profile == "small":
        return simulator_prompt(FOLLOW_UP, [goal], exchanges, small=True)
    manner = [("real-message", text[:STYLE_CHARACTERS]) for text in unit["written"][:STYLE_MESSAGES]]
    closing = prompt("user_follow_up_turn", left=str(left))
    return simulator_prompt(FOLLOW_UP, [goal, *manner], exchanges, small=False, closing=closing)
