"""The library's cost model, which `ckProfiler predict` runs. No script holds its formula."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import checked_output

try:
    import numpy as np
    import pandas as pd
    import scipy  # noqa: F401
except ImportError as error:
    print(f"{error}: run `pip install numpy pandas scipy`", file=sys.stderr)
    sys.exit(2)

import measured
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class CostModel:
    """Predicts for some rows. One that lacks a split has none, and one without a tile gets ours."""

    def __init__(self, profiler: Path, chip: str, rows: pd.DataFrame) -> None:
        self.process = subprocess.Popen(
            [profiler.absolute(), "predict", "--", chip],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        problems = []
        for row in rows[[*measured.PROBLEM, *measured.TILE, "split_k", "instance"]].to_dict(
            "records"
        ):
            problem = {name: value for name, value in row.items() if pd.notna(value)}
            tile = [problem.pop(side, None) for side in measured.TILE]
            problems.append(problem | ({"split_k": 0} if None in tile else {"tile": tile}))
        reply = self.ask({"problems": problems})
        self.family: str = reply["family"]
        self.compute_units: int = reply["compute_units"]
        self.lds_bytes: int = reply["lds_bytes"]
        self.rates: dict[str, float] = reply["rates"]
        self.us: Floats = np.array(reply["us"])
        # For each row: what ck::gemm picks, and the aligned tiles that it picks from.
        picks = np.array(reply["picks"])
        self.pick_us: Floats = picks[:, 0]
        self.pick_tiles: Floats = picks[:, 1:4]
        self.tables: list[Floats] = [np.array(reply["tables"][int(i)]) for i in picks[:, 5]]

    def ask(self, request: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout and self.process.stderr
        with suppress(BrokenPipeError):  # Its standard error then says why.
            print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            raise measured.BadInput(self.process.communicate()[1].strip() or "ckProfiler is silent")
        return json.loads(reply)

    def us_with_rates(self, rates: dict[str, float]) -> Floats:
        return np.array(self.ask({"rates": rates})["us"])

    def us_with_tile(self, tile: tuple[int, int, int]) -> Floats:
        """With the best split for each row."""
        return np.array(self.ask({"tile": tile})["us"])


def run_script(parser: argparse.ArgumentParser, main: Callable[[argparse.Namespace], int]) -> None:
    def checked_main() -> int:
        measured.add_arguments(parser)
        arguments = parser.parse_args()
        if not arguments.profiler.is_file():
            parser.error(f"{arguments.profiler} is not a file: build it, or give --profiler")
        try:
            return main(arguments)
        except measured.BadInput as error:
            print(error, file=sys.stderr)
            return 2

    checked_output.run(checked_main)
