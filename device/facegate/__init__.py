"""Face verification for doors and offline kiosks.

The names here load on first use, so that `import facegate` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from facegate.errors import FaceError, FacegateError
from facegate.version import VERSION

if TYPE_CHECKING:
    from facegate.api import PublicVerifier as Verifier
    from facegate.vision.photos import read_image

__all__ = ["FaceError", "FacegateError", "Verifier", "read_image"]
__version__ = VERSION

_HEAVY = {
    "Verifier": ("facegate.api", "PublicVerifier"),
    "read_image": ("facegate.vision.photos", "read_image"),
}


def __getattr__(name: str) -> object:
    if name not in _HEAVY:
        raise AttributeError(f"module 'facegate' has no attribute {name!r}")
    module, attribute = _HEAVY[name]
    return getattr(import_module(module), attribute)
