import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_importing_facegate_loads_nothing_heavy():
    code = "import facegate, sys; print(*{'numpy', 'cv2', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_one_module_imports_the_interpreter():
    sources = [*(ROOT / "device").rglob("*.py"), *(ROOT / "trainer").rglob("*.py")]
    importers = [path.name for path in sources if ".interpreter import" in path.read_text()]
    assert importers == ["runtime.py"]


def test_no_two_classes_share_a_name():
    sources = [*(ROOT / "device").rglob("*.py"), *(ROOT / "trainer").rglob("*.py")]
    names = Counter(
        name for path in sources for name in re.findall(r"^class _?(\w+)", path.read_text(), re.M)
    )
    assert names["Roster"] == 1
    assert [name for name, count in names.items() if count > 1] == []
