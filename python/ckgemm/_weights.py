"""ckgemm.QuantizedWeight, and the layouts in which checkpoints hold such weights."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from ._abi import WHOLE
from ._formats import QUANTIZERS, Format, check_format
from ._matrices import FP8, HALVES
from ._operators import check_dimensions, check_dispatchable, check_dtype, check_shape
from ._stored import Stored, blocks_over, pack_nibbles, unpack_nibbles

_Self = TypeVar("_Self", bound="QuantizedWeight")


def _codes_in_words(name: str, words: Tensor) -> Tensor:
    """The eight 4-bit codes of each word of a row, from its lowest bits."""
    check_dtype(name, words.dtype, [torch.int32])
    check_dimensions(name, words, 2)
    return unpack_nibbles(words.flatten().view(torch.uint8)).view(words.shape[0], -1)


def _int4_in_groups(codes: Tensor, scales: Tensor, zeros: Tensor, group_size: int) -> Stored:
    """`codes` is N x K, and the other two have a row for each group."""
    n, k = codes.shape
    if group_size == -1 or group_size >= k:
        group_size = WHOLE
    if k % 2 or group_size <= 0:
        raise ValueError(f"{k} features in groups of {group_size} cannot be packed")
    check_dtype("scales", scales.dtype, (*HALVES, torch.float32))
    check_shape("scales", scales, [blocks_over(k, group_size), n])
    check_shape("qzeros, unpacked,", zeros, scales.shape)
    # Without zero points the kernels subtract 8, and have less to load.
    packed_zeros = None if bool((zeros == 8).all()) else pack_nibbles(zeros)
    return Stored(pack_nibbles(codes), scales.contiguous().T, packed_zeros, 1, group_size)


class QuantizedWeight(torch.nn.Module):
    """The N x K weights of a layer, or E x N x K of experts, in 4 or 8 bits with scales.

    Make one with a static method. It is a module so that it moves with its model, and is in its
    state_dict.
    """

    elements: Tensor
    scales: Tensor
    zeros: Tensor | None
    order: Tensor | None  # Column i of the elements belongs to the input's feature order[i].

    def __init__(self, stored: Stored, order: Tensor | None = None) -> None:
        super().__init__()
        stored.check("weight", 3 if stored.elements.dim() > 2 else 2)
        tensors = {"elements": stored.elements, "scales": stored.scales, "zeros": stored.zeros}
        for name, tensor in {**tensors, "order": order}.items():
            self.register_buffer(name, None if tensor is None else tensor.detach())
        self.block = stored.block()

    @staticmethod
    def quantize(weight: Tensor, format: Format) -> "QuantizedWeight":
        """Rounds each weight to nearest. docs/python.md describes the formats."""
        check_format(format)
        check_dispatchable(weight=weight)
        check_dtype("weight", weight.dtype, (*HALVES, torch.float32))
        if weight.dim() not in (2, 3) or weight.numel() == 0:
            raise ValueError(f"weight is {list(weight.shape)}, but must be [N, K] or [E, N, K]")
        if format in ("int4", "mxfp4") and weight.shape[-1] % 2:
            raise ValueError(f"weight has {weight.shape[-1]} columns, but {format} needs pairs")
        if weight.is_meta:
            raise ValueError("weight is on the meta device, where it has no numbers")
        if not weight.isfinite().all():
            raise ValueError("weight must hold finite numbers")
        return QuantizedWeight(QUANTIZERS[format](weight.detach()))

    @staticmethod
    def from_gptq(
        qweight: Tensor,
        scales: Tensor,
        qzeros: Tensor,
        g_idx: Tensor | None = None,
        *,
        group_size: int,
        checkpoint_format: str = "gptq",
    ) -> "QuantizedWeight":
        """Takes GPTQ's 4-bit tensors. With desc_act, `g_idx` must be given."""
        if checkpoint_format not in ("gptq", "gptq_v2"):
            raise ValueError(f"checkpoint_format is {checkpoint_format!r}, not gptq or gptq_v2")
        check_dispatchable(["g_idx"], qweight=qweight, scales=scales, qzeros=qzeros, g_idx=g_idx)
        check_dimensions("qweight", qweight, 2)
        codes, zeros = _codes_in_words("qweight", qweight.T), _codes_in_words("qzeros", qzeros)
        if checkpoint_format == "gptq":  # It stores each zero point less one.
            zeros = (zeros + 1) & 15
        order = None
        if g_idx is not None:
            k = codes.shape[1]
            check_shape("g_idx", g_idx, [k])
            groups, features = g_idx.sort(stable=True)
            in_turn = torch.arange(k, device=g_idx.device) // (group_size if group_size > 0 else k)
            if not (groups == in_turn).all():
                raise ValueError(f"g_idx does not give each group {group_size} features")
            if not (g_idx == in_turn).all():
                order, codes = features, codes[:, features]
        return QuantizedWeight(_int4_in_groups(codes, scales, zeros, group_size), order)

    @staticmethod
    def from_awq(
        qweight: Tensor, scales: Tensor, qzeros: Tensor, *, group_size: int
    ) -> "QuantizedWeight":
        """Takes the 4-bit tensors of AWQ's GEMM version."""
        check_dispatchable(qweight=qweight, scales=scales, qzeros=qzeros)

        def unpacked(name: str, words: Tensor) -> Tensor:
            # A word holds its four even columns, and then its four odd ones.
            return torch.unflatten(_codes_in_words(name, words), 1, (-1, 2, 4)).mT.flatten(1)

        codes, zeros = unpacked("qweight", qweight).T, unpacked("qzeros", qzeros)
        return QuantizedWeight(_int4_in_groups(codes, scales, zeros, group_size))

    @staticmethod
    def from_block_fp8(
        weight: Tensor, weight_scale_inv: Tensor, *, block: tuple[int, int] = (128, 128)
    ) -> "QuantizedWeight":
        """Takes DeepSeek-V3's tensors. Despite its name, weight_scale_inv multiplies."""
        check_dispatchable(weight=weight, weight_scale_inv=weight_scale_inv)
        check_dtype("weight", weight.dtype, FP8)
        check_dtype("weight_scale_inv", weight_scale_inv.dtype, (torch.float32, *HALVES))
        scales = weight_scale_inv.float().contiguous()
        return QuantizedWeight(Stored(weight.contiguous(), scales, None, *block))

    @staticmethod
    def from_mxfp4(blocks: Tensor, scales: Tensor) -> "QuantizedWeight":
        """Takes bytes: gpt-oss's [..., N, K / 32, 16] or Quark's [..., N, K / 2], and E8M0."""
        check_dispatchable(blocks=blocks, scales=scales)
        check_dtype("blocks", blocks.dtype, [torch.uint8])
        check_dtype("scales", scales.dtype, [torch.uint8])
        if blocks.dim() > scales.dim():
            check_shape("blocks", blocks, (*scales.shape, 16))
            blocks = blocks.flatten(-2)
        return QuantizedWeight(Stored(blocks.contiguous(), scales.contiguous(), None, 1, 32))

    def stored(self) -> Stored:
        buffers = self._buffers  # A module's attributes are slow to read.
        elements = buffers["elements"]
        assert elements is not None
        return Stored(elements, buffers["scales"], buffers["zeros"], *self.block)

    @property
    def shape(self) -> torch.Size:
        return torch.Size((*self.elements.shape[:-2], *self.stored().features()))

    @property
    def device(self) -> torch.device:
        return self.elements.device

    def dequantize(self, dtype: torch.dtype = torch.float32) -> Tensor:
        """The numbers that the weights stand for."""
        values = self.stored().values(dtype)
        return values if self.order is None else values.index_select(-1, self.order.argsort())

    def ordered(self, x: Tensor) -> Tensor:
        """The input, with its features in the order of the stored columns."""
        order = self._buffers["order"]
        if order is None:
            return x
        check_dispatchable(x=x)
        if x.shape[-1:] != order.shape or x.device != order.device:
            return x  # The operator will name the fault.
        return x.index_select(-1, order)

    def extra_repr(self) -> str:
        packed = self.stored().packed_type()
        return f"{packed.name if packed else self.elements.dtype}, {list(self.shape)}"

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """safetensors takes only contiguous tensors, and int4's scales are stored transposed."""
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if not keep_vars:
            destination[prefix + "scales"] = self.scales.contiguous()

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any) -> None:
        """PyTorch would convert another format's elements without a word."""
        given, own = state.get(prefix + "elements", self.elements).dtype, self.elements.dtype
        if given != own:
            *_, errors = rest
            errors.append(f"{prefix}elements is {given}, but the model's is {own}")
        else:
            super()._load_from_state_dict(state, prefix, *rest)

    def _apply(self: _Self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> _Self:
        """A model's half() or to(dtype) must not convert fp8 elements, nor round the scales."""

        def move(tensor: Tensor) -> Tensor:
            moved = fn(tensor)
            return moved if moved.dtype == tensor.dtype else tensor.to(moved.device)

        super()._apply(move, recurse)  # type: ignore[no-untyped-call]
        return self


def stored_of(name: str, weight: Tensor | QuantizedWeight) -> Stored:
    """For layers that take weights of both kinds."""
    if not isinstance(weight, QuantizedWeight):
        return Stored(weight)
    if weight.order is not None:
        raise ValueError(f"{name} has GPTQ's desc_act order, which only quantized_linear takes")
    return weight.stored()
