"""Prints the CPU-seconds that a transformer takes for a file of posts, sorted into even batches.

python benchmarks/peers/teacher.py MODEL_FOLDER FILE

It imports nothing of ours, so any Python with torch and transformers will do. The time depends on
the architecture alone, so weights that were never fine-tuned will do too.
"""

import json
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

_BATCH = 16

folder, path = sys.argv[1:]
torch.set_num_threads(1)
tokenizer = AutoTokenizer.from_pretrained(folder)
network = AutoModelForSequenceClassification.from_pretrained(folder, num_labels=3).eval()
texts = sorted((json.loads(line)["text"] for line in Path(path).read_bytes().splitlines()), key=len)
with torch.inference_mode():
    network(**tokenizer(["Warming up"], return_tensors="pt"))
    started = time.process_time()
    for first in range(0, len(texts), _BATCH):
        network(**tokenizer(texts[first : first + _BATCH], padding=True, return_tensors="pt"))
print(time.process_time() - started)
