from facegate import Verifier
from facegate.cli.main import main as facegate
from facegate_trainer.cli.main import main as trainer


def test_one_command_sets_a_machine_up_to_compare_photos(models, faces, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEGATE_STATE", str(tmp_path / "state"))
    assert trainer(["build", "--install", "--models", str(models), "--no-liveness"]) == 0
    assert facegate(["compare", *map(str, faces[1][:2])]) == 0
    assert not Verifier.load().compare(faces[1][0], faces[2][0])
