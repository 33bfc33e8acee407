"""Runs products, and keeps their descriptions so that the next call only fills in pointers.

An operator has a *describer*: a function that checks its tensors and options, and returns a Call.
The operator's kernel is `run`, and its Python wrapper first tries `run_directly`.
"""

import ctypes
from collections.abc import Callable
from threading import get_ident

import torch
from torch import Tensor
from torch.autograd import forward_ad, profiler

from . import _abi
from ._devices import Device
from ._matrices import as_rows, matrix_of

Describer = Callable[..., "Call"]
Tensors = tuple[Tensor | None, ...]

_MOST_CALLS = 1024
_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)

_calls: dict[tuple[object, ...], "Call"] = {}

# Each is told of every product that has been enqueued, on any thread.
observers: list[Callable[["Call"], None]] = []


class Call:
    """A ckgemm_product, and the places in it that hold the tensors' pointers."""

    def __init__(self, output: Tensor) -> None:
        """`output` is an example of the result, which is contiguous."""
        self.product = _abi.Product(options=_abi.Options(no_scratch=True))
        self.product.d.matrix = matrix_of(as_rows(output if output.dim() else output[None]))
        self.device = Device(output.device)
        self.inputs: list[Tensor] = []
        self._shape, self._strides = tuple(output.shape), output.stride()
        self._dtype, self._place = output.dtype, output.device
        self._address = ctypes.addressof(self.product)
        self._words = memoryview(self.product).cast("B").cast("P")
        self._input_slots: list[int] = []
        self._output_slot = self._slot(self.product.d, "matrix")
        self._stream_slot = self._slot(self.product.options, "stream")
        self._workspace_slot = self._slot(self.product.options, "workspace")
        self._workspace_bytes = 0

    def _slot(self, part: ctypes.Structure, field: str) -> int:
        """The word at which a field begins. A matrix begins with its pointer."""
        offset: int = getattr(type(part), field).offset
        return (ctypes.addressof(part) + offset - self._address) // _POINTER_BYTES

    def read(
        self, part: ctypes.Structure, field: str, tensor: Tensor, value: _abi.Matrix | int
    ) -> None:
        """Sets a field that points to a tensor. Inputs come in the order of the operator's."""
        setattr(part, field, value)
        self._input_slots.append(self._slot(part, field))
        self.inputs.append(tensor)

    def ask_for_workspace(self) -> None:
        size = ctypes.c_size_t()
        self.device.call(self.device.library.ckgemm_workspace_bytes, self.product, size)
        self.product.options.workspace_bytes = self._workspace_bytes = size.value

    def new_output(self) -> Tensor:
        return torch.empty_strided(
            self._shape, self._strides, dtype=self._dtype, device=self._place
        )

    def launch(self, pointers: list[int]) -> Tensor:
        words, device = self._words, self.device
        for index, slot in enumerate(self._input_slots):
            words[slot] = pointers[index]
        output = self.new_output()
        words[self._output_slot] = output.data_ptr()
        if self._workspace_bytes:
            # PyTorch reuses freed memory only in the order of its stream, or of its graph.
            workspace = torch.empty(self._workspace_bytes, dtype=torch.uint8, device=self._place)
            words[self._workspace_slot] = workspace.data_ptr()
        words[self._stream_slot] = device.stream()
        device.call(device.library.ckgemm_gemm, self._address)
        if observers:
            for observe in tuple(observers):
                observe(self)
        return output


def forget_calls() -> None:
    _calls.clear()


def _allows_tf32() -> bool:
    settings = torch.backends.cuda.matmul
    return settings.fp32_precision == "tf32" if _HAS_FP32_PRECISION else bool(settings.allow_tf32)


# From this release on, reading allow_tf32 raises an exception once fp32_precision has been set.
_HAS_FP32_PRECISION = torch.__version__ >= "2.9"


def _identify(
    describe: Describer, tensors: Tensors, options: tuple[object, ...]
) -> tuple[tuple[object, ...], list[int]]:
    """All that a Call depends on, and the tensors' pointers."""
    # ctypes lets other threads run while the library reads a Call, so each thread has its own.
    key: list[object] = [describe, options, get_ident()]
    pointers = []
    for tensor in tensors:
        if tensor is None:
            key.append(None)
            continue
        pointer, dtype = tensor.data_ptr(), tensor.dtype
        pointers.append(pointer)
        key += (tensor.shape, tensor.stride(), tensor.device, dtype, pointer & 15, tensor.is_neg())
        if dtype is torch.float32:
            key.append(_allows_tf32())
        elif dtype.is_complex:
            key.append(tensor.is_conj())
    return tuple(key), pointers


def run(describe: Describer, tensors: Tensors, *options: object) -> Tensor:
    key, pointers = _identify(describe, tensors, options)
    if (call := _calls.get(key)) is not None:
        return call.launch(pointers)
    call = describe(*tensors, *options)
    if not call.inputs:  # The result is empty.
        return call.new_output()
    if call.product.a.matrix.type == _abi.Type.f32 and _allows_tf32():
        call.product.options.precision = _abi.PRECISION_TF32
    call.ask_for_workspace()
    described = [tensor.data_ptr() for tensor in call.inputs]
    output = call.launch(described)
    call.inputs.clear()
    # A Call that reads a copy of an input cannot serve again, as it does not make that copy.
    if described == pointers:
        if len(_calls) >= _MOST_CALLS:
            forget_calls()
        _calls[key] = call
    return output


_is_compiling = torch.compiler.is_dynamo_compiling
_is_autocasting = torch._C._is_any_autocast_enabled
_is_tracing = torch._C._is_tracing
_has_dispatch_mode = torch._C._len_torch_dispatch_stack
_has_function_mode = torch._C._is_torch_function_mode_enabled
_has_transform = torch._C._are_functorch_transforms_active
_PLAIN = (Tensor, torch.nn.Parameter)


def run_directly(describe: Describer, tensors: Tensors, *options: object) -> Tensor | None:
    """Repeats an earlier call, unless there was none or the dispatcher has something to add.

    The dispatcher's way to a Python kernel takes several times as long as a small product does.
    """
    if (
        _is_compiling()
        or _is_autocasting()
        or _is_tracing()
        or _has_dispatch_mode()
        or _has_function_mode()
        or _has_transform()
        or forward_ad._current_level >= 0
        or profiler._is_profiler_enabled
    ):
        return None
    has_grad = torch.is_grad_enabled()
    for tensor in tensors:
        if tensor is not None and (
            type(tensor) not in _PLAIN or (has_grad and tensor.requires_grad)
        ):
            return None
    try:
        key, pointers = _identify(describe, tensors, options)
        call = _calls.get(key)
    except (RuntimeError, TypeError):
        # A sparse tensor has no strides, and a wrong option perhaps no hash. The caller names it.
        return None
    return None if call is None else call.launch(pointers)
