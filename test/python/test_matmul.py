import random
from concurrent.futures import ThreadPoolExecutor

import ckgemm
import pytest
import torch
from support import randn
from torch import Tensor
from torch.autograd import gradcheck, gradgradcheck

F64, C128 = torch.float64, torch.complex128


def strangely_laid_out(draw: random.Random, shape: list[int], device: torch.device) -> Tensor:
    """Small whole numbers, whose dimensions are permuted, sliced, stepped over or expanded."""
    order = list(range(len(shape)))
    if draw.random() < 0.5:
        draw.shuffle(order)
    strides, span = [0] * len(shape), 1
    for dimension in reversed(order):
        span = span * draw.choice([1, 1, 1, 1, 1, 2])
        strides[dimension] = 0 if draw.random() < 0.1 else span
        span *= max(shape[dimension], 1) + draw.choice([0, 0, 0, 3])
    offset = draw.choice([0, 0, 1])
    memory = torch.randint(-9, 10, (span + offset,), device=device, dtype=F64)
    return memory.as_strided(shape, strides, offset)


def random_operands(draw: random.Random, device: torch.device) -> tuple[Tensor, Tensor]:
    m, n, k = (draw.choice([0, *[1, 2, 5, 8] * 5]) for _ in range(3))
    batches = [draw.choice([0, *[1, 2, 2, 3] * 8]) for _ in range(draw.randrange(5))]

    def operand(matrix: list[int]) -> Tensor:
        own = [size if draw.random() < 0.7 else 1 for size in batches][draw.choice([0, 0, 1, 4]) :]
        return strangely_laid_out(draw, [k] if draw.random() < 0.15 else own + matrix, device)

    return operand([m, k]), operand([k, n])


def test_any_strides_and_broadcasting_give_torchs_result(device: torch.device) -> None:
    for case in range(500):
        # The second pair has the same layout, so it meets the call that the first has prepared.
        for _ in range(2):
            a, b = random_operands(random.Random(case), device)
            actual = ckgemm.matmul(a, b)
            assert torch.equal(actual, a @ b), (case, a.shape, a.stride(), b.shape, b.stride())


def test_one_tensor_may_be_both_operands(device: torch.device) -> None:
    a, b = randn(device, 4, 4, dtype=F64), randn(device, 4, 4, dtype=F64)
    for left, right in (a, a), (a, b), (b, a):
        torch.testing.assert_close(ckgemm.matmul(left, right), left @ right)


def test_rows_may_overlap(device: torch.device) -> None:
    windows, b = randn(device, 20, dtype=F64).unfold(0, 8, 2), randn(device, 8, 3, dtype=F64)
    torch.testing.assert_close(ckgemm.matmul(windows, b), windows @ b)


def test_conjugated_and_negated_views_count(device: torch.device) -> None:
    a, b = randn(device, 3, 5, dtype=C128), randn(device, 4, 5, dtype=C128).T
    for left, right in (a, b), (a.conj(), b), (a, b.conj()), (torch._neg_view(a), b):
        torch.testing.assert_close(ckgemm.matmul(left, right), left @ right)
    torch.testing.assert_close(ckgemm.linear(a, b.T), a @ b)
    torch.testing.assert_close(ckgemm.linear(a.conj(), b.T), a.conj() @ b)


def test_int8_gives_exact_int32(device: torch.device) -> None:
    a, b = (torch.randint(-128, 128, (rows, 48), dtype=torch.int8) for rows in (5, 7))
    actual = ckgemm.matmul(a.to(device), b.to(device).T)
    torch.testing.assert_close(actual.cpu(), a.int() @ b.int().T)


def test_fp8_types_are_told_apart(device: torch.device) -> None:
    a = randn(device, 5, 32).to(torch.float8_e4m3fnuz)
    b = randn(device, 7, 32).to(torch.float8_e5m2).T
    actual = ckgemm.matmul(a, b, out_dtype=torch.float32)
    torch.testing.assert_close(actual, (a.double() @ b.double()).float())


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 4), (4, 2)),
        ((4,), (4,)),
        ((4,), (2, 4, 3)),
        ((2, 3, 4), (4,)),
        ((2, 3, 4), (4, 2)),
        ((2, 1, 2, 3), (3, 3, 2)),
    ],
)
def test_gradients(shapes: tuple[tuple[int, ...], ...], device: torch.device) -> None:
    inputs = [randn(device, *shape, dtype=F64).requires_grad_() for shape in shapes]
    assert gradcheck(ckgemm.matmul, inputs, fast_mode=True)
    assert gradgradcheck(ckgemm.matmul, inputs, fast_mode=True)


def test_complex_gradients(device: torch.device) -> None:
    inputs = [randn(device, 1, 3, dtype=C128).requires_grad_() for _ in range(2)]
    assert gradcheck(lambda a, b: ckgemm.matmul(a, b.T), inputs)
    assert gradcheck(ckgemm.linear, inputs)


def test_threads_do_not_share_a_prepared_call(device: torch.device) -> None:
    def work(pair: Tensor) -> bool:
        a, b = pair
        return all(torch.equal(ckgemm.matmul(a, b.T), a @ b.T) for _ in range(100))

    pairs = torch.randint(-9, 10, (4, 2, 8, 8), dtype=F64, device=device)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, pairs))
