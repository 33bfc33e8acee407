"""Swaps a model's linear layers for ours, and back.

A layer stays the same object and only changes its class, so its hooks, its parameters and whatever
refers to it are not disturbed.
"""

import dis
import inspect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from ._blocks import fuse_blocks, unfuse
from ._formats import Format, check_format
from ._layers import QuantizedLinear, is_ours, our_class_for
from ._linear import DTYPES
from ._matrices import HALVES
from ._operators import DEVICE_TYPES
from ._weights import QuantizedWeight


@dataclass
class Report:
    """The names of the layers that are now ours, and of the others with the reason for each."""

    swapped: list[str] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)
    # The modules that now leave an activation or a residual to one of their layers.
    fused: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        total = len(self.swapped) + len(self.left_alone)
        reasons = (f"  {name or 'the model'}: {why}" for name, why in self.left_alone.items())
        return "\n".join([f"ckgemm serves {len(self.swapped)} of {total} linear layers", *reasons])


def _attributes_read(module: nn.Module) -> Iterator[tuple[str, str | None]]:
    """Each attribute that its forward or a base's reads, and that attribute's own, if any.

    `self.out.weight` gives ("out", "weight"), and `self.out(x)` gives ("out", None).
    """
    loads = ("LOAD_ATTR", "LOAD_METHOD")
    for base in type(module).__mro__:
        forward = vars(base).get("forward")
        if inspect.isfunction(forward) and inspect.isfunction(forward := inspect.unwrap(forward)):
            steps = (s for s in dis.get_instructions(forward) if s.opname != "EXTENDED_ARG")
            for first, second in pairwise(steps):
                if first.opname in loads:
                    yield first.argval, second.argval if second.opname in loads else None


def _is_linear(module: nn.Module) -> bool:
    """Whether its class is one that we replace, or a subclass of one."""
    return any(our_class_for(base) for base in type(module).__mro__)


def _replaced_class(layer: nn.Module) -> type[nn.Module]:
    """The class that it had before any swap."""
    return layer.replaces if is_ours(layer) else type(layer)


def _as_stored(weight: Tensor, kind: type[nn.Module]) -> Tensor:
    """Turns N x K weights into those of a layer of that class, or back."""
    return weight if kind is nn.Linear else weight.T


def _why_out_of_reach(module: nn.Module) -> str | None:
    """The reason, for another module that does a linear layer's work."""
    kind = type(module).__name__
    if isinstance(module, QuantizedLinear):
        return "it is quantised already, so restore the model first"
    dimensions = {p.dim() for p in module.parameters(recurse=False)}
    # These are copies of GPT-2's layer, and experts whose weights are one tensor.
    if (kind == "Conv1D" and 2 in dimensions) or ("Experts" in kind and 3 in dimensions):
        return f"its class, {type(module).__module__}.{kind}, is not one that we replace"
    return None


class Survey:
    """Tells why a layer of a model cannot be ours."""

    def __init__(self, model: nn.Module) -> None:
        if not isinstance(model, nn.Module):
            raise TypeError(f"model is a {type(model).__name__}, but must be a torch.nn.Module")
        modules = dict(model.named_modules())
        self.layers: dict[str, Any] = {name: m for name, m in modules.items() if _is_linear(m)}
        others = {name: m for name, m in modules.items() if name not in self.layers}
        self.out_of_reach = {
            name: why for name, m in others.items() if (why := _why_out_of_reach(m))
        }
        self._owners = Counter(id(p) for m in model.modules() for p in m.parameters(recurse=False))
        # For each layer whose parent reads its weight: that parent, and whether it calls the layer.
        self._readers: dict[int, tuple[str, bool]] = {}
        for parent in model.modules():
            if children := dict(parent.named_children()):
                read = set(_attributes_read(parent))
                for name, child in children.items():
                    if (name, "weight") in read:
                        self._readers[id(child)] = type(parent).__name__, (name, None) in read

    def obstacle(self, layer: nn.Module, quantizes: bool) -> str | None:
        reader, is_called = self._readers.get(id(layer), (None, True))
        if reader is not None and (quantizes or not is_called):
            return f"{reader}.forward reads its weight directly"
        if our_class_for(_replaced_class(layer)) is None:
            return f"it is a {type(layer).__name__}, which may compute something else"
        if "forward" in vars(layer):
            return "its forward has been replaced"
        weight: Any = layer.weight  # A subclass may have none, or change its state to compute one.
        if type(weight) not in (nn.Parameter, Tensor) or weight.layout != torch.strided:
            return "its weight is not a plain, dense tensor"
        if weight.device.type not in (*DEVICE_TYPES, "meta"):
            return f"it is on {weight.device}"
        if not quantizes:
            return None if weight.dtype in DTYPES else f"its weight is {weight.dtype}"
        if weight.dtype not in HALVES:
            return f"it is {weight.dtype}, and quantised layers take fp16 or bf16"
        if not isinstance(weight, nn.Parameter):
            return "its weight is computed from other parameters"
        if self._owners[id(weight)] > 1:
            return "its weight is tied to another module's"
        return None


def make_quantized(layer: nn.Module, weight: QuantizedWeight, keeps_original: bool) -> None:
    original = layer.weight
    assert isinstance(original, nn.Parameter)
    del layer.weight
    layer.register_module("weight", weight.to(original.device))
    layer.register_buffer("example", original.new_empty(0), persistent=False)
    vars(layer)["original"] = [original] if keeps_original else []
    vars(layer)["replaces"] = _replaced_class(layer)
    layer.__class__ = QuantizedLinear
    if keeps_original:
        original.grad = None
        original.data = original.data.cpu()


def _swap_layer(layer: Any, quantize: Format | None) -> str | None:
    """Returns the reason if its weights cannot be quantised."""
    kind = _replaced_class(layer)
    if quantize is None:
        layer.__class__ = our_class_for(kind)
        return None
    try:
        weight = QuantizedWeight.quantize(_as_stored(layer.weight, kind), quantize)
    except ValueError as error:
        return str(error)
    make_quantized(layer, weight, keeps_original=True)
    return None


def finish_swap(model: nn.Module, report: Report) -> None:
    report.fused = fuse_blocks(model)
    # A capture cannot start the vendor's BLAS. The run before it used to, through these layers,
    # and a model may count on that: in a capture, transformers takes another way through attention.
    for device in {tensor.device for tensor in model.parameters() if tensor.is_cuda}:
        with torch.cuda.device(device):
            torch._C._cuda_getCurrentBlasHandle()


def swap(model: nn.Module, quantize: Format | None = None) -> Report:
    """Makes the model's linear layers ours, in place, and perhaps quantises their weights."""
    if quantize is not None:
        check_format(quantize)
    survey = Survey(model)
    report = Report(left_alone=survey.out_of_reach)
    for name, layer in survey.layers.items():
        reason = survey.obstacle(layer, quantize is not None) or _swap_layer(layer, quantize)
        if reason is None:
            report.swapped.append(name)
        else:
            report.left_alone[name] = reason
    finish_swap(model, report)
    return report


def _unquantize(layer: QuantizedLinear) -> None:
    example = layer.example
    if layer.original and not example.is_meta:
        weight = layer.original[0]
        weight.data = weight.data.to(example)
    else:
        numbers = layer.weight.dequantize(example.dtype)
        weight = nn.Parameter(_as_stored(numbers, layer.replaces).contiguous())
    bias = layer.bias
    del layer.weight, layer.bias, layer.example, layer.original, layer.replaces
    # An optimizer's saved state goes by the order of the parameters.
    layer.register_parameter("weight", weight)
    layer.register_parameter("bias", bias)


def restore(model: nn.Module) -> None:
    """Undoes swap. The layers of load_quantized get the numbers that their weights stand for."""
    for layer in list(model.modules()):
        unfuse(layer)
        kind = _replaced_class(layer)
        if isinstance(layer, QuantizedLinear):
            _unquantize(layer)
        if kind is not type(layer):
            layer.__class__ = kind
