#!/usr/bin/env python3
"""Judges the cost model against measured times, and refits a family's constants to them.

    script/fit_model.py results.db
    script/fit_model.py times.csv --target gfx950

Every fourth family of problems with one N and K is held back from the fit. The last line of the
output is a row for include/ck/host/rates.hpp. No file is changed. See docs/model.md.
"""

import argparse

from cost_model import CostModel, Floats, run_script  # First, as it names any missing package.

# isort: split
import measured
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

# A tile waits at least for one load from memory, and a level of a split for one flag between
# workgroups. These are an MI355X's. Kernels that add slices with atomics would fit to less.
LEAST = {"tile_us": 0.37, "level_us": 0.6}
FEWEST_ROWS = 8
LIKELY_FACTOR = 2  # A constant that moves further is more likely wrong than a finding.


def held_back(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows.groupby(["n", "k"]).ngroup() % 4 == 3


def fit(model: CostModel, us: Floats, kept: list[str]) -> dict[str, float]:
    names = [name for name in model.rates if name not in kept]
    least = np.log([LEAST.get(name, model.rates[name] / 100) for name in names])
    start = np.maximum(np.log([model.rates[name] for name in names]), least + 1e-3)

    def rates(logs: Floats) -> dict[str, float]:
        return model.rates | dict(zip(names, np.exp(logs).tolist(), strict=True))

    # The second part holds a constant where it is, if the rows say nothing about it.
    def residuals(logs: Floats) -> Floats:
        return np.concatenate([np.log(model.us_with_rates(rates(logs)) / us), 0.2 * (logs - start)])

    # Errors beyond a tenth count only in proportion, so that a few odd rows do not lead the fit.
    result = least_squares(
        residuals, start, bounds=(least, np.inf), loss="soft_l1", f_scale=0.1, ftol=1e-5
    )
    return {name: float(f"{value:.3g}") for name, value in rates(result.x).items()}


def errors(rows: pd.DataFrame, column: str) -> Floats:
    """The median and the 90th percentile, in percent."""
    return np.array(100 * np.quantile(abs(rows[column] / rows["us"] - 1), [0.5, 0.9]))


def print_errors(groups: dict[str, pd.DataFrame], columns: list[str]) -> None:
    print("Predicted against measured: median ratio; median error; 90th percentile of the error")
    print(f"{'':28}{'rows':>6}" + "".join(f"{column:>26}" for column in columns))
    for title, rows in groups.items():
        if rows.empty:
            continue
        line = f"{title:28}{len(rows):6}"
        for column in columns:
            median, high = errors(rows, column)
            line += f"{(rows[column] / rows['us']).median():10.2f}{median:7.1f}%{high:7.1f}%"
        print(line)


def print_ranking(rows: pd.DataFrame, columns: list[str]) -> None:
    """Only a database also times the kernels that lost."""
    problems = rows[rows["instance"].notna()].groupby([*measured.PROBLEM, "source"], dropna=False)
    for column in columns if problems.ngroups else []:
        chosen = rows.loc[problems[column].idxmin(), "us"].to_numpy()
        loss = chosen / problems["us"].min().to_numpy()
        mean = np.exp(np.log(loss).mean())
        print(
            f"ranking, {column}: the kernel predicted fastest took {mean:.3f}"
            f" of the fastest's time over {len(loss)} problems, and at worst {loss.max():.2f}"
        )


def warn_of_unlikely(rates: dict[str, float], built_in: dict[str, float]) -> None:
    """On the standard output, so that a saved report has it next to the row."""
    for name, value in rates.items():
        if not 1 / LIKELY_FACTOR <= value / built_in[name] <= LIKELY_FACTOR:
            print(
                f"warning: {name} is {value:g}, over a factor of {LIKELY_FACTOR} from the built-in"
                f" {built_in[name]:g}. The rows may not determine it: try --keep {name}"
            )


def main(arguments: argparse.Namespace) -> int:
    chip, rows = measured.read(arguments)
    if arguments.peak_tflops:
        flop = 2 * rows["m"] * rows["n"] * rows["k"] * rows["batch"].fillna(1)
        percent = rows["percent_of_peak"].where(rows["percent_of_peak"] > 0)
        implied = flop / (1e4 * arguments.peak_tflops * percent)
        rows["us"] = rows["us"].fillna(implied.where(rows["kind"] == arguments.kind))
    rows = measured.leave_out(rows, rows["m"].where(rows["us"].isna()), "no time")
    has_tile = rows[measured.TILE].notna().all(axis=1)
    # Scales for each block of K take work in the main loop, which our kernels do not have.
    is_plain = ~rows["scaling"].isin(["block128", "mx32"])
    is_judged = has_tile & is_plain & (rows["kind"] == arguments.kind)
    if is_judged.sum() < FEWEST_ROWS:
        is_kind = rows["kind"] == arguments.kind
        unfit = {
            "block scales (block128 or mx32), which our kernels lack": (is_kind & ~is_plain).sum(),
            "no tile": (is_kind & is_plain & ~has_tile).sum(),
        }
        raise measured.BadInput(
            f"{chip} has {is_judged.sum()} rows of {arguments.kind} inputs to fit,"
            f" but {FEWEST_ROWS} are needed"
            + "".join(f"; {count} others have {cause}" for cause, count in unfit.items() if count)
        )
    is_held = held_back(rows[is_judged]).reindex(rows.index, fill_value=False)
    if arguments.check and not is_held.any():
        raise measured.BadInput("--check needs four families of N and K, to hold one back")

    model = CostModel(arguments.profiler, chip, rows)
    for name in set(arguments.keep) - set(model.rates):
        raise measured.BadInput(f"--keep is {name!r}, but must be one of {', '.join(model.rates)}")
    rows["built in"] = model.us
    columns, rates = ["built in"], None
    if not arguments.check and set(model.rates) - set(arguments.keep):
        seen = rows[is_judged & ~is_held]
        rates = fit(
            CostModel(arguments.profiler, chip, seen), seen["us"].to_numpy(), arguments.keep
        )
        rows["refitted"] = model.us_with_rates(rates)
        columns.append("refitted")

    groups = {
        f"{arguments.kind}, held back": rows[is_held],
        f"{arguments.kind}, fitted": rows[is_judged & ~is_held],
    }
    for kind in measured.KINDS:
        its = rows[rows["kind"] == kind]
        groups[f"{kind}, all"] = its[(has_tile & is_plain)[its.index]]
        groups[f"{kind}, block scales"] = its[(has_tile & ~is_plain)[its.index]]
        groups[f"{kind}, no tile: our pick"] = its[~has_tile[its.index]]
    print(f"{chip}, of the family {model.family}")
    print_errors(groups, columns)
    print_ranking(rows, columns)
    if rates:
        print()
        warn_of_unlikely(rates, model.rates)
        print("Refitted: compute_units, " + ", ".join(rates))
        values = ", ".join(f"{value:g}" for value in [model.compute_units, *rates.values()])
        print(f"inline constexpr CardRates {model.family}{{{values}}};")
    if arguments.check and any(errors(rows[is_held], "built in") > arguments.check):
        print(
            "FAILED: the errors on the rows held back may be {:g}% and {:g}%".format(
                *arguments.check
            )
        )
        return 1
    return 0


def positive(text: str) -> float:
    if not 0 < float(text) < np.inf:
        raise ValueError(text)
    return float(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--keep", metavar="CONSTANT", action="append", default=[], help="leave it as it is built in"
    )
    parser.add_argument(
        "--peak-tflops", metavar="X", type=positive, help="take times from percent_of_peak"
    )
    parser.add_argument(
        "--check",
        metavar=("MEDIAN", "90TH"),
        nargs=2,
        type=positive,
        help="fit nothing; exit 1 if the errors held back exceed these percentages",
    )
    run_script(parser, main)
