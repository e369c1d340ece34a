"""The Keras engine beside the CPU one: do they agree, and at which batch size does each win?

Run from the checkout, on a machine with a GPU: .venv/bin/python -m benchmarks.engines
"""

import time
import timeit
from functools import partial

from benchmarks.tweets import real_tweets
from moodwire.models.artifact import read_model
from moodwire.models.engines import choose_engine
from moodwire.models.registry import SHIPPED
from moodwire.models.vocabulary import Vocabulary
from moodwire.training.pieces import encode

BATCH_SIZES = (1, 100, 1_000, 2_000, 10_000, 50_000)


def main() -> None:
    _, model = read_model(SHIPPED)
    print(f"--device auto chooses {type(choose_engine(model, 'auto')).__name__}")
    cpu, gpu = choose_engine(model, "cpu"), choose_engine(model, "gpu")
    cpu.warm()
    started = time.perf_counter()
    gpu.warm()
    print(f"Warming the Keras engine: {time.perf_counter() - started:.1f} s")

    texts, vocabulary = [tweet["text"] for tweet in real_tweets(100_000)], Vocabulary(model.pieces)
    pieces = encode(texts, model.cleaning, vocabulary)
    on_cpu, on_gpu = cpu.predict(pieces), gpu.predict(pieces)
    same = (on_cpu.argmax(axis=1) == on_gpu.argmax(axis=1)).mean()
    print(f"Same label: {same:.2%}; largest difference: {abs(on_cpu - on_gpu).max():.3f}")
    for size in BATCH_SIZES:
        batch = encode(texts[:size], model.cleaning, vocabulary)
        cpu_rate, gpu_rate = (
            size / min(timeit.repeat(partial(engine.predict, batch), number=1, repeat=7))
            for engine in (cpu, gpu)
        )
        print(f"Batch of {size:,}: CPU {cpu_rate:,.0f}, GPU {gpu_rate:,.0f} posts a second")


if __name__ == "__main__":
    main()
