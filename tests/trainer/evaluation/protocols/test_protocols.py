from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facegate.errors import FacegateError
from facegate_trainer.dataset.photos import Photo
from facegate_trainer.evaluation.protocols.banca import banca
from facegate_trainer.evaluation.protocols.databases import muct
from facegate_trainer.evaluation.protocols.labels import with_eyes, with_labels
from facegate_trainer.evaluation.protocols.lausanne import lausanne
from facegate_trainer.evaluation.protocols.lists import listed
from facegate_trainer.evaluation.protocols.pairs import pairs


def photo(person, number, **labels):
    name = f"{person}/{person}_{number:04}.jpg"
    return Photo(Path(name), person, name, labels)


def crowd(*sizes):
    return [photo(f"p{who}", each + 1) for who, size in enumerate(sizes) for each in range(size)]


def tally(experiment, chosen=True):
    """The number of claims by group and by whether they are genuine."""
    groups = np.array(experiment.groups)[experiment.claims.group]
    chosen = np.broadcast_to(chosen, len(groups))
    return Counter(zip(groups[chosen].tolist(), experiment.genuine[chosen].tolist(), strict=True))


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return tmp_path / "file"

    return write


def test_a_database_shaped_like_xm2vts_gets_the_lausanne_protocols_own_counts():
    experiment = lausanne(crowd(*[8] * 295))
    assert len(experiment.training) == 600
    assert tally(experiment) == {
        ("evaluation", True): 600,
        ("evaluation", False): 40_000,
        ("test", True): 400,
        ("test", False): 112_000,
    }


@given(st.lists(st.integers(1, 12), min_size=2, max_size=20), st.integers(-5, 5))
def test_lausanne_keeps_photos_and_impostors_apart_in_any_folder(sizes, seed):
    experiment = lausanne(crowd(2, 3, *sizes), seed)
    claims, owners, genuine = experiment.claims, experiment.owners, experiment.genuine
    evaluation, test = (claims.group == group for group in (0, 1))
    sets = [set(experiment.training), set(claims.probe[evaluation]), set(claims.probe[test])]
    assert sum(map(len, sets)) == len(set.union(*sets)) == len(experiment.photos)
    impostors = [set(owners[claims.probe[each & ~genuine]]) for each in (evaluation, test)]
    people = [set(owners[experiment.training]), *impostors]
    assert sum(map(len, people)) == len(set.union(*people))
    assert set(owners[experiment.impostors]) == impostors[0]


@pytest.mark.parametrize("sizes", [(8, 8, 8), (9, 1, 1, 1, 1)])
def test_too_small_a_folder_says_what_it_needs(sizes):
    with pytest.raises(FacegateError, match="at least four people"):
        lausanne(crowd(*sizes))


def test_a_folder_with_too_many_claims_is_refused_before_they_are_made():
    with pytest.raises(FacegateError, match="over 50,000,000 claims"):
        lausanne(crowd(*[3] * 12_000))


def test_banca_with_informed_attacks_gets_bancas_own_counts():
    photos = [photo(f"w{who}", 1, group="world") for who in range(30)]
    for group in ("g1", "g2"):
        for who in range(26):
            for session in range(1, 13):
                labels = {"group": group, "session": f"{session:02}"}
                for number, claimed in enumerate((who, (who + session) % 26)):
                    name, claims = f"{group}-{who}", f"{group}-{claimed}"
                    photos.append(photo(name, 2 * session + number, claims=claims, **labels))
    experiment = banca(photos)
    assert list(experiment.training) == list(range(30))
    assert {len(client.enrolment) for client in experiment.clients} == {1}
    for name, times in {"Mc": 1, "Ud": 1, "Ua": 1, "P": 3}.items():
        counts = tally(experiment, experiment.claims_by(experiment.conditions[name]))
        assert (counts["g1", True], counts["g2", False]) == (78 * times, 104 * times)


def test_banca_chooses_groups_and_never_tests_the_world():
    sessions = ("enrol", "Controlled", "adverse")
    experiment = banca(
        [
            photo(f"p{who}", at, session=each)
            for who in range(12)
            for at, each in enumerate(sessions)
        ]
    )
    assert list(experiment.conditions) == ["Mc", "Ua", "P"]
    assert tally(experiment) == {
        ("g1", True): 6,
        ("g1", False): 12,
        ("g2", True): 6,
        ("g2", False): 12,
    }
    assert not set(experiment.owners[experiment.training]) & set(experiment.pairs.actual)
    with pytest.raises(FacegateError, match="no `session` label"):
        banca(crowd(*[3] * 12))


def test_pairs_fall_into_their_folds_and_the_rest_train(write):
    text = "2\t1\r\np0\t1\t2\r\np0\t1\tp1\t2\r\np2 2 1\r\np1 1 p2 1\r\n\r\n"
    experiment = pairs(crowd(2, 2, 2, 2), write(text))
    enrolled = [experiment.clients[client].enrolment[0] for client in experiment.claims.client]
    assert (enrolled, experiment.claims.probe.tolist()) == ([0, 0, 5, 2], [1, 3, 4, 4])
    assert experiment.claims.group.tolist() == [0, 0, 1, 1]
    assert experiment.training == [6, 7]
    one_block = pairs(crowd(2, 2, 2), write("2\np0 1 2\np1 1 2\np0 1 p1 1\np1 1 p2 1"))
    assert set(tally(one_block).values()) == {1}


def test_pairs_that_lack_a_photo_can_be_left_out_and_are_counted(write):
    text = "2 2\np0 1 2\np0 1 9\np0 1 p1 2\np9 1 p0 1\np2 2 1\np2 9 1\np1 1 p2 1\np1 2 p2 1"
    experiment = pairs(crowd(2, 2, 2), write(text), skip_missing=True)
    assert experiment.claims.group.tolist() == [0, 0, 1, 1, 1]
    assert "5 of the 8 pairs" in experiment.note


def test_people_who_are_set_aside_take_no_part():
    experiment = lausanne(crowd(*[4] * 6, *[1] * 10), set_aside=True)
    aside = Counter(experiment.owners[experiment.untested].tolist())
    assert sorted(aside.values()) == [1] * 5 + [4] * 3
    assert not aside.keys() & {*experiment.pairs.actual, *experiment.pairs.claimed}
    assert lausanne(crowd(*[4] * 6)).untested == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not in LFW's pairs format"),
        ("10 300\np0 1 2\n", "has 1 pairs.*6000"),
        ("1\np0 1 2\np0 1\n", "line 3: a pair is"),
        ("1\np0 1 9\np0 1 p1 1\n", "line 2: there is no photo p0/p0_0009"),
    ],
)
def test_a_wrong_pairs_file_names_the_line(write, text, message):
    with pytest.raises(FacegateError, match=message):
        pairs(crowd(2, 2), write(text))


LIST = """Our protocol
Image;Person;Role;Group;Claims;Camera
a1.png;ann;enrol;;;left
b1.png;bob;Enroll;;;left
a2.png;ann;probe;evaluation;;left
c1.png;cy;probe;evaluation;;right
c1.png;cy;impostor;;;right
b2.png;bob;probe;test;*;right
d1.png;di;probe;Test;ann;right
"""


@pytest.fixture
def folder(tmp_path):
    for name in ("a1", "a2", "b1", "b2", "c1", "d1"):
        (tmp_path / f"{name}.png").touch()
    return tmp_path


def test_a_list_spells_out_the_claims(folder, write):
    experiment = listed(folder, write(LIST))
    assert tally(experiment) == {
        ("evaluation", True): 1,
        ("evaluation", False): 2,
        ("test", True): 1,
        ("test", False): 2,
    }
    assert (experiment.training, experiment.impostors, experiment.tested) == ([0, 1], [3], [1])
    assert experiment.photos[3].labels == {"camera": "right"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a2.png", "a1.png", "a1.png is a probe and also trains or enrols"),
        ("a2.png", "a9.png", "line 5: there is no image"),
        ("Enroll", "gallery", "line 4: the role is `gallery`"),
        ("Test;ann", "test;eve", "line 9: eve is claimed"),
        (";evaluation;", ";test;", "at least two"),
        ("bob;probe;test;*", "bob;probe;test;ann", "`test` has no genuine claims"),
        ("c1.png;cy;impostor", "c1.png;di;impostor", "line 7: an earlier line"),
    ],
)
def test_a_wrong_list_names_the_cause(folder, write, old, new, message):
    with pytest.raises(FacegateError, match=message):
        listed(folder, write(LIST.replace(old, new)))


def test_labels_apply_by_person_or_by_image(write):
    text = (
        "person,image,Sex,Light\np0,,f,\n,p1\\P1_0002.JPG,,dim\n,p0_0001.jpg,,lit\n,gone.jpg,,lit\n"
    )
    assert [each.labels for each in with_labels(crowd(2, 2), write(text))] == [
        {"sex": "f", "light": "lit"},
        {"sex": "f"},
        {},
        {"light": "dim"},
    ]
    with pytest.raises(FacegateError, match="labels none of the photos"):
        with_labels(crowd(2, 2), write("image,sex\nother.jpg,f\n"))


def test_a_file_name_that_fits_two_photos_is_refused(write):
    photos = [Photo(Path(), person, f"{person}/1.pgm") for person in ("s1", "s2")]
    with pytest.raises(FacegateError, match=r"line 2: several photos are called 1\.pgm"):
        with_labels(photos, write("image,sex\n1.pgm,f\n"))


def test_eyes_are_put_in_order_and_hidden_ones_left_to_the_mesh(write):
    header = "image;left_x;left_y;right_x;right_y\n"
    first, second = with_eyes(
        crowd(2), write(header + "p0_0001.jpg;60,5;41;30;40\np0_0002.jpg;0;0;9;9")
    )
    assert first.eyes.tolist() == [[30, 40], [60.5, 41]]
    assert second.eyes is None
    for unclear in ("nan", "1,210"):
        with pytest.raises(FacegateError, match=f"line 2: left_x is `{unclear}`"):
            with_eyes(crowd(2), write(f"{header}p0_0001.jpg;{unclear};1;2;3"))


def test_muct_is_labelled_from_its_file_names(tmp_path):
    (tmp_path / "007").mkdir()
    for name in ("qa", "qb", "qd", "qe", "ra", "rb"):
        (tmp_path / "007" / f"i007{name}-fn.jpg").touch()
    sessions = [each.labels["session"] for each in muct(tmp_path)]
    assert sessions == ["enrol", "adverse", "enrol", "controlled", "degraded", "adverse"]
