"""What the real daemon logs with a denial, and what is made of it."""

import cv2

from facegate.operations.reports.denials import recent


def test_a_stranger_with_a_card_is_told_from_its_holder_in_a_poor_picture(
    start, roster, cast, tmp_path
):
    blurred = tmp_path / "blurred.png"
    cv2.imwrite(str(blurred), cv2.GaussianBlur(cv2.imread(str(cast["bob"][4])), (0, 0), 3))
    rig, bob = start(), roster.named("bob").id
    for photo in cast["stranger"][3], blurred, cast["alice"][3]:
        rig.show(photo)
        assert rig.present("5678") != "granted"
    rig.stop()
    alice, himself, stranger = recent(roster, bob, actor="test")
    assert (stranger.who, himself.who, alice.who) == ("someone_else", "them", "someone_else")
    assert stranger.score < himself.score < himself.threshold
    assert "blurred" in himself.cause
    assert not any(each.add_photos for each in (alice, himself, stranger))
