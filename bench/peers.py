"""Runs gputop beside PyTorch on one CUDA GPU, and prints ratios of speed.

Usage: peers.py GPUTOP [gemm] [memory]

Both sides get the same distribution of data, a warm cache and the same
length of time, since a GPU slows down as it heats. Peers are replayed as
CUDA graphs, so that they do not pay for Python.
"""

import json
import statistics
import subprocess
import sys
import time
from typing import Any, Callable

import torch

SECONDS = 2.0
MEMORY_SECONDS = 0.5
BATCH_SECONDS = 0.02
WARM_UP_SHARE = 0.15
GIB = 1 << 30
SIZES = {"f32": 4, "f16": 2, "i8": 1}

# N is chosen to make each full tensor 1 GiB.
FULL = "{n}x64x128x128"
MEMORY_CASES = [
    f"activation {FULL} --alg relu",
    f"binary {FULL} {FULL} --alg add",
    f"binary {FULL} 1x64x1x1 --alg add",
    f"binary {FULL} 1x64x1x1 --alg add --layout acdb",
    f"binary {FULL} 1 --alg add",
    f"binary {FULL} 1x64x1x1 --alg add --layout aBcd16b:abcd:aBcd16b",
    f"binary {FULL} {FULL} --alg add --layout ABcd32a16b",
    f"binary {FULL} {FULL} --alg add --layout abcd:abcd:ABcd4a4b",
    f"binary {FULL} {FULL} --alg add --layout aBcd16b:abcd:aBcd16b",
    f"reorder {FULL} --layout abcd:acdb",
    f"reorder {FULL} --layout acdb:abcd",
    f"reorder {FULL} --layout abcd:aBcd16b",
    f"reorder {FULL} --layout aBcd16b:abcd",
    f"reorder {FULL} --layout abcd:ABcd16a16b",
    # Sizes that fit no vector, block or tile. These are within 7% of 1 GiB.
    "binary {n}x42x512x7x7 512x1x1 --alg add",
    "reorder {n}x60x128x128 --layout aBcd16b:abcd",
    "reorder {n}x42x512x49 --layout abdc:abcd",
    "reorder {n}x1023x1025 --layout abc:acb",
]


def gputop(binary: str, problem: str, seconds: float) -> dict[str, Any]:
    """Returns the fused plan, which gputop has verified."""
    flags = ["--fusion", "on", "--time", f"{seconds}s", "--json"]
    done = subprocess.run([binary, "run", *problem.split(), *flags],
                          stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout)
    if result["device"]["name"] != torch.cuda.get_device_name():
        sys.exit(f"gputop ran on {result['device']['name']}, not PyTorch's")
    plan: dict[str, Any] = result["plans"][0]
    return plan


def peer_seconds(work: Callable[[], object], seconds: float) -> float:
    """Returns the median time of one call."""
    def replay_seconds(graph: Any) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000

    def capture(repeats: int) -> Any:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(repeats):
                work()
        return graph

    work()
    once = capture(1)
    fastest = min(replay_seconds(once) for _ in range(3))
    repeats = max(1, int(BATCH_SECONDS / fastest))
    batch, samples, began = capture(repeats), [], time.monotonic()
    while (spent := (time.monotonic() - began) / seconds) < 1:
        sample = replay_seconds(batch) / repeats
        if spent > WARM_UP_SHARE:
            samples.append(sample)
    return statistics.median(samples)


def uniform(rows: int, cols: int, bound: float, dtype: Any) -> Any:
    values = torch.empty(rows, cols, device="cuda").uniform_(-bound, bound)
    return values.to(dtype)


def compare_gemms(binary: str) -> None:
    side = 4096
    torch.backends.cuda.matmul.allow_tf32 = False
    print("problem | gputop | peer | ratio (TFLOP/s or TOP/s)")
    for name, dtype, trans in [("f16", torch.float16, "nt"),
                               ("f16", torch.float16, "nn"),
                               ("bf16", torch.bfloat16, "nt"),
                               ("i8", torch.int8, "nt"),
                               ("f32", torch.float32, "nn")]:
        bounds = (128, 128) if name == "i8" else (1, 4 / side ** 0.5)
        a, b = (uniform(side, side, bound, dtype) for bound in bounds)
        b = b.T if trans == "nt" else b
        multiply = torch._int_mm if name == "i8" else torch.mm
        problem = f"gemm {side}x{side}x{side} --dt {name} --trans {trans}"
        ours = gputop(binary, problem, SECONDS)["ops_per_s"]
        # A pause like gputop's start-up lets the peer begin as cool.
        time.sleep(SECONDS)
        peer = 2 * side ** 3 / peer_seconds(lambda: multiply(a, b), SECONDS)
        print(f"{problem} | {ours / 1e12:.1f} | {peer / 1e12:.1f} | "
              f"{ours / peer:.2f}", flush=True)


def copy_bandwidth(binary: str) -> float:
    """The faster of PyTorch's copy and a plain OpenCL copy kernel."""
    source = uniform(GIB // 4096, 1024, 1, torch.float32)
    target = torch.empty_like(source)
    seconds = peer_seconds(lambda: target.copy_(source), MEMORY_SECONDS)
    kernel = gputop(binary, f"reorder {GIB // 4}", MEMORY_SECONDS)
    print(f"copy: PyTorch {2 * GIB / seconds / 1e9:.0f} GB/s, "
          f"OpenCL {kernel['bytes_per_s'] / 1e9:.0f} GB/s")
    return max(2 * GIB / seconds, float(kernel["bytes_per_s"]))


def compare_memory(binary: str) -> None:
    copy = copy_bandwidth(binary)
    print("problem |", " | ".join(SIZES), "(bandwidth over the copy's)")
    for case in MEMORY_CASES:
        ratios = []
        for name, size in SIZES.items():
            problem = case.format(n=1024 // size) + f" --dt {name}"
            plan = gputop(binary, problem, MEMORY_SECONDS)
            ratios.append(f"{plan['bytes_per_s'] / copy:.2f}")
        print(case.format(n="N"), "|", " | ".join(ratios), flush=True)


def main() -> None:
    suites = {"gemm": compare_gemms, "memory": compare_memory}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(suites):
        sys.exit(__doc__)
    if not torch.cuda.is_available():
        sys.exit("this benchmark needs PyTorch with a CUDA GPU")
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for name in sys.argv[2:] or suites:
        suites[name](sys.argv[1])


if __name__ == "__main__":
    main()
