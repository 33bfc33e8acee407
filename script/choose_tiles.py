#!/usr/bin/env python3
"""Compares a chip's table of tiles with the tiles that won on its cards, and proposes a table.

    script/choose_tiles.py winners.csv --target gfx942 --propose 12

A tile is near a winner if its M and its N are each within a factor of 1.34 of the winner's.
Every time here is predicted. See docs/model.md.
"""

import argparse

from cost_model import CostModel, Floats, run_script  # First, as it names any missing package.

# isort: split
import measured
import numpy as np
import pandas as pd
from numpy.typing import NDArray

NEAR = 1.34
SIDES = [16, 32, 48, 64, 96, 128, 160, 192, 224, 256]
MOST_PROBLEMS = 1500
# Winners know what the model does not. So to be near 1% more of them is worth 0.3% of time.
WORTH_OF_NEARNESS = 0.3


def is_near(tiles: Floats, winners: Floats) -> NDArray[np.bool_]:
    """The last axis of each holds M, N and K. The others broadcast."""
    return np.array((abs(np.log(tiles[..., :2] / winners[..., :2])) <= np.log(NEAR)).all(axis=-1))


def candidates(model: CostModel, element_bytes: int) -> list[tuple[int, int, int]]:
    """Each has the deepest K that fits 32 KiB, or else lines of 128 bytes if LDS holds them."""
    most_outputs = max(m * n for table in model.tables for m, n, _ in table)
    tiles = []
    for m, n in [(m, n) for m in SIDES for n in SIDES if m * n <= most_outputs]:
        line = 1024
        while (m + n) * line > (32 << 10 if line > 128 else model.lds_bytes):
            line //= 2
        tiles.append((m, n, line // element_bytes))
    return tiles


def choose(count: int, log_loss: Floats, near: NDArray[np.bool_]) -> list[int]:
    """Picks columns greedily, improves them by swaps, and orders them by their worth."""

    def best_beside(others: list[int], among: list[int]) -> int:
        loss = np.minimum(log_loss[:, among], log_loss[:, others].min(1, initial=np.inf)[:, None])
        covered = near[:, among] | near[:, others].any(axis=1, keepdims=True)
        return among[int(np.argmin(loss.mean(axis=0) - WORTH_OF_NEARNESS * covered.mean(axis=0)))]

    def greedily(among: list[int]) -> list[int]:
        chosen: list[int] = []
        while len(chosen) < min(count, len(among)):
            chosen.append(best_beside(chosen, [i for i in among if i not in chosen]))
        return chosen

    everything = list(range(near.shape[1]))
    chosen = greedily(everything)
    for _ in range(2 * len(chosen)):
        others = chosen[1:]
        chosen = [*others, best_beside(others, [i for i in everything if i not in others])]
    return greedily(chosen)


def propose(arguments: argparse.Namespace, chip: str, rows: pd.DataFrame) -> None:
    sample = rows.sample(min(len(rows), MOST_PROBLEMS), random_state=0)
    # A column-major output is computed as its transpose, so a fifth also come mirrored.
    mirrored = sample[::5].rename(columns={"m": "n", "n": "m"}).assign(lda=np.nan, ldb=np.nan)
    model = CostModel(arguments.profiler, chip, pd.concat([sample, mirrored]))
    tiles = candidates(model, measured.KINDS[arguments.kind])
    times = np.array([model.us_with_tile(tile) for tile in tiles]).T
    best = times.min(axis=1)
    log_loss = np.log(times / best[:, None])
    near = is_near(np.array(tiles)[None], rows[measured.TILE].to_numpy()[:, None])

    print(
        f"\nPredicted time beyond that of the best of {len(tiles)} tiles, on {len(best)} problems"
    )
    winners = CostModel(arguments.profiler, chip, sample.assign(split_k=0)).us
    median, high = 100 * np.quantile(winners / best[: len(sample)] - 1, [0.5, 0.9])
    print(
        f"the winners' own tiles: {median:.1f}% at the median, {high:.1f}% at the 90th percentile"
    )
    print(f"the present table: {100 * np.expm1(np.log(model.pick_us / best).mean()):.1f}%")
    print(f"{'tiles':>5}  {'added':14}{'loss':>7}{'near':>7}")
    chosen = choose(arguments.propose, log_loss, near)
    for count, added in enumerate(chosen, 1):
        loss = np.expm1(log_loss[:, chosen[:count]].min(axis=1).mean())
        name = "x".join(map(str, tiles[added]))
        print(f"{count:5}  {name:14}{loss:7.1%}{near[:, chosen[:count]].any(axis=1).mean():7.1%}")


def main(arguments: argparse.Namespace) -> int:
    chip, rows = measured.read(arguments)
    others = rows["kind"].where(rows["kind"] != arguments.kind)
    rows = measured.leave_out(rows, others, "another --kind ({})")
    rows = measured.leave_out(
        rows, rows["m"].where(rows[measured.TILE].isna().any(axis=1)), "no tile"
    )
    # Of the kernels that a database holds for a problem, only the fastest is a winner.
    by_time = rows.sort_values("us", kind="stable")
    lost = by_time["instance"].notna() & by_time.duplicated([*measured.PROBLEM, "source"])
    rows = by_time[~lost].sort_index()
    if rows.empty:
        raise measured.BadInput(f"no row of {arguments.kind} inputs for {chip} has a tile")

    model = CostModel(arguments.profiler, chip, rows)
    winners = rows[measured.TILE].to_numpy()
    rows["near"] = [bool(is_near(*pair).any()) for pair in zip(model.tables, winners, strict=True)]
    rows["picked"] = is_near(model.pick_tiles, winners)
    print(
        f"{chip}, {arguments.kind}: the winners that have a near tile in the table, and as the pick"
    )
    print(f"{'':32}{'rows':>6}{'table':>8}{'pick':>8}")
    failed = False
    for file, its in rows.groupby("file"):
        sources = [(f"  {name}", part) for name, part in its.groupby("source")]
        for title, part in [(str(file), its), *(sources if len(sources) > 1 else [])]:
            print(f"{title:32}{len(part):6}{part['near'].mean():8.1%}{part['picked'].mean():8.1%}")
        if 100 * its["near"].mean() < arguments.check:
            print(f"FAILED: {arguments.check}% of the winners in {file} must have a near tile")
            failed = True
    if arguments.propose:
        propose(arguments, chip, rows)
    return int(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--propose", metavar="N", type=int, choices=range(1, 33), help="a table of so many tiles"
    )
    parser.add_argument(
        "--check",
        metavar="PERCENT",
        type=int,
        choices=range(101),
        default=0,
        help="exit 1 if fewer of a file's winners have a near tile in the table",
    )
    run_script(parser, main)
