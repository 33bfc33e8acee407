"""isa_report.py as a user runs it, on small kernels that LLVM 22 assembles here."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "script" / "isa_report.py"
MFMA = "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]\n"
LOAD = "buffer_load_dwordx4 v[4:7], v8, s[0:3], 0 offen\n"
READ = "ds_read_b128 v[4:7], v8\n"
# The last MFMA and the branch back take 4 + 46 cycles, so this is busy for 256 in 290.
PLAIN = f"top:\n{MFMA * 16}s_cbranch_scc1 top\n"


def tool(*command: str | Path, given: str = "") -> None:
    subprocess.run(list(map(str, command)), input=given, text=True, check=True)


Shape = tuple[int, int, int]
F16 = "tlN2ck7OperandELi0ELi16EE"
BLOCK_FP8 = "tlN2ck7OperandELi9ELi8ELi0ELi9EtlN2ck6ScalesELi1ELi128ELi2EEE"


def wave_kernel(tile: Shape, waves: Shape = (2, 2, 1), operand: str = F16) -> str:
    """The symbol of an aligned XDL kernel in layout 1, with one field more than we read."""

    def shape(sides: Shape) -> str:
        return "tlN2ck5ShapeE" + "".join(f"Li{side}E" for side in sides) + "E"

    plan = f"{operand * 2}Li0ELi1ELi1ELi0E{shape(tile)}{shape(waves)}Li2ELi1ELb0ELb0ELb1ELi7E"
    return f"_Z5entryIN2ck10WaveKernelIXtlN2ck8WavePlanE{plan}EEN2ck14LinearEpilogueIfEEEEEvv"


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="isa report ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def assemble(self, source: str, chip: str = "gfx942", file: str = "k.o") -> Path:
        path = self.folder / file
        flags = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}", "-filetype=obj"]
        tool("llvm-mc-22", *flags, "-o", path, given=source)
        return path

    def kernel(
        self,
        body: str,
        name: str = "gemm",
        chip: str = "gfx942",
        file: str = "k.o",
        waves: int = 4,
        registers: int = 512,
        lds: int = 1024,
        scratch: int = 0,
    ) -> Path:
        """As in some vendors' kernels, its metadata understates its registers."""
        cdna = chip.startswith("gfx9")
        source = f"""
            .text
            .globl {name}
            .p2align 8
            .type {name},@function
            {name}:
            {body}
            s_endpgm
            .rodata
            .p2align 6
            .amdhsa_kernel {name}
            .amdhsa_next_free_vgpr {registers}
            .amdhsa_next_free_sgpr 8
            {".amdhsa_accum_offset 16" if cdna else ""}
            .amdhsa_group_segment_fixed_size {lds}
            .amdhsa_private_segment_fixed_size {scratch}
            .end_amdhsa_kernel
            .amdgpu_metadata
            amdhsa.version: [1, 2]
            amdhsa.kernels:
              - {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 0,
                 .kernarg_segment_align: 4, .group_segment_fixed_size: {lds},
                 .private_segment_fixed_size: {scratch}, .sgpr_count: 8, .vgpr_count: 16,
                 .wavefront_size: {64 if cdna else 32}, .max_flat_workgroup_size: {64 * waves}}}
            .end_amdgpu_metadata
            """
        return self.assemble(re.sub(r"(?m)^ {12}", "", source), chip, file)

    def run_script(self, *arguments: str | Path, status: int = 0) -> tuple[str, str]:
        command = [sys.executable, str(SCRIPT), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertNotIn("Traceback", result.stderr)
        return result.stdout, result.stderr

    def rows(self, *arguments: str | Path) -> list[dict[str, str]]:
        """The table's rows, each by its columns' heads."""
        head, *lines = self.run_script(*arguments)[0].splitlines()
        heads = ["name", *head[head.index("regs") :].split()[:-2], "waits for"]
        return [
            dict(zip(heads, re.split(r" {2,}", line), strict=True))
            for line in lines
            if line.startswith("gfx")
        ]

    def row(self, *arguments: str | Path) -> dict[str, str]:
        (row,) = self.rows(*arguments)
        return row

    def refuses(self, message: str, *arguments: str | Path) -> None:
        output, errors = self.run_script(*arguments, status=2)
        self.assertEqual(output, "")
        self.assertIn(message, errors)


class Files(Case):
    def test_every_container_gives_the_same_row(self) -> None:
        code, here = self.kernel(PLAIN), self.folder
        row = self.row(code)
        self.assertEqual((row["busy"], row["waits for"]), ("88.3%", "branch 11.7%"))

        tool("ld.lld-22", "-shared", code, "-o", here / "k.hsaco")
        targets = "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx942"
        bundler = ["clang-offload-bundler-22", "--type=o", targets, "--input=/dev/null"]
        bundler.append(f"--input={here / 'k.hsaco'}")
        tool(*bundler, f"--output={here / 'bundle.co'}")
        tool(*bundler, "--compress", f"--output={here / 'compressed.co'}")
        host = f'.section .hip_fatbin,"a"\n.incbin "{here / "bundle.co"}"\n'
        tool("llvm-mc-22", "-triple=x86_64", "-filetype=obj", "-o", here / "host.o", given=host)
        tool("ld.lld-22", "-shared", here / "host.o", "-o", here / "host.so")
        tool("llvm-ar-22", "rc", here / "host.a", here / "host.o")
        before = sorted(here.iterdir())
        for name in ["k.hsaco", "bundle.co", "compressed.co", "host.o", "host.so", "host.a"]:
            with self.subTest(name):
                self.assertEqual(self.row(here / name), row)
        self.assertEqual(sorted(here.iterdir()), before)

    def test_an_archives_members_may_share_a_name(self) -> None:
        for name in ("first", "second"):
            tool("llvm-ar-22", "qc", self.folder / "k.a", self.kernel(PLAIN, name))
        names = [row["name"] for row in self.rows(self.folder / "k.a")]
        self.assertEqual(names, ["gfx942 first", "gfx942 second"])
        self.assertEqual(self.row(self.folder / "k.a", "--kernel=sec")["name"], "gfx942 second")
        self.refuses("no kernel matches 'third'", self.folder / "k.a", "--kernel=third")

    def test_bare_assembly_needs_its_waves(self) -> None:
        code = self.assemble(f".globl gemm\ngemm:\n{PLAIN}")
        self.refuses("--waves", code)
        self.assertEqual(self.row(code, "--waves=4")["busy"], "88.3%")
        # A second wave fits three MFMAs into each of the first's branches. In every sixth, it has
        # only one left before its own branch, and 18 cycles go idle: 7 * 256 are busy in 1810.
        self.assertEqual(self.row(code, "--waves=4", "--workgroups=2")["busy"], "99.0%")

    def test_registers_and_lds_limit_the_waves(self) -> None:
        for registers, lds, waves in [(512, 0, "1"), (168, 0, "3"), (32, 32768, "2"), (32, 0, "8")]:
            self.assertEqual(
                self.row(self.kernel(PLAIN, registers=registers, lds=lds))["waves"], waves
            )

    def test_rdna_is_counted_but_not_replayed(self) -> None:
        body = "top:\nv_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[8:15], v[0:7]\ns_branch top"
        row = self.row(self.kernel(body, chip="gfx1100", registers=64))
        self.assertEqual((row["product"], row["waits for"]), ("1", "not modelled"))

    def test_the_output_says_that_it_is_a_prediction(self) -> None:
        output, _ = self.run_script(self.kernel(PLAIN))
        self.assertRegex(output, r"(?s)predicted.*ignore power, caches and bank conflicts")


class Hazards(Case):
    AIM = "s_mov_b32 m0, s4\ns_nop 0\n"
    DIRECT = "buffer_load_dwordx4 v8, s[0:3], 0 offen lds\n"

    def faults(self, before: str, status: int) -> str:
        body = before + self.DIRECT + PLAIN
        code = self.kernel(body, wave_kernel((128, 128, 16)), chip="gfx950")
        return self.run_script(code, status=status)[1]

    def test_a_descriptor_needs_five_wait_states_after_a_vector_write(self) -> None:
        write = "v_readfirstlane_b32 s3, v0\n"
        self.faults(write + "s_nop 2\n" + self.AIM, 0)
        self.faults("v_readfirstlane_b32 s4, v0\n" + self.AIM, 0)
        self.assertIn("too shortly", self.faults(write + "s_nop 1\n" + self.AIM, 1))
        self.faults("v_mov_b64 v[0:1], s[0:1]\n" + self.AIM, 0)
        carry = "v_add_co_u32 v0, s[0:1], v1, v2\n"
        self.assertIn("too shortly", self.faults(carry + self.AIM, 1))

    def test_only_a_move_with_its_wait_state_may_change_m0(self) -> None:
        self.assertIn("changes M0", self.faults("s_mov_b32 m0, s4\n", 1))
        self.assertIn("changes M0", self.faults(self.AIM + "s_mov_b32 m0, -1\ns_nop 0\n", 1))
        self.assertIn("changes M0", self.faults(self.AIM + "s_add_u32 m0, m0, 4\ns_nop 0\n", 1))


class BadInput(Case):
    def test_files_that_are_no_code_objects(self) -> None:
        good, bad = self.kernel(PLAIN), self.folder / "bad.co"
        self.refuses("bad.co is not a file", good, bad)
        for content in [b"", b"s_endpgm\n"]:
            bad.write_bytes(content)
            self.refuses("bad.co: it is not", good, bad)
        for content in [good.read_bytes()[:40], good.read_bytes()[:600], b"CCOB", b"!<arch>\nx"]:
            bad.write_bytes(content)
            self.refuses("bad.co: ", good, bad)

    def test_a_program_for_the_host_alone(self) -> None:
        tool("llvm-mc-22", "-triple=x86_64", "-filetype=obj", "-o", self.folder / "host.o")
        self.refuses("no AMD kernel", self.folder / "host.o")

    def test_a_kernel_without_a_loop_of_products(self) -> None:
        self.refuses("no AMD kernel with a loop", self.kernel(f"{MFMA}top:\ns_cbranch_scc1 top"))

    def test_an_unknown_chip(self) -> None:
        code = self.kernel(PLAIN)
        image = bytearray(code.read_bytes())
        image[48] = 0xFE  # The chip's number in the ELF header's flags.
        code.write_bytes(image)
        self.refuses("a chip that LLVM 22 does not know", code)

    def test_options(self) -> None:
        code = self.kernel(PLAIN)
        self.refuses("from 1 to 32", code, "--waves=0")
        self.refuses("no regular expression", code, "--kernel=(")
        self.refuses("this library's kernels", code, "--check")


class Loops(Case):
    def counts(self, body: str) -> list[int]:
        row = self.row(self.kernel(body))
        return [int(row[kind]) for kind in ("product", "lds_read", "load", "scalar")]

    def test_exits_are_not_taken(self) -> None:
        body = f"top:\n{MFMA * 8}s_cbranch_scc0 end\n{MFMA * 8}s_branch top\nend:\n{MFMA * 20}"
        self.assertEqual(self.counts(body), [16, 0, 0, 2])
        self.assertEqual(self.row(self.kernel(body))["busy"], "88.3%")

    def test_the_inner_loop_with_the_most_products_is_the_k_loop(self) -> None:
        tail = f"tail:\n{MFMA}{READ}s_cbranch_scc1 tail\n"
        self.assertEqual(self.counts(f"tile:\n{LOAD}{PLAIN}{tail}s_branch tile"), [16, 0, 0, 1])

    def test_loads_that_the_last_tiles_skip_are_made(self) -> None:
        body = f"top:\ns_cbranch_scc0 skip\n{LOAD}skip:\n{MFMA}s_cbranch_scc1 top"
        self.assertEqual(self.counts(body), [1, 0, 1, 2])

    def test_a_block_may_lie_outside_the_loop(self) -> None:
        body = f"top:\n{MFMA}s_cbranch_scc0 far\nback:\ns_cbranch_scc1 top\ns_endpgm\n"
        self.assertEqual(self.counts(f"{body}far:\n{READ}s_branch back"), [1, 1, 0, 3])

    def test_a_loop_may_be_entered_in_its_middle(self) -> None:
        body = f"s_branch middle\ntop:\n{READ}middle:\n{MFMA}s_cbranch_scc1 top"
        self.assertEqual(self.counts(body), [1, 1, 0, 1])

    def test_an_inner_loop_without_products_runs_once(self) -> None:
        body = f"top:\n{MFMA}lanes:\n{LOAD}s_cbranch_execnz lanes\ns_cbranch_scc1 top"
        self.assertEqual(self.counts(body), [1, 0, 1, 2])

    def test_the_disassembler_may_object_to_an_operand(self) -> None:
        # This is ds_write_b64 of v[1:2], which are not aligned. It gets a comment of its own.
        body = f"top:\n{MFMA}.long 0xd89a0000, 0x00000100\ns_cbranch_scc1 top"
        self.assertEqual(self.row(self.kernel(body))["lds_write"], "1")

    def test_twin_loops_share_the_waves(self) -> None:
        body = f"s_cbranch_scc0 b\na:\n{MFMA}{READ}s_branch a\nb:\n{READ}{MFMA}s_branch b"
        self.assertIn("loop 2 of 2", self.run_script(self.kernel(body), "--stalls")[0])

    def test_a_loop_with_non_temporal_loads_has_its_own_row(self) -> None:
        body = f"s_cbranch_scc0 b\na:\n{MFMA}{LOAD}s_branch a\nb:\n{MFMA}{LOAD[:-1]} nt\ns_branch b"
        names = [row["name"] for row in self.rows(self.kernel(body))]
        self.assertEqual(names, ["gfx942 gemm", "gfx942 gemm, nt"])

    def test_ping_pong_is_seen_in_the_code(self) -> None:
        loop = f"top:\ns_nop 15\ns_barrier\n{MFMA * 16}s_barrier\ns_cbranch_scc1 top\n"
        stagger = "s_cbranch_scc0 skip\ns_barrier\nskip:\n"
        behind = self.kernel(stagger + loop, waves=8, registers=256, file="behind.o")
        level = self.kernel(f"s_barrier\n{loop}{stagger}", waves=8, registers=256)
        self.assertEqual(self.row(behind)["busy"], "100.0%")
        self.assertLess(float(self.row(level)["busy"][:-1]), 85)
        self.assertEqual(self.row(behind, "--no-ping-pong"), self.row(level))
        self.assertEqual(self.row(level, "--ping-pong"), self.row(behind))

    def test_stalls_lie_beside_their_instructions(self) -> None:
        code = self.kernel(f"top:\n{LOAD}s_waitcnt vmcnt(0)\n{MFMA}s_branch top")
        output, _ = self.run_script(code, "--stalls", "--latency=300")
        # The waves drift apart until none waits for the address unit.
        self.assertIn(f"{300 + 4 + 22} cycles for a pass", output)
        self.assertRegex(output, r"12\.0 +issue +buffer_load")
        self.assertRegex(output, r"288\.0 +loads, issue +s_waitcnt")
        self.assertRegex(output, r"10\.0 +branch +s_branch")


class OwnKernels(Case):
    # A K tile of 96 x 160 x 32 is 30 MFMAs for each of four waves.
    NAME = wave_kernel((96, 160, 32))

    def test_counts_are_for_one_k_tile(self) -> None:
        body = f"top:\n{(MFMA * 30 + READ * 5 + LOAD) * 3}s_cbranch_scc1 top"
        row = self.row(self.kernel(body, self.NAME))
        self.assertEqual(row["name"], "gfx942 xdl f16 96x160x32, layout 1")
        self.assertEqual([row["product"], row["lds_read"], row["load"]], ["30", "5", "1"])

    def test_the_check_sees_a_stall_that_the_counts_do_not(self) -> None:
        def loop(nop: int) -> Path:
            tile = MFMA * 5 + f"s_nop {nop}\n"
            return self.kernel(f"top:\n{tile * 48}s_cbranch_scc1 top", self.NAME)

        self.run_script(loop(0), "--check")
        self.assertIn("busy in the replay", self.run_script(loop(15), "--check", status=1)[1])

    def test_a_block_scaled_loop_has_a_limit_of_its_own(self) -> None:
        def loop(nop: int) -> Path:
            tile = MFMA + f"s_nop {nop}\n"
            name = wave_kernel((256, 128, 128), operand=BLOCK_FP8)
            return self.kernel(f"top:\n{tile * 128}s_cbranch_scc1 top", name)

        self.run_script(loop(3), "--check")
        self.assertIn("busy in the replay", self.run_script(loop(5), "--check", status=1)[1])

    def test_scratch_and_a_missing_loop_are_faults(self) -> None:
        _, errors = self.run_script(self.kernel(MFMA, self.NAME, scratch=8), "--check", status=1)
        self.assertIn("uses scratch", errors)
        self.assertIn("no xdl instruction in a loop", errors)
