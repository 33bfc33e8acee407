"""Each distinct set of types, orders and epilogue compiles a table of kernels, which takes seconds.

So the tests share a few tables: fp64 for shapes and gradients, and bf16 for the layers.
"""

import pytest
import torch


@pytest.fixture
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture(autouse=True)
def seed() -> None:
    torch.manual_seed(1)
