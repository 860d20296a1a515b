"""Spoken prompts: espeak-ng renders each phrase once, and aplay plays it.

Both run as child processes of the speaker's own thread, so the door never waits for a sound.
"""

import io
import os
import re
import subprocess
import threading
import time
import wave
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

from facegate.hardware.errors import HardwareError
from facegate.hardware.events import PartKind, Sink
from facegate.hardware.part_thread import WAKE_EVERY, PartThread
from facegate.hardware.phrases import GUIDANCE, PHRASES
from facegate.hardware.settings import SpeakerSettings

GUIDANCE_DELAY = 0.7  # Seconds. Most attempts are over by then, and hear only their outcome.
_STALE_AFTER = 3.0  # A phrase that could not be played by then would mislead.
_TIMEOUT = 10.0  # For rendering or playing one phrase.
_MAX_RECORDING_BYTES = 2 * 2**20
_POLL_SECONDS = 0.05
_INSTALL = "run `sudo apt install espeak-ng alsa-utils`"


class Speaker(Protocol):
    """A loudspeaker that says the phrases of `PHRASES`."""

    def say(self, phrase: str) -> None:
        """Say the phrase so named, in place of any that is waiting. Never blocks.

        A name that has no phrase says nothing.
        """

    def close(self) -> None: ...


class AlsaSpeaker:
    """A speaker on an ALSA device. A fault arrives as a `PartStatus`, and never stops the door."""

    def __init__(self, settings: SpeakerSettings, sink: Sink) -> None:
        self._settings = settings
        self._sounds: dict[str, bytes] = {}
        self._latest = ("", 0.0)  # A phrase, and when it was asked for.
        self._asked = threading.Event()
        self._thread = PartThread("speaker", PartKind.SPEAKER, sink, self._serve)

    def say(self, phrase: str) -> None:
        self._latest = (phrase, time.monotonic())
        self._asked.set()

    def close(self) -> None:
        self._thread.close()

    def _serve(self, thread: PartThread) -> None:
        self._sounds = self._sounds or _render(self._settings)
        playback, said = _Playback(self._settings.device, _silence()), None  # It proves the device.
        try:
            while not thread.stopping:
                self._asked.clear()
                if not (playing := playback.running()):
                    thread.report(None)
                phrase, asked_at = latest = self._latest
                age = time.monotonic() - asked_at
                waiting = latest is not said and age < _STALE_AFTER and phrase in self._sounds
                if waiting and not (phrase in GUIDANCE and (playing or age < GUIDANCE_DELAY)):
                    playback.stop()
                    said, playback = latest, _Playback(self._settings.device, self._sounds[phrase])
                self._asked.wait(_POLL_SECONDS if waiting or playing else WAKE_EVERY)
        finally:
            playback.stop()


def speakers_present(cards: Path = Path("/proc/asound")) -> dict[str, str]:
    """The name of each sound card that can play, by its `device` for [speaker].

    `plughw` converts espeak-ng's format, as `hw` does not. A Pi's HDMI ports need more converting,
    which their `sysdefault` does. This reads the kernel's lists, so it needs no aplay or device.
    """
    try:
        listed, streams = ((cards / name).read_text(errors="replace") for name in ("cards", "pcm"))
    except FileNotFoundError:
        return {}
    found = {}
    for number, card, name in re.findall(r"^ ?(\d+) \[(\S+) *\]: .*? - (.*)", listed, re.M):
        if playing := re.search(rf"^0*{number}-(\d+): .* : playback", streams, re.M):
            plug = f"plughw:CARD={card},DEV={int(playing[1])}"
            found[f"sysdefault:CARD={card}" if card.startswith("vc4hdmi") else plug] = name
    return found


def try_speaker(settings: SpeakerSettings) -> None:
    """Render every phrase and play silence, raising whatever is wrong."""
    _render(settings)
    playback = _Playback(settings.device, _silence())
    while playback.running():
        time.sleep(_POLL_SECONDS)


class _Playback:
    """One run of aplay."""

    def __init__(self, device: str, sound: bytes) -> None:
        self._device = device
        self._deadline = time.monotonic() + _TIMEOUT
        with TemporaryFile() as file:  # A pipe would fill, and hold this thread up.
            file.write(sound)
            file.seek(0)
            try:
                self._process = subprocess.Popen(
                    ["aplay", "--quiet", "--file-type=wav", f"--device={device}"],
                    stdin=file,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                )
            except FileNotFoundError:
                raise HardwareError("aplay is not installed", _INSTALL) from None

    def running(self) -> bool:
        """Whether the sound is still playing. Raises if it could not be played."""
        status = self._process.poll()
        if status == 0 or (status is None and time.monotonic() < self._deadline):
            return status is None
        present = " or ".join(f'"{device}"' for device in speakers_present()) or "that of a speaker"
        raise HardwareError(
            f"nothing plays on {self._device} ({_last_line(self.stop()) or 'no answer'})",
            f"set `device` under [speaker] to {present}, and run `sudo facegate install`",
        )

    def stop(self) -> bytes:
        """End it, and return its complaints."""
        if self._process.stderr is None or self._process.stderr.closed:
            return b""
        self._process.kill()
        return self._process.communicate()[1]


def _render(settings: SpeakerSettings) -> dict[str, bytes]:
    return {name: _sound(settings, name) for name in PHRASES}


def _sound(settings: SpeakerSettings, name: str) -> bytes:
    """A phrase as a WAV file: the site's recording of it, or else espeak-ng's."""
    if settings.recordings:
        folder = Path(settings.recordings)
        if not folder.is_dir():
            raise HardwareError(f"{folder} is not a folder", "correct `recordings` under [speaker]")
        if (file := folder / f"{name}.wav").exists():
            return _recording(file)
    if not (text := settings.phrases.get(name, PHRASES[name]).strip()):
        return _silence()
    try:
        done = subprocess.run(
            ["espeak-ng", "--stdout", "-z", "-v", settings.voice],
            input=text.encode(),
            capture_output=True,
            timeout=_TIMEOUT,
            # Its sound library would otherwise write settings in the door's home, the state folder.
            env={"PATH": os.environ.get("PATH", os.defpath), "HOME": os.devnull},
        )
    except FileNotFoundError:
        raise HardwareError("espeak-ng is not installed", _INSTALL) from None
    except subprocess.TimeoutExpired:
        raise HardwareError("espeak-ng does not finish", "see what loads the Pi") from None
    if done.returncode:
        raise HardwareError(
            f"espeak-ng cannot speak as {settings.voice!r} ({_last_line(done.stderr)})",
            "set `voice` under [speaker] to one that `espeak-ng --voices` lists",
        )
    return done.stdout


def _recording(file: Path) -> bytes:
    """A site's WAV file. Any other kind is refused, since aplay would play it as noise."""
    with file.open("rb") as stream:
        sound = stream.read(_MAX_RECORDING_BYTES + 1)
    try:
        with wave.open(io.BytesIO(sound)) as reader:
            short = reader.getnframes() < 5 * reader.getframerate()
            if short and len(sound) <= _MAX_RECORDING_BYTES:
                return sound
    except (wave.Error, EOFError):
        pass
    raise HardwareError(
        f"{file} is not a short WAV recording", "save it as 16-bit PCM, under 5 seconds long"
    )


def _silence() -> bytes:
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 22_050, 0, "NONE", ""))  # As espeak-ng's own output.
        writer.writeframes(bytes(2_000))
    return sound.getvalue()


def _last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2]
