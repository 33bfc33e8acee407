"""Reads times and winning tiles that were measured on cards, from CSV or results databases."""

import argparse
import csv
import io
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# The inputs that share a table of tiles, and their bytes.
KINDS = {"16-bit": 2, "fp8": 1, "int8": 1, "f32": 4, "f64": 8}
SPELLINGS = {
    "16-bit": "f16 f16_r fp16 fp16_r float16 half bf16 bf16_r bfloat16",
    "fp8": "f8 f8_r fp8 float8 bf8 bf8_r bfloat8 e4m3 e5m2 e4m3fnuz e5m2fnuz f8_fnuz_r bf8_fnuz_r"
    " f8_ocp_r bf8_ocp_r float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz",
    "int8": "i8 i8_r int8",
    "f32": "f32 f32_r fp32 float32 float single",
    "f64": "f64 f64_r fp64 float64 double",
}
KIND_OF = {name: kind for kind, names in SPELLINGS.items() for name in names.split()}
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


def leave_out(rows: pd.DataFrame, causes: "pd.Series[Any]", why: str) -> pd.DataFrame:
    """Drops the rows that have a cause, and says so. `why` may have a {} for the causes."""
    if count := causes.count():
        named = why.format(", ".join(sorted(causes.dropna().astype(str).unique())))
        print(f"Left out {count} {'row' if count == 1 else 'rows'}: {named}", file=sys.stderr)
    return rows[causes.isna()].copy()


def decoded(data: bytes) -> str:
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # As Excel saves it.


def read_csv(path: Path, data: bytes) -> pd.DataFrame:
    text = decoded(data)
    if "\0" in text:
        raise BadInput(f"{path} is neither a database nor text: save it as CSV in UTF-8")
    text = re.sub(r"\Asep=.\s+", "", text).lstrip("\r\n")  # Excel's hint at the separator.
    header = re.split(r"[\r\n]", text, maxsplit=1)[0]
    separator = max(",;\t", key=header.count)
    try:
        rows = pd.read_csv(
            io.StringIO(text), sep=separator, dtype=str, skipinitialspace=True, index_col=False
        )
        # Pandas renames a repeated column, so the names come from the header itself.
        fields = next(csv.reader([header], delimiter=separator, skipinitialspace=True))
    except (ValueError, csv.Error) as error:
        raise BadInput(f"{path}: {str(error).strip()}") from error
    names = [field.strip().lower() for field in fields]
    for name in [*NUMBERS, *TEXTS]:
        if names.count(name) > 1:
            raise BadInput(f"{path} has two columns named {name}")
    rows = rows.rename(columns=lambda name: name.strip().lower())
    rows = rows.loc[:, ~rows.columns.duplicated()]
    for name in ["m", "n", "k", "a_type"]:
        if name not in rows:
            raise BadInput(f"{path} lacks the column {name}: its header is {header[:80]!r}")
    for name in rows.columns:
        stripped = rows[name].str.strip()
        rows[name] = stripped.mask(stripped == "")
    rows = rows.dropna(how="all")
    if "us" in rows:  # Tuners write "inf" where no kernel ran.
        never = rows["us"].str.lower().isin(["inf", "+inf", "infinity"])
        rows = leave_out(rows, rows["us"].where(never), f"an infinite time in {path.name}")
    # Semicolons part the columns where the comma is the decimal mark.
    for name in rows.columns.intersection(["us", "percent_of_peak"]) if separator == ";" else []:
        rows[name] = rows[name].str.replace(",", ".")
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


def folded(names: "pd.Series[Any]") -> "pd.Series[Any]":
    """In lower case, and without a chip's features or PyTorch's prefix."""
    return names.map(lambda name: re.sub(r"^torch\.|:.*", "", name.lower()), na_action="ignore")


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
    for name in ["chip", "a_type", "b_type", "out_type", "scaling"]:
        rows[name] = folded(rows[name])
    rows["layout"] = rows["layout"].map(str.upper, na_action="ignore")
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
    chip: str = folded(pd.Series([arguments.target or chips[0]]))[0]
    rows = leave_out(rows, rows["chip"].where(rows["chip"] != chip), "another chip ({})")
    a_type = rows["a_type"].fillna("none given")
    rows["kind"] = a_type.map(KIND_OF)
    rows = leave_out(rows, a_type.where(rows["kind"].isna()), "a type that is not fitted ({})")
    mixed = rows["b_type"].where(rows["b_type"].map(KIND_OF) != rows["kind"])
    rows = leave_out(rows, mixed, "a b_type ({}) of another kind than a_type")
    if not (rows["kind"] == arguments.kind).any():
        raise BadInput(f"the files have no row of {arguments.kind} inputs for {chip}")
    return chip, rows.reset_index(drop=True)
