"""The console and the kiosk: a third process, which reaches the door only through its socket."""

from importlib.util import find_spec

from facegate.errors import FacegateError

if not all(map(find_spec, ("cheroot", "flask", "jwt"))):
    from facegate.extras import install_command

    raise FacegateError(
        "the console and the kiosk need more libraries",
        f"run `{install_command('console')}`",
    )
