import re
import subprocess
import sys
from pathlib import Path

import ckgemm
import pytest
import torch
from support import assert_near, randn, weights


def listed(path: Path) -> str:
    """The problems as ckProfiler understands them."""
    program = "import ckgemm._profiler as p; p.main()"
    command = [sys.executable, "-c", program, "sweep", str(path), "--list"]
    return subprocess.check_output(command, text=True)


def test_ckprofiler_reads_a_recording(device: torch.device, tmp_path: Path) -> None:
    x, weight, bias = randn(device, 2, 5, 64), weights(device, 24, 64), randn(device, 24)
    residual = randn(device, 2, 5, 24, dtype=torch.float32)
    with ckgemm.record() as recording:
        for _ in range(3):
            ckgemm.linear(x, weight)
        ckgemm.matmul(x, x.mT)
        ckgemm.gated_linear(x, weight)
        ckgemm.quantized_linear(x, ckgemm.QuantizedWeight.quantize(weight, "int4"), bias)
        ckgemm.linear(x, weight, bias, activation="gelu", residual=residual)
    ckgemm.linear(x[0], weight)
    with pytest.warns(UserWarning, match="10 x 24 x 64 .* a residual after an activation"):
        recording.save(tmp_path / "model.csv")
    assert [line.split(" lda=")[0] for line in listed(tmp_path / "model.csv").splitlines()] == [
        "gemm bf16 RCR 10x24x64",
        "gemm bf16 RCR 5x5x64 batch=2",
        "gemm bf16 RCR 10x24x64 gated=apart epilogue=silu",
        "gemm bf16xint4>bf16 RCR 10x24x64 scaling=group128 zero_points epilogue=+bf16[0,1]",
    ]
    assert list(recording.calls.values()) == [3, 1, 1, 1]


def test_a_tuned_row_is_used(device: torch.device, tmp_path: Path) -> None:
    x, weight = randn(device, 40, 3584), weights(device, 56, 3584)
    with ckgemm.record() as before:
        ckgemm.linear(x, weight)
    table = tmp_path / "tuned.hpp"
    ckgemm.tune(before, table, options=["--candidates", "1"])
    # The winner may be the untuned choice, so give its row a split of K that nothing else has.
    text, rows = re.subn(r"\}, [\w:-]+\},", "}, 7},", table.read_text())
    assert rows == 1
    table.write_text(text)
    ckgemm.use_tuning_table(table)
    with ckgemm.record() as after:
        assert_near(ckgemm.linear(x, weight), x.double() @ weight.double().T)
    (untuned,), (tuned,) = before.kernels.values(), after.kernels.values()
    assert tuned.endswith(" split_k=7")
    assert tuned != untuned


def test_failures_to_tune_are_exceptions(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="no product"):
        ckgemm.tune(ckgemm.Recording(), tmp_path / "tuned.hpp")
    with pytest.raises(RuntimeError, match="status 2"):
        ckgemm.tune(tmp_path / "absent.csv", tmp_path / "tuned.hpp")
    with pytest.raises((ValueError, RuntimeError), match=r"absent\.hpp"):
        ckgemm.use_tuning_table(tmp_path / "absent.hpp")
