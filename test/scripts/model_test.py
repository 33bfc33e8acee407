"""Runs the cost model's scripts as a user does: model_test.py CKPROFILER SUITE."""

import importlib.util
import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MEASURED = ROOT.parent / "shared/amd-measured"
PROFILER = os.path.abspath(sys.argv[1])
SKIPPED = 77
HEADER = "chip,a_type,m,n,k,tile_m,tile_n,tile_k,split_k,us"


class ScriptTest(unittest.TestCase):
    def script(self, name: str, *arguments: object, status: int = 0) -> str:
        command = [sys.executable, ROOT / "script" / name, "--profiler", PROFILER, *arguments]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done.stdout + done.stderr


class Scripts(ScriptTest):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, lines: list[str], end: str = "\n") -> Path:
        path = self.folder / "times.csv"
        path.write_bytes((end.join(lines) + end).encode())
        return path

    def imagined_card(self, rates: dict[str, float]) -> list[str]:
        """The lines of a CSV file, from a gfx950 that has these constants."""
        sizes = itertools.product([1, 64, 700, 8192], [256, 4096, 20000], [512, 2048, 8192, 16384])
        # Small tiles show the rate of loads, and large ones the clock.
        cases = [
            (m, n, k, min(m + 15, side), side, 64, 1 + k // 8192)
            for m, n, k in sizes
            for side in (48, 304)
        ]
        problems = [
            {"m": m, "n": n, "k": k, "tile": tile, "split_k": split}
            for m, n, k, *tile, split in cases
        ]
        request = json.dumps({"problems": problems, "rates": rates})
        reply = subprocess.check_output([PROFILER, "predict", "gfx950"], input=request, text=True)
        rows = zip(cases, json.loads(reply)["us"], strict=True)
        return [HEADER] + [f"gfx950,f16,{','.join(map(str, case))},{us}" for case, us in rows]

    def test_fit_finds_the_constants_and_check_can_fail(self) -> None:
        rates = {"clock_mhz": 1200.0, "memory_tb_per_s": 3.0, "launch_us": 9.0}
        path = self.write(self.imagined_card(rates))
        row = re.search(r"CardRates cdna4\{256, (.*)\};$", self.script("fit_model.py", path))
        assert row
        clock, memory, _, _, launch, _, _ = map(float, row[1].split(","))
        for found, true in zip([clock, memory, launch], rates.values(), strict=True):
            self.assertAlmostEqual(found / true, 1, delta=0.05)
        self.assertIn("FAILED", self.script("fit_model.py", path, "--check", 10, 25, status=1))

    def test_rows_held_back_do_not_steer_the_fit(self) -> None:
        lines = self.imagined_card({"launch_us": 5})
        clean = self.script("fit_model.py", self.write(lines))
        # Of the families in order, every fourth has the longest K.
        lines = [re.sub(r"(,16384,.*),[^,]*$", r"\1,1e6", line) for line in lines]
        spoiled = self.script("fit_model.py", self.write(lines))
        self.assertNotEqual(spoiled, clean)
        self.assertEqual(spoiled.splitlines()[-1], clean.splitlines()[-1])

    def test_a_file_as_people_save_it_reads_the_same(self) -> None:
        lines = self.imagined_card({"launch_us": 3.5})
        clean = self.script("fit_model.py", self.write(lines), "--check", 50, 50)
        untidy = [" , ".join(reversed(line.split(","))) for line in [HEADER.upper(), *lines[1:]]]
        path = self.write(["\ufeff" + untidy[0], "", *untidy[1:], ",,,"], "\r\n")
        self.assertEqual(self.script("fit_model.py", path, "--check", 50, 50), clean)

    def test_exports_and_other_spellings_read_the_same(self) -> None:
        lines = self.imagined_card({"launch_us": 3.5})
        path = self.write(lines)
        clean = self.script("fit_model.py", path, "--check", 50, 50)
        text = "\r\n".join(lines)
        noted = text.replace("\r\n", ",\xb5s\r\n")
        spelt = text.replace("gfx950,f16,1,", "GFX950:sramecc+:xnack-,torch.Float16,1,")
        for data in [
            text.replace(",", "\t").encode("utf-16"),
            ("sep=;\n" + noted.replace(",", ";").replace(".", ",")).encode("cp1252"),
            spelt.replace(",f16,64,", ",BF16,64,").replace(",f16,", ",bfloat16,").encode(),
        ]:
            path.write_bytes(data)
            self.assertEqual(self.script("fit_model.py", path, "--check", 50, 50), clean)

    def test_rows_left_out_are_counted_with_the_cause(self) -> None:
        rest = ",8,8,8,16,16,64,1,"
        rows = [f"gfx942,f16{rest}4", f"gfx950,f4{rest}4", f"gfx950,f16{rest}"]
        rows += [f"gfx950,f16{rest}Inf"] * 2 + [f"gfx950,f8{rest}4,Block128"] * 9
        rows += [f"gfx950,f16{rest}4,,i8"]
        path = self.write([HEADER + ",scaling,b_type", *rows])
        options = ["--target", "gfx950:xnack-", "--kind", "fp8"]
        output = self.script("fit_model.py", path, *options, status=2)
        for part in [
            "2 rows: an infinite time",
            "1 row: another chip (gfx942)",
            "1 row: a type that is not fitted (f4)",
            "1 row: a b_type (i8)",
            "1 row: no time",
            "9 others have block scales",
        ]:
            self.assertIn(part, output)

    def test_a_constant_that_moves_far_is_named(self) -> None:
        path = self.write(self.imagined_card({"launch_us": 30, "memory_tb_per_s": 1.5}))
        warned = re.findall(r"warning: (\w+)", self.script("fit_model.py", path))
        self.assertEqual(warned, ["memory_tb_per_s", "launch_us"])

    def test_bad_files_are_refused_with_the_cause(self) -> None:
        row = "gfx950,f16,8,8,8,16,16,64,1,"
        for lines, cause in [
            (["m,n,a_type"], "lacks the column k"),
            ([HEADER + ",us", row + "4,5"], "two columns named us"),
            (["PK\3\4\0"], "save it as CSV"),
            ([HEADER, row + "4", row + "fast"], "row 2: us cannot be 'fast'"),
            ([HEADER, row + "4"], "but 8 are needed"),
            ([HEADER, row + "4", row.replace("950", "942") + "4"], "give --target"),
            ([HEADER] + [row.replace("950", "999") + "4"] * 8, "there is no chip"),
        ]:
            self.assertIn(cause, self.script("fit_model.py", self.write(lines), status=2))

    def database_of_a_card(self) -> Path:
        """The released database, with its emulated runs joined by some that claim to be timed."""
        path = Path(shutil.copy(ROOT / "test/profiler/released/results.db", self.folder))
        with closing(sqlite3.connect(path)) as database, database:
            first = "FROM runs WHERE op = 'gemm' LIMIT 1"
            run = json.loads(database.execute(f"SELECT json {first}").fetchone()[0])
            run |= dict.fromkeys(["type", "a_type", "b_type", "output_type"], "f16")
            run |= {"emulated": False, "chip": "gfx950", "compute_units": 256, "layout": "RCR"}
            for size in range(1024, 6144, 1024):
                run |= dict.fromkeys(["m", "n", "k", "lda", "ldb"], size) | {"beta": 0}
                ms = 0.01 + size**3 / 5e11
                run["attempts"] = [
                    {"instance": "xdl_f16_128x128x64_w2x2_s2", "split_k": 1, "ms": ms},
                    {"instance": "xdl_f16_16x16x256_w1x1x4_s2", "split_k": 1, "ms": 5 * ms},
                    {
                        "instance": "xdl_f16_64x64x64_w2x2",
                        "split_k": 1,
                        "ms": 1e-6,
                        "reason": "wrong",
                    },
                ]
                rest = "repeat, problem, type, shape, device, compiler, commit_id, method"
                database.execute(
                    f"INSERT INTO runs (list, position, json, {rest})"
                    f" SELECT ?, 0, ?, {rest} {first}",
                    [str(size), json.dumps(run)],
                )
        return path

    def test_a_database_gives_its_timed_attempts_and_stays_as_it_is(self) -> None:
        released = shutil.copy(ROOT / "test/profiler/released/results.db", self.folder / "old.db")
        self.assertIn("only emulated", self.script("fit_model.py", released, status=2))
        path = self.database_of_a_card()
        before = path.read_bytes()
        output = self.script("fit_model.py", path)
        self.assertRegex(output, r"16-bit, all +10 ")
        self.assertIn("took 1.000 of the fastest's time over 5 problems", output)
        self.assertRegex(self.script("choose_tiles.py", path), r"results.db +5 +100.0%")
        self.assertEqual(path.read_bytes(), before)

    def test_qualify_stores_broad_and_reports_the_fit(self) -> None:
        card = self.folder / "card"
        card.write_text(
            f'#!/bin/sh\ncase "$1 $2" in report* | predict*) exec "{PROFILER}" "$@" ;;\n'
            f'"sweep broad") cp "{self.database_of_a_card()}" "$5" ;; esac\n'
        )
        card.chmod(0o755)
        report = self.folder / "report.txt"
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment = os.environ | {"CK_PROFILER": str(card), "PATH": path}
        subprocess.check_output([ROOT / "script/qualify.sh", report], env=environment)
        summary = report.read_text().split("== summary")[1]
        for part in ["broad: passed", "model: passed", "16-bit, held back", "CardRates cdna4{"]:
            self.assertIn(part, summary)

    def test_tiles_are_judged_and_proposed(self) -> None:
        rows = ["gfx942,f16,4096,4096,4096,128,128,64,1,", "gfx942,f16,4096,16,4096,256,16,64,1,"]
        path = self.write([HEADER, *rows])
        output = self.script("choose_tiles.py", path, "--propose", 2, "--check", 51, status=1)
        self.assertRegex(output, r"times.csv +2 +50.0%")
        self.assertRegex(output, r"\n +2 +\d+x\d+x\d+ +[\d.]+% +(50|100).0%")
        self.script("choose_tiles.py", path, "--check", 50)


class AgainstMeasured(ScriptTest):
    def test_errors_on_the_families_held_back(self) -> None:
        for chip, *limits in [("gfx950", 10, 25), ("gfx942", 20, 60)]:
            with self.subTest(chip):
                self.script(
                    "fit_model.py", MEASURED / "timed.csv", "--target", chip, "--check", *limits
                )

    def test_tables_have_tiles_near_the_winners(self) -> None:
        for chip, percent, *files in [
            ("gfx950", 90, "timed.csv"),
            ("gfx942", 80, "timed.csv", "winners.csv"),
            ("gfx90a", 80, "winners.csv"),
            ("gfx1100", 75, "winners.csv"),
        ]:
            with self.subTest(chip):
                paths = [MEASURED / str(file) for file in files]
                self.script("choose_tiles.py", *paths, "--target", chip, "--check", percent)


if __name__ == "__main__":
    missing = [name for name in ["numpy", "pandas", "scipy"] if not importlib.util.find_spec(name)]
    if sys.argv[2] == "AgainstMeasured" and not MEASURED.is_dir():
        missing.append(str(MEASURED))
    if missing:
        print(f"Skipped, for lack of {', '.join(missing)}")
        sys.exit(SKIPPED)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
