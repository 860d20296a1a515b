import io
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from facegate import FaceError, read_image
from facegate.vision.photos import list_photos
from tests.support.faces import scene

ORIENTATION = 0x0112
DATA = Path(__file__).with_name("data")


def sideways(photo, path, **options):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif.tobytes(), **options)


def sixteen_bits(photo, path):
    Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257).save(path)


def twelve_bits(photo):
    return np.asarray(photo).astype(np.uint16) * 16


def packed_twelve_bits(photo, path):
    """Two pixels to three bytes, which no library here writes."""
    bits = np.unpackbits(twelve_bits(photo.convert("L")).astype(">u2").view(np.uint8))
    pixels = np.packbits(bits.reshape(-1, 16)[:, 4:]).tobytes()
    tags = {256: photo.width, 257: photo.height, 258: 12, 262: 1, 273: 8, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    header = b"II*\0" + struct.pack("<I", 8 + len(pixels))
    path.write_bytes(header + pixels + struct.pack("<H", len(tags)) + entries + bytes(4))


SAVERS = {
    "sideways.jpg": sideways,
    "sideways.tif": sideways,
    "sideways.png": sideways,
    "sideways.webp": sideways,
    "12-bit.tif": lambda photo, path: cv2.imwrite(str(path), twelve_bits(photo.convert("L"))),
    "12-bit colour.tif": lambda photo, path: cv2.imwrite(str(path), twelve_bits(photo)),
    "12-bit packed.tif": packed_twelve_bits,
    "12-bit.png": lambda photo, path: cv2.imwrite(str(path), twelve_bits(photo.convert("L"))),
    "cmyk.jpg": lambda photo, path: photo.convert("CMYK").save(path),
    "progressive.JPG": lambda photo, path: photo.save(path, progressive=True),
    "16-bit.png": sixteen_bits,
    "palette.png": lambda photo, path: photo.quantize(255).save(path),
    "grey.png": lambda photo, path: photo.convert("L").save(path),
    "alpha.png": lambda photo, path: photo.convert("RGBA").save(path),
    "plain.webp": lambda photo, path: photo.save(path),
    "misnamed.jpg": lambda photo, path: photo.save(path, "PNG"),
    "48 megapixels.jpg": lambda photo, path: photo.resize((8000, 6000)).save(path),
    "김민준 é.png": lambda photo, path: photo.save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_photo_is_the_same_person_however_it_was_saved(verifier, faces, tmp_path, name):
    template = verifier.enrol([verifier.sample(read_image(path)) for path in faces[1][:3]])
    frame = scene(faces[1][3])
    SAVERS[name](Image.fromarray(frame), tmp_path / name)
    plain, saved = (
        verifier.match([verifier.sample(image)], template, liveness=False)
        for image in (frame, read_image(tmp_path / name))
    )
    assert saved.accepted
    assert saved.score == pytest.approx(plain.score, abs=0.06)


def test_colours_come_in_the_order_that_opencv_cameras_give(tmp_path):
    Image.new("RGB", (8, 8), (255, 0, 0)).save(path := tmp_path / "red.png")
    assert read_image(path)[0, 0].tolist() == cv2.imread(str(path))[0, 0].tolist() == [0, 0, 255]


@pytest.mark.parametrize("name", ["quarters.heic", "quarters-sideways.heic"])
def test_a_heic_photo_is_read_upright_and_in_colour(name):
    """The files show red and green above blue and white. The decoder cannot write HEIC."""
    image = read_image(DATA / name)
    assert image.shape == (64, 96, 3)
    quarters = image[16::32, 24::48] > 128
    assert quarters.tolist() == [[[0, 0, 1], [0, 1, 0]], [[1, 0, 0], [1, 1, 1]]]


def test_a_truncated_heic_photo_is_refused():
    with pytest.raises(FaceError, match="cannot read the photo"):
        read_image((DATA / "quarters.heic").read_bytes()[:-40])


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_none_of_its_picture(faces, progressive):
    for seed in range(8):
        photo = Image.fromarray(scene(faces[1][0], seed))
        photo.save(stream := io.BytesIO(), "JPEG", progressive=progressive, quality=90)
        whole = stream.getvalue()
        assert np.array_equal(read_image(whole[:-2]), read_image(whole))
        assert np.array_equal(read_image(whole[:-1]), read_image(whole))
        with pytest.raises(FaceError, match="cannot read"):
            read_image(whole[: len(whole) * (seed + 2) // 10])


def test_a_large_photo_is_shrunk_with_no_seams(tmp_path):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1901, 2500), np.uint8))
    photo.save(path := tmp_path / "large.bmp")
    expected = np.asarray(photo.resize((1600, 1217), Image.Resampling.BILINEAR))
    assert np.abs(read_image(path)[..., 0].astype(int) - expected).max() <= 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("name", "megabytes"), [("phone.png", 250), ("phone.jpg", 60)])
def test_48_megapixels_are_held_in_memory_once_at_most(tmp_path, name, megabytes):
    sideways(Image.new("RGB", (8000, 6000), "grey"), tmp_path / name, compress_level=1)
    program = """
import re, sys
from facegate import read_image
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
assert read_image(sys.argv[1]).shape == (1200, 1600, 3)
print((peak() - before) / 1000)
"""
    assert (
        float(subprocess.check_output([sys.executable, "-c", program, tmp_path / name])) < megabytes
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_truncated_photo_is_refused_by_name(faces, tmp_path, kind):
    Image.fromarray(scene(faces[1][0])).save(stream := io.BytesIO(), kind)
    (path := tmp_path / "cut").write_bytes(stream.getvalue()[: stream.tell() // 2])
    with pytest.raises(FaceError, match=r"cannot read .*cut"):
        read_image(path)


def test_other_unreadable_files_name_their_cause(tmp_path):
    Image.new("1", (12_000, 12_000)).save(tmp_path / "vast.png")
    (tmp_path / "notes.jpg").write_text("not a photo")
    causes = {"vast.png": "128 megapixels", "notes.jpg": "not an image", "gone.jpg": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(FaceError, match=cause):
            read_image(tmp_path / name)


def test_a_folder_gives_its_photos_in_order_and_nothing_else(tmp_path):
    photos = ["2.JPG", "10.jpeg", "Zoë.PNG", "민준.heic"]
    for name in [*photos, "Thumbs.db", ".DS_Store", "._2.JPG", "notes.txt"]:
        (tmp_path / name).touch()
    (tmp_path / "folder.jpg").mkdir()
    assert [path.name for path in list_photos(tmp_path)] == photos
