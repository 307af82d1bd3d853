"""PyTorch's side. It is replayed as CUDA graphs, so Python is not timed."""

from typing import Any, Callable

import torch

from gputop_runs import peer_seconds

BATCH_SECONDS = 0.02
MOST_REPEATS = 256
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16,
         "i8": torch.int8}


def seconds_for(work: Callable[[], object], seconds: float) -> float:
    """Returns the median time of one call."""
    def replay_seconds(graph: Any) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The first replay keeps the device busy while the second is queued.
        graph.replay()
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
    share = min(BATCH_SECONDS, seconds / 64)
    repeats = int(share / replay_seconds(capture(1)))
    repeats = min(max(1, repeats), MOST_REPEATS)
    batch = capture(repeats)
    return peer_seconds(lambda: replay_seconds(batch) / repeats, seconds)


def uniform(shape: list[int], bound: float, name: str) -> Any:
    values = torch.empty(*shape, device="cuda").uniform_(-bound, bound)
    return values.to(TYPES[name])


def operands(problem: str) -> tuple[Any, Any]:
    """Makes A and B of a GEMM, stored and distributed as gputop's are."""
    _, shape, *words = problem.split()
    m, n, k = map(int, shape.split("x"))
    flags = dict(zip(words[::2], words[1::2], strict=True))
    name, trans = flags.get("--dt", "f32"), flags.get("--trans", "nn")
    batches = flags.get("--batch", "").split(":")

    def operand(batch: str, rows: int, cols: int, bound: float,
                turned: bool) -> Any:
        outer = [int(size) for size in batch.split("x") if size]
        bound = 128 if name == "i8" else bound
        if turned:
            return uniform([*outer, cols, rows], bound, name).mT
        return uniform([*outer, rows, cols], bound, name)

    return (operand(batches[0], m, k, 1, trans[0] == "t"),
            operand(batches[-1], k, n, 4 / k ** 0.5, trans[1] == "t"))


def gemm_seconds(problem: str, seconds: float) -> tuple[str, float]:
    """Returns the peer's name and time for a bare GEMM."""
    torch.backends.cuda.matmul.allow_tf32 = False
    a, b = operands(problem)
    if a.dtype == torch.int8:
        return "torch._int_mm", seconds_for(lambda: torch._int_mm(a, b),
                                            seconds)
    return "cuBLAS", seconds_for(lambda: torch.matmul(a, b), seconds)
