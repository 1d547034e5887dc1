"""Runs the fuzzers of the `fuzz` preset from the seeds that `make test` leaves in build/seeds.

By default each makes a fixed number of mutations from a fixed random seed, which is what CI runs.
With --seconds it searches afresh, and builds on the corpus of earlier searches.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
NAMES = sorted(f.stem.removesuffix("_fuzzer") for f in Path(__file__).parent.glob("*_fuzzer.cpp"))
SHORT_RUN_MUTATIONS = 1500


def fuzz(name, seconds):
    """Prints the outcome, and gives whether it was clean."""
    seeds = BUILD / "seeds" / name
    count = len(list(seeds.glob("*")))
    if count == 0:
        print(f"{name}: there are no seeds in {seeds}; run `make test` first")
        return False
    found = BUILD / "fuzz" / "found" / name
    (found / "corpus").mkdir(parents=True, exist_ok=True)
    command = [BUILD / "fuzz" / "bin" / f"{name}_fuzzer", f"-artifact_prefix={found}/"]
    command += ["-timeout=60", "-rss_limit_mb=4096"]
    with tempfile.TemporaryDirectory() as scratch:
        if seconds:
            command += [f"-max_total_time={seconds}", found / "corpus"]
        else:
            command += ["-seed=1", f"-runs={count + SHORT_RUN_MUTATIONS}", scratch]
        result = subprocess.run(
            [*command, seeds], capture_output=True, text=True, errors="replace", check=False
        )
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)
    if result.returncode != 0 or done is None:
        print(f"{name}: FAILED\n" + "\n".join(result.stderr.splitlines()[-120:]), flush=True)
        return False
    print(f"{name}: {done[1]} inputs from {count} seeds reached {done[2]} edges", flush=True)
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
