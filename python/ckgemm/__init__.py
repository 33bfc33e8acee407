"""ckgemm's matrix products as PyTorch operators. docs/python.md is the manual."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

__all__ = [
    "QuantizedWeight",
    "Recording",
    "Report",
    "experts",
    "gated_linear",
    "linear",
    "load_quantized",
    "matmul",
    "quantized_linear",
    "record",
    "restore",
    "swap",
    "tune",
    "use_tuning_table",
]

if TYPE_CHECKING or find_spec("torch"):
    from ._checkpoints import load_quantized
    from ._experts import experts
    from ._gated import gated_linear
    from ._linear import linear
    from ._matmul import matmul
    from ._quantized import quantized_linear
    from ._swap import Report, restore, swap
    from ._tuning import Recording, record, tune, use_tuning_table
    from ._weights import QuantizedWeight
else:
    # The import itself must succeed, because the ckProfiler command starts from this package.
    def __getattr__(name: str) -> object:
        if name in __all__:
            raise ImportError(f"ckgemm.{name} needs PyTorch 2.6 or later, which is not installed")
        raise AttributeError(f"module 'ckgemm' has no attribute '{name}'")
