"""What the benchmarks share: timing a command, and printing a Markdown table."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

COREGOV = str(Path(sys.executable).with_name("coregov"))

# A child starts with its parent's peak memory on record, so a small process stands between the
# benchmark and the command. If asked, it also adds up the memory of the command's processes, where
# Linux tells: their proportional set sizes, which count a page that processes share only once. Between
# vfork and exec a child has its parent's command line and its very memory, and is left out.
_WATCHER = """
import glob, os, sys, threading, time

def resident(pid, parent=None):
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            if (command := file.read()) == parent:
                return 0
        with open(f"/proc/{pid}/smaps_rollup") as rollup:
            size = 1024 * sum(int(line.split()[1]) for line in rollup if line.startswith("Pss:"))
        for listing in glob.glob(f"/proc/{pid}/task/*/children"):
            with open(listing) as children:
                size += sum(resident(child, command) for child in children.read().split())
        return size
    except OSError:
        return 0

def watch():
    while True:
        peaks.append(resident(pid))
        time.sleep(0.02)

peaks, start = [], time.perf_counter()
pid = os.posix_spawnp(sys.argv[3], sys.argv[3:], os.environ)
if sys.argv[2] == "True":
    threading.Thread(target=watch, daemon=True).start()
_, status, usage = os.wait4(pid, 0)
wall = time.perf_counter() - start
peak = max([usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), *peaks])
with open(sys.argv[1], "w") as out:
    print(os.waitstatus_to_exitcode(status), wall, usage.ru_utime + usage.ru_stime, peak, file=out)
"""


@dataclass(frozen=True)
class Timing:
    """For a command and all that it starts: median seconds of wall and CPU time, and peak MB."""

    wall: float
    cpu: float
    memory: float

    def cells(self) -> tuple[str, str, str]:
        return f"{self.wall:.2f} s", f"{self.cpu:.2f} s", f"{self.memory:.0f} MB"


def measure(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    runs: int = 5,
    before: Callable[[], object] = lambda: None,
    status: int = 0,
    env: Mapping[str, str] | None = None,
    memory: bool = True,
) -> Timing:
    """Run a command `runs` times with its output discarded, calling `before` untimed ahead of each.

    Watching memory slows a command, so only the first run is watched, and none without `memory`.
    """
    samples = []
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report")
        for run in range(runs):
            before()
            done = subprocess.run(
                [sys.executable, "-S", "-c", _WATCHER, report, str(memory and run == 0), *command],
                cwd=cwd,
                # An installed package has its bytecode, so a checkout may keep its own too.
                env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                check=True,
            )
            exited, wall, cpu, peak = map(float, report.read_text().split())
            if exited != status:
                said = done.stderr.decode(errors="replace")[-2000:]
                raise SystemExit(f"{' '.join(map(str, command))} exited {exited:.0f}, not {status}\n{said}")
            samples.append((wall, cpu, peak / 1e6))
    walls, cpus, peaks = zip(*samples, strict=True)
    return Timing(statistics.median(walls), statistics.median(cpus), peaks[0])


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
