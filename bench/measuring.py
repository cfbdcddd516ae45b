"""What the benchmarks share: clocks, studies, and ways to run them."""

import gc
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("riskcurve"))
# A child starts from its parent's peak memory, so the command gets a small parent of its own.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def example(name):
    return Path(str(files("riskcurve_cli") / "examples" / f"{name}.toml"))


def run_command(study, folder, *options):
    return [COMMAND, "run", str(study), "-o", str(folder / "out.h5"), "--overwrite", *options]


def call(words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=True, **options)


def peak_megabytes(words):
    return int(call([sys.executable, "-c", PEAK_MEMORY, *words]).stdout) / 1e6


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def processor_seconds(function, *arguments):
    gc.disable()  # one full collection takes longer than many of the calls that are timed
    try:
        start = time.process_time()
        function(*arguments)
        return time.process_time() - start
    finally:
        gc.enable()


def time_ratio(benchmark, subject, reference, rounds=5):
    """The subject's best time over the reference's. They take turns, so that both meet the same load."""
    reference()
    subject()
    times = []
    benchmark.pedantic(subject, setup=lambda: times.append(seconds(reference)), rounds=rounds)
    return benchmark.stats["min"] / min(times)
