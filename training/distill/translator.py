"""Machine translation, for languages with hardly any unlabelled posts."""

import re
from collections.abc import Sequence

import torch
import transformers

from moodwire.training.distill.transformer import PRECISION, by_length, load

_NOT_PROSE = re.compile(r"https?://\S+|\{link\}|\bRT\b|@\w+:?|#")


class Translator:
    def __init__(self, name: str) -> None:
        kind = transformers.AutoModelForSeq2SeqLM
        self._model, self._tokenizer = load(kind, name, dtype=PRECISION)

    def translate(self, prompt: str, texts: Sequence[str]) -> list[str]:
        prompted = [prompt + " ".join(_NOT_PROSE.sub("", text).split()) for text in texts]
        translations = [""] * len(texts)
        with torch.inference_mode():
            for rows, batch in by_length(self._tokenizer, prompted):
                longest = batch["input_ids"].shape[1] * 5 // 4
                ids = self._model.generate(**batch, max_new_tokens=longest, num_beams=1)
                decoded = self._tokenizer.batch_decode(ids.tolist(), skip_special_tokens=True)
                for row, text in zip(rows, decoded, strict=True):
                    translations[row] = text
        return translations
