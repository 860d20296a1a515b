import io

import cv2
import numpy as np
import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from facegate import FaceError, read_image
from facegate.vision.photos import list_photos
from tests.support.faces import scene

ORIENTATION = 0x0112


def sideways(photo, path, **options):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    photo.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif.tobytes(), **options)


def sixteen_bits(photo, path):
    Image.fromarray(np.asarray(photo.convert("L")).astype(np.uint16) * 257).save(path)


SAVERS = {
    "sideways.jpg": sideways,
    "sideways.heic": sideways,
    "sideways.webp": sideways,
    "plain.heic": lambda photo, path: photo.save(path),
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
    register_heif_opener()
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


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF"])
def test_a_truncated_photo_is_refused_by_name(faces, tmp_path, kind):
    register_heif_opener()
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
