"""The limits that --check holds this library's headline kernels to."""

import math
import re
from collections.abc import Iterator

from isa.kernel import Kernel
from isa.replay import Result

# For each chip: the least share of its cycles in which the matrix unit is busy, in layout 1 and in
# the others. For gfx942 and gfx950, the first is what the replay finds for the vendor's loop.
LEAST_BUSY = {
    "gfx908": (0.95, 0.95),
    "gfx90a": (0.95, 0.95),
    "gfx942": (0.952, 0.9),
    "gfx950": (0.956, 0.9),
}
# The instructions other than MFMA in the vendor's loops, for a K tile of 256 x 256 x 64.
MOST_OTHERS = {"gfx942": 91, "gfx950": 92}
LEAST_BUSY_WITH_SCALES = 0.7


def headline_type(kernel: Kernel) -> str | None:
    """The 16-bit types, with DL f32 and int8 too, and the scaled formats that a chip multiplies."""
    plan = kernel.plan
    if not plan or not plan.aligned:
        return None
    if not plan.variants:
        types = ["f16", "bf16"] + (["f32", "int8"] if plan.family == "dl" else [])
        return plan.type if plan.type in types else None
    form = (*plan.operands, *plan.scale_depths)
    if form == ("e4m3", "e4m3", 128, 128) and kernel.chip in ("gfx942", "gfx950"):
        return "block fp8"
    return "MXFP4" if form == ("e2m1", "e2m1", 32, 32) and kernel.chip == "gfx950" else None


def headline(kernels: list[Kernel]) -> list[Kernel]:
    """Each chip's largest tile for each of those."""
    candidates = [
        (kernel, (kernel.chip, kind), math.prod(kernel.plan.tile))
        for kernel in kernels
        if kernel.plan and (kind := headline_type(kernel))
    ]
    largest: dict[tuple[str, str], int] = {}
    for _, group, size in candidates:
        largest[group] = max(size, largest.get(group, 0))
    return [kernel for kernel, group, size in candidates if size == largest[group]]


def shortfalls(kernel: Kernel, replayed: Result | None) -> Iterator[str]:
    """How a headline kernel falls behind its limits."""
    plan, mix, lines = kernel.plan, kernel.mix, kernel.lines
    if not plan or not lines:
        return
    if any(plan.scale_depths):
        if replayed and replayed.busy < LEAST_BUSY_WITH_SCALES:
            yield f"the matrix unit is only {replayed.busy:.1%} busy in the replay"
        return
    others = len(lines) - mix["product"]
    if plan.family == "dl":
        # Without dot instructions, narrow inputs take further ones to unpack.
        has_dot = any("dot" in line for line in lines)
        unpacks = plan.type in ("f16", "int8") and not has_dot
        transposes_bytes_twice = plan.type == "int8" and plan.layout == 2
        if mix["product"] < (0.6 if unpacks else 0.75 if transposes_bytes_twice else 0.8) * len(
            lines
        ):
            yield f"only {mix['product'] / len(lines):.0%} of the loop is FMA or dot"
        return
    # In products of 16 x 16 x 16. An instruction of gfx125x makes two.
    products = mix["product"] * (2 if kernel.chip.startswith("gfx125") else 1)
    if plan.family == "wmma" and plan.layout == 1 and others > 3 * products:
        yield f"{others / products:.2f} other instructions per WMMA"
    if replayed and replayed.busy < LEAST_BUSY.get(kernel.chip, (0, 0))[plan.layout != 1]:
        yield f"the matrix unit is only {replayed.busy:.1%} busy in the replay"
    if plan.layout != 1:
        return
    if others > MOST_OTHERS.get(kernel.chip, math.inf) * kernel.tiles:
        yield f"{others / kernel.tiles:.0f} instructions other than MFMA per K tile"
    if kernel.chip in MOST_OTHERS and mix["valu"] > 0:
        yield f"{mix['valu'] / kernel.tiles:g} vector ALU instructions per K tile"
    accesses = [line for line in lines if kernel.kind_of(line) in ("load", "lds_read")]
    if not all(re.match(r"\w+(b128|dwordx4)", line) for line in accesses):
        yield "a load or an LDS read moves less than 16 bytes a lane"
    if kernel.load_cover < 0.5:
        yield f"only {kernel.load_cover:.2f} of a K tile covers a global load"
