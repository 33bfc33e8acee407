"""Records the products that a program runs, has ckProfiler tune them, and uses its table."""

import csv
import math
import os
import subprocess
import tempfile
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from . import _abi, _calls
from ._abi import Operation, Type
from ._devices import gpu_library, library_in
from ._profiler import GPU_FOLDER, PROFILER, PROFILER_FOLDER

PathLike = str | os.PathLike[str]


class Row(NamedTuple):
    """A product, in the columns of ckProfiler's CSV lists. An empty cell takes the default."""

    M: int
    N: int
    K: int
    batch: int
    a_type: str
    b_type: str
    out_type: str
    layout: str
    lda: int
    ldb: int
    beta: int
    bias_type: str
    activation: str
    scaling: str
    zero_points: str
    gated: str

    def __str__(self) -> str:
        return f"{self.M} x {self.N} x {self.K} of {self.a_type} and {self.b_type or self.a_type}"


def _scaling(a: _abi.Operand, b: _abi.Operand) -> str | None:
    """What a list calls the scales of a product, or None if it has no name for them."""
    block, scales = (b.block_rows, b.block_cols), b.scales.type
    if not scales:
        return ""
    if scales == Type.f32 and block == (128, 128):
        return "block128"
    if scales == Type.e8m0 and block == (32, 1):
        return "mx32"
    if scales == a.matrix.type and b.block_cols == 1:
        names = {32: "group32", 64: "group64", 128: "group128", _abi.WHOLE: "channel"}
        return names.get(b.block_rows)
    return None


def _row_of(product: _abi.Product) -> tuple[Row, str | None]:
    """The product's row, and the reason if that does not express it."""
    a, b, d = product.a.matrix, product.b.matrix, product.d.matrix
    steps = [step for step in product.epilogue if step.operation]
    added = [step.tensor for step in steps if step.operation == Operation.plus]
    activations = [Operation(s.operation).name for s in steps if s.operation != Operation.plus]
    is_tf32 = product.options.precision == _abi.PRECISION_TF32
    scaling = _scaling(product.a, product.b)
    row = Row(
        M=d.rows,
        N=d.cols * (2 if product.gating else 1),
        K=a.cols,
        batch=math.prod(level.count for level in d.batches[: d.batch_levels]),
        a_type="tf32" if is_tf32 else Type(a.type).name,
        b_type="" if is_tf32 else Type(b.type).name,
        out_type=Type(d.type).name,
        layout="".join("RC"[matrix.order] for matrix in (a, b, d)),
        lda=a.ld,
        ldb=b.ld,
        # A list adds beta times C and then a bias. For tuning, only the types of the two count.
        beta=int(bool(product.c.type) or len(added) == 2),
        bias_type=Type(added[-1].type).name if added else "",
        activation="".join(activations),
        scaling=scaling or "",
        zero_points="yes" if product.b.zeros.type else "",
        gated="apart" if product.gating else "",
    )
    if product.expert_rows:
        return row, "a list has no column for experts"
    if activations and steps[-1].operation == Operation.plus:
        return row, "a list cannot add a residual after an activation"
    if len(added) == 2 and added[0].type != d.type:
        return row, "a list cannot add a residual of a wider type after a bias"
    if scaling is None:
        return row, "a list has no name for such scales"
    return row, None


class Recording:
    """The products that ran within ckgemm.record().

    `calls` counts those that a list can express, and `left_out` gives the reason for each of the
    others. `kernels` names the kernel that each of both ran last.
    """

    def __init__(self) -> None:
        self.calls: Counter[Row] = Counter()
        self.left_out: dict[Row, str] = {}
        self.kernels: dict[Row, str] = {}
        self._lock = threading.Lock()

    def _observe(self, call: _calls.Call) -> None:
        row, reason = _row_of(call.product)
        kernel = call.device.text(call.device.library.ckgemm_kernel_name, call.product)
        with self._lock:
            self.kernels[row] = kernel
            if reason is not None:
                self.left_out[row] = reason
            elif row.K > 0:  # Otherwise there is nothing to multiply.
                self.calls[row] += 1

    def save(self, path: PathLike) -> None:
        """Writes a list for ckProfiler, and warns of each product that is not in it."""
        for row, reason in self.left_out.items():
            warnings.warn(f"ckgemm: {row} is left out, because {reason}", stacklevel=2)
        with open(path, "w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([*Row._fields, "bias", "calls"])
            for row, count in self.calls.most_common():
                writer.writerow([*row, "yes" if row.bias_type else "", count])


@contextmanager
def record() -> Iterator[Recording]:
    """Records the products of all threads, backward passes included. A graph's replay runs none."""
    recording = Recording()
    _calls.observers.append(recording._observe)
    try:
        yield recording
    finally:
        _calls.observers.remove(recording._observe)


def tune(
    products: Recording | PathLike,
    table: PathLike,
    *,
    budget: float | None = None,
    options: Sequence[str] = (),
) -> None:
    """Runs `ckProfiler tune` on a recording or a list, to create or update a table.

    `budget` is in seconds, and `options` are further arguments of that command.
    """
    if isinstance(products, Recording) and not products.calls:
        raise ValueError("the recording holds no product that can be tuned")
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(products, Recording):
            listed = Path(folder, "recording.csv")
            products.save(listed)
        else:
            listed = Path(products).absolute()  # A bare name could be that of a built-in list.
        command = [str(PROFILER), "tune", str(listed), "--output", os.fspath(table), *options]
        if budget is not None:
            command += ["--budget", str(budget)]
        status = subprocess.run(command, check=False).returncode
    if status != 0:
        raise RuntimeError(f"ckProfiler tune ended with status {status}; its output says why")


def use_tuning_table(table: PathLike) -> None:
    """Later calls go by this table's rows. A graph that was captured before keeps its kernels."""
    library = gpu_library() if PROFILER_FOLDER == GPU_FOLDER else library_in(PROFILER_FOLDER)
    if status := library.ckgemm_use_tuning_table(os.fsencode(table)):
        raise _abi.error_of(library, status)
    _calls.forget_calls()  # Another kernel may want another workspace.
