"""Runs the fuzzers of the `fuzz` preset from the seeds that `make test` leaves in build/seeds.

By default each makes a fixed number of mutations from a fixed random seed, which is what CI runs.
With --seconds it searches afresh, and builds on the corpus of earlier searches.
"""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
NAMES = sorted(f.stem.removesuffix("_fuzzer") for f in Path(__file__).parent.glob("*_fuzzer.cpp"))
SHORT_RUN_SEEDS = 300
SHORT_RUN_MUTATIONS = 1000
# Recording where each block was allocated takes much of the time, and a rerun can show it.
ENVIRONMENT = {"ASAN_OPTIONS": "malloc_context_size=0:detect_stack_use_after_return=0"} | os.environ


def in_turns(folder):
    """The seeds of each test file in turn, so that a short run has some on every topic."""
    # A name is that of the test file and then a hash, so the first of a file are a fair sample.
    files = itertools.groupby(sorted(folder.glob("*")), lambda seed: seed.name.rpartition("-")[0])
    turns = itertools.zip_longest(*[list(seeds) for _, seeds in files])
    return [seed for turn in turns for seed in turn if seed]


def fuzz(name, seconds):
    """Prints the outcome, and gives whether it was clean."""
    seeds = in_turns(BUILD / "seeds" / name)[: None if seconds else SHORT_RUN_SEEDS]
    if not seeds:
        print(f"{name}: there are no seeds in {BUILD / 'seeds'}; run `make test` first")
        return False
    found = BUILD / "fuzz" / "found" / name
    (found / "corpus").mkdir(parents=True, exist_ok=True)
    command = [BUILD / "fuzz" / "bin" / f"{name}_fuzzer", f"-artifact_prefix={found}/"]
    command += ["-timeout=60", "-rss_limit_mb=4096", "-entropic=0"]
    if seconds:
        command += [f"-max_total_time={seconds}", found / "corpus"]
    else:
        command += ["-seed=1", f"-runs={len(seeds) + SHORT_RUN_MUTATIONS}"]
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            shutil.copy(seed, folder)
        result = subprocess.run(
            [*command, folder],
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)
    if result.returncode != 0 or done is None:
        print(f"{name}: FAILED\n" + "\n".join(result.stderr.splitlines()[-120:]), flush=True)
        return False
    print(f"{name}: {done[1]} inputs from {len(seeds)} seeds reached {done[2]} edges", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(NAMES)}; all by default")
    parser.add_argument("--seconds", type=int, help="how long each fuzzer searches")
    options = parser.parse_args()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda name: fuzz(name, options.seconds), options.names or NAMES))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
