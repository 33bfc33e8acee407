#!/usr/bin/env python3
"""Races the vendor's library on every workload of docs/performance.md, and prints the ratios.

    script/benchmark.py build/bin/ckProfiler --seed 7 --plot docs/performance.svg

The headline and the plot are the default call on the list `broad`, with another kernel between
launches. The rows after it are secondary: they are launched back to back, and most of them take
our fastest instance.

Every result is verified. Exits 1 if one is wrong, or a secondary row lacks a peer. A missed target
is only marked, and the headline counts the problems that have no peer.
"""

import argparse
import html
import json
import math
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
Families = dict[str, Runs]
SIDES = {"with_workspace_ratio": "With a workspace", "without_workspace_ratio": "Without"}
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

    def run(self, *arguments: str) -> Runs:
        command = [str(self.program), *arguments, "--json"]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        runs: Runs = [json.loads(line) for line in output.splitlines()]
        self.device = runs[0]["device"]
        return runs

    def sweep(self, *arguments: str, peer: bool = True) -> Runs:
        runs = self.run("sweep", *arguments, *self.options, *(["--peer"] if peer else []))
        if not all(run["verified"] and (run["ratio"] or not peer) for run in runs):
            sys.exit(f"{arguments[0]}: a run has no peer; this needs a GPU and a vendor library")
        return runs

    def sweep_lines(self, name: str, lines: list[str], peer: bool = True) -> Runs:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            path.write_text("\n".join(lines))
            return self.sweep(str(path), peer=peer)

    def sweep_rows(self, name: str, rows: list[str], columns: str = COLUMNS) -> Runs:
        return self.sweep_lines(f"{name}.csv", [columns, *rows])


def by_family(runs: Runs) -> Families:
    """The runs that have a peer. The last entry holds all of them."""
    compared = [run for run in runs if run["peer_ms"]]
    if not compared:
        sys.exit("broad: no run has a peer; this needs a GPU and a vendor library")
    families: Families = {}
    for run in compared:
        families.setdefault(run["family"], []).append(run)
    return families | {"all": compared}


def print_headline(families: Families, problems: int) -> None:
    print("| Family | Count | With a workspace: mean, worst | Without: mean, worst |")
    print("|---|---|---|---|")
    for name, runs in families.items():
        sides = [[run[side] for run in runs] for side in SIDES]
        cells = [f"{geometric_mean(each):.2f}, {min(each):.2f}" for each in sides]
        print("|", " | ".join([name, str(len(runs)), *cells]), "|")
    compared = families["all"]
    print()
    for side, title in SIDES.items():
        losses = sum(run[side] < 0.9 for run in compared)
        _, worst = min((run[side], index) for index, run in enumerate(compared))
        shape = "{type} {layout} {m}x{n}x{k}, in {family}".format_map(compared[worst])
        print(f"{title}: {losses / len(compared):.1%} are under 0.90, and the worst is {shape}.")
    print(f"{problems - len(compared)} of {problems} problems have no peer.", flush=True)


def ratios(runs: Runs, peer: str = "peer_ms", ours: str = "ms") -> list[float]:
    return [run[peer] / run[ours] for run in runs]


def weighted(runs: Runs, time: str) -> float:
    return float(sum(run["calls"] * run[time] for run in runs))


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
        bert = profiler.run("versus", "bert", "--back-to-back", "--precision", precision)
        each = ratios(bert, ours="without_workspace_ms")
        total = weighted(bert, "peer_ms") / weighted(bert, "without_workspace_ms")
        yield Row(f"BERT through ck::gemm, {precision}", "plain", each, target, total=total)

    yield Row("zgemm list", "plain", ratios(profiler.sweep("zgemm"), "plain_peer_ms"), 1.25)
    for name, kind in ("zgemm", "c64"), ("dgemm", "f64"):
        cubes = [f"{kind},{layout},4096,4096,4096,,," for layout in (0, 1)]
        each = ratios(profiler.sweep_rows(name, cubes), "plain_peer_ms")
        yield Row(f"{name}, 4096 cubed", "plain", each, 0.97)
    for kind in "f16", "f32":
        each = ratios(profiler.sweep("permute", "--type", kind))
        yield Row(f"permute, {kind}", "copy", each, 0.92, 0.85)
    yield from measure_model_layers(profiler, onnx)


def print_secondary(profiler: Profiler) -> None:
    print("\nSecondary figures, with launches back to back\n")
    print("| Workload | Peer | Ratio | Lowest | Target | |\n|---|---|---|---|---|---|")
    for row in measure(profiler):
        target = f"{row.target:.2f}" + (f", none under {row.floor}" if row.floor else "")
        cells = [row.name, row.peer, f"{row.mean:.3f}", f"{min(row.ratios):.2f}", target]
        print("|", " | ".join([*cells, "met" if row.met else "missed"]), "|", flush=True)


def plot(families: Families, device: str) -> str:
    """A dot for each problem and a bar at their mean, on a logarithmic scale."""
    pitch, top = 26, 58
    bottom = top + pitch * len(families)

    def x(ratio: float) -> int:
        return round(440 + 130 * math.log2(min(max(ratio, 0.25), 4)))

    title = f"{TITLE}{device}, by the default call"
    legend = "Dots: problems; bars: means. Blue: with a workspace; orange: without"
    marks = [f'<text x="10" y="20">{html.escape(title)}</text>']
    marks.append(f'<text x="10" y="38">{legend}</text>')
    for tick in 0.25, 0.5, 1, 2, 4:
        colour = "#444" if tick == 1 else "#ddd"
        marks.append(f'<path d="M{x(tick)} {top - 8}V{bottom - 8}" stroke="{colour}"/>')
        marks.append(f'<text x="{x(tick)}" y="{bottom + 8}" text-anchor="middle">{tick}</text>')
    for index, (name, runs) in enumerate(families.items()):
        middle = top + pitch * index + 4
        marks.append(f'<text x="10" y="{middle + 4}">{name}</text>')
        for side, y, colour in zip(
            SIDES, (middle - 5, middle + 5), ("#7fb0dd", "#f0b070"), strict=True
        ):
            each = [run[side] for run in runs]
            dots = "".join(f"M{at} {y}h0" for at in sorted({x(ratio) for ratio in each}))
            bar = f"M{x(geometric_mean(each))} {y - 5}v10"
            marks += [
                f'<path d="{dots}" stroke="{colour}" stroke-width="5" stroke-linecap="round"/>',
                f'<path d="{bar}" stroke="#123" stroke-width="2"/>',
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
    parser.add_argument("--seed", type=int, default=1, help="of the list broad; 1 by default")
    parser.add_argument("--headline", action="store_true", help="skip the secondary rows")
    parser.add_argument("--db", help="store the sweeps here, and skip the runs that it holds")
    parser.add_argument("--plot", type=Path, help="draw the headline in this SVG file")
    arguments = parser.parse_args()
    if not arguments.profiler.is_file():
        parser.error(f"{arguments.profiler} is not a file")
    if arguments.plot and not is_plot_or_empty(arguments.plot):
        parser.error(f"{arguments.plot} is not a plot of this script's, and is left as it is")

    stored = ["--db", arguments.db, "--resume"] if arguments.db else []
    profiler = Profiler(arguments.profiler.resolve(), stored)
    try:
        runs = profiler.run("versus", f"broad:{arguments.seed}")
        families = by_family(runs)
        print(f"The default call on broad:{arguments.seed}, on {profiler.device}\n")
        print_headline(families, len(runs))
        if arguments.plot:
            write_plot(arguments.plot, plot(families, profiler.device))
        if not arguments.headline:
            print_secondary(profiler)
    except subprocess.CalledProcessError as error:
        sys.exit(f"ckProfiler exited with {error.returncode} on {error.cmd[2]}")
    return 0


if __name__ == "__main__":
    checked_output.run(main)
