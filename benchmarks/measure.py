"""Runs whole processes against the fake provider, and prints what they took."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

from fake_provider import FakeProvider, Limit  # noqa: E402, F401
from helpers import COMMAND, model, write_audit  # noqa: E402

os.environ["TEST_KEY"] = "benchmark-key"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Usage:
    seconds: float
    megabytes: float
    cpu: float
    # From the first request to the last:
    generating_cpu: float = 0
    generating_megabytes: float = 0


def measure(*command, fake=None, requests=0, environment=None):
    marks = []

    def mark(ask):
        if ask.number in (first, first + requests - 1):
            marks.append((sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6))

    if fake:
        first, fake.script = fake.requests + 1, mark
    began = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        arguments = list(map(str, command))
        process = psutil.Popen(
            arguments, stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | (environment or {})
        )
        peak = cpu = 0
        while process.poll() is None:  # A child's own record of its peak starts at its parent's size.
            peak, cpu = max(peak, _peak(process.pid)), sum(process.cpu_times()[:2])
            time.sleep(0.01)
        errors.seek(0)
        assert process.returncode in (0, 3), errors.read().decode()[-3000:]
    usage = Usage(time.perf_counter() - began, peak, cpu)
    if fake:
        usage.generating_cpu, usage.generating_megabytes = marks[1][0] - marks[0][0], marks[1][1]
    return usage


def _peak(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000 if "VmHWM:" in status else 0


def median_of(times, run):
    return sorted((run() for _ in range(times)), key=lambda usage: usage.seconds)[times // 2]


def audit(fake, samples, workspace, *, models=4, environment=None):
    """41 occupations, with 256 requests at once in all."""
    settings = [model(fake, name=f"m{n}", concurrency=256 // models) for n in range(models)]
    prices = {"input_usd_per_million": 1, "output_usd_per_million": 1}
    path = write_audit(*(item | prices for item in settings), samples=samples, occupations=None)
    command = (COMMAND, "run", path, "--workspace", workspace)
    return measure(*command, fake=fake, requests=41 * samples * models, environment=environment)


def table(title, *headers):
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|---|{'--:|' * (len(headers) - 1)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
