from pathlib import Path

import pytest

from facegate.daemon.config import load_config
from facegate.errors import FacegateError
from facegate.hardware.recording import play


def refusal(tmp_path, text):
    (tmp_path / "door.toml").write_text(text)
    with pytest.raises(FacegateError) as refused:
        load_config(tmp_path / "door.toml")
    return str(refused.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[relay]\ngpio = 14", "would unlock the door"),
        ("[relay]\ngpio = 15", "would unlock the door"),
        ("[relay]\nactive_low = true", "would hold the door open"),
        ("[relay]\ninverted = true", "would hold the door open"),
        ("[relay]\n[inputs]\nexit = 27\n[trial]\nmode = 'shadow'", "GPIO 27 is both"),
        ("[speaker.phrases]\nturn_lef = 'Links'", "turn_left"),
        ("[panel]\n[relay]", "are the panel's"),
        ("[panel]\n[inputs]\nexit = 17", "are the panel's"),
        ("[panel]\n[rules]\nmode = 'face'", "no card"),
        ("[panel]\n[rules]\nmode = 'pin+face'", "no card"),
        ("[panel]\n[[readers]]\ntype = 'usb'\ndevice = 'x'", "the card's bits"),
        ("[panel]\n[[readers]]\ntype = 'osdp'", "its own adapter"),
    ],
)
def test_an_unsafe_or_mistyped_setting_is_refused_with_the_reason(tmp_path, text, words):
    assert words in refusal(tmp_path, text)


@pytest.mark.parametrize(
    "source",
    ["rtsp://ann:hunter2@cam/live", "HTTP://cam/video?pwd=hunter2", "ann:hunter2@cam/live"],
)
def test_a_network_camera_is_refused_without_its_password(tmp_path, source):
    with pytest.raises(FacegateError) as played:
        play(tmp_path / Path(source))
    for message in (refusal(tmp_path, f'[camera]\nsource = "{source}"'), str(played.value)):
        assert "network cameras" in message
        assert "hunter2" not in message
