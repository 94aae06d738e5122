"""sentence-transformers, the usual way to run the default model. Brains installs it, so it runs beside us."""

import subprocess
import sys
from time import perf_counter

from benchmarks.speed.data import MODEL
from benchmarks.speed.job import Figures, Job, expect

ENCODE_ONCE = f"""
import sys
from sentence_transformers import SentenceTransformer
print(len(SentenceTransformer({MODEL!r}, device="cpu", local_files_only=True).encode(sys.argv[1])))
"""


def cold(job: Job) -> Figures:
    command = [sys.executable, "-c", ENCODE_ONCE, job.data.queries[0]]
    started = perf_counter()
    output = subprocess.check_output(command)
    seconds = perf_counter() - started
    expect("dimensions", int(output), job.data.dimension)
    return {"seconds": seconds}


def embedding(job: Job) -> Figures:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MODEL, device="cpu", local_files_only=True)
    texts = [note.text for note in job.data.notes(0, job.sizes.texts)]
    model.encode(job.data.queries[:10])
    started = perf_counter()
    vectors = model.encode(texts)
    seconds = perf_counter() - started
    expect("vectors", vectors.shape, (len(texts), job.data.dimension))
    return {"rate": len(texts) / seconds}


def fetch(job: Job) -> Figures:
    """Download the model if need be, so that no timed trial asks the network."""
    from sentence_transformers import SentenceTransformer

    try:
        SentenceTransformer(MODEL, device="cpu", local_files_only=True)
    except OSError:
        SentenceTransformer(MODEL, device="cpu")
    return {}


TRIALS = {"cold": cold, "embedding": embedding, "fetch": fetch}
