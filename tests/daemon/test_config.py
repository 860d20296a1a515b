import re
from pathlib import Path

import msgspec
import pytest

from facegate.daemon.config import DoorConfig, load_config
from facegate.errors import FacegateError
from facegate.hardware.settings import PanelSettings

ROOT = Path(__file__).parents[2]
SHIPPED = ROOT / "firmware_config" / "door.toml"


def load(tmp_path, text):
    (tmp_path / "door.toml").write_text(text, encoding="utf-8")
    return load_config(tmp_path / "door.toml")


def test_the_shipped_file_is_the_defaults_and_drives_no_pin():
    assert load_config(SHIPPED) == DoorConfig()


def test_its_comments_are_valid_and_show_the_real_defaults(tmp_path):
    text = re.sub(r"^# (\w+ = |\[\[|\[\w+\]$)", r"\1", SHIPPED.read_text(), flags=re.M)
    (panel,) = re.findall(r"^\[panel\]\n.*?\n\n", text, flags=re.M | re.S)  # It excludes [relay].
    assert load(tmp_path, panel).panel == PanelSettings()
    config = load(tmp_path, text.replace(panel, ""))
    assert config.speaker.recordings == str(tmp_path / "sounds")
    assert (config.rules, config.face, len(config.readers)) == (
        msgspec.structs.replace(DoorConfig().rules, open_hours="Shop"),  # It has no default.
        DoorConfig().face,
        3,
    )


def test_it_mentions_every_key():
    tables = msgspec.structs.astuple(load_config(SHIPPED))
    keys = {key for table in tables for key in getattr(table, "__struct_fields__", ())}
    assert {key for key in keys if f"{key} = " not in SHIPPED.read_text()} == set()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rules]\nunlock_secs = 3", "did you mean `unlock_seconds`"),
        ("liveness = false", r"belongs under \[face\]"),
        ("[rules]\nlockout_after = 6", "<= 5"),
        ("[rules]\nunlock_seconds = nan", "unlock_seconds"),
        ('[rules]\nmode = "card"', "rules.mode: .* choose from"),
        ("[relay]\n[inputs]\nexit = 27", "door.toml: GPIO 27 is both"),
    ],
)
def test_mistakes(tmp_path, text, message):
    with pytest.raises(FacegateError, match=message):
        load(tmp_path, text)


def test_a_recording_is_found_beside_the_file(tmp_path):
    assert load(tmp_path, 'camera.source = "clip.mp4"').camera.source == str(tmp_path / "clip.mp4")
