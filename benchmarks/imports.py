"""Time and peak memory of `people import`: oversized files, then 100,000 people."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.state import new_roster
from tests.support.workbooks import far_cell, xlsx

# A small parent, since a child's peak memory starts at that of the process that forked it.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{seconds:.1f} s, {used.ru_maxrss // 1024} MB:", (done.stdout + done.stderr)[-120:].strip())
"""


def staff(count):
    rows = (f"Person {n},E{n},{8_000_000 + n},2030-01-31,staff\n" for n in range(count))
    return ("name,employee id,card,valid until,groups\n" + "".join(rows)).encode()


def main():
    with tempfile.TemporaryDirectory() as folder, new_roster(Path(folder, "state")) as roster:
        for name, make in {
            "million.csv": lambda: staff(1_000_000),
            "bomb.xlsx": lambda: xlsx([], " " * 2**27),
            "sparse.xlsx": far_cell,
            "100000.csv": lambda: staff(100_000),
        }.items():
            (path := Path(folder, name)).write_bytes(make())
            print(name, flush=True)
            command = ["-m", "facegate", "--state", roster.state, "people", "import", path]
            subprocess.run([sys.executable, "-c", METER, sys.executable, *command], check=True)


if __name__ == "__main__":
    main()
