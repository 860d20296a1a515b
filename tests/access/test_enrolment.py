import pytest
from msgspec.structs import replace

from facegate.access import commands
from facegate.access import messages as ev
from facegate.access.decision import Cardholder, Invited
from facegate.access.reasons import Alarm, EnrolmentOutcome
from facegate.access.rules import Mode
from facegate.hardware.events import CardRead
from tests.support.policy import MONDAY_NOON, Bench

CODE = "31415926"
NEW = Cardholder(id="new", has_face=False, invited=Invited("first", MONDAY_NOON + 3600))
ORDER = commands.Enrol("new", "attended", actor="hub:sam")


class Door(Bench):
    def __init__(self, member=NEW, **options):
        super().__init__(member, **options)

    def answer(self, request):
        found = super().answer(request)
        return replace(found, pin_right=request.code == CODE) if request.code else found

    def agree(self):
        self.card("new")
        self.pin(CODE)
        self.pin("1")

    def gather(self, reason=None):
        number = self.of(ev.GatherFace)[-1].attempt
        self.send(ev.GatheredFace(number, () if reason else (b"face",), "bundle", reason))
        return number

    @property
    def ended(self):
        return self.of(ev.EnrolmentEnded)[-1].outcome


@pytest.mark.parametrize("mode", Mode)
def test_card_code_and_consent_lead_to_a_submission_and_open_nothing(mode):
    door = Door(mode=mode)
    door.agree()
    door.send(ev.FaceInView(1))
    number = door.gather()
    [sent] = door.of(ev.SubmitEnrolment)
    assert (sent.person, sent.invitation, sent.code) == ("new", "first", CODE)
    assert [each.prompt for each in door.of(ev.Prompt)] == ["enter_code", "agree", "look", "wait"]
    assert door.logged == ["consent_given", "enrolment_started", "enrolment_submitted"]
    assert not door.of(ev.StartCapture)
    door.send(ev.EnrolmentResult(number, EnrolmentOutcome.ENROLLED, Cardholder(id="new")))
    assert not door.relay


@pytest.mark.parametrize(
    ("outcome", "held", "told"),
    [
        (EnrolmentOutcome.ENROLLED, Cardholder(id="new"), "enrolment_ready"),
        (EnrolmentOutcome.ENROLLED, Cardholder(id="new", suspended=True), "enrolment_done"),
        (EnrolmentOutcome.ENROLLED, None, "enrolment_done"),
        (EnrolmentOutcome.PENDING, Cardholder(id="new"), "enrolment_pending"),
        (EnrolmentOutcome.REFUSED, Cardholder(id="new"), "enrolment_refused"),
        (None, None, "storage_fault"),
    ],
)
def test_they_hear_that_they_can_come_in_only_if_the_door_would_admit_them(outcome, held, told):
    door = Door()
    door.agree()
    door.send(ev.EnrolmentResult(door.gather(), outcome, held))
    assert door.ended == told


def test_nobody_is_told_to_come_in_by_a_door_whose_camera_has_just_failed():
    door = Door()
    door.agree()
    number = door.gather()
    door.send(ev.Fault(Alarm.CAMERA, "gone"))
    door.send(ev.EnrolmentResult(number, EnrolmentOutcome.ENROLLED, Cardholder(id="new")))
    assert door.ended == "enrolment_done"


LONG = "3141592653589793"


class Keypad(Door):
    """A door at which the long code finds the member."""

    def answer(self, request):
        found = NEW if request.pin == LONG else None
        return ev.LookUpResult(request.attempt, self.changed or found, True)

    changed = None


@pytest.mark.parametrize("mode", Mode)
def test_a_long_code_needs_no_card(mode):
    door = Keypad(mode=mode)
    door.pin(LONG)
    door.pin("1")
    door.gather()
    [sent] = door.of(ev.SubmitEnrolment)
    assert (sent.person, sent.code, door.relay) == ("new", LONG, [])
    assert [each.prompt for each in door.of(ev.Prompt)] == ["agree", "look", "wait"]


def test_a_long_code_never_stands_for_a_pin():
    door = Keypad(mode=Mode.PIN_FACE)
    door.changed = Cardholder(id="new", has_pin=True)
    door.pin(LONG)
    assert door.of(ev.Decided)[-1].reason == "unknown_pin"


def test_guesses_at_long_codes_are_judged_five_seconds_apart_and_raise_the_alarm():
    door = Keypad()
    for guess in range(100):
        door.pin(10**15 + guess)
        door.wait(0.5)
    assert len(door.of(ev.LookUp)) <= 5 + 50 / 5
    assert Alarm.GUESSING in door.policy.context.alarms


def test_guessing_locks_out_even_the_right_code():
    door = Door()
    for guess in range(5):
        door.card("new")
        door.pin(guess)
        assert door.ended == "wrong_code"
    door.agree()
    assert "locked_out" in [each.reason for each in door.of(ev.Decided)]
    assert not door.of(ev.GatherFace)


def test_a_picture_counts_as_a_failure_and_nothing_is_submitted():
    door = Door()
    door.agree()
    door.gather("not_live")
    assert (door.of(ev.SaveFailures)[-1].count, door.of(ev.SubmitEnrolment)) == (1, [])


@pytest.mark.parametrize("refuse", [lambda door: door.pin("2"), lambda door: door.wait(31)])
def test_without_consent_the_camera_gathers_nothing(refuse):
    door = Door()
    door.card("new")
    door.pin(CODE)
    refuse(door)
    assert (door.ended, door.of(ev.GatherFace)) == ("no_consent", [])


@pytest.mark.parametrize(
    ("member", "options", "reason"),
    [
        (replace(NEW, suspended=True), {}, "suspended"),
        (replace(NEW, of_this_door=False), {}, "wrong_door"),
        (replace(NEW, invited=Invited("first", MONDAY_NOON)), {}, "invitation_expired"),
        (replace(NEW, invited=replace(NEW.invited, submitted=True)), {}, "enrolment_pending"),
        (NEW, {"trusted": False}, "clock_untrusted"),
        (NEW, {"memory": {"lockdown": True}}, "lockdown"),
        (NEW, {"memory": {"failures": None}}, "not_enrolled"),
    ],
)
def test_who_may_not_begin(member, options, reason):
    door = Door(member, **options)
    door.card("new")
    assert (door.outcome, door.of(ev.Prompt)) == (reason, [])


def test_someone_who_starts_later_may_enrol_now():
    door = Door(replace(NEW, visit=(MONDAY_NOON + 60, MONDAY_NOON + 120)))
    door.agree()
    assert door.of(ev.GatherFace)


def test_a_code_that_is_cancelled_while_it_is_typed_is_refused():
    door = Door()
    door.card("new")
    door.members["new"] = replace(NEW, invited=None)
    door.pin(CODE)
    assert door.ended == "revoked"


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (CardRead("bob"), "interrupted"),
        (commands.LockDown(actor="sam"), "lockdown"),
        (ev.Fault(Alarm.CAMERA, "gone"), "camera_fault"),
    ],
)
def test_a_manager_hears_of_an_interruption_and_a_late_face_is_dropped(event, reason):
    door = Door()
    door.send(ORDER)
    door.send(event)
    door.gather()
    assert [(each.face.reason, each.face.samples) for each in door.of(ev.SubmitEnrolment)] == [
        (reason, ())
    ]
    assert door.of(ev.StopCapture)


def test_a_manager_does_not_interrupt_someone_who_is_coming_in():
    door = Door()
    door.card("bob")
    door.send(ORDER)
    door.face("bob")
    assert (door.outcome, door.of(ev.GatherFace)) == ("accepted", [])
