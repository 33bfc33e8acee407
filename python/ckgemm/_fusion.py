"""Moves the activation and the residual that follow one of our layers into that layer's kernel.

A *block* is an nn.Sequential, or a module whose forward _steps.py can read. It gets a subclass
whose forward takes the same steps. What can be fused is decided in each call, so a block may still
be trained, hooked or given other children.
"""

import operator
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn
from torch.nn.modules import module as hooks

from ._activations import ActivationName
from ._layers import Linear, QuantizedLinear
from ._steps import Step, add_to, steps_of

_ADDITIONS = (operator.add, add_to)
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


def _can_be_skipped(module: object) -> bool:
    """Whether calling it does no more than its class's forward."""
    return isinstance(module, nn.Module) and not (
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


def _is_ours(module: object) -> TypeGuard[Linear | QuantizedLinear]:
    return type(module) in (Linear, QuantizedLinear) and _can_be_skipped(module)


def _is_identity(module: Any) -> bool:
    if type(module) is nn.Dropout:
        return _can_be_skipped(module) and not (module.training and module.p > 0)
    return type(module) is nn.Identity and _can_be_skipped(module)


def _activation_of(module: Any) -> ActivationName | None:
    kind = type(module)
    if not _can_be_skipped(module):
        return None
    if kind is nn.GELU:
        return _GELUS.get(module.approximate)
    return _ACTIVATIONS.get(f"{kind.__module__}.{kind.__name__}")


def _is_plain(x: object) -> TypeGuard[Tensor]:
    return (
        type(x) is Tensor
        and x.is_floating_point()
        and x.layout == torch.strided
        and not x.is_nested
    )


def _is_residual(other: object, x: Tensor, layer: Linear | QuantizedLinear) -> bool:
    """Whether adding it to the layer's result would neither broadcast nor change a type."""
    return (
        _is_plain(other)
        and (other.dtype, other.device) == (x.dtype, x.device)
        and other.shape == (*x.shape[:-1], layer.weight.shape[0])
        and not torch._C._is_any_autocast_enabled()
    )


def _run_chain(chain: Sequence[Any], x: Any, join: Any = None, other: Any = None) -> Any:
    """Runs a Step, given its children and its values."""
    pending = [module for module in chain if not _is_identity(module)]
    while pending:
        module = pending.pop(0)
        if not (_is_ours(module) and _is_plain(x)):
            x = module(x)
            continue
        activation = _activation_of(pending[0]) if pending else None
        if activation:
            pending.pop(0)
        if not pending and join in _ADDITIONS and _is_residual(other, x, module):
            return module.fused(x, activation, other)
        x = module.fused(x, activation, None)
    return join(x, other) if join else x


def _forward_for(base: type[nn.Module]) -> Callable[..., Any] | None:
    if base.forward is nn.Sequential.forward:

        def in_sequence(self: nn.Sequential, input: Any) -> Any:
            return _run_chain(list(self), input)

        return in_sequence
    if (steps := steps_of(base.forward)) is None:
        return None
    count = base.forward.__code__.co_argcount - 1

    @wraps(base.forward)
    def by_steps(self: nn.Module, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != count:
            return base.forward(self, *arguments, **keywords)
        values = list(arguments)
        for children, value, join, other in steps:
            chain = [getattr(self, name) for name in children]
            values.append(_run_chain(chain, values[value], join, values[other]))
        return values[-1]

    return by_steps


_fused_classes: dict[type, type[nn.Module]] = {}


def _fused_class(base: type[nn.Module]) -> type[nn.Module]:
    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        """Pickle could not find the subclass by its name."""
        return _new_block, (base,), self.__getstate__()

    if base not in _fused_classes:
        members = {"forward": _forward_for(base), "__reduce_ex__": reduce}
        _fused_classes[base] = type(base.__name__, (base,), members)
    return _fused_classes[base]


def _original_class(block: nn.Module) -> type[nn.Module]:
    kind = type(block)
    return kind.__bases__[0] if _fused_classes.get(kind.__bases__[0]) is kind else kind


def _new_block(base: type[nn.Module]) -> nn.Module:
    return object.__new__(_fused_class(base))


def _gains(block: nn.Module, step: Step) -> bool:
    """Whether an activation or an addition follows one of our layers, once dropout is off."""
    chain = [getattr(block, name, None) for name in step.children]
    chain = [module for module in chain if type(module) not in (nn.Dropout, nn.Identity)]
    fusable = [_activation_of(module) is not None for module in chain[1:]]
    fusable.append(step.join in _ADDITIONS)
    return any(_is_ours(layer) and fuses for layer, fuses in zip(chain, fusable, strict=False))


def fuse_blocks(model: nn.Module) -> list[str]:
    """Returns the names of the blocks that have something to fuse."""
    names = []
    for name, block in model.named_modules():
        base = _original_class(block)
        if not block._modules or "forward" in vars(block):
            continue
        is_sequence = base.forward is nn.Sequential.forward
        steps = [Step(tuple(block._modules), 0)] if is_sequence else steps_of(base.forward)
        if steps and any(_gains(block, step) for step in steps):
            block.__class__ = _fused_class(base)
            names.append(name)
    return names


def unfuse(block: nn.Module) -> None:
    if (base := _original_class(block)) is not type(block):
        block.__class__ = base
