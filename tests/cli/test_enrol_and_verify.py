"""`init`, `enrol` and `verify`, through the command, on real faces."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter

from facegate.records import Roster
from tests.support.command import Facegate
from tests.support.state import on_disk, sql


@pytest.fixture
def ada(facegate, people):
    facegate.ok("enrol", "Ada", *people[0][:3], "--card", "1234")
    return people[0]


def test_verify_exits_0_for_a_match_1_for_none_and_2_if_it_cannot_judge(
    facegate, ada, people, tmp_path
):
    assert "liveness is not checked" in facegate.ok("verify", "ada", ada[3]).out
    stranger = facegate.run("verify", "Ada", "--json", people[1][0])
    assert (stranger.status, stranger.json["judged"], stranger.json["match"]) == (1, True, False)
    Image.new("RGB", (640, 480), "white").save(tmp_path / "wall.jpg")
    (tmp_path / "cut.png").write_bytes(ada[3].read_bytes()[:900])
    for name, reason in {
        "wall.jpg": "no_face",
        "cut.png": "unreadable",
        "no.jpg": "unreadable",
    }.items():
        result = facegate.run("verify", "Ada", tmp_path / name, "--json")
        assert (result.status, result.json["reason"]) == (2, reason)
        assert "score" not in result.json
        assert name in result.err
    assert "did you mean 'Ada'" in facegate.refused("verify", "Ad", ada[3])
    facegate.ok("people", "add", "Bo")
    assert "no face enrolled" in facegate.refused("verify", "Bo", ada[3])


def test_verify_takes_its_false_accept_rate_from_a_config(facegate, ada, tmp_path):
    (config := tmp_path / "door.toml").write_text("[face]\nfalse_accept_rate = 0.01\n")
    usual = facegate.ok("verify", "Ada", ada[3], "--json").json
    lax = facegate.ok("verify", "Ada", ada[3], "--json", "--config", config).json
    assert lax["threshold"] < usual["threshold"]


def test_photos_as_phones_save_them_match(facegate, ada, tmp_path):
    photo = Image.open(ada[3]).convert("RGB").resize((368, 448), Image.Resampling.BICUBIC)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    photo.rotate(90, expand=True).save(tmp_path / "sideways.jpg", exif=sideways)
    photo.save(tmp_path / "scan.tif", compression="tiff_lzw")
    photo.convert("CMYK").save(tmp_path / "cmyk.jpg", progressive=True)
    Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257).save(
        tmp_path / "16.png"
    )
    photo.quantize().save(tmp_path / "palette.png")
    photo.convert("RGBA").save(tmp_path / "alpha.png")
    photo.save(tmp_path / "web.webp")
    photo.resize((6300, 7668), Image.Resampling.NEAREST).save(tmp_path / "48-megapixels.jpg")
    saved = [path for path in tmp_path.iterdir() if path.is_file()]
    assert [facegate.run("verify", "Ada", path).status for path in saved] == [0] * 8


def test_a_folder_with_clutter_and_other_alphabets(facegate, people, tmp_path):
    (folder := tmp_path / "김민준 é").mkdir()
    for name, photo in zip(["하나.PNG", "été.Png", "3.png"], people[0], strict=False):
        shutil.copy(photo, folder / name)
    for name in ("Thumbs.db", ".DS_Store", "._3.png", "notes.txt"):
        (folder / name).write_bytes(b"clutter")
    result = facegate.ok("enrol", "김민준 é", folder)
    assert ("from 3 photos" in result.out, result.err) == (True, "")
    assert list(facegate.people()) == ["김민준 é"]
    assert "no photos" in facegate.refused("enrol", "Bo", tmp_path)


def test_poor_photos_are_never_enrolled(facegate, people, tmp_path):
    photo = Image.open(people[0][0])
    photo.resize((368, 448)).filter(ImageFilter.GaussianBlur(9)).save(blurred := tmp_path / "b.png")
    photo.resize((46, 56)).save(tiny := tmp_path / "tiny.png")
    assert "b.png: the face is blurred" in facegate.refused("enrol", "Ada", blurred, "--card", "1")
    assert "tiny.png: the face is too small" in facegate.refused("enrol", "Ada", tiny)
    assert facegate.people() == {}
    result = facegate.ok("enrol", "Ada", blurred, *people[0][:2])
    assert "Left out" in result.err
    assert "from 2 photos" in result.out


def test_photos_of_two_people_are_refused_by_name(facegate, people):
    assert str(people[1][0]) in facegate.refused("enrol", "Ada", *people[0][:2], people[1][0])
    assert facegate.people() == {}


def test_a_face_is_enrolled_once_unless_a_twin_is_allowed(facegate, ada):
    assert "already enrolled as Ada" in facegate.refused("enrol", "Eve", *ada[2:])
    facegate.ok("enrol", "Eve", *ada[2:], "--allow-duplicate")
    (entry,) = facegate.log("--event", "duplicate_allowed")
    assert (entry["person"], entry["details"]) == ("Eve", {"other": facegate.people()["Ada"]["id"]})


def test_add_and_replace(facegate, ada, people):
    assert "--replace" in facegate.refused("enrol", "Ada", ada[3])
    assert "nobody is called" in facegate.refused("enrol", "Bo", "--add", ada[3])
    assert "not the person" in facegate.refused("enrol", "Ada", "--add", people[1][0])
    facegate.ok("enrol", "Ada", "--add", ada[3], "--card", "5")
    facegate.ok("enrol", "Ada", "--replace", *people[1][:3])
    assert facegate.people()["Ada"]["cards"] == ["1234", "5"]
    assert [facegate.run("verify", "Ada", p[3]).status for p in (ada, people[1])] == [1, 0]


def test_templates_swapped_between_people_are_refused(facegate, ada, people, state):
    facegate.ok("enrol", "Eve", *people[1][:3])
    ids = [person["id"] for person in facegate.people().values()]
    where = "WHERE space = 'template' AND name = ?"
    swap = f"UPDATE records SET sealed = (SELECT sealed FROM records {where}) {where}"
    sql(state / "people.db", swap, *reversed(ids))
    assert "changed or damaged" in facegate.refused("verify", "Ada", people[1][3])


def test_removal_leaves_nothing_of_a_person_while_a_door_runs(facegate, people, state):
    with Roster.open(state) as door:
        facegate.ok("enrol", "Ada", *people[0][:3], "--card", "1234")
        rows = door.vault.people_database.run(
            "SELECT sealed FROM records WHERE name = ?", door.named("Ada").id
        )
        pieces = [row[0][at : at + 16] for row in rows for at in range(0, len(row[0]) - 16, 50)]
        assert len([piece for piece in pieces if piece in on_disk(state)]) > 20
        facegate.ok("people", "remove", "Ada")
        disk = on_disk(state)
        assert not any(piece in disk for piece in pieces)
        assert door.by_card("1234") is None
    assert {entry["person"] for entry in facegate.log()} == {None, "(erased)"}
    facegate.ok("log", "--verify")
    facegate.ok("enrol", "Ada again", *people[0][:3], "--card", "1234")


@pytest.mark.parametrize("umask", [0o022, 0o000])
def test_no_state_is_open_to_other_users(state, bundle_path, people, umask):
    before = os.umask(umask)
    try:
        state.mkdir()
        Facegate(state).ok("init", bundle_path)
        with Roster.open(state):
            Facegate(state).ok("enrol", "Ada", people[0][0])
            modes = {path.name: path.stat().st_mode & 0o077 for path in [state, *state.iterdir()]}
    finally:
        os.umask(before)
    assert "people.db-wal" in modes
    assert not any(modes.values())


def test_init_may_be_repeated_and_makes_nothing_of_a_bad_bundle(
    facegate, ada, bundle_path, tmp_path
):
    facegate.ok("init", bundle_path)
    assert list(facegate.people()) == ["Ada"]
    fresh = Facegate(tmp_path / "fresh")
    assert "not a bundle" in fresh.refused("init", ada[0])
    assert "facegate init" in fresh.refused("people", "list")
    assert not fresh.state.exists()
