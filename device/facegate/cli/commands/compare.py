"""`facegate compare`: do two photos show the same person?"""

from pathlib import Path
from typing import Annotated

from facegate.cli.actions import Json
from facegate.cli.shared import print_json
from facegate.errors import FaceError, FacegateError
from facegate.formats.fields import Option

Photo = Annotated[Path, Option(metavar="PHOTO")]


def compare_command(
    state: Path,
    first: Photo,
    second: Photo,
    *,
    bundle: Annotated[Path | None, Option("(default: the installed one)", "FILE")] = None,
    false_accept_rate: Annotated[float | None, Option("(default: the bundle's)", "RATE")] = None,
    json: Json = False,
) -> int:
    """Exits with 0 for a match, 1 for no match, and 2 if it could not judge."""
    from facegate.api import installed_bundle
    from facegate.matching.bundle import Bundle
    from facegate.matching.calibration import one_in
    from facegate.matching.verifier import Verifier

    try:
        chosen = Bundle.read(bundle) if bundle else installed_bundle(state)
        verifier = Verifier(chosen, false_accept_rate=false_accept_rate)
        result = verifier.compare(first, second)
    except FacegateError as error:
        if json:
            reason = error.reason if isinstance(error, FaceError) else "error"
            print_json({"judged": False, "match": False, "reason": reason, "message": str(error)})
        raise
    if json:
        print_json({"judged": True} | vars(result))
    else:
        rate = result.false_accept_rate
        strangers = (
            f"At most {one_in(rate)} pairs of strangers score"
            if rate < 0.5
            else "Strangers often score"
        )
        print(
            f"{'Match' if result else 'No match'}. Score {result.score:.3f}, threshold "
            f"{result.threshold:.3f} for {one_in(verifier.false_accept_rate)} false accepts. "
            f"{strangers} as high."
        )
    return 0 if result else 1
