#!/usr/bin/env python3
"""Reads the AMD machine code in object files, and describes each GEMM kernel's K loop.

    script/isa_report.py build-hip-clang/runtime/libck_package_kernels.a

Exits 1 if any kernel uses scratch memory or lacks its family's instruction; with --check, also if
a headline kernel's loop falls behind the limits in docs/targets.md.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import checked_output
import yaml

# In the order of the library's enums.
TYPE_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "int8": 1, "int32": 4, "c32": 8, "c64": 16}
TYPE_BYTES |= {"tf32": 4, "e4m3": 1, "e5m2": 1, "e4m3fnuz": 1, "e5m2fnuz": 1}
TYPES = list(TYPE_BYTES)
FAMILIES = ["automatic", "xdl", "wmma", "mma", "dl", "wgmma"]
MAJORS = ["k", "mn", "run_time"]

# Each of these, in a kernel's name, marks a variant of plain GEMM.
VARIANTS = {"FusedEpilogue": "fused", "InterpretedEpilogue": "interpreted"}
VARIANTS |= {"ExpertScheduler": "experts", "KernelList": "list"}

PRODUCTS = {"xdl": "v_mfma", "wmma": "v_wmma", "dl": r"v_(dual_|pk_)?(dot|fma|mac|mad_[iu])"}
KINDS = {
    "lds_read": r"ds_(read|load)",
    "lds_write": r"ds_(write|store)",
    "load": r"(buffer|global)_load",
    "valu": "v_",
    "wait": "s_wait",
    "scalar": "s_",
}
# For each chip: the most other instructions per 100 MFMA cycles, and a SIMD's 16-bit
# multiply-adds per cycle.
XDL_LIMITS = {"gfx942": (2.8, 256), "gfx9-4-generic": (2.8, 256), "gfx90a": (1.4, 128)}
# The chips with 1536 registers for each lane of a SIMD, where other RDNA chips have 1024.
LARGE_RDNA = ("gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201", "gfx12-generic")


@dataclass
class Kernel:
    chip: str
    type: str
    operands: list[str]
    variants: list[str]
    layout: int
    family: str
    tile: list[int]
    waves: list[int]
    stages: int
    ping_pong: bool
    precision: str
    aligned: bool
    metadata: dict[str, Any]
    loop: list[str]

    def __str__(self) -> str:
        shape = "x".join(map(str, self.tile)) + ("" if self.aligned else " unaligned")
        shape += " ping-pong" if self.ping_pong else ""
        shape += "" if self.precision == "full" else f" {self.precision}"
        words = [self.chip, self.family, self.type, *self.variants, shape]
        return " ".join(words) + (f", layout {self.layout}" if self.aligned else "")

    def kind_of(self, instruction: str) -> str:
        kinds = {"product": PRODUCTS[self.family], **KINDS}
        return next((kind for kind, text in kinds.items() if re.match(text, instruction)), "other")

    @property
    def mix(self) -> Counter[str]:
        """The instructions of one pass through the loop, by kind."""
        return Counter(map(self.kind_of, self.loop))

    @property
    def tiles(self) -> int:
        """The K tiles of one pass, from the loads that a tile takes, or with DL its barriers.

        The loop of an unaligned kernel is not unrolled, and holds loads of several widths.
        """
        if not self.aligned:
            return 1
        if self.family == "dl":
            barriers = sum(x.split()[0] in ("s_barrier", "s_barrier_wait") for x in self.loop)
            return max(barriers // (2 if self.stages == 1 else 1), 1)
        threads: int = self.metadata[".max_flat_workgroup_size"]
        loads = 0
        for rows, operand in zip(self.tile, self.operands, strict=False):
            per_chunk = 16 // TYPE_BYTES[operand]
            loads += -(-rows * self.tile[2] // per_chunk // threads)
        return max(self.mix["load"] // loads, 1)

    @property
    def load_cover(self) -> float:
        """The least matrix work between a global load and the wait for it, in K tiles."""
        products, issued, least = 0, [], float("inf")
        for line in self.loop * 3:
            kind = self.kind_of(line)
            products += kind == "product"
            if kind == "load":
                issued.append(products)
            elif allowed := pending_loads(line):
                while len(issued) > allowed[0]:
                    least = min(least, products - issued.pop(0))
        return least * self.tiles / max(self.mix["product"], 1)

    @property
    def occupancy(self) -> int:
        """Waves per SIMD, as registers and LDS allow."""
        wave: int = self.metadata[".wavefront_size"]
        if wave == 64:
            file = 512 if re.match(r"gfx9(0a|[45-]\d)", self.chip) else 256
            lds = 163840 if self.chip == "gfx950" else 65536
        else:
            file = 1536 if self.chip in LARGE_RDNA else 1024
            lds = 327680 if self.chip.startswith("gfx125") else 131072
        waves: int = self.metadata[".max_flat_workgroup_size"] // wave
        by_lds: int = lds // self.metadata[".group_segment_fixed_size"] * waves // 4
        by_registers: int = file // (-(-self.metadata[".vgpr_count"] // 8) * 8)
        return max(min(by_lds, by_registers, 8 if wave == 64 else 16), 1)


def pending_loads(line: str) -> list[int]:
    """How many loads a wait leaves in flight; empty for any other instruction."""
    if both := re.match(r"s_wait_loadcnt_dscnt (\w+)", line):
        return [int(both[1], 0) >> 8]
    return [int(count, 0) for count in re.findall(r"(?:vmcnt\(|s_wait_loadcnt )(\w+)", line)]


def llvm(tool: str, *arguments: str | Path, given: str = "") -> str:
    command = [f"llvm-{tool}-22", *map(str, arguments)]
    return subprocess.run(
        command, check=True, input=given, stdout=subprocess.PIPE, text=True
    ).stdout


def code_objects(path: Path, folder: Path) -> list[Path]:
    if path.suffix == ".co":
        return [path]
    if path.suffix == ".a":
        llvm("ar", "x", "--output", folder, path)
    else:
        shutil.copy(path, folder)
    for member in list(folder.iterdir()):
        llvm("objdump", "--offloading", member)
    return sorted(folder.glob("*amdhsa*"))


def plan_of(name: str) -> list[Any]:
    """The fields of the WavePlan that a kernel's name spells out. Trailing zeros are left off."""
    text = re.split(r", [\w:]+Epilogue<", name.split("WavePlan", 1)[1])[0]
    text = re.sub(r"\(ck::[\w:]+\)|ck::[\w:]+|(?<=\d)u", "", text)
    fields: list[Any] = json.loads(text.replace("{", "[").replace("}", "]"))
    return fields


def k_loop(lines: list[str], product: str, aligned: bool) -> list[str]:
    """The shortest of the loops that hold the most products.

    An unaligned kernel's loop branches back from several places, so there it is the longest.
    """
    labels = {line[1:-2]: index for index, line in enumerate(lines) if line.startswith("<")}
    loops = [
        [line for line in lines[labels[target] : end + 1] if not line.startswith("<")]
        for end, branch in enumerate(lines)
        if "branch" in branch and labels.get(target := branch.split()[-1], end) < end
    ]
    loops = [loop for loop in loops if not any(x.startswith("global_store") for x in loop)]
    return max(
        loops,
        key=lambda loop: (
            sum(bool(re.match(product, x)) for x in loop),
            -len(loop) if aligned else len(loop),
        ),
        default=[],
    )


def read_kernels(code: Path, faults: list[str]) -> Iterator[Kernel]:
    notes = llvm("readelf", "--notes", code)
    described = yaml.load(notes[notes.index("---") : notes.index("\n...")], yaml.CSafeLoader)
    chip = described["amdhsa.target"].rsplit("--", 1)[1].split(":")[0]
    listing = llvm("objdump", "-d", "--symbolize-operands", "--no-leading-addr", code)
    parts = re.split(r"^<(_Z\w+)>:$", listing, flags=re.MULTILINE)
    bodies = dict(zip(parts[1::2], parts[2::2], strict=True))
    kernels = described["amdhsa.kernels"]
    names = llvm("cxxfilt", given="\n".join(kernel[".name"] for kernel in kernels)).splitlines()
    for metadata, name in zip(kernels, names, strict=True):
        symbol = metadata[".name"]
        if metadata[".private_segment_fixed_size"] != 0:
            faults.append(f"{chip} uses scratch in {llvm('cxxfilt', '-p', symbol).strip()}")
        # A kernel that is for other chips is a bare trap, without LDS.
        if "WaveKernel" not in symbol or metadata[".group_segment_fixed_size"] == 0:
            continue
        plan = plan_of(name)
        a, b, lds_type, planes, family, _, tile, waves, stages, _, _, ping_pong, aligned = plan[:13]
        type_a, _, order_a, input_type = [*a, 0, 0][:4]
        type_b, _, order_b = [*b, 0][:3]
        operands = [TYPES[type_a], TYPES[type_b]]
        variants = [word for mark, word in VARIANTS.items() if mark in symbol]
        if not type_a == type_b == input_type:
            variants.insert(0, "from " + "x".join(operands))
        precision = "split" if planes > 1 else "tf32" if TYPES[lds_type] == "tf32" else "full"
        lines = [
            text for line in bodies[symbol].splitlines() if (text := line.split("//")[0].strip())
        ]
        loop = k_loop(lines, PRODUCTS[FAMILIES[family]], aligned)
        yield Kernel(
            chip,
            TYPES[input_type],
            operands,
            variants,
            2 * (MAJORS[order_a] == "mn") + (MAJORS[order_b] != "mn"),
            FAMILIES[family],
            tile,
            waves,
            stages,
            ping_pong,
            precision,
            aligned,
            metadata,
            loop,
        )


def shortfalls(kernel: Kernel) -> Iterator[str]:
    """How a headline kernel falls behind its limits."""
    mix = kernel.mix
    others = len(kernel.loop) - mix["product"]
    if kernel.family == "dl":
        # Without dot instructions, narrow inputs take further ones to unpack.
        has_dot = any("dot" in line for line in kernel.loop)
        unpacks = kernel.type in ("f16", "int8") and not has_dot
        if mix["product"] < (0.6 if unpacks else 0.8) * len(kernel.loop):
            yield f"only {mix['product'] / len(kernel.loop):.0%} of the loop is FMA or dot"
        return
    # In products of 16 x 16 x 16. An instruction of gfx125x makes two.
    products = mix["product"] * (2 if kernel.chip.startswith("gfx125") else 1)
    if kernel.family == "wmma" and kernel.layout == 1 and others > 3 * products:
        yield f"{others / products:.2f} other instructions per WMMA"
    if kernel.chip in XDL_LIMITS:
        limit, rate = XDL_LIMITS[kernel.chip]
        work = kernel.tiles * math.prod(kernel.tile)
        cycles = work / math.prod(kernel.waves) / rate
        if 100 * others / cycles > limit * (1 if kernel.layout == 1 else 2):
            yield f"{100 * others / cycles:.2f} other instructions per 100 MFMA cycles"
    if kernel.layout != 1:
        return
    if kernel.chip == "gfx942" and mix["valu"] > 8 * kernel.tiles:
        yield f"{mix['valu'] / kernel.tiles:.0f} vector ALU instructions per K tile"
    accesses = [line for line in kernel.loop if kernel.kind_of(line) in ("load", "lds_read")]
    if not all(re.match(r"\w+(b128|dwordx4)", line) for line in accesses):
        yield "a load or an LDS read moves less than 16 bytes a lane"
    if kernel.load_cover < 0.5:
        yield f"only {kernel.load_cover:.2f} of a K tile covers a global load"


def headline(kernels: list[Kernel]) -> list[Kernel]:
    """Each chip's largest tile for each 16-bit type, and with DL for f32 and int8 too."""

    def size(kernel: Kernel) -> int:
        return math.prod(kernel.tile)

    def rivals(kernel: Kernel) -> list[Kernel]:
        return [k for k in candidates if (k.chip, k.type) == (kernel.chip, kernel.type)]

    def types(kernel: Kernel) -> list[str]:
        return ["f16", "bf16"] + (["f32", "int8"] if kernel.family == "dl" else [])

    candidates = [k for k in kernels if k.type in types(k) and k.aligned and not k.variants]
    return [k for k in candidates if size(k) == max(map(size, rivals(k)))]


def print_table(kernels: list[Kernel]) -> None:
    kinds = ["product", *KINDS]
    heads = ["regs", "LDS", "scratch", "waves", *kinds, "cover"]
    print(f"{'Instructions per wave and K tile':68}" + "".join(f"{head:>10}" for head in heads))
    for kernel in sorted(kernels, key=str):
        sizes = [".vgpr_count", ".group_segment_fixed_size", ".private_segment_fixed_size"]
        values = [kernel.metadata[size] for size in sizes] + [kernel.occupancy]
        values += [round(kernel.mix[kind] / kernel.tiles, 1) for kind in kinds]
        values.append(round(kernel.load_cover, 2))
        print(f"{kernel!s:68}" + "".join(f"{value:>10g}" for value in values))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "files", nargs="+", type=Path, help="objects, libraries, or code objects (.co)"
    )
    parser.add_argument(
        "--check", action="store_true", help="hold headline kernels to their limits"
    )
    parser.add_argument("--headline", action="store_true", help="print only those kernels")
    arguments = parser.parse_args()

    faults: list[str] = []
    kernels: list[Kernel] = []
    for path in arguments.files:
        if not path.is_file():
            parser.error(f"{path} is not a file")
        with tempfile.TemporaryDirectory() as folder:
            for code in code_objects(path, Path(folder)):
                kernels += read_kernels(code, faults)
    if not kernels:
        parser.error("the files hold no GEMM kernel for an AMD GPU")

    print_table(headline(kernels) if arguments.headline else kernels)
    faults += [f"{k}: no {k.family} instruction in a loop" for k in kernels if not k.mix["product"]]
    if arguments.check:
        faults += [f"{k}: {shortfall}" for k in headline(kernels) for shortfall in shortfalls(k)]
    print(f"{len(kernels)} kernels, {len(faults)} faults")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    checked_output.run(main)
