"""gputop's side of a comparison, and the clock that every peer is held to.

Both sides get the same distribution of data, a warm cache and the same
length of time, since a device slows down as it heats.
"""

import json
import statistics
import subprocess
import time
from typing import Any, Callable

WARM_UP_SHARE = 0.15


class Gputop:
    """Runs with default settings. A plan that does not verify is an error."""

    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.device_name: str = self.lines("devices")[0][0]["name"]

    def lines(self, *words: str) -> list[Any]:
        done = subprocess.run([self.binary, *words, "--json"],
                              stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def timed(self, words: list[str], seconds: float) -> list[Any]:
        return self.lines(*words, "--fusion", "on", "--time", f"{seconds}s",
                          "--full-time", "--no-tuning", "--no-record")

    def plan(self, problem: str, seconds: float) -> Any:
        return self.timed(["run", *problem.split()], seconds)[0]["plans"][0]


def peer_seconds(sample: Callable[[], float], seconds: float) -> float:
    """Returns the median sample, after a pause like gputop's start-up."""
    time.sleep(seconds)
    samples: list[float] = []
    began = time.monotonic()
    while (spent := (time.monotonic() - began) / seconds) < 1 or not samples:
        taken = sample()
        if spent > WARM_UP_SHARE:
            samples.append(taken)
    return statistics.median(samples)


def print_row(problem: str, plan: Any, peer: str, seconds: float) -> float:
    """Prints both times, and returns gputop's speed over the peer's."""
    ours: float = plan["median_ns"] / 1e9
    print(f"{problem} | {ours * 1e6:.1f} us, {plan['ops_per_s'] / 1e12:.4g} "
          f"TOP/s | {peer} {seconds * 1e6:.1f} us | {seconds / ours:.3f}",
          flush=True)
    return seconds / ours
