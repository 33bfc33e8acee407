#!/usr/bin/env python3
"""Races the vendor's library on every workload of docs/performance.md, and prints the ratios.

    script/benchmark.py build/bin/ckProfiler --db results.db --plot docs/performance.svg

Every result is verified. Exits 1 if one is wrong or lacks a peer; a missed target is only marked.
"""

import argparse
import html
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import checked_output

Runs = list[dict[str, Any]]
COLUMNS = "type,layout,M,N,K,lda,ldb,ldc"
TITLE = "Speed over the peer's on "  # Plots are recognised by it.


@dataclass
class Row:
    name: str
    peer: str
    ratios: list[float]
    target: float
    floor: float = 0  # The target for the lowest ratio.
    total: float | None = None  # In place of the geometric mean.

    @property
    def mean(self) -> float:
        return self.total or geometric_mean(self.ratios)

    @property
    def met(self) -> bool:
        return self.mean >= self.target and min(self.ratios) >= self.floor


@dataclass
class Profiler:
    program: Path
    options: list[str]
    device: str = ""

    def sweep(self, *arguments: str, peer: bool = True) -> Runs:
        command = [str(self.program), "sweep", *arguments, "--json", *self.options]
        command += ["--peer"] if peer else []
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        runs: Runs = [json.loads(line) for line in output.splitlines()]
        if not all(run["verified"] and (run["ratio"] or not peer) for run in runs):
            sys.exit(f"{arguments[0]}: a run has no peer; this needs a GPU and a vendor library")
        self.device = runs[0]["device"]
        return runs

    def sweep_lines(self, name: str, lines: list[str], peer: bool = True) -> Runs:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            path.write_text("\n".join(lines))
            return self.sweep(str(path), peer=peer)

    def sweep_rows(self, name: str, rows: list[str], columns: str = COLUMNS) -> Runs:
        return self.sweep_lines(f"{name}.csv", [columns, *rows])


def ratios(runs: Runs, peer: str = "peer_ms", ours: str = "ms") -> list[float]:
    return [run[peer] / run[ours] for run in runs]


def weighted(runs: Runs, peer: str) -> float:
    total: float = sum(run["calls"] * run[peer] for run in runs)
    return total / float(sum(run["calls"] * run["ms"] for run in runs))


def uneven_rows(experts: int, total: int) -> list[int]:
    """From a few rows to twice the mean, in a fixed order that mixes small experts with large."""
    weights = [1 + expert * 37 % experts for expert in range(experts)]
    rows = [total * weight // sum(weights) for weight in weights]
    rows[0] += total - sum(rows)
    return rows


def measure_model_layers(profiler: Profiler, onnx: Runs) -> Iterator[Row]:
    layers = [f"{r['m']},{r['n']},{r['k']},1,gelu" for r in onnx if r["layout"] == "RCR"]
    fused = profiler.sweep_rows("bias_gelu", layers, "M,N,K,bias,activation")
    yield Row("ONNX, bias + GELU", "tuned", ratios(fused), 1.05)
    cube = profiler.sweep_rows("fp8", ["fp8,bf16,8192,8192,8192"], "type,out_type,M,N,K")
    yield Row("fp8, 8192 cubed", "tuned", ratios(cube), 0.97)

    rows = ",".join(map(str, uneven_rows(64, 16384)))
    lines = [
        f"expert_gemm 2 1 1 1 0 1 {rows} 2048 4096",
        "gemm 2 1 1 1 0 1 16384 2048 4096 -1 -1 -1",
    ]
    experts, dense = profiler.sweep_lines("experts.txt", lines, peer=False)
    yield Row("64 uneven experts", "ours, dense", [dense["ms"] / experts["ms"]], 0.85)


def measure(profiler: Profiler) -> Iterator[Row]:
    onnx = profiler.sweep("onnx") + profiler.sweep("onnx", "--layout", "0")
    for m, target in (384, 1.10), (24576, 1.03):
        yield Row(f"ONNX, M = {m}", "tuned", ratios([r for r in onnx if r["m"] == m]), target)
    picked = ratios(onnx, "plain_peer_ms", "pick_ms")
    yield Row("ONNX through ck::gemm", "plain", picked, 1.05, 0.95)

    large = [f"{t},{layout},3840,4096,4096,,," for t in ("f16", "bf16") for layout in range(4)]
    yield Row("3840x4096x4096", "tuned", ratios(profiler.sweep_rows("large", large)), 1.02)
    sides = (4096, 14336)
    steps = [f"bf16,1,{m},{n},{k},,," for m in (1, 16, 64) for n in sides for k in sides]
    yield Row("Decoding", "tuned", ratios(profiler.sweep_rows("decoding", steps)), 1.05)
    cubes = [f"f16,1,{n},{n},{n},4160,4160,4160" for n in (4096, 4095, 4097)]
    even, *odd = (run["tflops"] for run in profiler.sweep_rows("edges", cubes))
    yield Row("4095 and 4097 cubed", "ours at 4096", [rate / even for rate in odd], 0.85, 0.85)

    for precision, target in ("full", 1.00), ("split", 2.00):
        bert = profiler.sweep("bert", "--precision", precision)
        each, total = ratios(bert, "plain_peer_ms"), weighted(bert, "plain_peer_ms")
        yield Row(f"BERT, {precision} precision", "plain", each, target, total=total)

    yield Row("zgemm list", "plain", ratios(profiler.sweep("zgemm"), "plain_peer_ms"), 1.25)
    for name, kind in ("zgemm", "c64"), ("dgemm", "f64"):
        cubes = [f"{kind},{layout},4096,4096,4096,,," for layout in (0, 1)]
        each = ratios(profiler.sweep_rows(name, cubes), "plain_peer_ms")
        yield Row(f"{name}, 4096 cubed", "plain", each, 0.97)
    for kind in "f16", "f32":
        each = ratios(profiler.sweep("permute", "--type", kind))
        yield Row(f"permute, {kind}", "copy", each, 0.92, 0.85)
    yield from measure_model_layers(profiler, onnx)


def plot(rows: list[Row], device: str) -> str:
    """A dot for each problem, and a bar at their mean."""
    pitch, top = 24, 40
    bottom = top + pitch * len(rows)

    def x(ratio: float) -> int:
        return round(190 + 260 * (min(max(ratio, 0.5), 2.5) - 0.5))

    title = f"{TITLE}{device}. Dots: problems; bar: mean"
    marks = [f'<text x="10" y="20">{html.escape(title)}</text>']
    for tick in 0.5, 1.0, 1.5, 2.0, 2.5:
        colour = "#444" if tick == 1 else "#ddd"
        marks.append(f'<path d="M{x(tick)} {top - 8}V{bottom - 8}" stroke="{colour}"/>')
        marks.append(f'<text x="{x(tick)}" y="{bottom + 8}" text-anchor="middle">{tick}</text>')
    for index, row in enumerate(rows):
        y = top + pitch * index + 4
        dots = "".join(f"M{at} {y}h0" for at in sorted({x(ratio) for ratio in row.ratios}))
        marks += [
            f'<text x="10" y="{y + 4}">{row.name}</text>',
            f'<path d="{dots}" stroke="#7fb0dd" stroke-width="5" stroke-linecap="round"/>',
            f'<path d="M{x(row.mean)} {y - 8}v16" stroke="#123" stroke-width="2"/>',
        ]
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + 20}"'
    head += ' font-family="sans-serif" font-size="13" style="background:#fff">'
    return "\n".join([head, *marks, "</svg>\n"])


def is_plot_or_empty(path: Path) -> bool:
    if not path.is_file():
        return not path.exists() or path.is_fifo() or path.is_char_device()
    with path.open(errors="replace") as file:
        start = file.read(400)
    return not start or (start.startswith("<svg ") and html.escape(TITLE) in start)


def write_plot(path: Path, text: str) -> None:
    """Replaces an earlier plot in one step, so that a failure leaves it whole."""
    if not path.is_file():
        path.write_text(text)
        return
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(shutil.copy(target, folder))  # The copy has the permissions.
        draft.write_text(text)
        draft.replace(target)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("profiler", type=Path, help="the ckProfiler program")
    parser.add_argument("--db", help="store the runs here, and skip those that it holds")
    parser.add_argument("--plot", type=Path, help="draw the ratios in this SVG file")
    arguments = parser.parse_args()
    if not arguments.profiler.is_file():
        parser.error(f"{arguments.profiler} is not a file")
    if arguments.plot and not is_plot_or_empty(arguments.plot):
        parser.error(f"{arguments.plot} is not a plot of this script's, and is left as it is")

    stored = ["--db", arguments.db, "--resume"] if arguments.db else []
    profiler = Profiler(arguments.profiler.resolve(), stored)
    rows = []
    print("| Workload | Peer | Ratio | Lowest | Target | |\n|---|---|---|---|---|---|")
    try:
        for row in measure(profiler):
            rows.append(row)
            target = f"{row.target:.2f}" + (f", none under {row.floor}" if row.floor else "")
            cells = [row.name, row.peer, f"{row.mean:.3f}", f"{min(row.ratios):.2f}", target]
            print("|", " | ".join([*cells, "met" if row.met else "missed"]), "|", flush=True)
    except subprocess.CalledProcessError as error:
        sys.exit(f"ckProfiler exited with {error.returncode} on {error.cmd[2]}")
    print(f"\nOn {profiler.device}")
    if arguments.plot:
        write_plot(arguments.plot, plot(rows, profiler.device))
    return 0


if __name__ == "__main__":
    checked_output.run(main)
