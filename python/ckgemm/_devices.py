"""Gives each of PyTorch's devices its library, and calls that on the device's current stream."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

from . import _abi
from ._profiler import EMULATOR_FOLDER, GPU_FOLDER


@cache
def library_in(folder: Path) -> ctypes.CDLL:
    return _abi.load(folder / "lib" / "libckgemm.so")


def _hip_runtime_of(library: ctypes.CDLL) -> int | None:
    """An address in the HIP runtime that the library is linked to, if it is linked to one."""
    return ctypes.cast(getattr(library, "hipGetDevice", ctypes.c_void_p()), ctypes.c_void_p).value


@cache
def gpu_library() -> ctypes.CDLL:
    hip = torch.version.hip
    toolkit, backend = (f"ROCm {hip.split('.')[0]}", "hip") if hip else ("CUDA", "cuda")
    remedy = (
        f"Where {toolkit} is installed, run the pip command that installed ckgemm again, from "
        f"source, with --force-reinstall --no-cache-dir and with CK_BACKEND={backend} set."
    )
    if not GPU_FOLDER.is_dir():
        raise RuntimeError(f"This ckgemm was built for CPU tensors alone. {remedy}")
    try:
        library = library_in(GPU_FOLDER)
    except OSError as error:
        raise RuntimeError(f"ckgemm's GPU library does not load: {error}. {remedy}") from error
    # PyTorch's wheels carry a HIP runtime, and its streams and pointers mean nothing to another.
    # The loader gives us that one only if both were built for the same major release of ROCm.
    if _hip_runtime_of(library) != _hip_runtime_of(ctypes.CDLL(torch._C.__file__)):
        raise RuntimeError(f"This ckgemm was not built for {toolkit}, as PyTorch was. {remedy}")
    return library


class Device:
    """A GPU, or the emulator, whose memory is the host's and whose calls end before they return."""

    def __init__(self, device: torch.device) -> None:
        self.index = device.index if device.type == "cuda" else None
        self.library = library_in(EMULATOR_FOLDER) if self.index is None else gpu_library()

    def stream(self) -> int:
        """On ROCm, PyTorch's "cuda" streams are HIP's."""
        return 0 if self.index is None else torch._C._cuda_getCurrentRawStream(self.index)

    def call(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls one of the library's functions while this device is the current one."""
        if self.index is None:
            status = function(*arguments)
        else:
            # This is what torch.cuda.device does, without the cost of a context manager.
            previous = torch._C._cuda_exchangeDevice(self.index)
            try:
                status = function(*arguments)
            finally:
                if previous != self.index:
                    torch._C._cuda_maybeExchangeDevice(previous)
        if status:
            raise _abi.error_of(self.library, status)

    def text(self, function: Callable[..., int], *arguments: object) -> str:
        """Calls a function that answers through its last argument."""
        text = ctypes.c_char_p()
        self.call(function, *arguments, text)
        return (text.value or b"").decode()


@cache
def chip_of(device: torch.device) -> str:
    ours = Device(device)
    return ours.text(ours.library.ckgemm_chip)
