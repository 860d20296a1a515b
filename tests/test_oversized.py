"""Oversized input is refused before it is parsed. benchmarks/oversized.py has the cost."""

import cv2
import numpy as np
import pytest

from facegate.errors import FacegateError
from facegate.formats.toml_io import read_toml
from facegate.hardware.recording import play


@pytest.mark.parametrize("part", ["a", ' "a\\"" ', "'.'"])
@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "[[ {} ]]", "x = {{y = 1, {} = 1}}"])
def test_a_long_dotted_key(tmp_path, line, part):
    (path := tmp_path / "door.toml").write_text(line.format(".".join([part] * 20_000)))
    with pytest.raises(FacegateError, match="dotted key"):
        read_toml(path, dict)


def test_dots_in_values_and_comments_are_no_key(tmp_path):
    text = 'a.b.c = "1.2.3.4.5.6.7.8.9.0"  # a.b.c.d.e.f.g.h.i.j\nd = [' + "0.5, " * 50 + "]"
    (path := tmp_path / "door.toml").write_text(text)
    assert len(read_toml(path, dict)["d"]) == 50


def test_an_8k_video(tmp_path):
    path = tmp_path / "8k.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 5, (7680, 4320))
    video.write(np.zeros((4320, 7680, 3), np.uint8))
    video.release()
    with pytest.raises(FacegateError, match="7680 by 4320"):
        play(path)
