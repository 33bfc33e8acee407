"""Finds a kernel's K loops in its control flow graph, and the path that a wave takes round each."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

# An edge leads from one basic block to another. A block is known by its first instruction's index.
Edges = dict[int, list[int]]

JUMPS = ("\ts_branch", "\ts_cbranch")
NEVER_FALLS_THROUGH = ("\ts_branch", "\ts_endpgm", "\ts_setpc", "\ts_set_pc")
ACCESS = re.compile(r"ds_|buffer_|global_|flat_|scratch_")


class Instruction(NamedTuple):
    address: int
    text: str
    jumps_to: int | None = None  # The target of a branch that the path takes.

    @property
    def mnemonic(self) -> str:
        return self.text.partition(" ")[0]


Loop = list[Instruction]


def address_of(line: str) -> int:
    return int(line.rpartition("//")[2].partition(":")[0], 16)


def target_of(branch: str) -> int:
    """The low half of a branch's encoding is a signed distance, in words, from its end."""
    distance = int(branch.rpartition("//")[2].split()[1][-4:], 16)
    return address_of(branch) + 4 + 4 * (distance - 2 * (distance & 0x8000))


def reachable(edges: Edges, start: int) -> set[int]:
    """The blocks that one or more edges lead to."""
    found: set[int] = set()
    todo = list(edges[start])
    while todo:
        if (block := todo.pop()) not in found:
            found.add(block)
            todo += edges[block]
    return found


def reverse(edges: Edges) -> Edges:
    sources: Edges = {block: [] for block in edges}
    for block, targets in edges.items():
        for target in targets:
            sources[target].append(block)
    return sources


def post_order(edges: Edges, start: int) -> Iterator[int]:
    seen, stack = {start}, [(start, iter(edges[start]))]
    while stack:
        target = next((block for block in stack[-1][1] if block not in seen), None)
        if target is None:
            yield stack.pop()[0]
        else:
            seen.add(target)
            stack.append((target, iter(edges[target])))


class Graph:
    """A kernel's basic blocks. `product` matches the instructions that multiply."""

    def __init__(self, listing: list[str], product: str) -> None:
        self.listing = listing
        self.product = re.compile(r"\t?(?:" + product + ")")
        ends = [i for i, line in enumerate(listing) if line.startswith(JUMPS + NEVER_FALLS_THROUGH)]
        targets = {
            end: bisect_left(listing, target_of(listing[end]), key=address_of)
            for end in ends
            if listing[end].startswith(JUMPS)
        }
        bounds = sorted({0, len(listing), *targets.values(), *(end + 1 for end in ends)})
        self.end = dict(pairwise(bounds))
        self.edges: Edges = {}
        for block, end in self.end.items():
            ways = [] if listing[end - 1].startswith(NEVER_FALLS_THROUGH) else [end]
            ways += [targets[end - 1]] if end - 1 in targets else []
            self.edges[block] = [way for way in ways if way < len(listing)]

    def lines(self, block: int) -> list[str]:
        return self.listing[block : self.end[block]]

    def innermost_loops(self, edges: Edges) -> Iterator[tuple[int, set[int]]]:
        """The header and blocks of each loop that has products, and no inner loop that has."""
        sources = reverse(edges)
        done: set[int] = set()
        # Every cycle holds the target of a backward branch.
        for start in sorted({to for block, ways in edges.items() for to in ways if to <= block}):
            if start in done:
                continue
            blocks = reachable(edges, start) & reachable(sources, start)
            done |= blocks
            if not any(any(map(self.product.match, self.lines(block))) for block in blocks):
                continue
            entries = [block for block in blocks if not blocks.issuperset(sources[block])]
            header = min(entries or blocks)
            body = {b: [to for to in edges[b] if to in blocks and to != header] for b in blocks}
            yield from list(self.innermost_loops(body)) or [(header, blocks)]

    def path_round(self, header: int, blocks: set[int]) -> Loop:
        """The way round with the most products, then the most accesses, then the least else.

        That leaves out the exits, and takes the work that only the last K tiles skip.
        """
        edges = {block: [to for to in self.edges[block] if to in blocks] for block in blocks}
        best: dict[int, tuple[tuple[int, int, int], int]] = {}
        for block in post_order(edges, header):
            ways = [((0, 0, 0), to) for to in edges[block] if to == header]
            ways += [(best[to][0], to) for to in edges[block] if to in best]
            if ways:
                (products, accesses, shortness), to = max(ways)
                lines = self.lines(block)
                products += sum(bool(self.product.match(line)) for line in lines)
                accesses += sum(bool(ACCESS.match(line, 1)) for line in lines)
                best[block] = (products, accesses, shortness - len(lines)), to
        loop: Loop = []
        block = header
        while not loop or block != header:
            for line in self.lines(block):
                loop.append(Instruction(address_of(line), line.rpartition("//")[0].strip()))
            to = best[block][1]
            if to != self.end[block] or loop[-1].mnemonic == "s_branch":
                loop[-1] = loop[-1]._replace(jumps_to=address_of(self.listing[to]))
            block = to
        return loop

    def k_loops(self) -> list[Loop]:
        """The loops that hold the most products, shortest first."""
        loops = [self.path_round(*loop) for loop in self.innermost_loops(self.edges)]
        products = [sum(bool(self.product.match(x.text)) for x in loop) for loop in loops]
        most = max(products, default=0)
        return sorted((x for x, n in zip(loops, products, strict=True) if n == most), key=len)

    def has_optional_barrier_before(self, loop: Loop) -> bool:
        """Whether a branch round a lone barrier precedes the loop, as it does in ping-pong."""
        header = bisect_left(self.listing, loop[0].address, key=address_of)
        sources = reverse(self.edges)
        inside = {instruction.address for instruction in loop}
        for block in reachable(sources, header):
            lines = self.lines(block)
            work = [x.split()[0] for x in lines if not re.match(r"\t(s_waitcnt|s_branch)", x)]
            skipped = any(
                to in self.edges[source] for source in sources[block] for to in self.edges[block]
            )
            if work == ["s_barrier"] and skipped and address_of(lines[0]) not in inside:
                return True
        return False


def is_non_temporal(loop: Loop) -> bool:
    return any(re.match(r"\w+_load.* (nt|slc|th:TH_LOAD_NT)\b", x.text) for x in loop)


def twins_of(loop: Loop, loops: list[Loop]) -> list[Loop]:
    """The loops with this one's accesses and barriers, itself included, in order of address.

    Assembly kernels give some waves a second order of the same instructions, so that the waves do
    not all reach LDS or the address unit at once.
    """

    def traffic(of: Loop) -> Counter[str]:
        return Counter(x.mnemonic for x in of if ACCESS.match(x.text) or "barrier" in x.mnemonic)

    return sorted(other for other in loops if traffic(other) == traffic(loop))
