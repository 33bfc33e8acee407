"""Moves the activation and the residual that follow one of our layers into that layer's kernel."""

import operator
from collections.abc import Sequence
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn
from torch.nn.modules import module as hooks

from ._activations import ActivationName
from ._layers import Layer, is_ours
from ._steps import Step, add_reversed

_ADDITIONS = (operator.add, add_reversed)
_ACTIVATIONS: dict[str, ActivationName] = {
    "torch.nn.modules.activation.ReLU": "relu",
    "torch.nn.modules.activation.SiLU": "silu",
    "torch.nn.modules.activation.Sigmoid": "sigmoid",
    "transformers.activations.GELUActivation": "gelu",
    "transformers.activations.GELUTanh": "gelu_tanh",
    "transformers.activations.NewGELUActivation": "gelu_tanh",
    "transformers.activations.SiLUActivation": "silu",
}
_GELUS: dict[str, ActivationName] = {"none": "gelu", "tanh": "gelu_tanh"}


def has_its_own_forward(kind: type[nn.Module]) -> bool:
    """Whether no code elsewhere has replaced it."""
    return getattr(kind.forward, "__module__", None) == kind.__module__


def _can_be_skipped(module: Any) -> bool:
    """Whether calling a module of a class that we know does only what that class was written to."""
    return has_its_own_forward(type(module)) and not (
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
        or "forward" in module.__dict__
        or hooks._global_forward_hooks
        or hooks._global_forward_pre_hooks
        or hooks._global_backward_hooks
        or hooks._global_backward_pre_hooks
    )


def _takes_an_epilogue(module: object) -> TypeGuard[Layer]:
    return is_ours(module) and _can_be_skipped(module)


def _is_identity(module: Any) -> bool:
    if type(module) is nn.Dropout:
        return _can_be_skipped(module) and not (module.training and module.p > 0)
    return type(module) is nn.Identity and _can_be_skipped(module)


def _activation_of(module: Any) -> ActivationName | None:
    kind = type(module)
    if kind is nn.GELU:
        name = _GELUS.get(module.approximate)
    else:
        name = _ACTIVATIONS.get(f"{kind.__module__}.{kind.__name__}")
    return name if name and _can_be_skipped(module) else None


def _is_plain(x: object) -> TypeGuard[Tensor]:
    return (
        type(x) is Tensor
        and x.is_floating_point()
        and x.layout == torch.strided
        and not x.is_nested
    )


def _is_residual(other: object, x: Tensor, layer: Layer) -> bool:
    """Whether adding it to the layer's result would change neither shape, strides nor type."""
    return (
        _is_plain(other)
        and (other.dtype, other.device) == (x.dtype, x.device)
        and other.shape == (*x.shape[:-1], layer.weight.shape[layer.output_dim])
        and other.is_contiguous()
        and not torch._C._is_any_autocast_enabled()
    )


def _skip_identities(pending: list[Any]) -> None:
    while pending and _is_identity(pending[0]):
        pending.pop(0)


def run_chain(chain: Sequence[Any], x: Any, join: Any = None, other: Any = None) -> Any:
    """Runs a Step, given its children and its values."""
    # torch.jit.trace runs with gradients and without, and demands the same graph of both.
    is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    pending = list(chain)
    while pending:
        module = pending.pop(0)
        if is_traced or not (_takes_an_epilogue(module) and _is_plain(x)):
            x = module(x)
            continue
        _skip_identities(pending)
        activation = _activation_of(pending[0]) if pending else None
        if activation:
            pending.pop(0)
            _skip_identities(pending)
        if not pending and join in _ADDITIONS and _is_residual(other, x, module):
            return module.forward(x, activation=activation, residual=other)
        x = module.forward(x, activation=activation)
    return join(x, other) if join else x


def can_fuse(block: nn.Module, step: Step) -> bool:
    """Whether an activation or an addition follows one of our layers, once dropout is off."""
    chain = [block._modules.get(name) for name in step.children]
    chain = [module for module in chain if type(module) not in (nn.Dropout, nn.Identity)]
    fusable = [_activation_of(module) is not None for module in chain[1:]]
    fusable.append(step.join in _ADDITIONS)
    pairs = zip(chain, fusable, strict=False)
    return any(_takes_an_epilogue(layer) and fuses for layer, fuses in pairs)
