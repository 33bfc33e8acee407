"""Loads a quantised checkpoint, as it was saved, into a model of nn.Linear layers."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor, nn

from ._matrices import HALVES
from ._swap import Report, Survey, finish_swap, make_quantized
from ._weights import QuantizedWeight


class _Layout(NamedTuple):
    load: Callable[..., QuantizedWeight]
    # A layer's tensors, in the order of load's arguments. The second is its scales, which tell
    # that the layer is quantised.
    names: tuple[str, ...]
    optional: tuple[str, ...] = ()


def _layout_of(config: Mapping[str, Any]) -> _Layout:
    def setting(name: str, *allowed: object, default: object = None) -> Any:
        value = config.get(name, default)
        value = value.lower() if isinstance(value, str) else value
        if value is None or (allowed and value not in allowed):
            wanted = " or ".join(map(repr, allowed)) or "given"
            raise ValueError(f"quantization_config's {name} is {value!r}, but must be {wanted}")
        return value

    method = setting("quant_method", "gptq", "awq", "fp8", "mxfp4", "quark")
    if method == "fp8":
        block = tuple(setting("weight_block_size"))
        load = partial(QuantizedWeight.from_block_fp8, block=block)
        return _Layout(load, ("weight", "weight_scale_inv"))
    if method == "mxfp4":
        return _Layout(QuantizedWeight.from_mxfp4, ("weight_blocks", "weight_scales"))
    if method == "quark":  # Its other formats have other types, which from_mxfp4 refuses.
        return _Layout(QuantizedWeight.from_mxfp4, ("weight", "weight_scale"))
    setting("bits", 4)
    names, group_size = ("qweight", "scales", "qzeros"), setting("group_size")
    if method == "awq":
        setting("version", "gemm", default=config.get("format", "gemm"))
        return _Layout(partial(QuantizedWeight.from_awq, group_size=group_size), names)
    saved_as = setting("checkpoint_format", "gptq", "gptq_v2", default=config.get("format", "gptq"))
    load = partial(QuantizedWeight.from_gptq, group_size=group_size, checkpoint_format=saved_as)
    if config.get("desc_act"):
        return _Layout(load, (*names, "g_idx"))
    return _Layout(load, names, ("g_idx",))


def _take_weight(layout: _Layout, prefix: str, rest: dict[str, Tensor]) -> QuantizedWeight:
    if absent := [prefix + name for name in layout.names if prefix + name not in rest]:
        raise ValueError(f"the checkpoint lacks {', '.join(absent)}")
    tensors = [rest.pop(prefix + name, None) for name in layout.names + layout.optional]
    try:
        return layout.load(*tensors)
    except (TypeError, ValueError) as error:
        raise type(error)(f"in {prefix}*, {error}") from None


def _check_rest(model: nn.Module, rest: Mapping[str, Tensor], quantized: set[str]) -> None:
    """Checks the checkpoint's other tensors, given the names of the weights that are quantised."""
    own = model.state_dict(keep_vars=True)
    if meta := [name for name, tensor in own.items() if tensor.is_meta]:
        raise ValueError(f"{meta[0]} is on the meta device, where nothing can be loaded")
    # Some tools save a bias for each quantised layer, even if the model has none.
    spare = {name.removesuffix("weight") + "bias" for name in quantized}
    # Older ones hold buffers that models now compute, such as rotary_emb.inv_freq.
    computed = {name.rpartition(".")[2] for name, _ in model.named_buffers() if name not in own}
    for name, tensor in rest.items():
        if name in own and name not in quantized:
            if tensor.shape != own[name].shape:
                raise ValueError(f"{name} is {list(tensor.shape)}, not {list(own[name].shape)}")
            if tensor.element_size() == 1 and own[name].element_size() > 1:
                raise ValueError(
                    f"{name} is {tensor.dtype}, but the checkpoint has no scales for it"
                )
        elif name.rpartition(".")[2] not in computed and (name not in spare or tensor.any()):
            raise ValueError(f"the checkpoint has {name}, for which the model has no place")
    # A checkpoint holds only one of the names of a tied weight.
    loaded = {id(own[name]) for name in (*rest, *quantized) if name in own}
    if missing := [name for name, tensor in own.items() if id(tensor) not in loaded]:
        raise ValueError(f"the checkpoint lacks {', '.join(missing[:5])}")


def load_quantized(
    model: nn.Module, state_dict: Mapping[str, Tensor], quantization_config: Mapping[str, Any]
) -> Report:
    """Loads a whole GPTQ, AWQ, block-fp8 or MXFP4 checkpoint into an fp16 or bf16 model.

    `quantization_config` is that entry of the checkpoint's config.json. A checkpoint that does not
    fit the model is refused before anything has changed.
    """
    layout, survey, rest = _layout_of(quantization_config), Survey(model), dict(state_dict)
    weights: dict[str, QuantizedWeight] = {}
    report = Report(left_alone=survey.out_of_reach)
    for name, layer in survey.layers.items():
        prefix = f"{name}." if name else ""
        if prefix + layout.names[1] not in rest:
            report.left_alone[name] = "it is not quantised in the checkpoint"
            continue
        # A Conv1D's weights are transposed, which the check of shapes misses if they are square.
        if not isinstance(layer, nn.Linear):
            raise TypeError(f"{name} is a {type(layer).__name__}, but must be an nn.Linear")
        weight = weights[name] = _take_weight(layout, prefix, rest)
        if weight.shape != layer.weight.shape:
            shapes = f"{list(weight.shape)}, but the model's are {list(layer.weight.shape)}"
            raise ValueError(f"the checkpoint's weights for {name} are {shapes}")
        if layer.weight.dtype not in HALVES:
            raise TypeError(f"{name} is {layer.weight.dtype}, but must be fp16 or bf16")
        if type(layer.weight) is not nn.Parameter:
            raise TypeError(f"the weight of {name} is not a plain parameter")
    if not weights:
        raise ValueError(f"the checkpoint has {layout.names[1]} for no linear layer of the model")
    _check_rest(model, rest, {f"{name}.weight" if name else "weight" for name in weights})

    model.load_state_dict(rest, strict=False)
    loaded = {id(p) for name, p in model.named_parameters(remove_duplicate=False) if name in rest}
    for name, weight in weights.items():
        layer = survey.layers[name]
        if id(layer.weight) in loaded:  # It is tied, but the checkpoint holds the two apart.
            layer.weight = nn.Parameter(layer.weight.detach().clone(), layer.weight.requires_grad)
        if reason := survey.obstacle(layer, quantizes=True):
            layer.weight.detach().copy_(weight.dequantize())
            report.left_alone[name] = f"{reason}, so its weights were dequantised"
        else:
            make_quantized(layer, weight, keeps_original=False)
            report.swapped.append(name)
    finish_swap(model, report)
    return report
