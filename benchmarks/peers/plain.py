"""The plain stack: Faust's `take()`, `langdetect.detect`, and Keras's `predict` on our network.

python -m benchmarks.peers.plain BROKER IN_TOPIC OUT_TOPIC
"""

import asyncio
import sys
from typing import Any

import faust
import langdetect
import numpy as np

from moodwire.models.artifact import read_model
from moodwire.models.keras_engine import load_network
from moodwire.models.network import network_inputs
from moodwire.models.registry import SHIPPED
from moodwire.models.vocabulary import Vocabulary
from moodwire.training.pieces import encode

_LONGEST_POST = 64


def language_of(text: str) -> str:
    try:
        return str(langdetect.detect(text))
    except langdetect.LangDetectException:
        return "und"


async def serve(broker: str, source: str, target: str) -> None:
    _, model = read_model(SHIPPED)
    network, vocabulary = load_network(model), Vocabulary(model.pieces)
    app = faust.App(
        source,
        broker=f"kafka://{broker}",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        loop=asyncio.get_running_loop(),
    )
    app.on_first_start = lambda: asyncio.sleep(0)  # it would make a folder for tables here
    results = app.topic(target)

    @app.agent(app.topic(source))
    async def score(stream: Any) -> None:
        async for posts in stream.take(1000, within=0.5):
            pieces = encode([post["text"] for post in posts], model.cleaning, vocabulary)
            ids = pieces.padded(np.arange(len(posts)), _LONGEST_POST)
            rows = network.predict(network_inputs(ids), batch_size=256, verbose=0)
            for post, row in zip(posts, rows, strict=True):
                post["lang"] = language_of(post["text"])
                post["label"] = model.labels[row.argmax()]
                post["probabilities"] = dict(zip(model.labels, row.tolist(), strict=True))
                await results.send(key=post["id"].encode(), value=post)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
