"""Checks the wait states before direct loads, which are in assembly, unseen by the compiler."""

import re
from collections.abc import Iterator

# From the CDNA 4 ISA guide's table of dependencies that software must cover.
AFTER_VECTOR_WRITE = 5
DIRECT_LOAD = re.compile(r"buffer_load\w+ \w+, s\[(\d+):(\d+)\].* lds")
# A vector instruction's scalar result is its first operand, or a carry in its second.
WITH_CARRY = r"v_(?:\w+_co_\w+|mad_[iu]64\w+|div_scale\w+) \S+,"
SCALAR_RESULT = re.compile(rf"(?:{WITH_CARRY}|v_\w+) s\[?(\d+)(?::(\d+))?")
TOUCHES_M0 = re.compile(r"\w+ m0,|s_set_gpr_idx")


def direct_load_hazards(listing: list[str]) -> Iterator[str]:
    """It follows the listing's order, and not the branches."""
    if not any(" lds" in line for line in listing):
        return
    lines = [line.partition("//")[0].strip() for line in listing]
    for index, line in enumerate(lines):
        # Each of our writes is a move with its wait state. Any other would undo one of them.
        if TOUCHES_M0.match(line) and not (
            line.startswith("s_mov_b32 m0, s") and lines[index + 1].startswith("s_nop")
        ):
            yield f"`{line}` changes M0 between direct loads"
        if not (load := DIRECT_LOAD.match(line)):
            continue
        states = 0
        for before in reversed(lines[max(index - AFTER_VECTOR_WRITE, 0) : index]):
            result = SCALAR_RESULT.match(before)
            if result and states < AFTER_VECTOR_WRITE:
                first, last = int(result[1]), int(result[2] or result[1])
                if first <= int(load[2]) and last >= int(load[1]):
                    yield f"`{before}` comes too shortly before a direct load"
            states += int(before.split()[1]) + 1 if before.startswith("s_nop") else 1
