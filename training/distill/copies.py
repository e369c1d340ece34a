"""Altered copies of posts. The teacher labels each anew, which shows what every word does."""

import random
import unicodedata
from collections.abc import Callable, Sequence

_NEGATIONS = {
    "de": ("nicht", "kein", "nie"),
    "en": ("not", "never", "no", "isn't", "don't"),
    "es": ("no", "nunca", "nada"),
    "fr": ("pas", "jamais", "aucun"),
    "nl": ("niet", "geen", "nooit"),
    "tr": ("değil", "yok", "hiç"),
}
_CONTRASTS = {"de": "aber", "en": "but", "es": "pero", "fr": "mais", "nl": "maar", "tr": "ama"}
_COPULAS = {"is", "was", "are", "am", "be", "ist", "war", "sind", "est", "c'est", "zijn", "ben"}
_FACES = [*"😀😂😊😍🥰👍👏🙏🎉❤🔥😢😭😡😠🤬😒🙄😩😞👎💔🤮🤔😐", ":)", ":(", ":D", ":/", ";)", "<3"]
_SYLLABLES = [c + v for c in (*"bdfgklmnprstvxz", "qu", "br", "tr") for v in "aeiouy"]

Words = list[str]


class Copier:
    """Alters posts of one language, borrowing words and clauses from `pool`."""

    def __init__(self, language: str | None, pool: Sequence[str], seed: str) -> None:
        self._language = language or ""
        self._pool = [text for text in pool if text.split()]
        self._random = random.Random(seed)
        self._changes: dict[Callable[[Words], Words], float] = {
            self._crop: 0.4,
            self._drop_words: 0.3,
            self._replace_words: 0.45,
            self._join_another: 0.25,
            self._negate: 0.08,
            self._name_something: 0.1,
            self._address_someone: 0.1,
            self._add_face: 0.05,
            self._drop_accents: 0.1,
        }

    def copy(self, text: str) -> str:
        original = words = text.split()
        while words and words == original:
            for change, chance in self._changes.items():
                if self._random.random() < chance:
                    words = change(words)
        return " ".join(words)

    def _crop(self, words: Words) -> Words:
        length = self._random.randint(min(2, len(words)), len(words))
        start = self._random.randint(0, len(words) - length)
        return words[start : start + length]

    def _drop_words(self, words: Words) -> Words:
        return [word for word in words if self._random.random() > 0.15] or words

    def _replace_words(self, words: Words) -> Words:
        return [
            self._random.choice(self._another()) if self._random.random() < 0.15 else word
            for word in words
        ]

    def _join_another(self, words: Words) -> Words:
        joint = self._random.choice([_CONTRASTS.get(self._language, "-"), ".", ","])
        first, second = self._random.sample([words[:12], self._crop(self._another())[:12]], 2)
        return [*first, joint, *second]

    def _negate(self, words: Words) -> Words:
        after_verbs = [at + 1 for at, word in enumerate(words) if word.lower() in _COPULAS]
        at = self._random.choice(after_verbs or range(len(words)))
        return [*words[:at], self._random.choice(_NEGATIONS.get(self._language, "-")), *words[at:]]

    def _name_something(self, words: Words) -> Words:
        """A brand reaches the CNN as `@user` or, if it is not monitored, as an unknown word."""
        names = [at for at, word in enumerate(words) if word.istitle() or word[0] == "@"]
        at = self._random.choice(names or [0])
        made_up = "".join(self._random.choices(_SYLLABLES, k=self._random.randint(2, 3)))
        name = (made_up + self._random.choice(["", "x", "n", "r"])).title()
        return [*words[:at], self._random.choice(["@user", name]), *words[at + 1 :]]

    def _address_someone(self, words: Words) -> Words:
        return ["@user", *words]

    def _add_face(self, words: Words) -> Words:
        return [*words, self._random.choice(_FACES)]

    def _drop_accents(self, words: Words) -> Words:
        parts = unicodedata.normalize("NFD", " ".join(words).replace("ı", "i"))
        return "".join(part for part in parts if not unicodedata.combining(part)).split() or words

    def _another(self) -> Words:
        return self._random.choice(self._pool).split()
