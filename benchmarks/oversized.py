"""The processor time and peak memory that it takes to refuse oversized input."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from facegate.formats.toml_io import MAX_TOML_BYTES

_FILM = """
import cv2, numpy, sys
video = cv2.VideoWriter(sys.argv[1], cv2.VideoWriter.fourcc(*sys.argv[2]), 5, (7680, 4320))
for _ in range(3):
    video.write(numpy.zeros((4320, 7680, 3), numpy.uint8))
video.release()
"""
_PLAY = """
import pathlib, sys
from facegate.errors import FacegateError
from facegate.hardware.recording import play
try:
    play(pathlib.Path(sys.argv[1]))
except FacegateError as error:
    sys.exit(str(error))
"""


def measure(path, *arguments):
    with subprocess.Popen([sys.executable, *arguments, path], stderr=subprocess.PIPE) as child:
        said = child.stderr.read().decode().replace(str(path), "it").strip()
        used = os.wait4(child.pid, 0)[2]
    seconds, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
    print(f"{path.name:<18} {seconds:5.2f} s {megabytes:4.0f} MB  {said[:70]}")


def main():
    tables = "".join(f"[{n:04x}.b.c.d.e.f.g.h]\n" for n in range(MAX_TOML_BYTES // 21))
    texts = {
        "dotted-key.toml": "a." * 20_000 + "a = 1",
        "most-tables.toml": tables,
        "nested.toml": "a = " + "[" * 100_000,
        "quotes.toml": ',"' * (MAX_TOML_BYTES // 2),
        "large.toml": "# padding\n" * 2_000_000,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            (path := Path(folder, name)).write_text(text)
            measure(path, "-m", "facegate", "--state", folder, "run", "--config")
        for name, codec in ("8k.mp4", "mp4v"), ("8k.avi", "MJPG"):
            subprocess.run([sys.executable, "-c", _FILM, Path(folder, name), codec], check=True)
            measure(Path(folder, name), "-c", _PLAY)


if __name__ == "__main__":
    main()
