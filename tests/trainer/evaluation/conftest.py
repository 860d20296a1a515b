import json
import shutil

import pytest

from facegate_trainer.cli.main import main

NAMES = ["=1+1", "<img src=x onerror=alert(1)>", 'Zoë, "Z"', "김민준"]


@pytest.fixture
def few(tmp_path, faces):
    """Eight people, of four photos each, with awkward names."""
    folder = tmp_path / "few"
    for number, photos in enumerate(faces[1:9]):
        person = folder / (NAMES[number] if number < len(NAMES) else f"p{number}")
        person.mkdir(parents=True)
        for place, photo in enumerate(photos[:4], start=1):
            shutil.copy(photo, person / f"{person.name}_{place:04}.png")
    return folder


@pytest.fixture
def evaluate(tmp_path, models, capsys):
    """Runs the command. Returns results.json by name or, if it must fail, the message."""

    def evaluate(*arguments, fails=False):
        words = ["evaluate", *arguments, "--out", tmp_path / "out", "--models", models]
        status = main(list(map(str, words)))
        evaluate.said = "".join(capsys.readouterr())
        assert status == (2 if fails else 0), evaluate.said
        if fails:
            return evaluate.said
        results = json.loads((tmp_path / "out" / "results.json").read_text())
        return {result["name"]: result for result in results}

    return evaluate
