"""What the real daemon logs with a denial, and what is made of it."""

from concurrent.futures import ThreadPoolExecutor

import cv2

from facegate.operations.reports.denials import recent
from facegate.vault import LogFilter
from tests.support.waiting import wait_until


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
    assert (stranger.who, alice.who) == ("someone_else", "someone_else")
    assert himself.who != "someone_else"  # On dlib, so much blur leaves no likeness to go by.
    assert max(stranger.score, himself.score) < himself.threshold
    assert "blurred" in himself.cause
    assert not any(each.add_photos for each in (alice, himself, stranger))


def test_a_new_card_that_the_console_asked_for_is_not_denied(start, roster, cast):
    rig = start()
    rig.show(cast["alice"][3])

    def read(card):
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(rig.client.read_card)
            wait_until(lambda: rig.door._controller.policy.transactions.card_awaited)
            rig.reader.present(card)
        wait_until(lambda: not rig.door._controller.policy.transactions.card_awaited)
        return reading.result()

    assert read("4711") == "4711"
    assert read("1234") == "1234"
    rig.until("granted")  # A member who comes by meanwhile gets in as ever.
    assert rig.present("4711") == "unknown_card"
    rig.stop()
    logged = roster.vault.log.entries(LogFilter(events=("card_read", "granted", "denied")))
    assert [entry.event for entry in logged] == ["card_read", "granted", "denied"]
