import os
import shutil
import time
import wave
from contextlib import ExitStack, closing

import numpy as np
import pytest

from facegate.hardware import speech
from facegate.hardware.settings import SpeakerSettings
from facegate.hardware.speech import AlsaSpeaker
from tests.support.hardware import Heard
from tests.support.waiting import wait_until

# The "sound" of a phrase is its text. One that says "long" plays until it is cut off.
ESPEAK = 'test "$4" != xx || { echo no such voice >&2; exit 1; }; cat'
APLAY = """cd "$(dirname "$0")"
test ! -e unplugged || { echo no such card >&2; exit 1; }
sound=$(tr -d '\\0')
case $sound in RIFF*) ;; *) echo "$sound" >> said ;; esac
case $sound in *long*) exec sleep 60 ;; esac
"""


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.sink = folder, Heard()
        (folder / "said").touch()
        for name, script in (("espeak-ng", ESPEAK), ("aplay", APLAY)):
            (folder / name).write_text(f"#!/bin/sh\n{script}")
            (folder / name).chmod(0o755)

    def open(self, **settings):
        return self.enter_context(closing(AlsaSpeaker(SpeakerSettings(**settings), self.sink)))

    def said(self, count):
        def lines():
            return (self.folder / "said").read_text().splitlines()

        wait_until(lambda: len(lines()) >= count)
        return lines()


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(speech, "_STALE_AFTER", 60)
    with Rig(tmp_path) as rig:
        yield rig


def test_a_turn_cuts_off_the_last_phrase_and_guidance_waits(rig):
    speaker = rig.open(phrases={"turn_left": "-long $(left)"})
    speaker.say("turn_left")
    rig.said(1)
    speaker.say("too_far")
    time.sleep(speech.GUIDANCE_DELAY + 0.2)
    speaker.say("turn_right")
    rig.said(2)
    speaker.say("covered")
    assert rig.said(3) == ["-long $(left)", "Turn your head right.", "Uncover your face."]


def test_a_quick_attempt_hears_only_its_outcome(rig):
    speaker = rig.open()
    speaker.say("look")
    speaker.say("granted")
    assert rig.said(1) == ["Come in."]


def test_an_unplugged_speaker_is_a_fault_and_says_nothing_late(rig, monkeypatch):
    monkeypatch.setattr(speech, "_STALE_AFTER", 0.5)
    (rig.folder / "unplugged").touch()
    speaker = rig.open()
    speaker.say("granted")
    assert "no such card" in rig.sink.next().problem.cause
    (rig.folder / "unplugged").unlink()
    assert rig.sink.next().problem is None
    speaker.say("denied")
    monkeypatch.setattr(speech, "_STALE_AFTER", 60)
    assert rig.said(1) == ["Access denied."]


def test_a_wrong_voice_folder_or_recording_is_named(rig):
    (rig.folder / "granted.wav").write_bytes(b"ID3 an MP3 by another name")
    for settings, words in (
        ({"voice": "xx"}, "no such voice"),
        ({"recordings": str(rig.folder / "typo")}, "not a folder"),
        ({"recordings": str(rig.folder)}, "granted.wav is not a short WAV"),
    ):
        rig.open(**settings)
        assert words in rig.sink.next().problem.cause


@pytest.mark.skipif(
    not (shutil.which("espeak-ng") and shutil.which("aplay")), reason="needs espeak-ng and aplay"
)
def test_real_speech_and_a_recording_reach_alsa(tmp_path, monkeypatch):
    monkeypatch.setattr(speech, "_STALE_AFTER", 60)
    with wave.open(str(tmp_path / "granted.wav"), "wb") as recording:
        recording.setparams((1, 2, 22_050, 0, "NONE", ""))
        recording.writeframes(b"ours" * 500)
    output, sink = tmp_path / "played.raw", Heard()
    output.touch()
    settings = SpeakerSettings(device=f"file:'{output}',raw", recordings=str(tmp_path))
    with closing(AlsaSpeaker(settings, sink)) as speaker:
        speaker.say("turn_left")
        wait_until(lambda: output.stat().st_size > 22_050)  # Half a second.
        assert np.abs(np.fromfile(output, np.int16)).max() > 5_000
        speaker.say("granted")
        wait_until(lambda: b"ours" * 500 in output.read_bytes())
    assert sink.empty()


def test_the_cards_that_can_play_are_offered_by_names_that_convert(tmp_path):
    assert speech.speakers_present(tmp_path) == {}
    (tmp_path / "cards").write_text(
        " 0 [vc4hdmi0       ]: vc4-hdmi - vc4-hdmi-0\n"
        "                      vc4-hdmi-0\n"
        " 1 [C920           ]: USB-Audio - HD Pro Webcam C920\n"
        "                      HD Pro Webcam C920 at usb-xhci-hcd.0-1, high speed\n"
        "11 [Device         ]: USB-Audio - Speaker - USB\n"
        "                      Generic Speaker at usb-xhci-hcd.1-1, full speed\n"
    )
    (tmp_path / "pcm").write_text(
        "00-00: MAI PCM i2s-hifi-0 : MAI PCM i2s-hifi-0 : playback 1\n"
        "01-00: USB Audio : USB Audio : capture 1\n"
        "11-00: USB Audio : USB Audio : capture 1\n"
        "11-01: USB Audio : USB Audio #1 : playback 1 : capture 1\n"
    )
    assert speech.speakers_present(tmp_path) == {
        "sysdefault:CARD=vc4hdmi0": "vc4-hdmi-0",
        "plughw:CARD=Device,DEV=1": "Speaker - USB",
    }
