#!/usr/bin/env python3
"""Races PyTorch on the quantised, gated and routed layers of docs/performance.md.

    script/benchmark_layers.py --csv times.csv
    script/benchmark_layers.py --layers int4 --shapes 13824x5120 5120x13824

It needs a Hopper GPU, nvcc and PyTorch, and builds script/layers.cpp by itself. Each ratio is of
the default call, in a graph, with another kernel between launches and the weights rotated past the
last cache. Our timed results are checked, and a wrong one ends the run. A missed target is only
marked.
"""

import argparse
import csv
import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import checked_output
import torch
from torch import Tensor

ROOT = Path(__file__).resolve().parent.parent
ROTATED_BYTES = 200e6
EXPERTS, TOP_K = 64, 8
BF16, FP8 = torch.bfloat16, torch.float8_e4m3fn

# N x K. These are the layers of profiler/lists/broad.cpp, which names their models.
LAYERS = [
    (256, 7168), (1536, 2048), (576, 7168), (2048, 2048), (3072, 2048), (8192, 1024),
    (1280, 8192), (3584, 3584), (7168, 2048), (5120, 2880), (2112, 7168), (4608, 3584),
    (4096, 4096), (32768, 512), (6144, 4096), (8192, 3584), (4096, 7168), (24576, 1536),
    (5120, 8192), (4096, 11008), (4096, 14336), (3584, 18944), (10240, 8192), (28672, 4096),
]  # fmt: skip
# An expert's gate and up: of Qwen3-30B-A3B, OLMoE and DeepSeek-V3.
EXPERT_LAYERS = [(1536, 2048), (2048, 2048), (4096, 7168)]

# Enqueues one launch, with the copy of the weights that its argument selects.
Launch = Callable[[int], object]


class Call(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("a", "a_scales", "b", "b_scales", "zeros")),
        *((name, ctypes.c_void_p) for name in ("output", "ids", "weights", "down", "hidden")),
        *((name, ctypes.c_void_p) for name in ("rows", "routes", "stream")),
        *((name, ctypes.c_int64) for name in ("m", "n", "k", "experts", "top_k", "route_bytes")),
        ("kernel", ctypes.c_char * 128),
    )


class Library:
    """The builds of layers.cpp."""

    def __init__(self, layers: Sequence[str], folder: Path) -> None:
        def build(layer: str) -> ctypes.CDLL:
            built = folder / f"{layer}.so"
            command = ["nvcc", "-std=c++20", "-O2", "-x", "cu", "-shared", f"-DLAYER={layer}"]
            command += ["-gencode=arch=compute_90a,code=sm_90a", "-o", str(built)]
            command += ["-Xcompiler=-fPIC,-fvisibility=hidden,-fno-gnu-unique"]
            command += [f"-I{ROOT}/include", f"-I{ROOT}/include/ck/arch/nvidia/shim"]
            subprocess.run([*command, str(ROOT / "script/layers.cpp")], check=True)
            library = ctypes.CDLL(str(built))
            library.run.restype = ctypes.c_bool
            return library

        with ThreadPoolExecutor() as pool:
            self.built = dict(zip(layers, pool.map(build, layers), strict=True))

    def run(self, layer: str, **fields: Tensor | int) -> str:
        """Returns the kernel's name."""
        values = {k: v.data_ptr() if isinstance(v, Tensor) else v for k, v in fields.items()}
        call = Call(stream=torch.cuda.current_stream().cuda_stream, **values)
        if not self.built[layer].run(ctypes.byref(call)):
            sys.exit(f"{layer}: the call was refused")
        return str(call.kernel.decode())

    def swiglu(self, both: Tensor) -> Tensor:
        m, n = both.shape
        output = torch.empty(m, n // 2, dtype=BF16)
        self.run("elementwise", a=both, output=output, m=m, n=n)
        return output


@dataclass
class Race:
    ours: Launch
    peers: list[Launch]  # The fastest counts.
    output: Tensor
    expected: Tensor
    launches: int

    def microseconds(self) -> tuple[float, float]:
        """Ours, and the peer's. The sides take turns."""
        other = torch.zeros(4096)
        graphs = []
        for launch in self.ours, *self.peers:
            launch(0)
            graphs.append(torch.cuda.CUDAGraph())
            graphs[-1].capture_begin()
            for index in range(self.launches):
                launch(index)
                other.relu_()
            graphs[-1].capture_end()
        self.output.zero_()  # Only the graph's results count.
        turns = [[replay_ms(graph) for graph in graphs] for _ in range(6)]
        ours, *peers = (median(each[1:]) * 1e3 / self.launches for each in zip(*turns, strict=True))
        return ours, min(peers)


def replay_ms(graph: torch.cuda.CUDAGraph) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call]
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def rotated(tensors: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    count = int(ROTATED_BYTES // tensors["b"].nbytes) + 2
    return [{name: each.clone() for name, each in tensors.items()} for _ in range(count)]


def launches_for(m: int, n: int, k: int, copies: int) -> int:
    """One for each copy, unless they are so long that loading the weights does not matter."""
    return max(min(copies, int(2e12 // (m * n * k))), 4)


def halves_of_bytes(codes: Tensor) -> Tensor:
    return torch.stack([codes & 15, codes >> 4], -1).flatten(-2).long()


def random_weights(layer: str, n: int, k: int) -> tuple[dict[str, Tensor], Tensor]:
    """The tensors that store them, and the n x k floats that those stand for."""

    def random_bytes(rows: int, cols: int, low: int = 0, high: int = 256) -> Tensor:
        return torch.randint(low, high, (rows, cols), dtype=torch.uint8)

    def along_k(blocks: Tensor, size: int) -> Tensor:
        return blocks.repeat_interleave(size, 1)[:, :k]

    blocks = -(-k // 128)
    if layer == "int4":
        b, zeros = random_bytes(n, k // 2), random_bytes(blocks, n // 2)
        scales = torch.rand(blocks, n, dtype=BF16) + 0.5
        codes = halves_of_bytes(b) - along_k(halves_of_bytes(zeros).T, 128)
        return {"b": b, "b_scales": scales, "zeros": zeros}, codes * along_k(scales.T.float(), 128)
    if layer == "mxfp4":
        b, scales = random_bytes(n, k // 2), random_bytes(n, k // 32, 124, 129)
        magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
        values = torch.cat([magnitudes, -magnitudes])[halves_of_bytes(b)]
        return {"b": b, "b_scales": scales}, values * along_k(torch.exp2(scales - 127.0), 32)
    if layer == "gated":
        b = torch.randn(n, k, dtype=BF16) / k**0.5
        return {"b": b}, b.float()
    b = random_bytes(n, k).view(torch.int8) if layer == "int8" else torch.randn(n, k).to(FP8)
    if layer == "block_fp8":
        scales = torch.rand(-(-n // 128), blocks) + 0.5
        each = along_k(scales, 128).repeat_interleave(128, 0)[:n]
        return {"b": b, "b_scales": scales}, b.float() * each
    scales = torch.rand(n, 1, dtype=BF16) + 0.5
    return {"b": b, "b_scales": scales}, b.float() * scales


def swiglu(both: Tensor) -> Tensor:
    gate, up = both.chunk(2, -1)
    return torch.nn.functional.silu(gate) * up


def product_races(
    library: Library, layer: str, ms: Sequence[int], n: int, k: int
) -> Iterator[Race]:
    stored, values = random_weights(layer, n, k)
    copies = rotated(stored)
    of_peer = copies if layer in ("block_fp8", "gated") else rotated({"b": values.to(BF16)})

    def race(m: int) -> Race:
        inputs = {"a": torch.randn(m, k, dtype=BF16)}
        a = inputs["a"].float()
        if layer == "block_fp8":
            inputs = {"a": a.to(FP8), "a_scales": (torch.rand(-(-k // 128), m) + 0.5).T}
            a = inputs["a"].float() * inputs["a_scales"].repeat_interleave(128, 1)[:, :k]
        expected = swiglu(a @ values.T) if layer == "gated" else a @ values.T
        output, sums = torch.zeros_like(expected, dtype=BF16), torch.empty(m, n, dtype=BF16)

        def ours(index: int) -> str:
            weights = copies[index % len(copies)]
            return library.run(layer, output=output, m=m, n=n, k=k, **inputs, **weights)

        def peer(index: int) -> None:
            weights = of_peer[index % len(of_peer)]
            if layer == "block_fp8":
                scales = inputs["a_scales"], weights["b_scales"].T
                torch._scaled_mm(inputs["a"], weights["b"].T, *scales, out_dtype=BF16, out=sums)
            else:
                torch.mm(inputs["a"], weights["b"].T, out=sums)
            if layer == "gated":
                library.swiglu(sums)

        return Race(ours, [peer], output, expected, launches_for(m, n, k, len(copies)))

    return map(race, ms)


def expert_races(library: Library, ms: Sequence[int], n: int, k: int) -> Iterator[Race]:
    b = torch.randn(EXPERTS, n, k, dtype=BF16) / k**0.5
    down = torch.randn(EXPERTS, k, n // 2, dtype=BF16) / n**0.5
    experts = torch.arange(EXPERTS)

    def race(m: int) -> Race:
        a, output = torch.randn(m, k, dtype=BF16), torch.zeros(m, k, dtype=BF16)
        weights, ids = torch.rand(m, EXPERTS).topk(TOP_K)
        weights = weights.to(BF16)
        routes = torch.empty(1 << 22, dtype=torch.uint8)
        tensors = {"a": a, "b": b, "down": down, "ids": ids, "weights": weights, "routes": routes}
        tensors["hidden"] = torch.empty(m * TOP_K, n // 2, dtype=BF16)
        tensors["rows"] = torch.empty(m * TOP_K, k, dtype=BF16)
        sizes = {"m": m, "n": n, "k": k, "experts": EXPERTS, "top_k": TOP_K}

        def ours(_: int) -> str:
            return library.run(
                "experts", output=output, route_bytes=len(routes), **sizes, **tensors
            )

        def sorted_rows() -> tuple[Tensor, Tensor]:
            sorted_ids, order = ids.flatten().sort()
            ends = torch.searchsorted(sorted_ids, experts, right=True, out_int32=True)
            both = torch._grouped_mm(a.index_select(0, order // TOP_K), b.mT, ends)
            return torch._grouped_mm(library.swiglu(both), down.mT, ends), order

        def scatter_and_add(_: int) -> Tensor:
            rows, order = sorted_rows()
            weighted = rows * weights.flatten()[order, None]
            return torch.zeros_like(a).index_add_(0, order // TOP_K, weighted)

        def scatter_then_sum(_: int) -> Tensor:
            rows, order = sorted_rows()
            unsorted = torch.empty_like(rows).index_copy_(0, order, rows)
            return torch.bmm(weights[:, None], unsorted.view(m, TOP_K, k))[:, 0]

        peers: list[Launch] = [scatter_and_add, scatter_then_sum]
        return Race(ours, peers, output, scatter_then_sum(0).float(), 2)

    return map(race, ms)


@dataclass
class Row:
    layer: str
    ms: Sequence[int]
    target: float
    shapes: Sequence[tuple[int, int]]


def rows(shapes: Sequence[tuple[int, int]]) -> Iterator[Row]:
    # PyTorch passes block scales to cuBLASLt only for multiples of 4 along M, and of 512 along K.
    in_blocks = [(n, k) for n, k in shapes if k % 512 == 0]
    yield Row("block_fp8", [4096], 1.0, in_blocks)
    yield Row("block_fp8", [4, 8, 16, 32, 64], 1.2, in_blocks)
    for layer, bits, target in (
        ("int4", 4, 2.5),
        ("mxfp4", 4, 2.5),
        ("int8", 8, 1.6),
        ("fp8", 8, 1.6),
    ):
        large = [(n, k) for n, k in shapes if n * k * bits >= 8 * 16e6]
        yield Row(layer, [1, 2, 4, 8, 16], target, large)
        yield Row(layer, [4096], 0.8, shapes)
    yield Row("gated", [16, 64, 256, 1024, 4096], 1.1, shapes)
    yield Row("experts", [16, 64, 256, 1024, 4096], 1.2, EXPERT_LAYERS)


def measure(library: Library, row: Row, record: Callable[[list[object]], object]) -> list[float]:
    ratios = []
    for n, k in row.shapes:
        if row.layer == "experts":
            races = expert_races(library, row.ms, n, k)
        else:
            races = product_races(library, row.layer, row.ms, n, k)
        for m, race in zip(row.ms, races, strict=True):
            kernel = race.ours(0)
            ours, peer = race.microseconds()
            error = float((race.output - race.expected).norm() / race.expected.norm())
            if not error < 2**-7:
                sys.exit(f"{row.layer} {m}x{n}x{k}: {kernel} has a relative error of {error}")
            record([row.layer, m, n, k, kernel, f"{ours:.2f}", f"{peer:.2f}"])
            ratios.append(peer / ours)
    return ratios


def shape(text: str) -> tuple[int, int]:
    n, k = map(int, text.split("x"))
    if min(n, k) <= 0 or n % 32 != 0 or k % 32 != 0:
        raise argparse.ArgumentTypeError(f"{text}: N and K must be positive multiples of 32")
    return n, k


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = list(dict.fromkeys(row.layer for row in rows(LAYERS)))
    parser.add_argument("--layers", nargs="+", choices=names, default=names, help="all by default")
    parser.add_argument(
        "--shapes", nargs="+", type=shape, default=LAYERS, metavar="NxK", help="except for experts"
    )
    parser.add_argument("--csv", type=Path, help="write each time to this new file")
    arguments = parser.parse_args()
    if arguments.csv and arguments.csv.exists():
        parser.error(f"{arguments.csv} exists, and is left as it is")
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        parser.error("this needs a Hopper GPU")
    torch.manual_seed(1)
    torch.set_default_device("cuda")
    torch.cuda.set_stream(torch.cuda.Stream())  # type: ignore[no-untyped-call]

    with tempfile.TemporaryDirectory() as folder:
        library = Library([*arguments.layers, "elementwise"], Path(folder))
        with (arguments.csv or Path(folder, "times.csv")).open("x", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["layer", "M", "N", "K", "kernel", "us", "peer_us"])
            print(f"On {torch.cuda.get_device_name()}, against PyTorch {torch.__version__}\n")
            print("| Layer | M | Ratio | Lowest | Target | |\n|---|---|---|---|---|---|")
            for row in rows(arguments.shapes):
                if row.layer not in arguments.layers or not row.shapes:
                    continue
                ratios = measure(library, row, writer.writerow)
                mean = geometric_mean(ratios)
                cells = [
                    row.layer,
                    ", ".join(map(str, row.ms)),
                    f"{mean:.2f}",
                    f"{min(ratios):.2f}",
                ]
                cells += [f"{row.target}", "met" if mean >= row.target else "missed"]
                print("|", " | ".join(cells), "|", flush=True)
    return 0


if __name__ == "__main__":
    checked_output.run(main)
