"""What the speaker says. Each is short, and none tells a bystander why someone was denied."""

# These wait until they have applied for a moment, and never cut another phrase off.
GUIDANCE = {
    "look": "Look at the camera.",
    "no_face": "Look at the camera.",
    "too_few": "Look at the camera.",
    "turned": "Face the camera.",
    "too_dark": "Move into the light.",
    "noisy": "Move into the light.",
    "too_far": "Come closer.",
    "off_centre": "Stand in front of the camera.",
    "covered": "Uncover your face.",
    "eyes_hidden": "Take off dark glasses.",
    "several_faces": "One person at a time.",
    "face_changed": "One person at a time.",
    "blurred": "Hold still.",
    "moving": "Hold still.",
}

PHRASES = {
    **GUIDANCE,
    "enter_pin": "Enter your pin.",
    "turn_left": "Turn your head left.",
    "turn_right": "Turn your head right.",
    "turn_back": "Face the camera.",
    "enter_code": "Enter your enrolment code, then hash.",
    "agree": "To agree to face recognition, press one, then hash.",
    "chin_up": "Lift your chin.",
    "chin_down": "Lower your chin.",
    "wait": "Please wait.",
    "enrolment_ready": "You are enrolled, and can use this door.",
    "enrolment_done": "You are enrolled, but cannot use this door now.",
    "enrolment_pending": "Not confirmed yet. Try your card again later.",
    "enrolment_refused": "You are not enrolled. Please ask for help.",
    "granted": "Come in.",
    "verified": "Thank you.",
    "try_again": "Please try again.",
    "denied": "Access denied.",
    "locked_out": "Too many tries. Please wait.",
    "out_of_service": "Sorry, out of service.",
}
