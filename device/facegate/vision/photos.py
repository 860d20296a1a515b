"""Reads photo files, however a phone, a camera or a scanner saved them."""

import io
import re
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from facegate.arrays import Image
from facegate.errors import FaceError, FacegateError, Refusal

MAX_FILE_BYTES = 128 * 2**20
MAX_PIXELS = 128_000_000
# A passport photo on an A4 scan this long still has 50 pixels between the eyes.
MAX_SIDE = 1600

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "avif bmp gif heic heif jfif jpe jpeg jpg pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)
# Pillow knows others, such as EPS, whose decoders are not meant for files from strangers.
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "TIFF", "AVIF")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_ORIENTATION = PIL.ExifTags.Base.Orientation
_BITS = PIL.ExifTags.Base.BitsPerSample
_STRIP_ROWS = 64
_SMALLER = "export a smaller copy"

_Size: TypeAlias = tuple[int, int]
_Box: TypeAlias = tuple[int, int, int, int]


def read_image(source: str | PathLike[str] | bytes, label: str = "") -> Image:
    """A photo, upright, as (height, width, 3) uint8 in B, G, R order.

    One longer than 1,600 pixels is scaled down to that. FaceError says why a file is unreadable,
    and calls it `label` if that is given.
    """
    return read_scaled(source, label)[0]


def read_scaled(source: str | PathLike[str] | bytes, label: str = "") -> tuple[Image, float]:
    """As `read_image`, with the factor that takes the file's coordinates to the image's."""
    try:
        stream = io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")  # noqa: SIM115
        with stream, warnings.catch_warnings(action="ignore"):  # Pillow warns of odd EXIF.
            return _read(stream)
    except FacegateError as error:
        cause, remedy = error.cause, error.remedy
    except PIL.UnidentifiedImageError:
        cause, remedy = "it is not an image", "use a JPEG, PNG, HEIC or WebP file"
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        cause, remedy = str(error.strerror), "check the path"
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, cv2.error) as error:
        cause, remedy = str(error).strip(), "copy or export it again"
    except PIL.Image.DecompressionBombError:
        cause, remedy = f"it is over {MAX_PIXELS // 10**6} megapixels", _SMALLER
    except MemoryError:
        cause, remedy = "there is not enough memory", _SMALLER
    name = label or ("the photo" if isinstance(source, bytes) else str(source))
    raise FaceError(Refusal.UNREADABLE, f"cannot read {name}: {cause}", remedy)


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


def _read(stream: BinaryIO) -> tuple[Image, float]:
    if not stream.seekable():  # A pipe.
        stream = io.BytesIO(stream.read(MAX_FILE_BYTES + 1))
    if stream.seek(0, io.SEEK_END) > MAX_FILE_BYTES:
        raise FacegateError(f"it is over {MAX_FILE_BYTES // 2**20} MB", _SMALLER)
    stream.seek(0)
    start = stream.read(12)
    stream.seek(0)
    if start[4:8] == b"ftyp" and not start[8:].startswith(b"avi"):
        return _decode_heif(stream)
    try:
        return _decode(stream)
    except OSError:
        stream.seek(0)
        if start.startswith(_JPEG_START) and (whole := _decode_unended_jpeg(stream.read())):
            return whole
        raise


def _decode(stream: BinaryIO) -> tuple[Image, float]:
    photo = PIL.Image.open(stream, formats=_FORMATS)
    scale = _scale(photo.size)
    # JPEG can decode straight to a half, a quarter or an eighth of its size.
    photo.draft(None, _scaled(photo.size, scale))
    if photo.format == "TIFF" and np.max(photo.getexif().get(_BITS, 1)) > 8:
        return _decode_deep_tiff(stream), scale
    photo.load()
    if photo.mode.startswith("I"):
        small = _shrink_array(np.asarray(photo))
    else:
        small = _shrink(photo.size, photo.crop)
    small.getexif()[_ORIENTATION] = photo.getexif().get(_ORIENTATION, 1)
    PIL.ImageOps.exif_transpose(small, in_place=True)
    return cv2.cvtColor(np.asarray(small), cv2.COLOR_RGB2BGR), scale


def _decode_heif(stream: BinaryIO) -> tuple[Image, float]:
    """Not through the Pillow plugin, which holds the whole picture twice. libheif turns it."""
    import pi_heif  # Too slow to load for every photo.

    photo = pi_heif.open_heif(stream)
    scale = _scale(photo.size)
    return cv2.cvtColor(np.asarray(_shrink_array(np.asarray(photo))), cv2.COLOR_RGB2BGR), scale


def _decode_deep_tiff(stream: BinaryIO) -> Image:
    """Pillow would keep the top 8 of 16 bits of colour: nearly black, from a 12-bit camera."""
    stream.seek(0)
    data = np.frombuffer(stream.read(), np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError("it is damaged, or an unusual kind of TIFF")
    return np.array(_shrink_array(pixels))


def _decode_unended_jpeg(data: bytes) -> tuple[Image, float] | None:
    """A JPEG that lacks only its end marker, or None if it lacks part of the picture too.

    The picture is whole if it comes out the same whatever bytes are put after it.
    """
    first, second = (
        _decode(io.BytesIO(data.removesuffix(b"\xff") + filler * 64 + _JPEG_END))
        for filler in (b"\x00", b"\xa5")
    )
    return first if np.array_equal(first[0], second[0]) else None


def _scale(size: _Size) -> float:
    if size[0] * size[1] > MAX_PIXELS:
        raise PIL.Image.DecompressionBombError
    return min(1.0, MAX_SIDE / max(size))


def _scaled(size: _Size, scale: float) -> _Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrink(size: _Size, strip: Callable[[_Box], PIL.Image.Image]) -> PIL.Image.Image:
    """A picture at no more than MAX_SIDE, built from strips so as never to copy all of it."""
    (width, height), target = size, _scaled(size, _scale(size))
    if target == size:
        return strip((0, 0, width, height)).convert("RGB")
    small, rows = PIL.Image.new("RGB", target), height / target[1]
    for top in range(0, target[1], _STRIP_ROWS):
        count = min(_STRIP_ROWS, target[1] - top)
        start, stop = top * rows, min((top + count) * rows, height)
        # The filter reaches one row of the result beyond the strip on each side.
        first, last = max(int(start - rows) - 1, 0), min(int(stop + rows) + 2, height)
        part = strip((0, first, width, last)).convert("RGB")
        region = 0, start - first, width, stop - first
        small.paste(
            part.resize((target[0], count), PIL.Image.Resampling.BILINEAR, region), (0, top)
        )
    return small


def _shrink_array(pixels: NDArray[Any]) -> PIL.Image.Image:
    """As `_shrink`. Samples of over 8 bits are scaled by the bits that the picture really uses."""
    white = 255 if pixels.dtype == np.uint8 else 2 ** max(int(pixels.max()).bit_length(), 1) - 1

    def strip(box: _Box) -> PIL.Image.Image:
        rows = pixels[box[1] : box[3]]
        if pixels.dtype != np.uint8:
            rows = cv2.convertScaleAbs(rows.astype(np.float32), alpha=255 / white)
        return PIL.Image.fromarray(rows)

    return _shrink((pixels.shape[1], pixels.shape[0]), strip)
