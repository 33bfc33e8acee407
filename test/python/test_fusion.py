"""swap() moves activations and residuals into the layers' kernels, and changes nothing else."""

import copy
import pickle
import weakref
from typing import Any

import ckgemm
import pytest
import torch
from support import randn
from torch import fx, nn
from torch.nn.utils import parametrize
from torch.utils._python_dispatch import TorchDispatchMode

F64 = torch.float64


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.act, self.drop = nn.Linear(6, 6), nn.GELU(), nn.Dropout(0.5)
        self.down, self.norm = nn.Linear(6, 6), nn.LayerNorm(6)


class FeedForward(Block):
    def forward(self, x, skip):
        x = self.act(self.up(x))
        x = self.drop(self.down(x))
        return self.norm(skip + x)


class Gated(Block):
    def forward(self, x, skip):
        return self.act(self.up(x)) * self.down(skip)


class UsesItsSumsTwice(Block):
    def forward(self, x, skip):
        sums = self.up(x)
        return self.down(self.act(sums) + sums) + skip


class Branches(Block):
    def forward(self, x, skip):
        return self.up(x) if skip is None else self.up(x) + skip


class AddsInPlace(Block):
    def forward(self, x, skip):
        skip += self.up(x)
        return skip


class Remembers(Block):
    def forward(self, x, skip):
        self.sums = self.up(x)
        return self.sums + skip


class ReturnsAnEarlierValue(Block):
    def forward(self, x, skip):
        sums = self.up(x)
        _ = self.act(sums)
        return sums


class Epilogues(TorchDispatchMode):
    """Lists the activation of each layer that runs, and whether it got a residual."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        if function is torch.ops.ckgemm.linear.default:
            self.seen.append((arguments[4], arguments[3] is not None))
        return function(*arguments, **keywords or {})


def epilogues_of(ours, theirs, *inputs, **keywords):
    """Checks the results, with the same random numbers for dropout."""
    with torch.no_grad():
        torch.manual_seed(2)
        expected = theirs(*copy.deepcopy(inputs), **keywords)
        torch.manual_seed(2)
        with Epilogues() as epilogues:
            torch.testing.assert_close(ours(*inputs, **keywords), expected)
    return epilogues.seen


def pair_of(model, device):
    theirs = model.to(device, F64).eval()
    ours = copy.deepcopy(theirs)
    return ours, theirs, ckgemm.swap(ours).fused


@pytest.fixture
def inputs(device):
    return randn(device, 2, 3, 6, dtype=F64), randn(device, 2, 3, 6, dtype=F64)


PLAIN, GELU, RESIDUAL = (None, False), ("gelu", False), (None, True)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (FeedForward, [GELU, RESIDUAL]),
        (Gated, [GELU, PLAIN]),
        (UsesItsSumsTwice, [PLAIN, RESIDUAL]),
        *((kind, [PLAIN]) for kind in (Branches, AddsInPlace, Remembers, ReturnsAnEarlierValue)),
    ],
)
def test_only_what_is_safe_is_fused(device, inputs, kind, expected):
    ours, theirs, fused = pair_of(kind(), device)
    assert epilogues_of(ours, theirs, *inputs) == expected
    assert fused == ([] if expected == [PLAIN] else [""])
    ckgemm.restore(ours)
    assert type(ours) is kind


def test_each_call_fuses_what_it_can(device, inputs):
    ours, theirs, _ = pair_of(FeedForward(), device)
    x, skip = inputs
    assert epilogues_of(ours, theirs, x, skip=skip) == [PLAIN, PLAIN]
    for other in skip[0], skip.float(), 2:
        assert epilogues_of(ours, theirs, x, other) == [GELU, PLAIN]
    assert epilogues_of(ours.train(), theirs.train(), x, skip) == [GELU, PLAIN]

    for model in ours.eval(), theirs.eval():
        model.act = nn.Tanh()
    assert epilogues_of(ours, theirs, x, skip) == [PLAIN, RESIDUAL]


@pytest.mark.parametrize("name", ["up", "act", "drop", "down"])
def test_hooks_see_and_change_what_they_did_before(device, inputs, name):
    ours, theirs, _ = pair_of(FeedForward(), device)
    for model in ours, theirs:
        model.get_submodule(name).register_forward_hook(lambda module, given, result: result * 2)
    expected = [PLAIN, RESIDUAL] if name in ("up", "act") else [GELU, PLAIN]
    assert epilogues_of(ours, theirs, *inputs) == expected


def test_a_fused_block_is_copied_pickled_compiled_and_trained(device, inputs):
    ours, theirs, _ = pair_of(FeedForward(), device)
    for again in copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)):
        assert isinstance(again, FeedForward) and again.up is not ours.up
        assert epilogues_of(again, theirs, *inputs) == [GELU, RESIDUAL]
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    of_theirs = torch.autograd.grad(theirs(*inputs).sin().sum(), list(theirs.parameters()))
    for model in ours, compiled:
        of_ours = torch.autograd.grad(model(*inputs).sin().sum(), list(ours.parameters()))
        torch.testing.assert_close(of_ours, of_theirs)


def test_a_sequence_fuses_each_activation_that_we_have(device, inputs):
    library: Any = pytest.importorskip("transformers.activations")
    modules = [nn.ReLU(inplace=True), nn.GELU("tanh"), nn.SiLU(), nn.Sigmoid(), nn.Tanh()]
    names = ["relu", "gelu_tanh", "silu", "sigmoid", None, "gelu", "gelu_tanh", "gelu_tanh", "silu"]
    modules += [library.ACT2FN[name] for name in ("gelu", "gelu_new", "gelu_pytorch_tanh", "silu")]
    model = nn.Sequential(*(each for module in modules for each in (nn.Linear(6, 6), module)))
    ours, theirs, _ = pair_of(model, device)
    assert epilogues_of(ours, theirs, inputs[0]) == [(name, False) for name in names]
    assert epilogues_of(ours[2:5], theirs[2:5], inputs[0]) == [("gelu_tanh", False), PLAIN]


def sequence(kind=nn.Sequential):
    return kind(nn.Linear(6, 6), nn.GELU(), nn.Dropout(0.5))


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_child_is_left_alone(device, inputs):
    ours, theirs, fused = pair_of(sequence().append(torch.jit.script(sequence())), device)
    assert fused == [""]
    assert epilogues_of(ours, theirs, inputs[0]) == [GELU]


class NeedsAName(nn.Sequential):
    def __init_subclass__(cls, name):
        pass


class Final(type):
    def __new__(cls, name, bases, members):
        assert bases == (nn.Sequential,)
        return super().__new__(cls, name, bases, members)


class HasAMetaclass(nn.Sequential, metaclass=Final):
    pass


class PicklesItself(nn.Sequential):
    def __reduce__(self):
        return PicklesItself, tuple(self)


class DropsLayers(nn.Sequential):
    def __iter__(self):
        return (module for module in super().__iter__() if torch.rand(()) < 0.5)


@pytest.mark.parametrize("kind", [NeedsAName, HasAMetaclass, PicklesItself, DropsLayers])
def test_a_class_that_a_subclass_could_disturb_is_kept(kind):
    model = sequence(kind)
    assert ckgemm.swap(model).fused == [] and type(model) is kind


@pytest.mark.parametrize("swaps_first", [False, True])
def test_a_parametrization_of_a_block_can_be_removed(swaps_first):
    model = FeedForward()
    model.scale = nn.Parameter(torch.ones(6))
    if swaps_first:
        ckgemm.swap(model)
    parametrize.register_parametrization(model, "scale", nn.Tanh())
    ckgemm.swap(model)
    parametrize.remove_parametrizations(model, "scale")
    ckgemm.restore(model)
    assert type(model) is FeedForward


@pytest.mark.parametrize("make", [FeedForward, sequence])
def test_a_block_and_its_forward_keep_their_names(make):
    ours, theirs = make(), make()
    ckgemm.swap(ours)
    assert (str(type(ours)), ours.__doc__) == (str(type(theirs)), theirs.__doc__)
    assert pickle.loads(pickle.dumps(ours.forward)).__name__ == "forward"


def test_a_forward_that_is_replaced_in_its_class_is_obeyed(device, inputs, monkeypatch):
    ours, theirs, _ = pair_of(FeedForward(), device)
    monkeypatch.setattr(FeedForward, "forward", Gated.forward)
    assert epilogues_of(ours, theirs, *inputs) == [PLAIN, PLAIN]
    assert ckgemm.swap(ours).fused == [""]
    assert epilogues_of(ours, theirs, *inputs) == [GELU, PLAIN]
    monkeypatch.setattr(FeedForward, "forward", Branches.forward)
    assert epilogues_of(pickle.loads(pickle.dumps(ours)), theirs, *inputs) == [PLAIN]


@pytest.mark.parametrize(
    ("kind", "forward", "expected"),
    [
        (nn.Sequential, lambda self, x: -self[0](x), [PLAIN]),
        (nn.GELU, lambda self, x: -x, [PLAIN]),
        (nn.Dropout, lambda self, x: -x, [GELU]),
    ],
)
def test_so_is_one_in_a_class_of_torch(device, inputs, monkeypatch, kind, forward, expected):
    ours, theirs, _ = pair_of(sequence(), device)
    monkeypatch.setattr(kind, "forward", forward)
    assert epilogues_of(ours, theirs, inputs[0]) == expected
    ckgemm.swap(ours)
    assert epilogues_of(ours, theirs, inputs[0]) == expected


class Residual(Block):
    def forward(self, x, skip):
        return skip + self.up(x)


def test_a_sum_keeps_the_strides_that_a_later_view_needs(device, inputs):
    ours, theirs, _ = pair_of(Residual(), device)
    x, skip = inputs[0], inputs[1].mT.contiguous().mT
    assert ours(x, skip).stride() == theirs(x, skip).stride()


def test_a_layer_with_transposed_weights_takes_a_residual(device, inputs):
    library: Any = pytest.importorskip("transformers")
    model = Residual()
    model.up = library.Conv1D(4, 6)
    ours, theirs, _ = pair_of(model, device)
    inputs = inputs[0], inputs[1][..., :4].contiguous()
    assert epilogues_of(ours, theirs, *inputs) == [RESIDUAL]
    compiled = torch.compile(ours, fullgraph=True, backend="eager")
    torch.testing.assert_close(compiled(*inputs), theirs(*inputs))


def test_a_symbolic_trace_keeps_its_dropout(device):
    class Tracer(fx.Tracer):
        def is_leaf_module(self, module, name):
            return True

    ours, theirs, _ = pair_of(sequence(), device)
    assert str(Tracer().trace(ours)) == str(Tracer().trace(theirs))


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no TorchScript")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_block_is_traced(device, inputs):
    ours, theirs, _ = pair_of(FeedForward(), device)
    torch.testing.assert_close(torch.jit.trace(ours, inputs)(*inputs), theirs(*inputs))


def test_classes_do_not_use_up_each_others_compilations(device, inputs):
    with torch._dynamo.config.patch(cache_size_limit=1):
        torch.compiler.reset()
        for kind in Residual, Gated:
            ours, theirs, _ = pair_of(kind(), device)
            compiled = torch.compile(ours, fullgraph=True, dynamic=True, backend="eager")
            torch.testing.assert_close(compiled(*inputs), theirs(*inputs))


class Deep(Block):
    def forward(self, x, skip):
        x = self.up(x) + skip
        x = self.norm(x) + x
        return self.down(x)


def test_a_value_is_freed_after_its_last_use(device, inputs):
    ours, theirs, _ = pair_of(Deep(), device)
    seen = []
    ours.norm.register_forward_pre_hook(lambda module, given: seen.append(weakref.ref(given[0])))
    ours.down.register_forward_pre_hook(lambda module, given: seen.append(seen.pop()()))
    assert epilogues_of(ours, theirs, *inputs) == [RESIDUAL, PLAIN]
    assert seen == [None]


def test_bert_fuses_its_gelu_and_both_residuals(device):
    library: Any = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8}
    model = library.BertModel(library.BertConfig(**sizes, vocab_size=8, num_hidden_layers=2))
    ours, theirs, _ = pair_of(model, device)
    seen = epilogues_of(ours, theirs, torch.randint(8, (2, 5), device=device))
    assert seen == 2 * [PLAIN, PLAIN, PLAIN, RESIDUAL, GELU, RESIDUAL] + [PLAIN]
