"""The declarations of <ckgemm.h> that the package uses, for ctypes."""

import ctypes
from ctypes import POINTER, Structure, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path

INVALID_ARGUMENT = 1
ROW_MAJOR, COL_MAJOR = 0, 1
GATED_APART, GATED_JOINED = 1, 2
PRECISION_TF32 = 2
WHOLE = 2**31 - 1


class Type(IntEnum):
    """The names are those of ckProfiler's lists."""

    f16 = 1
    bf16 = 2
    f32 = 3
    f64 = 4
    c32 = 5
    c64 = 6
    int8 = 7
    int32 = 8
    int64 = 9
    e4m3 = 10
    e5m2 = 11
    e4m3fnuz = 12
    e5m2fnuz = 13
    int4 = 14
    e2m1 = 15
    e8m0 = 16


class Operation(IntEnum):
    """The activations' names are those of ckProfiler's lists."""

    plus = 1
    relu = 3
    gelu_erf = 4
    fast_gelu = 5
    silu = 6
    sigmoid = 7


class Batch(Structure):
    _fields_ = (("count", c_int64), ("stride", c_int64))


class Matrix(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("order", c_int),
        ("rows", c_int64),
        ("cols", c_int64),
        ("ld", c_int64),
        ("packing", c_int),
        ("conjugate", c_int),
        ("batch_levels", c_int),
        ("batches", Batch * 2),
    )


class Operand(Structure):
    _fields_ = (
        ("matrix", Matrix),
        ("scales", Matrix),
        ("zeros", Matrix),
        ("block_rows", c_int32),
        ("block_cols", c_int32),
    )


class Step(Structure):
    _fields_ = (("operation", c_int), ("tensor", Matrix))


class Options(Structure):
    _fields_ = (
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("no_scratch", c_int),
        ("split_k", c_int),
        ("precision", c_int),
        ("batch_invariant", c_int),
        ("round_scales_up", c_int),
    )


class Product(Structure):
    _fields_ = (
        ("a", Operand),
        ("b", Operand),
        ("d", Operand),
        ("c", Matrix),
        ("alpha", c_void_p),
        ("beta", c_void_p),
        ("epilogue", Step * 5),
        ("gating", c_int),
        ("up", Operand),
        ("row_indices", c_void_p),
        ("expert_rows", c_void_p),
        ("options", Options),
    )


class Routes(Structure):
    _fields_ = (
        ("tokens", c_int64),
        ("top_k", c_int64),
        ("experts", c_int64),
        ("memory", c_void_p),
        ("memory_bytes", c_size_t),
    )


_MATRIX, _PRODUCT, _ROUTES = POINTER(Matrix), POINTER(Product), POINTER(Routes)

# Each function's result, and then its arguments.
_FUNCTIONS = {
    "ckgemm_last_error": (c_char_p, ()),
    "ckgemm_gemm": (c_int, (c_void_p,)),  # ctypes converts an address faster than a struct.
    "ckgemm_workspace_bytes": (c_int, (_PRODUCT, POINTER(c_size_t))),
    "ckgemm_kernel_name": (c_int, (_PRODUCT, POINTER(c_char_p))),
    "ckgemm_quantize": (c_int, (_MATRIX, POINTER(Operand), c_int, c_void_p)),
    "ckgemm_routes_bytes": (c_size_t, (_ROUTES,)),
    "ckgemm_routes_row_indices": (c_void_p, (_ROUTES,)),
    "ckgemm_routes_expert_rows": (c_void_p, (_ROUTES,)),
    "ckgemm_route": (c_int, (_MATRIX, _ROUTES, c_void_p)),
    "ckgemm_combine": (c_int, (_MATRIX, _MATRIX, _ROUTES, _MATRIX, c_void_p)),
    "ckgemm_chip": (c_int, (POINTER(c_char_p),)),
    "ckgemm_use_tuning_table": (c_int, (c_char_p,)),
}


def load(path: Path) -> ctypes.CDLL:
    # The emulator's library and the GPU's export the same names, so neither may be global.
    library = ctypes.CDLL(str(path), ctypes.RTLD_LOCAL)
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def error_of(library: ctypes.CDLL, status: int) -> Exception:
    """The exception for this thread's last call, which has failed."""
    message = "ckgemm: " + library.ckgemm_last_error().decode(errors="replace")
    return ValueError(message) if status == INVALID_ARGUMENT else RuntimeError(message)
