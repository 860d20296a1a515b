"""The root of the exception tree. Every message names the cause and the remedy."""

from enum import StrEnum


class Remedy(StrEnum):
    """Remedies that name a command's option. Other interfaces look up their own words for each."""

    DATE_ORDER = "write it like 2027-01-31, or import with --date-order"
    MAP_COLUMN = 'say what it holds (--column "HEADING=FIELD"), or use --ignore-column HEADING'
    SHEET = "choose one with --sheet"
    SAME_PEOPLE = (
        "if it is the same person, import with --same-people. If not, give each an external ID of "
        "their own"
    )
    MANY_LEAVERS = "check that the file lists all the staff, and if so add --yes"
    ALLOW_DUPLICATE = (
        "if they are twins or look-alikes, allow the duplicate (--allow-duplicate). The door may "
        "then take one for the other"
    )
    ADD_OR_REPLACE = (
        "add to their enrolment (--add), replace it (--replace), or use another name for another "
        "person"
    )
    RE_ENROL = (
        "to delete their templates and go on, make a backup and use "
        "`facegate bundle install --re-enrol`"
    )


class FacegateError(Exception):
    """Something that the user can put right. Commands print it without a traceback.

    `cause` says what is wrong. `remedy` says what to do, or is empty if the cause already does.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}: {self.remedy}" if self.remedy else self.cause


class BundleError(FacegateError):
    """A bundle is damaged, is signed by a stranger, or does not fit what it was asked to do."""


class Refusal(StrEnum):
    """Why a frame or an enrolment cannot be used. None of these says anything of identity."""

    UNREADABLE = "unreadable"
    NO_FACE = "no_face"
    TOO_DARK = "too_dark"
    TOO_FAR = "too_far"
    OFF_CENTRE = "off_centre"
    SEVERAL_FACES = "several_faces"
    UPSIDE_DOWN = "upside_down"
    COVERED = "covered"
    EYES_HIDDEN = "eyes_hidden"
    TURNED = "turned"
    BLURRED = "blurred"
    MOVING = "moving"
    NOISY = "noisy"
    FROZEN = "frozen"
    NOT_LIVE = "not_live"
    DIFFERENT_PEOPLE = "different_people"
    FACE_CHANGED = "face_changed"
    TOO_FEW = "too_few"

    @property
    def guidance(self) -> str:
        """What to tell the person in front of the camera."""
        return str(FaceError(self))


_GUIDANCE = {
    Refusal.UNREADABLE: ("the image cannot be read", ""),
    Refusal.NO_FACE: ("no face found", "look at the camera"),
    Refusal.TOO_DARK: ("too dark", "add light on the face"),
    Refusal.TOO_FAR: ("the face is too small", "come closer"),
    Refusal.OFF_CENTRE: ("the face is partly outside the picture", "move to the middle"),
    Refusal.SEVERAL_FACES: ("there is more than one face", "show one person alone"),
    Refusal.UPSIDE_DOWN: ("the picture is upside down", "set the camera's rotation"),
    Refusal.COVERED: ("the face is not in full view", "take off any mask and look at the camera"),
    Refusal.EYES_HIDDEN: ("the eyes are hidden", "take off dark glasses"),
    Refusal.TURNED: ("the head is turned too far", "face the camera"),
    Refusal.BLURRED: ("the face is blurred", "come closer, or clean and focus the lens"),
    Refusal.MOVING: ("the face is smeared by movement", "hold still"),
    Refusal.NOISY: ("the picture is grainy", "add light on the face"),
    Refusal.FROZEN: ("the picture is not changing", "check the camera"),
    Refusal.NOT_LIVE: ("this looks like a picture of a face", "stand in good light, an arm away"),
    Refusal.DIFFERENT_PEOPLE: ("the pictures show different people", "use pictures of one person"),
    Refusal.FACE_CHANGED: ("the face changed part-way", "start again, with one person in view"),
    Refusal.TOO_FEW: ("too few usable pictures", "look at the camera for longer"),
}


class FaceError(FacegateError):
    """A frame, or a set of them, is unusable. `reason` is for programs, the message for people."""

    box: tuple[float, float, float] | None = None  # A refused face's centre and side, if found.

    def __init__(self, reason: Refusal, cause: str | None = None, remedy: str = "") -> None:
        super().__init__(*((cause, remedy) if cause else _GUIDANCE[reason]))
        self.args = (reason, cause, remedy)  # What pickle passes to this constructor.
        self.reason = reason

    def about(self, label: str) -> "FaceError":
        """The same error, naming the photo or sample that it concerns."""
        return FaceError(self.reason, f"{label}: {self.cause}", self.remedy)
