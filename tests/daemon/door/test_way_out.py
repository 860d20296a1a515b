from facegate.hardware.events import CardRead
from facegate.operations import door


def test_a_card_at_the_way_out_is_noted_and_neither_unlocks_nor_disturbs(start, roster, cast):
    rig = start()
    rig.show(cast["bob"][3])
    rig.door.post(CardRead("1234", way_out=True))
    assert rig.until("left").person == roster.named("alice").id
    assert rig.relay.history == []

    rig.reader.present("5678")
    for card in "1234", "999", "1234":
        rig.door.post(CardRead(card, way_out=True))
    assert rig.until("granted", "denied").event == "granted"

    door.lockdown(roster.state, actor="test")
    rig.door.post(CardRead("5678", way_out=True))
    rig.until("lockdown")
    assert rig.until("left").person == roster.named("bob").id
    rig.stop()
    left = [entry.person for entry in roster.vault.log.entries() if entry.event == "left"]
    assert (len(left), left.count(None)) == (5, 1)
