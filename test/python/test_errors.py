import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ckgemm
import pytest
import torch
from ckgemm import _devices
from torch import Tensor

loose: Any = ckgemm  # These calls break the annotations on purpose.


def ones(*shape: int, dtype: torch.dtype = torch.bfloat16, device: str = "cpu") -> Tensor:
    return torch.ones(shape, dtype=dtype, device=device)


X, W, IDS = ones(2, 64), ones(8, 64), ones(2, 1, dtype=torch.int64)
COMPLEX = ones(2, 2, dtype=torch.complex64)
Q = ckgemm.QuantizedWeight.quantize(W, "int4")
FIRST, SECOND = ones(3, 16, 64), ones(3, 64, 8)

WRONG_TYPES: dict[str, Callable[[], object]] = {
    "a is a list": lambda: loose.matmul([1], X),
    "b is a NoneType": lambda: loose.matmul(X, None),
    "a is torch.int64": lambda: ckgemm.matmul(X.long(), W.T.long()),
    "b is torch.float32, but must be torch.bfloat16": lambda: ckgemm.matmul(X, W.T.float()),
    "out_dtype is torch.float64": lambda: ckgemm.matmul(X, W.T, out_dtype=torch.float64),
    "out_dtype is 'float32'": lambda: loose.matmul(X, W.T, out_dtype="float32"),
    "b is sparse": lambda: ckgemm.matmul(X, W.T.to_sparse()),
    "weight is torch.float16": lambda: ckgemm.linear(X, W.half()),
    "weight is a QuantizedWeight": lambda: loose.linear(X, Q),
    "bias is torch.float32": lambda: ckgemm.linear(X, W, ones(8).float()),
    "residual is torch.float16": lambda: ckgemm.linear(X, W, residual=ones(2, 8).half()),
    "needs real numbers": lambda: ckgemm.linear(COMPLEX, COMPLEX, activation="relu"),
    "must be a QuantizedWeight": lambda: loose.quantized_linear(X, W),
    "x is torch.float32": lambda: ckgemm.quantized_linear(X.float(), Q),
    "up is torch.float16": lambda: ckgemm.gated_linear(X, W, W.half()),
    "ids is torch.bfloat16": lambda: ckgemm.experts(X, FIRST, SECOND, ones(2, 1), ones(2, 1)),
    "model is a Tensor": lambda: loose.swap(X),
}
WRONG_VALUES: dict[str, Callable[[], object]] = {
    "a is [2, 64] and b is [8, 64], but their inner": lambda: ckgemm.matmul(X, W),
    "do not broadcast": lambda: ckgemm.matmul(ones(2, 1, 1), ones(3, 1, 1)),
    "at least one dimension": lambda: ckgemm.matmul(ones(), X),
    "b is on meta, but a is on cpu": lambda: ckgemm.matmul(X, ones(64, device="meta")),
    "bias is on meta": lambda: ckgemm.linear(X, W, ones(8, device="meta")),
    "the weight takes 64 features": lambda: ckgemm.linear(ones(2, 63), W),
    "weight has the shape [64]": lambda: ckgemm.linear(X, W[0]),
    "bias has the shape [7]": lambda: ckgemm.linear(X, W, ones(7)),
    "residual has the shape [8]": lambda: ckgemm.linear(X, W, residual=ones(8)),
    "activation is 'tanh'": lambda: loose.linear(X, W, activation="tanh"),
    "activation is <built-in": lambda: loose.linear(X, W, activation=torch.relu),
    "activation is ['relu']": lambda: loose.linear(X, W, activation=["relu"]),
    "on the meta device": lambda: ckgemm.QuantizedWeight.quantize(W.to("meta"), "int4"),
    "needs block_fp8": lambda: ckgemm.quantized_linear(X, Q, quantize_input=True),
    "gate has 7 rows": lambda: ckgemm.gated_linear(X, W[:7]),
    "up has the shape [4, 64]": lambda: ckgemm.gated_linear(X, W, W[:4]),
    "quantised in the same way": lambda: ckgemm.gated_linear(X, W, Q),
    "down has the shape [3, 8, 64]": lambda: ckgemm.experts(X, FIRST, SECOND.mT, IDS, ones(2, 1)),
    "weights has the shape [2]": lambda: ckgemm.experts(X, FIRST, SECOND, IDS, ones(2)),
    "the format is 'int3'": lambda: loose.swap(torch.nn.Linear(2, 2), quantize="int3"),
}


@pytest.mark.parametrize("message", [*WRONG_TYPES, *WRONG_VALUES])
def test_the_exception_names_the_fault(message: str) -> None:
    with pytest.raises(TypeError if message in WRONG_TYPES else ValueError) as caught:
        {**WRONG_TYPES, **WRONG_VALUES}[message]()
    assert message in str(caught.value)


def test_the_librarys_own_refusal_becomes_an_exception() -> None:
    # The second matrix would begin in the middle of a block of scales.
    both = ckgemm.QuantizedWeight.quantize(ones(192, 64), "block_fp8")
    with pytest.raises(ValueError, match=r"^ckgemm: .*block"):
        ckgemm.gated_linear(X, both)


def test_a_gpu_without_its_library_says_how_to_get_one(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setattr(_devices, "GPU_FOLDER", tmp_path / "absent")
    with pytest.raises(RuntimeError, match=r"CPU tensors alone.*CK_BACKEND="):
        _devices.gpu_library.__wrapped__()
    monkeypatch.setattr(_devices, "GPU_FOLDER", tmp_path)
    with pytest.raises(RuntimeError, match=r"does not load.*CK_BACKEND="):
        _devices.gpu_library.__wrapped__()


def test_without_pytorch_only_the_profiler_works() -> None:
    program = """
import sys
sys.modules["torch"] = None
import ckgemm._profiler
try:
    ckgemm.linear
except ImportError as error:
    print(error, flush=True)
ckgemm._profiler.main()
"""
    output = subprocess.check_output([sys.executable, "-c", program, "--help"], text=True)
    assert output.startswith("ckgemm.linear needs PyTorch")
    assert "ckProfiler" in output
