#!/usr/bin/env python3
"""Reads the AMD machine code in object files, and describes and replays each kernel's K loop.

    script/isa_report.py build-hip-clang/runtime/libck_package_kernels.a
    script/isa_report.py --kernel '256x256x64, layout 1' --stalls kernels.co

Exits 1 if any kernel uses scratch memory, lacks its family's instruction or has a hazard before a
direct load; with --check, also if a headline kernel's loop falls behind the limits in
docs/machine-code.md.
"""

import argparse
import dataclasses
import functools
import re
import sys
from collections.abc import Callable
from pathlib import Path

import checked_output
from isa import limits, timing
from isa.code_object import BadInput, read_functions, run
from isa.hazards import direct_load_hazards
from isa.kernel import KINDS, Kernel, kernels_of
from isa.replay import Launch, Result, replay

CAVEAT = """\
`busy` and `waits for` are shares of the matrix unit's cycles, predicted by a replay of the loop.
They are not measured, and ignore power, caches and bank conflicts."""


def launch_of(kernel: Kernel, options: argparse.Namespace) -> Launch:
    waves = options.waves or kernel.function.waves
    if not waves:
        raise BadInput(f"{kernel}: no metadata gives the waves of a workgroup, so pass --waves")
    ping_pong = kernel.ping_pong and waves > timing.SIMDS
    return Launch(
        kernel.loops,
        waves,
        options.workgroups or kernel.function.workgroups(waves),
        ping_pong if options.ping_pong is None else options.ping_pong,
    )


def replayed(kernel: Kernel, options: argparse.Namespace) -> Result | None:
    """None unless the kernel multiplies with MFMA."""
    chip = timing.CHIPS.get(kernel.chip)
    if not chip or kernel.family != "xdl" or not kernel.mix["product"]:
        return None
    chip = dataclasses.replace(chip, load_latency=options.latency or chip.load_latency)
    return replay(launch_of(kernel, options), chip)


def causes_of(result: Result, most: int | None = None) -> str:
    causes = [f"{cause} {share:.1%}" for cause, share in result.causes() if share >= 0.0005]
    return ", ".join(causes[:most]) or "nothing"


def print_table(title: str, rows: list[tuple[Kernel, Launch, Result | None]]) -> None:
    kinds = ["product", *KINDS]
    heads = ["regs", "LDS", "scratch", "waves", *kinds, "cover", "busy"]
    width = max(len(title), *(len(str(kernel)) for kernel, _, _ in rows))
    print(f"{title:{width}}" + "".join(f"{head:>10}" for head in heads) + "  waits for")
    for kernel, launch, result in rows:
        function = kernel.function
        # A compiler's count of registers is exact, where the descriptor's is rounded up.
        registers = function.metadata[".vgpr_count"] if kernel.plan else function.registers
        values = [registers, function.lds, function.scratch]
        values.append(launch.waves * launch.workgroups / timing.SIMDS)
        values += [round(kernel.mix[kind] / kernel.tiles, 1) for kind in kinds]
        values.append(round(kernel.load_cover, 2))
        busy = (
            f"{result.busy:10.1%}  {causes_of(result, 3)}" if result else f"{'-':>10}  not modelled"
        )
        print(f"{kernel!s:{width}}" + "".join(f"{value:>10g}" for value in values) + busy)


def print_stalls(kernel: Kernel, launch: Launch, result: Result) -> None:
    """Lists the loop, with the cycles for which a matrix unit idles at each instruction."""
    print(f"\n{kernel}")
    print(
        f"  {launch.workgroups} x {launch.waves} waves{' in ping-pong' * launch.ping_pong};"
        f" {result.cycles:.0f} cycles for a pass"
        + (f" of {kernel.tiles} K tile{'s' * (kernel.tiles > 1)}" if kernel.plan else "")
    )
    print(f"  Predicted: {result.busy:.1%} busy; waits for {causes_of(result)}")
    for number, loop in enumerate(launch.loops):
        part = f"loop {number + 1} of {len(launch.loops)}" if len(launch.loops) > 1 else ""
        print(f"{'address':>10}{'idle':>8}  {'cause':24}{part}".rstrip())
        for index, instruction in enumerate(loop):
            # Each loop is run by its share of the waves.
            idle = {
                cause: share * result.cycles * len(launch.loops)
                for (place, cause), share in result.idle.items()
                if place == (number, index)
            }
            causes = sorted((c for c in idle if idle[c] >= 0.05), key=lambda c: -idle[c])
            cycles = f"{sum(idle.values()):.1f}" if causes else ""
            print(
                f"{instruction.address:10x}{cycles:>8}  {', '.join(causes):23} {instruction.text}"
            )


def from_one_to(most: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {most}")
        return int(text)

    return count


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, help="code objects, offload bundles, objects or libraries")
    add("--check", action="store_true", help="hold headline kernels to their limits")
    add("--headline", action="store_true", help="print only those kernels")
    add("--kernel", type=pattern, metavar="REGEX", help="print only the rows that this matches")
    add("--stalls", action="store_true", help="list each loop, with where the matrix unit idles")
    add = parser.add_argument_group("the replay").add_argument
    add("--waves", type=from_one_to(32), help="in a workgroup (default: from the metadata)")
    add("--workgroups", type=from_one_to(32), help="on a compute unit (default: as many as fit)")
    add(
        "--ping-pong",
        action=argparse.BooleanOptionalAction,
        help="whether half of the waves start a barrier behind (default: from the code)",
    )
    add("--latency", type=from_one_to(100_000), help="of a load, in cycles (default: memory's)")
    return parser


def read_kernels(path: Path, faults: list[str]) -> list[Kernel]:
    if not path.is_file():
        raise BadInput(f"{path} is not a file")
    kernels: list[Kernel] = []
    try:
        for function in read_functions(path):
            found = ["uses scratch"] if function.scratch else []
            if "WavePlan" in function.symbol:
                found += [f"has a hazard: {text}" for text in direct_load_hazards(function.listing)]
            if found:
                name = run("llvm-cxxfilt", "-p", given=function.symbol).strip()
                faults += [f"{function.chip} {fault} in {name}" for fault in found]
            kernels += kernels_of(function)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return kernels


def report(options: argparse.Namespace) -> int:
    faults: list[str] = []
    kernels = [kernel for path in options.files for kernel in read_kernels(path, faults)]
    if not kernels:
        raise BadInput("the files hold no AMD kernel with a loop of matrix instructions")
    headline = limits.headline(kernels)
    if (options.check or options.headline) and not any(kernel.plan for kernel in kernels):
        raise BadInput("--check and --headline are for this library's kernels, and there is none")
    shown = sorted(headline if options.headline else kernels, key=str)
    if options.kernel:
        shown = [k for k in shown if any(map(options.kernel.search, (str(k), k.function.symbol)))]
        if not shown:
            raise BadInput(f"no kernel matches {options.kernel.pattern!r}")

    result_of = functools.cache(lambda kernel: replayed(kernel, options))
    rows = [(kernel, launch_of(kernel, options), result_of(kernel)) for kernel in shown]
    if ours := [row for row in rows if row[0].plan]:
        print_table("Instructions per wave and K tile", ours)
    if others := [row for row in rows if not row[0].plan]:
        print_table("Instructions per wave and pass of the loop", others)
    for kernel, launch, result in rows:
        if options.stalls and result:
            print_stalls(kernel, launch, result)

    faults += [f"{k}: no {k.family} instruction in a loop" for k in kernels if not k.loops[0]]
    if options.check:
        faults += [
            f"{k}: {fault}" for k in headline for fault in limits.shortfalls(k, result_of(k))
        ]
    print(CAVEAT)
    print(f"{len({id(kernel.function) for kernel in kernels})} kernels, {len(faults)} faults")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


def main() -> int:
    parser = make_parser()
    try:
        return report(parser.parse_args())
    except BadInput as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    checked_output.run(main)
