"""A kernel's K loop with what is known about it, and the counts of its instructions."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from isa import loops
from isa.code_object import BadInput, Function
from isa.loops import Loop

# In the order of the library's enums.
TYPE_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "int8": 1, "int32": 4, "c32": 8, "c64": 16}
TYPE_BYTES |= {"tf32": 4, "e4m3": 1, "e5m2": 1, "e4m3fnuz": 1, "e5m2fnuz": 1}
TYPE_BYTES |= {"int4": 1, "e2m1": 1, "e8m0": 1}
TYPES = list(TYPE_BYTES)
FAMILIES = ["automatic", "xdl", "wmma", "mma", "dl", "wgmma"]
MAJORS = ["k", "mn", "run_time"]

# Each of these, in a kernel's name, marks a variant of plain GEMM.
VARIANTS = {"FusedEpilogue": "fused", "InterpretedEpilogue": "interpreted"}
VARIANTS |= {"ExpertScheduler": "experts", "KernelList": "list"}

PRODUCTS = {"xdl": r"v_s?mfma\w*_\d+x", "wmma": "v_s?wmma"}
PRODUCTS["dl"] = r"v_(dual_|pk_)?(dot|fma|mac|mad_[iu])"
KINDS = {
    "lds_read": r"ds_(read|load)",
    "lds_write": r"ds_(write|store)",
    "load": r"(buffer|global)_load",
    "valu": "v_",
    "wait": "s_wait",
    "scalar": "s_",
}
# The real products that stand for one complex product, and for one in split precision.
COMPLEX_PRODUCTS, SPLIT_PRODUCTS = 4, 6


@dataclass
class Plan:
    """What the name of one of this library's kernels says: see kernel/wave/plan.hpp."""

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

    def __str__(self) -> str:
        shape = "x".join(map(str, self.tile)) + ("" if self.aligned else " unaligned")
        shape += " ping-pong" if self.ping_pong else ""
        shape += "" if self.precision == "full" else f" {self.precision}"
        words = [self.family, self.type, *self.variants, shape]
        return " ".join(words) + (f", layout {self.layout}" if self.aligned else "")


def plan_of(name: str) -> Plan:
    """The name spells out a WavePlan's fields, but for trailing zeros."""
    text = re.split(r", [\w:]+Epilogue<", name.split("WavePlan", 1)[1])[0]
    text = re.sub(r"\([\w: ]+\)|ck::[\w:]+|(?<=\d)[ul]+", "", text)
    fields: list[Any] = json.loads(text.replace("{", "[").replace("}", "]"))
    a, b, lds_type, planes, family, _, tile, waves, stages, _, _, ping_pong, aligned = fields[:13]
    type_a, _, order_a, input_type = [*a, 0, 0][:4]
    type_b, _, order_b = [*b, 0][:3]
    operands = [TYPES[type_a], TYPES[type_b]]
    variants = [word for mark, word in VARIANTS.items() if mark in name]
    for operand in (a, b):
        marks = dict(zip(("scaled", "gathered", "gated"), operand[4:], strict=False))
        variants += [word for word, is_set in marks.items() if is_set and word not in variants]
    if not type_a == type_b == input_type:
        variants.insert(0, "from " + "x".join(operands))
    return Plan(
        type=TYPES[input_type],
        operands=operands,
        variants=variants,
        layout=2 * (MAJORS[order_a] == "mn") + (MAJORS[order_b] != "mn"),
        family=FAMILIES[family],
        tile=tile,
        waves=waves,
        stages=stages,
        ping_pong=ping_pong,
        precision="split" if planes > 1 else "tf32" if TYPES[lds_type] == "tf32" else "full",
        aligned=aligned,
    )


def pending_loads(line: str) -> list[int]:
    """How many loads a wait leaves in flight; empty for any other instruction."""
    if both := re.match(r"s_wait_loadcnt_dscnt (\w+)", line):
        return [int(both[1], 0) >> 8]
    return [int(count, 0) for count in re.findall(r"(?:vmcnt\(|s_wait_loadcnt )(\w+)", line)]


@dataclass(eq=False)
class Kernel:
    function: Function
    plan: Plan | None  # None for anyone else's kernel.
    family: str
    loops: list[Loop]  # Several, if its waves take different ones.
    ping_pong: bool
    suffix: str = ""

    def __str__(self) -> str:
        return f"{self.chip} {self.plan or self.function.name}{self.suffix}"

    @property
    def chip(self) -> str:
        return self.function.chip

    @cached_property
    def lines(self) -> list[str]:
        """The instructions of one pass through the loop."""
        return [instruction.text for instruction in self.loops[0]]

    def kind_of(self, instruction: str) -> str:
        kinds = {"product": PRODUCTS[self.family], **KINDS}
        return next((kind for kind, text in kinds.items() if re.match(text, instruction)), "other")

    @cached_property
    def mix(self) -> Counter[str]:
        """Those instructions by kind."""
        return Counter(map(self.kind_of, self.lines))

    @cached_property
    def tiles(self) -> int:
        """The K tiles of one pass, from its matrix instructions, or with DL its barriers.

        The loop of an unaligned kernel is not unrolled. Other people's tiles are not known.
        """
        plan = self.plan
        if not plan or not plan.aligned:
            return 1
        if plan.family == "dl":
            barriers = sum(x.split()[0] in ("s_barrier", "s_barrier_wait") for x in self.lines)
            return max(barriers // (2 if plan.stages == 1 else 1), 1)
        shapes = re.findall(r"^v_\w+_(\d+)x(\d+)x(\d+)", "\n".join(self.lines), flags=re.MULTILINE)
        done = math.prod(plan.waves) * sum(math.prod(map(int, shape)) for shape in shapes)
        needed = math.prod(plan.tile) * (COMPLEX_PRODUCTS if plan.type in ("c32", "c64") else 1)
        return max(done // (needed * (SPLIT_PRODUCTS if plan.precision == "split" else 1)), 1)

    @property
    def load_cover(self) -> float:
        """The least matrix work between a global load and the wait for it, in K tiles."""
        products, issued, least = 0, [], float("inf")
        for line, kind in [(line, self.kind_of(line)) for line in self.lines] * 3:
            products += kind == "product"
            if kind == "load":
                issued.append(products)
            elif kind == "wait" and (allowed := pending_loads(line)):
                while len(issued) > allowed[0]:
                    least = min(least, products - issued.pop(0))
        return least * self.tiles / max(self.mix["product"], 1)


def kernels_of(function: Function) -> Iterator[Kernel]:
    """One for a function with a K loop, or two if it has it with and without non-temporal loads.

    A GEMM kernel of this library is given even if it lacks its loop, since that is a fault.
    """
    try:
        plan = plan_of(function.name) if "WavePlan" in function.symbol else None
    except (ValueError, IndexError, TypeError):
        raise BadInput(f"this version cannot read the WavePlan in {function.symbol}") from None
    # A kernel that is for other chips is a bare trap, without LDS.
    if plan and not function.lds:
        return
    family = plan.family if plan else "xdl" if function.chip.startswith("gfx9") else "wmma"
    graph = loops.Graph(function.listing, PRODUCTS[family])
    forms: dict[bool, list[Loop]] = {}
    for loop in graph.k_loops():
        forms.setdefault(loops.is_non_temporal(loop), []).append(loop)
    for non_temporal, found in forms.items():
        suffix = ", nt" if non_temporal and len(forms) > 1 else ""
        if plan:
            yield Kernel(function, plan, family, found[:1], plan.ping_pong, suffix)
        else:
            ping_pong = graph.has_optional_barrier_before(found[0])
            yield Kernel(function, None, family, loops.twins_of(found[0], found), ping_pong, suffix)
    if plan and not forms:
        yield Kernel(function, plan, family, [[]], plan.ping_pong)
    # The whole listing of thousands of kernels would fill memory.
    function.listing = []
