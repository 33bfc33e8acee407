"""Reads times and winning tiles that were measured on cards, from CSV or results databases."""

import argparse
import io
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# The inputs that share a table of tiles, and their bytes.
KINDS = {"16-bit": 2, "fp8": 1, "int8": 1, "f32": 4, "f64": 8}
KIND_OF = (
    dict.fromkeys(["f16", "bf16"], "16-bit")
    | dict.fromkeys(["f8", "fp8", "bf8", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"], "fp8")
    | {"i8": "int8", "int8": "int8", "f32": "f32", "f64": "f64"}
)
TILE = ["tile_m", "tile_n", "tile_k"]
COUNTS = ["m", "n", "k", "batch", "cus", "lda", "ldb", *TILE]
NUMBERS = [*COUNTS, "split_k", "us", "percent_of_peak"]
TEXTS = ["chip", "a_type", "b_type", "out_type", "layout", "scaling", "instance", "source"]
# The columns that tell one problem from another.
PROBLEM = ["m", "n", "k", "batch", "cus", "lda", "ldb", "a_type", "b_type", "out_type", "layout"]


class BadInput(Exception):
    """Its text is one line, which names the cause."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    built = Path(__file__).resolve().parents[1] / "build/bin/ckProfiler"
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="CSV, or a database")
    parser.add_argument("--target", metavar="CHIP", help="needed unless the files name just one")
    parser.add_argument("--kind", choices=KINDS, default="16-bit", help="of the inputs; 16-bit")
    parser.add_argument("--only", metavar="QUERY", help="rows to use, such as 'cus == 304'")
    parser.add_argument("--profiler", type=Path, default=built, help="build/bin/ckProfiler")


def read_csv(path: Path, data: bytes) -> pd.DataFrame:
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        rows = pd.read_csv(io.StringIO(text), dtype=str, skipinitialspace=True, index_col=False)
    except ValueError as error:
        raise BadInput(f"{path}: {str(error).strip()}") from error
    rows = rows.rename(columns=lambda name: name.strip().lower())
    for name in ["m", "n", "k", "a_type"]:
        if name not in rows:
            raise BadInput(f"{path} lacks the column {name}")
    if rows.columns.has_duplicates:
        raise BadInput(f"{path} has two columns of one name")
    for name in rows.columns:
        stripped = rows[name].str.strip()
        rows[name] = stripped.mask(stripped == "")
    rows = rows.dropna(how="all")
    if "us" in rows:  # Tuners write "inf" where no kernel ran.
        rows = rows[rows["us"] != "inf"].copy()
    for name in [name for name in NUMBERS if name in rows]:
        numbers = pd.to_numeric(rows[name], errors="coerce").astype(float)
        least = {"split_k": -1, "percent_of_peak": 0, "us": 1e-9}.get(name, 1)
        good = np.isfinite(numbers) & (numbers >= least)
        if name not in ("us", "percent_of_peak"):
            good &= numbers % 1 == 0
        if name not in ("m", "n", "k"):
            good |= rows[name].isna()
        if not good.all():
            row = rows.index[~good][0]
            raise BadInput(f"{path}, row {row + 1}: {name} cannot be {rows[name][row]!r}")
        rows[name] = numbers
    return rows


def attempts_in(run: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Every kernel that was timed on a plain GEMM, the losers too."""
    if run["op"] != "gemm" or run.get("epilogue") or run.get("expert_rows") or run["beta"] != 0:
        return
    if run.get("precision", "full") != "full" or 0 in (run["alpha"], *map(run.get, COUNTS)):
        return
    problem = {name: run.get(name) for name in [*PROBLEM, "chip"]}
    problem |= {"out_type": run["output_type"], "cus": run.get("compute_units")}
    problem |= {"layout": run["layout"].replace("*", ""), "source": run["device"]}
    for attempt in run["attempts"]:
        tile = re.search(r"_(\d+)x(\d+)x(\d+)_", attempt["instance"])
        if tile and attempt["ms"] and "reason" not in attempt:
            yield (
                problem
                | dict(zip(TILE, map(int, tile.groups()), strict=True))
                | {
                    "instance": attempt["instance"].removesuffix("_realigned"),
                    "split_k": attempt["split_k"],
                    "us": 1000 * attempt["ms"],
                }
            )


def read_database(path: Path, profiler: Path) -> pd.DataFrame:
    command = [str(profiler.absolute()), "report", "--json", str(path.absolute())]
    report = subprocess.run(command, capture_output=True, check=False)
    if report.returncode != 0:
        raise BadInput(report.stderr.decode(errors="replace").strip())
    runs = [json.loads(line) for line in report.stdout.splitlines()]
    if runs and all(run["emulated"] for run in runs):
        raise BadInput(f"{path} holds only emulated runs, whose times say nothing of a card")
    return pd.DataFrame([row for run in runs if not run["emulated"] for row in attempts_in(run)])


def read(arguments: argparse.Namespace) -> tuple[str, pd.DataFrame]:
    """The chip, and its rows of all kinds, with a column `kind` and a column `file`."""
    parts = []
    for path in arguments.files:
        data = path.read_bytes()
        is_database = data.startswith(b"SQLite format 3\0")
        part = read_database(path, arguments.profiler) if is_database else read_csv(path, data)
        part = part.reindex(columns=part.columns.union([*NUMBERS, *TEXTS]))
        part = part.astype(dict.fromkeys(NUMBERS, float) | dict.fromkeys(TEXTS, object))
        parts.append(part.assign(file=path.name))
    rows = pd.concat(parts, ignore_index=True)
    if arguments.only:
        try:
            rows = rows.query(arguments.only)
        except (SyntaxError, NameError, TypeError, ValueError, KeyError) as error:
            raise BadInput(f"--only {arguments.only!r}: {error}") from error
    if rows.empty:
        raise BadInput("no row is left to use")

    chips = sorted(rows["chip"].dropna().unique())
    if not arguments.target and len(chips) != 1:
        raise BadInput(f"give --target: the files name {', '.join(chips) or 'no chip'}")
    chip: str = arguments.target or chips[0]
    rows = rows[rows["chip"].isna() | (rows["chip"] == chip)]
    rows = rows.assign(kind=rows["a_type"].map(KIND_OF))
    same_kinds = rows["b_type"].isna() | (rows["b_type"].map(KIND_OF) == rows["kind"])
    rows = rows[rows["kind"].notna() & same_kinds]
    if not (rows["kind"] == arguments.kind).any():
        raise BadInput(f"the files have no row of {arguments.kind} inputs for {chip}")
    return chip, rows.reset_index(drop=True)
