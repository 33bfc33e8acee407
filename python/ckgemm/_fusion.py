"""Moves the activation and the residual that follow one of our layers into that layer's kernel.

A *block* is an nn.Sequential, or a module whose forward _steps.py can read. It gets a subclass
whose forward takes the same steps. What can be fused is decided in each call, so a block may still
be trained, hooked or given other children.
"""

import inspect
import operator
from abc import ABCMeta
from collections.abc import Sequence
from functools import cache, update_wrapper
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn
from torch.nn.modules import module as hooks
from torch.nn.utils.parametrize import is_parametrized

from ._activations import ActivationName
from ._layers import Linear, QuantizedLinear
from ._steps import Step, add_to, last_uses, steps_of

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
# A class with one of these would notice a subclass, or be copied wrongly as one.
_SPECIAL_METHODS = ("__init_subclass__", "__new__", "__reduce__", "__reduce_ex__")


def _has_its_own_forward(kind: type[nn.Module]) -> bool:
    """Whether no code elsewhere has replaced it."""
    return getattr(kind.forward, "__module__", None) == kind.__module__


def _can_be_skipped(module: Any) -> bool:
    """Whether calling a module of a class that we know does only what that class was written to."""
    return _has_its_own_forward(type(module)) and not (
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


def _is_residual(other: object, x: Tensor, layer: Linear | QuantizedLinear) -> bool:
    """Whether adding it to the layer's result would change neither shape, strides nor type."""
    return (
        _is_plain(other)
        and (other.dtype, other.device) == (x.dtype, x.device)
        and other.shape == (*x.shape[:-1], layer.weight.shape[0])
        and other.is_contiguous()
        and not torch._C._is_any_autocast_enabled()
    )


def _skip_identities(pending: list[Any]) -> None:
    while pending and _is_identity(pending[0]):
        pending.pop(0)


def _run_chain(chain: Sequence[Any], x: Any, join: Any = None, other: Any = None) -> Any:
    """Runs a Step, given its children and its values."""
    # torch.jit.trace runs with gradients and without, and demands the same graph of both.
    is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    pending = list(chain)
    while pending:
        module = pending.pop(0)
        if is_traced or not (_is_ours(module) and _is_plain(x)):
            x = module(x)
            continue
        _skip_identities(pending)
        activation = _activation_of(pending[0]) if pending else None
        if activation:
            pending.pop(0)
            _skip_identities(pending)
        if not pending and join in _ADDITIONS and _is_residual(other, x, module):
            return module.fused(x, activation, other)
        x = module.fused(x, activation, None)
    return join(x, other) if join else x


def _is_sequence(base: type[nn.Module]) -> bool:
    return (
        issubclass(base, nn.Sequential)
        and (base.forward, base.__iter__) == (nn.Sequential.forward, nn.Sequential.__iter__)
        and _has_its_own_forward(nn.Sequential)
    )


def _forward_of(base: type) -> Any:
    """Runs no descriptor: that of a scripted module raises, and a static method has no self."""
    return inspect.getattr_static(base, "forward")


@cache
def _fused_class(base: type[nn.Module], original: Any) -> type[nn.Module]:
    """`original` is the forward that `base` has now. If it cannot be read, the result is `base`."""
    is_sequence, steps = _is_sequence(base), steps_of(original) or ()
    if not (is_sequence or steps):
        return base
    count = original.__code__.co_argcount - 1
    plan = tuple(zip(steps, last_uses(steps), strict=True))

    def forward(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != count or base.forward is not original:
            return base.forward(self, *arguments, **keywords)
        if is_sequence:
            return _run_chain(list(self), arguments[0])
        values = list(arguments)
        for (children, value, join, other), spent in plan:
            chain = [getattr(self, name) for name in children]
            values.append(_run_chain(chain, values[value], join, values[other]))
            if not torch.compiler.is_compiling():  # A compiled graph frees its own values.
                for number in spent:
                    values[number] = None
        return values[-1]

    # torch.compile allows each code object only a few compilations, so no two classes share one.
    forward.__code__ = forward.__code__.replace()
    update_wrapper(forward, original)

    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        """Pickle could not find the subclass by its name."""
        return _new_block, (base,), self.__getstate__()

    names = {name: getattr(base, name) for name in ("__module__", "__qualname__", "__doc__")}
    members = {"forward": forward, "__reduce_ex__": reduce, "_ckgemm_base": base}
    return type(base.__name__, (base,), names | members)


def _new_block(base: type) -> nn.Module:
    return object.__new__(_fused_class(base, _forward_of(base)))


def _can_get_a_subclass(block: nn.Module) -> bool:
    base = type(block)
    own = [vars(each) for each in base.__mro__ if each not in nn.Module.__mro__]
    return (
        type(base) in (type, ABCMeta)
        and not any(name in members for name in _SPECIAL_METHODS for members in own)
        and not is_parametrized(block)  # It has a subclass already, which PyTorch will take away.
    )


def _gains(block: nn.Module, step: Step) -> bool:
    """Whether an activation or an addition follows one of our layers, once dropout is off."""
    chain = [block._modules.get(name) for name in step.children]
    chain = [module for module in chain if type(module) not in (nn.Dropout, nn.Identity)]
    fusable = [_activation_of(module) is not None for module in chain[1:]]
    fusable.append(step.join in _ADDITIONS)
    return any(_is_ours(layer) and fuses for layer, fuses in zip(chain, fusable, strict=False))


def fuse_blocks(model: nn.Module) -> list[str]:
    """Returns the names of the blocks that have something to fuse."""
    names = []
    for name, block in model.named_modules():
        unfuse(block)
        if not block._modules or "forward" in vars(block) or not _can_get_a_subclass(block):
            continue
        base: type = type(block)
        forward = _forward_of(base)
        steps = [Step(tuple(block._modules), 0)] if _is_sequence(base) else steps_of(forward)
        if steps and any(_gains(block, step) for step in steps):
            block.__class__ = _fused_class(base, forward)
            names.append(name)
    return names


def unfuse(block: nn.Module) -> None:
    if base := vars(type(block)).get("_ckgemm_base"):
        block.__class__ = base
