"""Finds a model's blocks, and gives each a subclass whose forward fuses what it can.

A *block* is an nn.Sequential, or a module whose forward _steps.py can read. What can be fused is
decided in each call, so a block may still be trained, hooked or given other children.
"""

import inspect
from abc import ABCMeta
from functools import cache, update_wrapper
from typing import Any

import torch
from torch import nn
from torch.nn.utils.parametrize import is_parametrized

from ._fusion import can_fuse, has_its_own_forward, run_chain
from ._steps import Step, last_uses, steps_of

# A class with one of these would notice a subclass, or be copied wrongly as one.
_SPECIAL_METHODS = ("__init_subclass__", "__new__", "__reduce__", "__reduce_ex__")


def _is_sequence(base: type[nn.Module]) -> bool:
    return (
        issubclass(base, nn.Sequential)
        and (base.forward, base.__iter__) == (nn.Sequential.forward, nn.Sequential.__iter__)
        and has_its_own_forward(nn.Sequential)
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
            return run_chain(list(self), arguments[0])
        values = list(arguments)
        for (children, value, join, other), spent in plan:
            chain = [getattr(self, name) for name in children]
            values.append(run_chain(chain, values[value], join, values[other]))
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
        if steps and any(can_fuse(block, step) for step in steps):
            block.__class__ = _fused_class(base, forward)
            names.append(name)
    return names


def unfuse(block: nn.Module) -> None:
    if base := vars(type(block)).get("_ckgemm_base"):
        block.__class__ = base
