import json

import pytest

from facegate.cli.main import main
from facegate.hardware import vitals
from tests.support.faces import write_frames
from tests.support.state import new_roster, on_disk


@pytest.fixture
def bench(tmp_path, verifier, capsys):
    state, config = tmp_path / "state", tmp_path / "door.toml"
    with new_roster(state, verifier.bundle):
        pass
    config.write_text('[camera]\nsource = "frames"\nfps = 120\n')

    def bench(*words):
        before = on_disk(state)
        options = ["--config", config, "--seconds", 0.05, *words]
        status = main(["--state", str(state), "bench", *map(str, options)])
        assert on_disk(state) == before
        return status, *capsys.readouterr()

    return bench


def stages(report):
    assert all(0 < stage["median_ms"] <= stage["p95_ms"] for stage in report["stages"])
    assert min(report["frames_per_second"], report["peak_memory_mb"]) > 0
    return {stage["name"] for stage in report["stages"]}


def test_photos_time_the_whole_way_of_a_frame(bench, faces):
    report = json.loads(bench(faces[1][0].parent, "--json")[1])
    assert (report["source"], report["notes"]) == ("photos", [])
    assert {"detect", "mesh", "represent", "score", "new frame", "tracked frame"} <= stages(report)
    assert "doorway, frozen" in stages(report)


def test_the_camera_is_used_when_someone_is_at_it(bench, faces, tmp_path):
    write_frames(tmp_path / "frames", faces[1][:1], 4)
    report = json.loads(bench("--json")[1])
    assert report["source"] == "camera"
    assert report["camera_frames_per_second"] > 0


def test_with_no_camera_it_times_the_networks_and_says_so(bench):
    assert {"detector", "embedder", "every network"} <= stages(json.loads(bench("--json")[1]))
    status, table, _ = bench()
    assert status == 0
    for words in ("networks alone", "frames a second", "memory", "temperature", "throttling"):
        assert words in table


def test_bad_input_is_named(bench, tmp_path):
    for words, cause in [([tmp_path], "no photos"), (["--seconds", "nan"], "--seconds")]:
        status, _, error = bench(*words)
        assert (status, cause in error) == (2, True)


def test_power_comes_from_a_sensor_or_is_said_to_be_unknown(bench, monkeypatch):
    monkeypatch.setattr(vitals, "power_sensor", lambda: None)
    report = json.loads(bench("--json")[1])
    assert report["watts_at_rest"] is report["joules_per_entry"] is None
    assert report["processor_seconds_per_entry"] > 0
    assert "no sensor" in bench()[1]

    monkeypatch.setattr(vitals, "power_sensor", lambda: vitals.PowerSensor("ina219", lambda: 4.0))
    report = json.loads(bench("--json", "--seconds", 0.3)[1])
    assert report["joules_per_entry"] == pytest.approx(4 * 3 / report["frames_per_second"], 0.05)
    assert "4.00 W at rest" in bench("--seconds", 0.3)[1]
