from facegate.alerts import messages
from facegate.operations.recovery import damage
from tests.support.damage import flip


def test_a_damaged_face_denies_its_owner_alone_and_raises_an_alarm_until_repaired(
    start, roster, cast
):
    rig = start('name = "Front"')
    flip(roster.state, "template", roster.named("alice").id)
    assert rig.present("1234") == "storage_fault"
    assert "1 record (template)" in rig.until("alarm", reason="storage").detail["problem"]
    rig.show(cast["bob"][3])
    assert rig.present("5678") == "granted"
    assert "storage" in rig.client.status().alarms

    damage.repair(roster, actor="test")
    rig.until("alarm_cleared", reason="storage")
    rig.show(cast["alice"][3])
    assert rig.present("1234") == "granted"
    rig.stop()

    alerts = messages.from_entries(roster, roster.vault.log.entries(), names=False)
    told = [(each.door, each.event) for each in alerts if each.alarm == "storage"]
    assert told == [("Front", "alarm"), ("Front", "alarm_cleared")]
