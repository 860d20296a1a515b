import json

import pytest

from facegate_trainer.cli.main import main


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
