"""The command, on real faces."""

import csv
import re
import shutil

import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_curve

from facegate import read_image
from facegate_trainer.networks.sources import default_network


def rows(tmp_path):
    with (tmp_path / "out" / "scores.csv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_papers_recipes_and_baselines_need_no_flags(evaluate, faces, tmp_path):
    baselines = ["lda-euclidean", "lda-correlation", "lda-gradient", "lda-svm", "org-svm"]
    names = ["ecoc-2001", "lda-2001", *baselines]
    results = evaluate(faces[0][0].parents[1], *(f"--recipe={name}" for name in names))
    assert list(results) == names
    assert all(0 <= result["eer"] < 0.2 and result["hter"] < 0.3 for result in results.values())
    assert results["ecoc-2001"]["eer"] <= results["lda-2001"]["eer"]
    assert results["ecoc-2001"]["identification"] > 0.8
    assert len(results["ecoc-2001"]["decisions"]) == 2 * 2 * 7

    tested = [row for row in rows(tmp_path) if row["group"] == "test"]
    genuine = np.array([row["genuine"] == "1" for row in tested])
    for column, result in (
        ("lda-2001", results["lda-2001"]),
        ("lda-2001 (float)", results["lda-2001"]["float"]),
    ):
        far, accepted, _ = roc_curve(genuine, np.float64([row[column] for row in tested]).clip(-99))
        assert result["eer"] == pytest.approx(np.maximum(far, 1 - accepted).min())
    assert any(row["lda-2001"] != row["lda-2001 (float)"] for row in tested)


def test_a_bundle_scores_and_decides_as_the_door_does(
    evaluate, few, bundle_path, verifier, tmp_path
):
    result = evaluate(few, "--model", bundle_path)[bundle_path.name]
    assert (result["threshold"], result["float"], result["far"]) == (verifier.threshold, None, 0)
    assert result["network"] == default_network()
    for row in rows(tmp_path)[::9]:
        claimed, probe = (row[column].removeprefix("'") for column in ("claimed", "probe"))
        enrolment = sorted((few / claimed).iterdir())[:3:2]
        template = verifier.enrol([verifier.sample(read_image(path)) for path in enrolment])
        score = verifier.scores([verifier.sample(read_image(few / probe))], template.model[None])
        assert float(row[bundle_path.name]) == pytest.approx(score.item(), abs=1e-4)


def test_the_report_stands_alone_and_names_stay_text(evaluate, few, bundle_path, tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text(
        "person,<b>team</b>\n" + "".join(f"p{at},<i>{at % 2}</i>\n" for at in range(4, 8))
    )
    (few / "p4" / "p4_0009.png").write_text("not a photo")
    cv2.imwrite(str(few / "p5" / "p5_0009.png"), np.full((99, 99), 128, np.uint8))
    result = evaluate(few, "--model", bundle_path, "--labels", labels)[bundle_path.name]
    assert set(result["labels"]["<b>team</b>"]) == {"<i>0</i>", "<i>1</i>"}
    assert result["refusals"].keys() <= {"unreadable", "no_face"}
    assert result["failure_to_acquire"] > 0

    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert all(
        address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert page.count("data:image/svg+xml") == 2
    assert page.count("data:image/jpeg") >= 12
    assert "&lt;img src=x" in page
    assert not re.search("<img src=x|<i>|<b>team", page)
    assert {row["person"] for row in rows(tmp_path)} >= {
        "'=1+1",
        "<img src=x onerror=alert(1)>",
        'Zoë, "Z"',
        "김민준",
    }
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "out").iterdir()} == {0o600}


def test_features_are_kept_only_where_asked_and_follow_the_photos(evaluate, few, faces, tmp_path):
    def scores(*options):
        evaluate(few, "--recipe", "lda-euclidean", *options)
        return [row["lda-euclidean"] for row in rows(tmp_path)]

    fresh = scores()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["few", "out"]
    assert scores("--cache", tmp_path / "cache") == fresh
    assert scores("--cache", tmp_path / "cache") == fresh
    assert "Reading" not in evaluate.said
    shutil.copy(faces[12][0], few / "p4" / "p4_0004.png")
    assert scores("--cache", tmp_path / "cache") != fresh
    assert "Reading 1 photos" in evaluate.said


def test_supplied_eyes_stand_in_for_a_face_that_is_not_found(evaluate, few, tmp_path):
    for path in few.glob("*/*4.png"):
        upside_down = cv2.flip(cv2.imread(str(path)), 0)
        cv2.imwrite(str(path), upside_down[40:75])
    with (tmp_path / "eyes.csv").open("w", encoding="utf-8") as stream:
        placed = ([path.name, 28, 20, 62, 20] for path in few.glob("*/*4.png"))
        csv.writer(stream).writerows([["image", "left_x", "left_y", "right_x", "right_y"], *placed])
    options = few, "--recipe", "org-svm"
    assert evaluate(*options)["org-svm"]["frr"] == 1
    assert evaluate(*options, "--eyes", tmp_path / "eyes.csv")["org-svm"]["failure_to_acquire"] == 0


def test_blurred_clients_fail_to_enrol_unless_the_gates_are_off(evaluate, few, bundle_path):
    for path in [*few.glob("p4/*"), *few.glob("p5/*"), *few.glob("p6/*"), *few.glob("p7/*")]:
        cv2.imwrite(str(path), cv2.GaussianBlur(cv2.imread(str(path)), (0, 0), 2))
    assert evaluate(few, "--model", bundle_path)[bundle_path.name]["failure_to_enrol"] > 0
    assert (
        evaluate(few, "--model", bundle_path, "--no-gates")[bundle_path.name]["failure_to_enrol"]
        == 0
    )


def test_pairs_and_spoofs(evaluate, few, live_bundle_path, tmp_path):
    (tmp_path / "pairs.txt").write_text("2 1\np4 1 2\np4 1 p5 1\np6 1 2\np6 1 p7 1\n")
    options = "--pairs", tmp_path / "pairs.txt", "--spoofs", few / "p5"
    (result,) = evaluate(few, "--model", live_bundle_path, *options).values()
    assert (result["protocol"], result["genuine"], result["impostor"], result["eer"]) == (
        "pairs",
        2,
        2,
        0,
    )
    # These are grey photographs, none of which should pass for a live face.
    assert (result["spoof"]["apcer"], result["spoof"]["bpcer"]) == (0, 1)
    assert "APCER" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_mistakes_are_named(evaluate, few, bundle_path, tmp_path):
    assert "is not a folder" in evaluate(tmp_path / "missing", fails=True)
    assert "ecoc-2001" in evaluate(few, "--recipe", "ecoc", fails=True)
    assert "no spoof check" in evaluate(few, "--model", bundle_path, "--spoofs", few, fails=True)
    for path in few.glob("*/*[34].png"):
        path.unlink()
    assert "cannot train lda-2001: LDA needs" in evaluate(few, "--recipe", "lda-2001", fails=True)
