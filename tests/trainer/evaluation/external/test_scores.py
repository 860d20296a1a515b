import shutil
from itertools import product

import numpy as np
import pytest

from facegate.errors import FacegateError
from facegate_trainer.evaluation.external.scores import read_scores

CLAIMS = [("ann", "ann", 0.9), ("ann", "cy", 0.5), ("bob", "bob", 0.25), ("bob", "cy", -0.125)]
FORMATS = {
    "bob.csv": ("probe_subject_id,probe_key,bio_ref_subject_id,score", "{person},x,{claimed},{at}"),
    "four.txt": ("# claimed real probe score", "{claimed} {person} {person}/1.png {at}"),
    "five.txt": ("", "{claimed}\t7\t{person}\t{person}/1.png\t{at}"),
    "two.txt": ("", "{same:d} {at}"),
    "labels.csv": ("Label;Distance", "{same};{distance}"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_scores(tmp_path, name):
    header, line = FORMATS[name]
    lines = [
        line.format(claimed=a, person=b, at=at, same=a == b, distance=str(-at).replace(".", ","))
        for a, b, at in CLAIMS
    ]
    (tmp_path / name).write_text("\n".join([header, *lines]))
    experiment, (scored,) = read_scores([tmp_path / name])
    assert sorted(scored.scores[experiment.genuine]) == [0.25, 0.9]
    assert sorted(scored.scores[~experiment.genuine]) == [-0.125, 0.5]
    assert (scored.caution is None) == ("{claimed}" in line)


def test_a_missing_score_is_a_rejection(evaluate, tmp_path):
    np.savez(tmp_path / "a.npz", genuine=[np.nan, 2, 3, 4], impostor=[0, 1, 0, 1])
    np.savez(tmp_path / "b.npz", scores=[0, 2, 1, 3, 0, 4, 1, 5], labels=[0, 1] * 4)
    a, b = evaluate("--scores", tmp_path / "a.npz", "--scores", tmp_path / "b.npz").values()
    assert (a["eer"], a["accuracy"], b["eer"], b["accuracy"]) == (0.25, 7 / 8, 0, 6 / 8)


def test_our_own_scores_give_the_same_figures_again(evaluate, few, tmp_path):
    (few / "p4" / "p4_0009.png").write_text("not a photo")
    first = evaluate(few, "--recipe", "lda-euclidean", "--recipe", "org-svm")
    again = evaluate("--scores", shutil.copy(tmp_path / "out" / "scores.csv", tmp_path))
    assert list(again) == list(first)
    for name, result in first.items():
        for figure in ("eer", "far", "frr", "genuine", "impostor", "failure_to_acquire"):
            assert again[name][figure] == pytest.approx(result[figure])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,score\n1,0\n1,0\n0,1\n0,1", "if these are distances"),
        ("label,score\n1,1\n1,high", "line 3: `high` is not a number"),
        ("label,score\n1,1\n2,0", "line 3 does not say whether"),
        ("label,score\n1,1\n1,0", "lacks genuine or impostor"),
        ("label;score\n1;1,500\n0;900", "line 2: `1,500` may hold a decimal comma"),
        ("claimed,person,label,score\na.jpg,b.jpg,1,1", "not photos' names"),
        ("a a 1.png 1\na b 2.png 0\na b 0", "line 3 has 3 columns"),
        ("score\n#DIV/0!\n0.5", "line 2: `#DIV/0!` is not a number"),
        ("score\n0.4 (blurred)\n0.5", "line 2"),
        ("score\n0.4?\n0.5", "line 2: `0.4.` is not a number"),
        ("first,second\n1,2", "no header row with `score` or `distance`"),
    ],
)
def test_a_wrong_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "scores").write_text(text)
    with pytest.raises(FacegateError, match=message):
        read_scores([tmp_path / "scores"])


@pytest.mark.parametrize("heading", ["score", "mine"])
@pytest.mark.parametrize("probe", ["", "{person}.png"])
def test_a_missing_genuine_score_is_a_refusal(evaluate, tmp_path, heading, probe):
    rows = [f"claimed,person,probe,{heading}"]
    for claimed, person in product("abcd", repeat=2):
        score = "" if claimed == person == "a" else int(claimed == person)
        rows.append(f"{claimed},{person},{probe.format(person=person)},{score}")
    (tmp_path / "scores.csv").write_text("\n".join(rows))
    [result] = evaluate("--scores", tmp_path / "scores.csv").values()
    assert (result["genuine"], result["frr"], result["refusals"]) == (4, 0.25, {"no_score": 1})
    assert result["failure_to_acquire"] == (1 / 4 if probe else 1 / 16)


@pytest.mark.parametrize(
    ("genuine", "impostor"),
    [
        ("0.9\n0.25\nnan\n", "5e-1\n\n-0.125"),
        ('""\n0,9\n0,25', "My run\n\nScore\n0,5\n-0,125"),
        ("distance\n#N/A\n-0.9\n-0.25", "# From a script\nDistance\n-0.5\n0.125"),
    ],
)
def test_two_plain_files_give_the_genuine_and_the_impostor_scores(tmp_path, genuine, impostor):
    for name, text in ("a.txt", genuine), ("b.txt", impostor), ("impostors.csv", impostor):
        (tmp_path / name).write_text(text)
    np.save(tmp_path / "b.npy", [0.5, -0.125])
    for names in ("a.txt", "b.txt"), ("impostors.csv", "a.txt"), ("a.txt", "b.npy"):
        experiment, (scored,) = read_scores([tmp_path / name for name in names])
        assert sorted(scored.scores[experiment.genuine]) == [-np.inf, 0.25, 0.9]
        assert sorted(scored.scores[~experiment.genuine]) == [-0.125, 0.5]


def test_plain_files_come_as_a_pair_with_the_genuine_first(evaluate, tmp_path):
    (same := tmp_path / "a").write_text("4\n5\n6\n1.5")
    (other := tmp_path / "b").write_text("0\n1\n2\n0")
    assert evaluate("--scores", same, other)["a"]["eer"] == 0.25
    assert evaluate("--scores", same, "--scores", other)["a"]["eer"] == 0.25
    assert "genuine scores first" in evaluate("--scores", other, same, fails=True)
    assert "give two such files" in evaluate("--scores", same, fails=True)
