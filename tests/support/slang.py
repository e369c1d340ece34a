"""Talk about a brand, before and after two made-up words catch on."""

import random

from tests.support.monitor import scored

SLANG = {"glorped": "negative", "snizzly": "positive"}
_PLAIN = {"terrible": "negative", "wonderful": "positive"}
_OPENINGS = ["honestly", "well", "so", "today", "update", "okay", "look", "anyway", "hey", "yes"]
_THINGS = "phone app shop lamp bike oven radio chair camera watch printer heater table bag".split()  # noqa: SIM905
_PLACES = "kitchen office garden school station hotel garage airport library market".split()  # noqa: SIM905
_PEOPLE = "sister brother mother father teacher doctor cousin boss uncle aunt".split()  # noqa: SIM905
_TIMES = ["this morning", "last night", "since monday", "after lunch", "all week", "right now"]


def talk(count, seed=0, slang=False):
    """Texts with their labels. A third of them only state a fact."""
    pick = random.Random(seed).choice
    moods = [*(SLANG if slang else _PLAIN).items(), (None, "neutral")]
    for index in range(count):
        word, label = moods[index % len(moods)]
        state = f"is {word}" if word else pick(["arrives", "stands", "is listed"])
        subject = f"{pick(_OPENINGS)} my {pick(_PEOPLE)} says the Zorbix {pick(_THINGS)}"
        yield f"{subject} {state} at the {pick(_PLACES)} {pick(_TIMES)}", label


def label_of(text):
    return next((label for word, label in (SLANG | _PLAIN).items() if word in text), "neutral")


def scored_talk(count, seed=0, slang=False, **fields):
    fields = {"lang": "en"} | fields
    return [scored(text=text, label=label, **fields) for text, label in talk(count, seed, slang)]
