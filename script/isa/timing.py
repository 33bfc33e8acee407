"""What each instruction costs on a CDNA chip, in shader cycles.

None of this was measured by us, and nothing is fitted. docs/machine-code.md names the source of
each figure. The issue rules were measured on an MI355X. The older chips are assumed to share them,
and differ only by their matrix rates, the width of their LDS and the latency of their memory.
"""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto

from isa.loops import Instruction

SIMDS = 4
LANES = 64
ISSUE = 4  # From one instruction of a wave to its next.
MFMA_HOLDS_VECTOR_ALU = 8
BARRIER_RELEASE = 4
BRANCH_NOT_TAKEN, BRANCH_TAKEN, BRANCH_TO_NEW_LINE = 8, 22, 46
INSTRUCTION_LINE_BYTES = 64
LDS_LATENCY = 60
SCALAR_LOAD_LATENCY = 80
# The cycles of LDS's pipe for a write of so many bytes a lane. That for 12 is interpolated.
LDS_WRITE = {4: 4, 8: 6, 12: 10, 16: 13}
# The bytes that the address unit handles in a cycle, and the lanes.
ADDRESS_BYTES, ADDRESS_LANES = 64, 16
# An access holds its wave for as long as its bytes take at these rates.
LDS_READ_RATE, LDS_WRITE_RATE, LOAD_RATE, STORE_RATE = 128, 40, 85, 51
# The requests that may wait for LDS, and for the address unit, before a wave has to.
QUEUE = 16
# The most that s_waitcnt's counters can count.
COUNTER_LIMITS = {"vmcnt": 63, "lgkmcnt": 15}

SLOW_VECTOR = r"v_(exp|rcp|log|sqrt|rsq|sin|cos)_|v_cvt_\w*(pk|sr)_(fp8|bf8)_|v_permlane\d+_swap"
FAST_VECTOR = r"v_((add|mul|fma|fmac)_f32|(add|sub)_u32|(mov|and|or|xor|lshrrev)_b32)(_e\d+)? "


@dataclass(frozen=True)
class Chip:
    generation: int  # Of CDNA.
    lds_bytes_per_cycle: int
    load_latency: int  # From memory.


CDNA3 = Chip(3, 128, 875)
CHIPS = {"gfx908": Chip(1, 128, 580), "gfx90a": Chip(2, 128, 620), "gfx950": Chip(4, 256, 896)}
CHIPS |= {"gfx942": CDNA3, "gfx9-4-generic": CDNA3}


class Unit(Enum):
    NONE = auto()
    # Each SIMD has its own.
    MATRIX = auto()
    VECTOR = auto()
    SCALAR = auto()
    # The SIMDs share these.
    LDS = auto()
    ADDRESS = auto()


@dataclass(frozen=True, slots=True)
class Cost:
    unit: Unit = Unit.NONE
    cycles: int = 0  # For which it occupies that unit.
    hold: int = ISSUE  # Until its wave may issue again.
    cause: str = "issue"  # The name under which that hold is reported.
    vector_hold: int = 0  # For which an MFMA keeps vector instructions out.
    counter: str = ""  # The counter that it raises until `latency` has passed.
    latency: int = 0
    lds_cycles: int = 0  # For which a direct load's data occupies LDS when it arrives.
    waits: tuple[tuple[str, int], ...] = ()  # Each counter, and the count that it must fall to.
    priority: int | None = None
    barrier: bool = False


def mfma_cost(text: str, chip: Chip) -> Cost:
    """An MFMA of side 16 takes 32 cycles. From CDNA 3 on, the usual narrow forms take half that."""
    mnemonic = text.partition(" ")[0]
    side = int(re.findall(r"_(\d+)x", mnemonic)[0])
    cycles = max(2 * side, 8)
    if mnemonic.endswith("f64"):
        cycles = 16 if side == 4 else 64 if chip.generation == 4 else 32
    if re.search(r"(?<!x)f32$|f64$", mnemonic):
        return Cost(Unit.MATRIX, cycles, vector_hold=cycles + MFMA_HOLDS_VECTOR_ALU)
    if mnemonic.endswith("f8f6f4"):
        # These two fields give the operands' formats, of which 0 and 1 have eight bits.
        halved = len(re.findall(r"(?:cbsz|blgp):[234]", text)) == 2
    else:
        halved = chip.generation >= 3 and not re.search(r"_\d+b_", mnemonic)
    return Cost(Unit.MATRIX, cycles // 2 if halved else cycles, vector_hold=MFMA_HOLDS_VECTOR_ALU)


def hold_for(lane_bytes: int, rate: int) -> int:
    return max(round(LANES * lane_bytes / rate), ISSUE)


def lds_cost(mnemonic: str, chip: Chip) -> Cost:
    """A transposing read costs what a plain one of its width does."""
    bits = re.search(r"_[biuf](\d+)", mnemonic)
    each = min(max(int(bits[1]) // 8, 4), 16) if bits else 4
    count = 2 if re.match(r"ds_(read|write)2", mnemonic) else 1
    cycles = max(math.ceil(LANES * each / chip.lds_bytes_per_cycle), 2)
    if re.match(r"ds_(read|b?permute|swizzle)", mnemonic):
        hold = hold_for(count * each, LDS_READ_RATE)
    else:
        cycles = max(cycles, LDS_WRITE[each])
        hold = max(hold_for(count * each, LDS_WRITE_RATE), 2 * ISSUE)
    return Cost(Unit.LDS, count * cycles, hold, counter="lgkmcnt", latency=LDS_LATENCY)


def global_cost(text: str, chip: Chip) -> Cost:
    """Lanes are taken to be dense, since their addresses are not known."""
    mnemonic = text.partition(" ")[0]
    words = re.search(r"dwordx(\d)", mnemonic)
    each = 4 * int(words[1]) if words else 4
    direct = "_lds_" in mnemonic or "lds" in text.split()
    return Cost(
        Unit.ADDRESS,
        max(LANES * each // ADDRESS_BYTES, LANES // ADDRESS_LANES),
        hold_for(each, LOAD_RATE if "load" in mnemonic else STORE_RATE),
        counter="vmcnt",
        latency=chip.load_latency,
        lds_cycles=LANES * each // chip.lds_bytes_per_cycle if direct else 0,
    )


def branch_hold(branch: Instruction) -> int:
    if branch.jumps_to is None:
        return BRANCH_NOT_TAKEN
    same_line = (
        branch.jumps_to // INSTRUCTION_LINE_BYTES == branch.address // INSTRUCTION_LINE_BYTES
    )
    return BRANCH_TAKEN if same_line else BRANCH_TO_NEW_LINE


def cost_of(instruction: Instruction, chip: Chip) -> Cost:
    text = instruction.text
    mnemonic, _, operands = text.partition(" ")
    if mnemonic.startswith(("v_mfma", "v_smfmac")) and "_ld_scale" not in mnemonic:
        return mfma_cost(text, chip)
    if mnemonic.startswith("v_"):
        fast = re.match(FAST_VECTOR, text) and not re.search(r"\b(s[\d[]|vcc)", operands)
        return Cost(Unit.VECTOR, 8 if re.match(SLOW_VECTOR, text) else 2 if fast else 4)
    if mnemonic.startswith("ds_"):
        return lds_cost(mnemonic, chip)
    if re.match(r"(t?buffer|global|flat|scratch)_", mnemonic):
        return global_cost(text, chip)
    if mnemonic.startswith(("s_load", "s_buffer_load")):
        return Cost(Unit.SCALAR, ISSUE, counter="lgkmcnt", latency=SCALAR_LOAD_LATENCY)
    if mnemonic.startswith(("s_branch", "s_cbranch")):
        return Cost(hold=branch_hold(instruction), cause="branch")
    if mnemonic == "s_waitcnt":
        counts = re.findall(r"(vmcnt|lgkmcnt)\((\d+)\)", operands)
        return Cost(waits=tuple((counter, int(count)) for counter, count in counts))
    if mnemonic == "s_barrier":
        return Cost(Unit.SCALAR, ISSUE, cause="barrier", barrier=True)
    if mnemonic == "s_nop":
        return Cost(hold=ISSUE * (int(operands, 0) % 16 + 1))
    if mnemonic == "s_setprio":
        return Cost(priority=int(operands, 0))
    return Cost(Unit.SCALAR, ISSUE)
