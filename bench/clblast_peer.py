"""The comparison with CLBlast as shipped, on any OpenCL device."""

import ctypes
import ctypes.util
import sys
import time
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from gputop_runs import Gputop, peer_seconds, print_row

SIDE = 1024
SECONDS = 2.0
REPEATS = 4
ALL_DEVICES, DEVICE_NAME, COPY_HOST_MEMORY = 0xFFFFFFFF, 0x102B, 1 << 5
ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def is_installed() -> bool:
    return ctypes.util.find_library("clblast") is not None


def check(status: int) -> None:
    if status != 0:
        sys.exit(f"OpenCL or CLBlast failed with status {status}")


def listed(function: Any, *leading: Any) -> list[c_void_p]:
    handles, count = (c_void_p * 64)(), c_int()
    function(*leading, len(handles), handles, byref(count))
    return [c_void_p(handle) for handle in handles[:count.value]]


def find_device(opencl: ctypes.CDLL, wanted: str) -> c_void_p:
    for platform in listed(opencl.clGetPlatformIDs):
        for device in listed(opencl.clGetDeviceIDs, platform,
                             c_uint64(ALL_DEVICES)):
            name = ctypes.create_string_buffer(256)
            check(opencl.clGetDeviceInfo(device, DEVICE_NAME,
                                         c_size_t(len(name)), name, None))
            if name.value.decode().strip() == wanted:
                return device
    sys.exit(f"OpenCL's loader does not list {wanted}")


def create(function: Any, *arguments: Any) -> c_void_p:
    status, function.restype = c_int(), c_void_p
    handle = c_void_p(function(*arguments, byref(status)))
    check(status.value)
    return handle


def sgemm_seconds(device_name: str) -> float:
    import numpy
    opencl = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
    clblast = ctypes.CDLL(ctypes.util.find_library("clblast"))
    device = find_device(opencl, device_name)
    context = create(opencl.clCreateContext, None, 1, byref(device), None,
                     None)
    queue = create(opencl.clCreateCommandQueue, context, device, c_uint64(0))
    random = numpy.random.default_rng(1)
    side, zero = c_size_t(SIDE), c_size_t(0)
    arrays = [random.uniform(-bound, bound, (SIDE, SIDE)).astype("float32")
              for bound in (1, 4 / SIDE ** 0.5, 0)]
    size = c_size_t(arrays[0].nbytes)
    a, b, c = (create(opencl.clCreateBuffer, context,
                      c_uint64(COPY_HOST_MEMORY), size,
                      c_void_p(array.ctypes.data)) for array in arrays)

    def sample() -> float:
        began = time.perf_counter()
        for _ in range(REPEATS):
            check(clblast.CLBlastSgemm(
                ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, side, side, side,
                c_float(1), a, zero, side, b, zero, side,
                c_float(0), c, zero, side, byref(queue), None))
        check(opencl.clFinish(queue))
        return (time.perf_counter() - began) / REPEATS

    sample()  # This one builds the kernels.
    check(opencl.clEnqueueReadBuffer(queue, c, 1, zero, size,
                                     c_void_p(arrays[2].ctypes.data), 0,
                                     None, None))
    if not numpy.allclose(arrays[2][:8], arrays[0][:8] @ arrays[1], atol=1e-4):
        sys.exit("CLBlast's answer is wrong")
    return peer_seconds(sample, SECONDS)


def compare(gputop: Gputop) -> None:
    problem = f"gemm {SIDE}x{SIDE}x{SIDE}"
    plan = gputop.plan(problem, SECONDS)
    print_row(problem, plan, "CLBlast", sgemm_seconds(gputop.device_name))
