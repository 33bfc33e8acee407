"""The replay, on loops that are small enough to work out by hand. Each comment does so."""

import dataclasses
import unittest

from isa import timing
from isa.loops import Instruction, Loop
from isa.replay import Launch, Result, replay

MFMA = "v_mfma_f32_16x16x32_bf16 a[0:3], v[0:3], v[4:7], a[0:3]"
WIDE_MFMA = "v_mfma_f32_32x32x16_bf16 a[0:15], v[0:3], v[4:7], a[0:15]"
OLD_MFMA = "v_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[4:5], a[0:3]"
SCALAR = "s_add_u32 s0, s0, 1"
VECTOR = "v_max_f32_e32 v9, v9, v9"
READ = "ds_read_b128 v[0:3], v8"
WRITE = "ds_write_b128 v8, v[0:3]"
LOAD = "buffer_load_dwordx4 v[0:3], v8, s[0:3], 0 offen"
DIRECT_LOAD = "buffer_load_dwordx4 v8, s[0:3], 0 offen lds"
BARRIER = "s_barrier"


def loop_of(lines: list[str]) -> Loop:
    """A loop that starts again at no cost."""
    return [Instruction(8 * index, line) for index, line in enumerate(lines)]


def run(
    lines: list[str],
    waves: int = 4,
    workgroups: int = 1,
    ping_pong: bool = False,
    chip: str = "gfx950",
    latency: int = 100,
) -> Result:
    launch = Launch([loop_of(lines)], waves, workgroups, ping_pong)
    return replay(launch, dataclasses.replace(timing.CHIPS[chip], load_latency=latency))


class Case(unittest.TestCase):
    def expect(self, result: Result, cycles: float, **idle: float) -> None:
        """A pass takes so many cycles, of which a matrix unit idles so many for each cause."""
        self.assertAlmostEqual(result.cycles, cycles, delta=0.002 * cycles)
        found = {cause.replace(" ", "_"): share * cycles for cause, share in result.causes()}
        for cause in found.keys() | idle.keys():
            self.assertAlmostEqual(found.get(cause, 0), idle.get(cause, 0), delta=0.2, msg=cause)
        self.assertAlmostEqual(result.busy, 1 - sum(idle.values()) / cycles, delta=0.002)


class Issue(Case):
    def test_mfmas_on_one_accumulator_run_back_to_back(self) -> None:
        self.expect(run([MFMA]), 16)

    def test_an_mfma_hides_three_scalar_instructions_and_no_more(self) -> None:
        self.expect(run([MFMA, *[SCALAR] * 3]), 16)
        self.expect(run([MFMA, *[SCALAR] * 4]), 20, issue=4)
        self.expect(run([WIDE_MFMA, *[SCALAR] * 7]), 32)

    def test_slack_is_not_saved_up(self) -> None:
        self.expect(run([MFMA, MFMA, *[SCALAR] * 6]), 16 + 4 + 24, issue=12)

    def test_an_mfma_keeps_vector_instructions_out_for_eight_cycles(self) -> None:
        self.expect(run([MFMA, *[VECTOR] * 2]), 16)
        self.expect(run([MFMA, *[VECTOR] * 3]), 8 + 12, issue=4)

    def test_an_fp32_mfma_keeps_them_out_throughout(self) -> None:
        mfma = "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]"
        self.expect(run([mfma]), 32)
        self.expect(run([mfma, VECTOR]), 32 + 8 + 4, issue=12)

    def test_a_nop_holds_its_wave(self) -> None:
        self.expect(run([MFMA, "s_nop 3"]), 4 + 16, issue=4)

    def test_accesses_hold_their_wave(self) -> None:
        self.expect(run([MFMA, MFMA, READ, SCALAR]), 32)
        self.expect(run([MFMA, MFMA, READ, READ]), 16 + 4 + 8 + 8, issue=4)
        self.expect(run([*[MFMA] * 4, WRITE]), 48 + 4 + 26, issue=14)
        self.expect(run([*[MFMA] * 8, LOAD]), 128)
        self.expect(run([*[MFMA] * 8, "s_mov_b32 m0, s0", DIRECT_LOAD]), 132, issue=4)

    def test_a_second_wave_fills_the_gaps(self) -> None:
        self.expect(run([MFMA, *[SCALAR] * 4], waves=8), 32)

    def test_a_simd_without_a_wave_idles(self) -> None:
        self.expect(run([MFMA], waves=1), 16, no_wave=12)
        self.expect(run([MFMA], waves=1, workgroups=4), 16)

    def test_branches(self) -> None:
        for address, target, hold in [(8, None, 8), (8, 0, 22), (64, 0, 46)]:
            loop = [*loop_of([MFMA, *[SCALAR] * 3]), Instruction(address, "s_cbranch_scc1", target)]
            self.expect(replay(Launch([loop], 4), timing.CHIPS["gfx950"]), 16 + hold, branch=hold)

    def test_idle_cycles_fall_on_the_instruction_that_overruns(self) -> None:
        result = run([MFMA, SCALAR, "s_nop 7", SCALAR, MFMA, SCALAR])
        idle = {place: round(share * result.cycles) for (place, _), share in result.idle.items()}
        self.assertEqual(idle, {(0, 2): 4 + 4 + 32 - 16, (0, 3): 4})


class Counters(Case):
    def test_a_read_that_is_needed_at_once_shows_its_latency(self) -> None:
        # The read issues at 4 and ends at 64. Its hold and the wait's issue end at 16.
        self.expect(run([MFMA, READ, "s_waitcnt lgkmcnt(0)"]), 64, LDS=48)

    def test_a_load_that_is_needed_at_once_shows_its_latency(self) -> None:
        self.expect(run([MFMA, LOAD, "s_waitcnt vmcnt(0)"]), 104, issue=4, loads=84)

    def test_each_load_in_flight_divides_the_latency(self) -> None:
        # With two in flight, two passes take a latency and the 4 from the wait to the next load.
        result = run([MFMA, LOAD, "s_waitcnt vmcnt(1)"], latency=396)
        self.expect(result, 200, issue=4, loads=180)

    def test_a_wait_is_only_for_its_own_counter(self) -> None:
        self.expect(run([*[MFMA] * 8, DIRECT_LOAD, MFMA, "s_waitcnt lgkmcnt(0)"]), 144)

    def test_a_full_counter_stops_its_wave(self) -> None:
        # The passes come in bursts of 63, which the measured time cuts through.
        cycles = run([MFMA, LOAD], latency=63 * 100).cycles
        self.assertAlmostEqual(cycles, 100, delta=5)


class SharedUnits(Case):
    def expect_bound(self, result: Result, cycles: float, cause: str) -> None:
        self.assertAlmostEqual(result.cycles, cycles, delta=0.01 * cycles)
        self.assertEqual(result.causes()[0][0], cause)

    def test_the_address_unit_takes_16_cycles_for_each_waves_load(self) -> None:
        self.expect_bound(run([MFMA, LOAD]), 4 * 16, "address unit")

    def test_lds_takes_13_cycles_for_each_waves_write(self) -> None:
        self.expect_bound(run([MFMA, WRITE, WRITE], waves=16), 16 * 2 * 13, "LDS queue")

    def test_lds_is_twice_as_wide_on_gfx950(self) -> None:
        self.expect(run([OLD_MFMA, READ], chip="gfx950"), 16)
        self.expect_bound(run([OLD_MFMA, READ], chip="gfx942"), 4 * 8, "LDS queue")

    def test_two_transposing_reads_fill_lds_as_one_wide_read_does(self) -> None:
        read = "ds_read_b64_tr_b16 v[0:1], v8"
        self.expect(run([MFMA, read, read]), 16)
        self.assertAlmostEqual(run([MFMA, read, read, read]).cycles, 4 * 3 * 2, delta=0.2)

    def test_direct_loads_share_lds_with_reads(self) -> None:
        # The reads alone fill LDS for as long as the MFMAs take. Each wave's load adds 4.
        body = [*[MFMA, READ] * 7, MFMA, READ, READ, MFMA]
        plain, direct = (run([*body, load], waves=8).cycles for load in (LOAD, DIRECT_LOAD))
        self.assertAlmostEqual(plain, 8 * 9 * 4, delta=3)
        self.assertAlmostEqual(direct, 8 * (9 * 4 + 4), delta=3)


class Barriers(Case):
    def test_a_barrier_takes_eight_cycles(self) -> None:
        self.expect(run([MFMA, *[SCALAR] * 3, BARRIER]), 24, barrier=8)

    def test_a_barrier_waits_for_the_slowest_wave(self) -> None:
        # Both take 4 + 64 + 8. The two quick waves wait 60 at the barrier, the others just 8.
        loops = [loop_of([MFMA, BARRIER]), loop_of([MFMA, "s_nop 15", BARRIER])]
        result = replay(Launch(loops, 4), timing.CHIPS["gfx950"])
        self.expect(result, 76, barrier=(60 + 8) / 2, issue=52 / 2)

    def test_ping_pong_hides_one_phase_under_the_other(self) -> None:
        lines = ["s_nop 15", BARRIER, *[MFMA] * 8, BARRIER]
        self.expect(run(lines, waves=8, ping_pong=True), 2 * 128)
        # In step, the last MFMA's 16 cycles cover its own issue, a barrier and 4 of the nop. Both
        # waves of a SIMD then reach the other barrier at once, so that it takes 12.
        self.expect(run(lines, waves=8), 2 * 128 + 60 + 12, issue=60, barrier=12)

    def test_a_barrier_is_only_for_its_own_workgroup(self) -> None:
        self.expect(run(["s_nop 15", BARRIER, *[MFMA] * 8], workgroups=2), 2 * 128)

    def test_priority_overrides_age(self) -> None:
        # The younger wave has four MFMAs and then a nop of 64 cycles, and the older eight MFMAs.
        # Only if the younger goes first does its nop run under the older's MFMAs.
        def cycles(priority: int) -> float:
            older = loop_of(["s_setprio 0", *[MFMA] * 8, BARRIER])
            younger = loop_of([f"s_setprio {priority}", *[MFMA] * 4, "s_nop 15", BARRIER])
            return replay(Launch([older, younger], 8), timing.CHIPS["gfx950"]).cycles

        self.assertAlmostEqual(cycles(0), 4 + 11 * 16 + 4 + 64 + 8, delta=0.5)
        self.assertAlmostEqual(cycles(1), 4 + 11 * 16 + 4 + 8, delta=0.5)


class Rates(unittest.TestCase):
    def test_mfmas_add_up_to_the_data_sheets_peaks(self) -> None:
        # Compute units, GHz, and dense TFLOPS.
        cards = {"gfx908": (120, 1.502), "gfx90a": (104, 1.7)}
        cards |= {"gfx942": (304, 2.1), "gfx950": (256, 2.4)}
        for chip, text, products, peak in [
            ("gfx908", "v_mfma_f32_32x32x8f16", 32 * 32 * 8, 185),
            ("gfx908", "v_mfma_f32_16x16x8bf16", 16 * 16 * 8, 92),
            ("gfx90a", "v_mfma_f32_16x16x16bf16_1k", 16 * 16 * 16, 181),
            ("gfx90a", "v_mfma_f64_16x16x4f64", 16 * 16 * 4, 45),
            ("gfx942", "v_mfma_f32_32x32x8_f16", 32 * 32 * 8, 1307),
            ("gfx942", "v_mfma_f32_16x16x32_fp8_fp8", 16 * 16 * 32, 2615),
            ("gfx942", "v_mfma_f32_16x16x8_xf32", 16 * 16 * 8, 654),
            ("gfx942", "v_mfma_f32_32x32x2_f32", 32 * 32 * 2, 163),
            ("gfx942", "v_mfma_f64_16x16x4_f64", 16 * 16 * 4, 163),
            ("gfx950", "v_mfma_f32_16x16x32_bf16", 16 * 16 * 32, 2517),
            ("gfx950", "v_mfma_f64_16x16x4_f64", 16 * 16 * 4, 79),
            ("gfx950", "v_mfma_f32_32x32x64_f8f6f4 a, a, a, a cbsz:4", 32 * 32 * 64, 5033),
            ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4 a cbsz:4 blgp:4", 16 * 16 * 128, 10066),
        ]:
            with self.subTest(chip=chip, text=text):
                units, clock = cards[chip]
                cycles = timing.cost_of(Instruction(0, text), timing.CHIPS[chip]).cycles
                self.assertEqual(round(2 * products / cycles * 4 * units * clock / 1000), peak)
