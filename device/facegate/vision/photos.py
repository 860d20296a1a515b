"""Photo files, however a phone or a camera saved them, as frames."""

import io
import re
import warnings
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from facegate.arrays import Image
from facegate.errors import FaceError, Refusal

FILE_LIMIT = 128 * 2**20
PIXEL_LIMIT = 128_000_000
# A face that the detector can find in a photo this long is already finer than any network's input.
LONGEST_SIDE = 1600

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "avif bmp gif heic heif jfif jpe jpeg jpg pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)
# Pillow knows others, such as EPS, whose decoders are not meant for files from strangers.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "TIFF")


def read_image(source: str | PathLike[str] | bytes) -> Image:
    """A photo, upright, as (height, width, 3) uint8 in B, G, R order.

    One longer than 1,600 pixels is scaled down to that. FaceError says why a file is unreadable.
    """
    return read_scaled(source)[0]


def read_scaled(source: str | PathLike[str] | bytes) -> tuple[Image, float]:
    """As `read_image`, with the factor that takes the file's coordinates to the image's."""
    name = "the photo" if isinstance(source, bytes) else str(source)
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as stream:
                source = stream.read(FILE_LIMIT + 1)
        if len(source) > FILE_LIMIT:
            raise ValueError(f"it is over {FILE_LIMIT // 2**20} MB")
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of odd EXIF and large sizes.
            return _decode(source)
    except PIL.UnidentifiedImageError:
        problem = "it is not an image. Use a JPEG, PNG, HEIC or WebP file"
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        problem = f"{error.strerror}. Check the path"
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        problem = f"{error}. Copy or export it again"
    except PIL.Image.DecompressionBombError:
        problem = f"it is over {PIXEL_LIMIT // 10**6} megapixels. Export a smaller copy"
    raise FaceError(Refusal.UNREADABLE, f"cannot read {name}: {problem}")


def list_photos(place: str | PathLike[str]) -> list[Path]:
    """The photos directly in a folder, in natural order (2 before 10), or the one file named."""
    place = Path(place)
    if place.is_file():
        return [place]
    photos = [
        path
        for path in place.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
    ]
    return sorted(photos, key=_natural)


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name


def _decode(data: bytes) -> tuple[Image, float]:
    formats: tuple[str, ...] = _FORMATS
    if data[4:8] == b"ftyp":  # HEIC or AVIF: libheif is too slow to load for every photo.
        from pillow_heif import register_heif_opener

        register_heif_opener()
        PIL.Image.init()
        formats = tuple({"HEIF", "AVIF"} & PIL.Image.OPEN.keys())
    photo: PIL.Image.Image = PIL.Image.open(io.BytesIO(data), formats=formats)
    if photo.width * photo.height > PIXEL_LIMIT:
        raise PIL.Image.DecompressionBombError
    scale = min(1.0, LONGEST_SIDE / max(photo.size))
    # JPEG can decode straight to a half, a quarter or an eighth of its size.
    photo.draft(None, (max(1, round(photo.width * scale)), max(1, round(photo.height * scale))))
    PIL.ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # 16-bit grey, which `convert` would clip rather than scale.
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    photo = photo.convert("RGB")
    photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE), PIL.Image.Resampling.BILINEAR)
    return cv2.cvtColor(np.asarray(photo), cv2.COLOR_RGB2BGR), scale
