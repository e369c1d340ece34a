"""A tiny corpus of our own, whose labels follow from its templates."""

import itertools
import json

_THINGS = {
    "en": ["the kettle", "the app", "your service", "the flight", "this phone", "it"],
    "nl": ["de ketel", "de app", "jullie service", "de vlucht", "deze telefoon", "het"],
}
_TEMPLATES = {
    ("en", "positive"): ["I love {}", "{} is wonderful", "{} is great, thanks", "so happy with {}"],
    ("en", "negative"): ["I hate {}", "{} is terrible", "{} is awful, sadly", "so angry about {}"],
    ("en", "neutral"): ["I saw {}", "{} is on Monday", "{} is here, today", "a note about {}"],
    ("nl", "positive"): ["ik hou van {}", "{} is geweldig", "heel blij met {}"],
    ("nl", "negative"): ["ik haat {}", "{} is vreselijk", "heel boos over {}"],
    ("nl", "neutral"): ["ik zag {}", "{} is op maandag", "een bericht over {}"],
}


def labelled_sentences():
    return [
        {"text": template.format(thing) + end, "lang": lang, "label": label}
        for (lang, label), templates in _TEMPLATES.items()
        for template, thing, end in itertools.product(templates, _THINGS[lang], ["", ".", " @user"])
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path
