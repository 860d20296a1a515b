"""The first paper's bank at full size, and `evaluate` on folders of up to 10,000 photos."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from facegate_trainer.learning.codebook import codebook
from facegate_trainer.learning.momentum_bank import train_with_momentum
from facegate_trainer.learning.people import People
from facegate_trainer.recipe import load_recipe
from scripts.fixtures import FACES, MODELS


def full_size_bank():
    """200 clients of three photos, in 199 dimensions. The work does not depend on the values."""
    random, labels = np.random.default_rng(0), np.repeat(np.arange(200), 3)
    vectors = random.normal(size=(200, 199))[labels] + random.normal(0, 0.3, (600, 199))
    start, used = time.perf_counter(), time.process_time()
    code = codebook(200, 511, random)
    bank = train_with_momentum(
        People(vectors.astype("f4"), labels), code, load_recipe("ecoc-2001").bank
    )
    seconds, used = time.perf_counter() - start, time.process_time() - used
    hidden = np.tanh(np.tensordot(vectors.astype("f4"), bank.hidden, 1) + bank.hidden_bias)
    wrong = (((hidden * bank.output).sum(axis=1) + bank.output_bias > 0) != code[labels]).mean()
    print(f"511 MLPs of 199-35-2: {seconds:.1f} s ({used:.1f} s of CPU), {wrong:.2%} of bits wrong")


def crowd(folder, photos):
    """People of eight photos each. They are the same few faces over again, so only time counts."""
    albums = [sorted(person.iterdir()) for person in sorted(FACES.iterdir())]
    for person in range(photos // 8):
        (folder / str(person)).mkdir(parents=True)
        album = albums[person % len(albums)]
        for number in range(8):
            (folder / str(person) / f"{number}.png").symlink_to(album[number % len(album)])
    return folder


def evaluate(folder, out, recipe):
    """Seconds before and after the photos have been read, and the peak of all its processes."""
    program = Path(sys.executable).with_name("facegate-trainer")
    words = [program, "evaluate", folder, "--out", out, "--models", MODELS, "--recipe", recipe]
    start, read, peak, said = time.perf_counter(), None, 0, b""
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    os.set_blocking(process.stderr.fileno(), False)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.NoSuchProcess:
            continue
        said += process.stderr.read() or b""
        if read is None and b"Enrolling" in said:
            read = time.perf_counter()
        time.sleep(0.05)
    assert process.returncode == 0, said + (process.stderr.read() or b"")
    return read - start, time.perf_counter() - read, peak


def main():
    full_size_bank()
    print("recipe      photos      claims  read and train  the rest  per million claims  memory")
    for recipe in sys.argv[1:] or ["ecoc-2001"]:
        for photos in (2_500, 10_000):
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "out")
                before, after, peak = evaluate(crowd(Path(scratch, "people"), photos), out, recipe)
                with (out / "scores.csv").open("rb") as stream:
                    claims = sum(1 for _ in stream) - 1
            print(
                f"{recipe:<11}{photos:>7,}{claims:>12,}{before:>14.1f} s{after:>8.1f} s"
                f"{after / claims * 1e6:>18.1f} s{peak / 2**20:>6.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
