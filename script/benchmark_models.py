#!/usr/bin/env python3
"""Races whole PyTorch models against the same models on ckgemm.

    script/benchmark_models.py
    script/benchmark_models.py --work bert host

It needs a GPU, PyTorch, transformers and the ckgemm package. Our side is a copy of the model after
ckgemm.swap. The weights are random. Both sides are captured in graphs, except for the host's time,
and take turns. Our timed results are checked, and a wrong one ends the run. A missed target is only
marked.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, Literal

import checked_output
import ckgemm
import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

TURNS = 21


class Bert(nn.Module):
    """A BERT of transformers, from the tokens to the last hidden state."""

    def __init__(self, width: int, layers: int, masked: bool = False) -> None:
        super().__init__()
        library: Any = transformers
        config = library.BertConfig(
            hidden_size=width,
            intermediate_size=4 * width,
            num_attention_heads=width // 64,
            num_hidden_layers=layers,
        )
        self.model = library.BertModel(config).eval()
        self.masked = masked

    def forward(self, tokens: Tensor) -> Tensor:
        # In a capture, the model's own forward makes a mask of ones, and then attends slowly.
        model = self.model
        states = model(tokens) if self.masked else model.encoder(model.embeddings(tokens))
        output: Tensor = states.last_hidden_state
        return output


@dataclass
class Decoder:
    """The sizes of a language model's linear layers."""

    name: str
    blocks: int
    width: int
    queries: int
    keys_and_values: int
    hidden: int
    vocabulary: int


DECODERS = [
    Decoder("Llama 3 8B", 32, 4096, 4096, 2048, 14336, 128256),
    Decoder("Gemma 7B", 28, 3072, 4096, 8192, 24576, 256000),
]

bf16_layer = partial(nn.Linear, bias=False, device="cuda", dtype=torch.bfloat16)


class DecoderBlock(nn.Module):
    """The linear layers of one block. The queries stand in for attention's result."""

    def __init__(self, sizes: Decoder) -> None:
        super().__init__()
        self.sizes = sizes
        self.qkv = bf16_layer(sizes.width, sizes.queries + sizes.keys_and_values)
        self.mix = bf16_layer(sizes.queries, sizes.width)
        self.gate_up = bf16_layer(sizes.width, 2 * sizes.hidden)
        self.down = bf16_layer(sizes.hidden, sizes.width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mix(self.qkv(F.rms_norm(x, [self.sizes.width]))[:, : self.sizes.queries])
        gate, up = self.gate_up(F.rms_norm(x, [self.sizes.width])).chunk(2, -1)
        output: Tensor = x + self.down(F.silu(gate) * up)
        return output


@dataclass
class Row:
    work: str
    ours_us: float
    peer_us: float
    target: float  # The least ratio of PyTorch's time to ours.


def check(work: str, output: Tensor, expected: Tensor, tolerance: float) -> None:
    error = float((output.float() - expected.float()).norm() / expected.float().norm())
    if not error < tolerance:
        sys.exit(f"{work}: our result has a relative error of {error}")


def in_turns(timers: Sequence[Callable[[], float]]) -> list[float]:
    """Each timer's median. Taking turns spreads any drift of the clocks over all of them."""
    turns = [[timer() for timer in timers] for _ in range(1 + TURNS)]
    return [median(each[1:]) for each in zip(*turns, strict=True)]


def replay_us(graph: torch.cuda.CUDAGraph) -> float:
    new_event: Callable[..., Any] = torch.cuda.Event
    start, end = new_event(enable_timing=True), new_event(enable_timing=True)
    graph.replay()  # The GPU is busy with this one while the host enqueues the rest.
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3


def race(work: str, peer: nn.Module, ours: nn.Module, x: Tensor, tolerance: float) -> list[float]:
    """Our time, and the peer's."""
    graphs, outputs = [], []
    for model in ours, peer:
        model(x)  # This compiles our kernels, which cannot happen in a capture.
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            outputs.append(model(x))
        outputs[-1].zero_()  # Only the graph's results count.
    times = in_turns([partial(replay_us, graph) for graph in graphs])
    check(work, outputs[0], outputs[1], tolerance)
    return times


def swapped(model: nn.Module, quantize: Literal["int4"] | None = None) -> nn.Module:
    if (report := ckgemm.swap(model, quantize)).left_alone:
        sys.exit(str(report))
    return model


def bert() -> Iterator[Row]:
    models = [
        ("BERT-base", Bert(768, 12), [(1, 384), (64, 384)]),
        ("BERT-base with a mask", Bert(768, 12, masked=True), [(1, 384), (64, 384)]),
        ("BERT-large", Bert(1024, 24), [(1, 200), (24, 512)]),
    ]
    for name, peer, inputs in models:
        ours = swapped(copy.deepcopy(peer.to("cuda", torch.float16)))
        for batch, length in inputs:
            work = f"{name}, fp16, {batch} x {length}"
            tokens = torch.randint(30522, (batch, length), device="cuda")
            ours_us, peer_us = race(work, peer, ours, tokens, 0.01)
            yield Row(work, ours_us, peer_us, 1.05)


def decode_one_token(sizes: Decoder) -> Row:
    blocks = (DecoderBlock(sizes) for _ in range(sizes.blocks))
    peer = nn.Sequential(*blocks, bf16_layer(sizes.width, sizes.vocabulary))
    ours = swapped(copy.deepcopy(peer), "int4")
    # PyTorch gets the numbers that our weights stand for, so only rounding separates the results.
    for name, weight in ours.named_modules():
        if isinstance(weight, ckgemm.QuantizedWeight):
            peer.get_parameter(name).copy_(weight.dequantize(torch.bfloat16))
    token = torch.randn(1, sizes.width, device="cuda", dtype=torch.bfloat16)
    work = f"One token through the linear layers of {sizes.name}, int4 against bf16"
    ours_us, peer_us = race(work, peer, ours, token, 0.1)
    return Row(work, ours_us, peer_us, 1.5)


def decoding() -> Iterator[Row]:
    return map(decode_one_token, DECODERS)


def host() -> Iterator[Row]:
    shapes = (16, 256), (256, 256), (256,)
    x, weight, bias = (torch.randn(shape, device="cuda", dtype=torch.float16) for shape in shapes)

    def call_us(linear: Callable[[Tensor, Tensor, Tensor], Tensor]) -> float:
        calls = 200  # The GPU's queue holds so many, so the host never waits for it.
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            linear(x, weight, bias)
        return (time.perf_counter() - start) * 1e6 / calls

    work = "Host time of a 16 x 256 x 256 linear with a bias, not captured"
    ours_us, peer_us = in_turns([partial(call_us, ckgemm.linear), partial(call_us, F.linear)])
    check(work, ckgemm.linear(x, weight, bias), F.linear(x, weight, bias), 2**-9)
    yield Row(work, ours_us, peer_us, 1 / 1.5)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    works = {"bert": bert, "decoding": decoding, "host": host}
    parser.add_argument("--work", nargs="+", choices=works, default=works, help="all by default")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this needs a GPU")
    torch.manual_seed(1)
    torch.set_grad_enabled(False)

    print(f"On {torch.cuda.get_device_name()}, against PyTorch {torch.__version__}\n")
    print("| Work | Ours, us | PyTorch, us | Ratio | Target | |\n|---|---|---|---|---|---|")
    for work in arguments.work:
        for row in works[work]():
            ratio = row.peer_us / row.ours_us
            cells = [row.work, f"{row.ours_us:.1f}", f"{row.peer_us:.1f}", f"{ratio:.2f}"]
            cells += [f"{row.target:.2f}", "met" if ratio >= row.target else "missed"]
            print("|", " | ".join(cells), "|", flush=True)
    return 0


if __name__ == "__main__":
    checked_output.run(main)
