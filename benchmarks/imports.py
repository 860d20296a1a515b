"""Processor time and peak memory of `people import`: oversized files, then 100,000 people."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.state import new_roster
from tests.support.workbooks import far_cell, xlsx

# A small parent, since a child's peak memory starts at that of the process that forked it.
METER = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
seconds = used.ru_utime + used.ru_stime
print(f"{seconds:.1f} s, {used.ru_maxrss // 1024} MB:", (done.stdout + done.stderr)[-80:].strip())
"""


def staff(count):
    rows = (f"Person {n},E{n},{8_000_000 + n},2030-01-31,staff\n" for n in range(count))
    return ("name,employee id,card,valid until,groups\n" + "".join(rows)).encode()


def workbook(count):
    return xlsx([line.split(",") for line in staff(count).decode().splitlines()])


FILES = {
    "million.csv": lambda: staff(1_000_000),
    "bomb.xlsx": lambda: xlsx([], " " * 2**27),
    "sparse.xlsx": far_cell,
    "100000.csv": lambda: staff(100_000),
    "100000.xlsx": lambda: workbook(100_000),
}


def main():
    for name in sys.argv[1:] or FILES:
        with tempfile.TemporaryDirectory() as folder, new_roster(Path(folder, "state")) as roster:
            (path := Path(folder, name)).write_bytes(FILES[name]())
            print(name, flush=True)
            command = ["-m", "facegate", "--state", roster.state, "people", "import", path]
            subprocess.run([sys.executable, "-c", METER, sys.executable, *command], check=True)


if __name__ == "__main__":
    main()
