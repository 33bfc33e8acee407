"""Steps a compute unit's waves through a K loop, and finds what its matrix units wait for.

No register is tracked. Code must itself wait, with s_waitcnt or s_nop, for any result that is not
ready. The exception is an MFMA that adds to the last one's result, and that is ready as soon as
the matrix unit is free.
"""

import heapq
from collections import Counter, deque
from dataclasses import dataclass, field

from isa import timing
from isa.loops import Loop
from isa.timing import SIMDS, Chip, Cost, Unit

# The replay warms up for about so many instructions, and then measures as many. It runs each wave
# at least so many times round the loop in each of those halves.
INSTRUCTIONS, LEAST_PASSES = 10_000, 8
WAITS_FOR = {"vmcnt": "loads", "lgkmcnt": "LDS"}

# An instruction, as its loop's index and its own.
Place = tuple[int, int]


@dataclass(frozen=True)
class Launch:
    """The waves on a compute unit. Each workgroup's are shared evenly, in order, among `loops`."""

    loops: list[Loop]
    waves: int
    workgroups: int = 1
    ping_pong: bool = False  # Whether the second half of a workgroup passes one more barrier first.


@dataclass
class Result:
    busy: float  # The share of the four matrix units' cycles in which they work.
    cycles: float  # For each time that all the waves go round the loop.
    # The share in which they idle, by the instruction at which the next wave to use them stood,
    # and by the cause. These shares and `busy` add up to one.
    idle: dict[tuple[Place | None, str], float]

    def causes(self) -> list[tuple[str, float]]:
        """The idle share by cause, largest first."""
        shares: dict[str, float] = {}
        for (_, cause), share in self.idle.items():
            shares[cause] = shares.get(cause, 0) + share
        return sorted(shares.items(), key=lambda item: -item[1])


@dataclass(slots=True)
class Simd:
    """When each of its units is next free."""

    matrix: int = 0
    vector: int = 0
    vector_after_mfma: int = 0
    scalar: int = 0


@dataclass(slots=True)
class SharedUnit:
    """Serves the SIMDs' requests in order, from a queue."""

    name: str
    free: int = 0
    starts: deque[int] = field(default_factory=lambda: deque([0] * timing.QUEUE, timing.QUEUE))

    def request(self, now: int, cycles: int) -> tuple[int, int]:
        """When the request finds room in the queue, and when its service starts."""
        accepted, start = max(now, self.starts[0]), max(now, self.free)
        self.starts.append(start)
        self.free = start + cycles
        return accepted, start


@dataclass(slots=True)
class Wave:
    age: int  # The oldest is 0.
    simd: Simd
    loop: int
    costs: list[Cost]
    at_barrier: list["Wave"]  # One list for a whole workgroup.
    index: int = 0
    priority: int = 0
    # For each counter, when each access that it counts will end, in order of issue.
    pending: dict[str, deque[int]] = field(default_factory=lambda: {c: deque() for c in WAITS_FOR})
    # Since its last MFMA: until when it was held, by which instruction, and why.
    history: list[tuple[int, int, str]] = field(default_factory=list)

    def wait(self, now: int, counter: str, count: int) -> int:
        """When the counter has fallen to `count`. Accesses leave it in the order of their issue."""
        pending = self.pending[counter]
        while len(pending) > count:
            now = max(now, pending.popleft())
        self.history.append((now, self.index, WAITS_FOR[counter]))
        return now


class ComputeUnit:
    def __init__(self, launch: Launch, chip: Chip) -> None:
        self.launch = launch
        self.lds, self.address = SharedUnit("LDS queue"), SharedUnit("address unit")
        self.arrivals: deque[tuple[int, int]] = deque()  # Of direct loads: when, and LDS's cycles.
        self.waves: list[Wave] = []
        # The waves that can issue, by time, then by priority, then by age.
        self.ready: list[tuple[int, int, int]] = []
        self.passes = self.busy = 0
        self.idle: Counter[tuple[Place | None, str]] = Counter()
        costs = [[timing.cost_of(x, chip) for x in loop] for loop in launch.loops]
        behind = launch.ping_pong and any(cost.barrier for cost in costs[0])
        simds = [Simd() for _ in range(SIMDS)]
        for _ in range(launch.workgroups):
            at_barrier: list[Wave] = []
            for rank in range(launch.waves):
                age, loop = len(self.waves), rank * len(costs) // launch.waves
                wave = Wave(age, simds[age % SIMDS], loop, costs[loop], at_barrier)
                self.waves.append(wave)
                if behind and 2 * rank >= launch.waves:
                    at_barrier.append(wave)
                else:
                    self.resume(wave, 0)

    def resume(self, wave: Wave, time: int) -> None:
        heapq.heappush(self.ready, (time, -wave.priority, wave.age))

    def run(self, passes: int) -> int:
        """Runs until the waves have gone round so many times in all, and returns the time."""
        self.passes = self.busy = now = 0
        self.idle.clear()
        while self.passes < passes:
            now, _, age = heapq.heappop(self.ready)
            wave = self.waves[age]
            cost = wave.costs[wave.index]
            if (start := self.earliest_start(wave, cost, now)) > now:
                self.resume(wave, start)
            else:
                self.issue(wave, cost, now)
        return now

    def earliest_start(self, wave: Wave, cost: Cost, now: int) -> int:
        simd = wave.simd
        if cost.counter:
            now = wave.wait(now, cost.counter, timing.COUNTER_LIMITS[cost.counter] - 1)
        if cost.unit is Unit.MATRIX:
            now = max(now, simd.matrix, simd.vector)
        elif cost.unit is Unit.VECTOR:
            now = max(now, simd.vector, simd.vector_after_mfma)
        elif cost.unit is Unit.SCALAR:
            now = max(now, simd.scalar)
        wave.history.append((now, wave.index, "issue"))
        return now

    def issue(self, wave: Wave, cost: Cost, now: int) -> None:
        simd, served = wave.simd, now
        if cost.unit is Unit.MATRIX:
            self.blame(wave, simd.matrix)
            self.busy += cost.cycles
            simd.matrix, simd.vector_after_mfma = now + cost.cycles, now + cost.vector_hold
        elif cost.unit is Unit.VECTOR:
            simd.vector = now + cost.cycles
        elif cost.unit is Unit.SCALAR:
            simd.scalar = now + cost.cycles
        elif cost.unit is not Unit.NONE:
            while self.arrivals and self.arrivals[0][0] <= now:
                time, cycles = self.arrivals.popleft()
                self.lds.free = max(self.lds.free, time) + cycles
            unit = self.lds if cost.unit is Unit.LDS else self.address
            now, served = unit.request(now, cost.cycles)
            wave.history.append((now, wave.index, unit.name))
        if cost.counter:
            wave.pending[cost.counter].append(served + cost.latency)
        if cost.lds_cycles:
            self.arrivals.append((served + cost.latency, cost.lds_cycles))
        if cost.priority is not None:
            wave.priority = cost.priority

        now += cost.hold
        wave.history.append((now, wave.index, cost.cause))
        for counter, count in cost.waits:
            now = wave.wait(now, counter, count)
        wave.index = (wave.index + 1) % len(wave.costs)
        self.passes += wave.index == 0
        if cost.barrier:
            self.arrive(wave, now)
        else:
            self.resume(wave, now)

    def arrive(self, last: Wave, now: int) -> None:
        last.at_barrier.append(last)
        if len(last.at_barrier) < self.launch.waves:
            return
        now += timing.BARRIER_RELEASE
        for wave in last.at_barrier:
            wave.history.append((now, (wave.index - 1) % len(wave.costs), "barrier"))
            self.resume(wave, now)
        last.at_barrier.clear()

    def blame(self, wave: Wave, since: int) -> None:
        """Lays the idle time that this wave's MFMA ends to what the wave did in that time."""
        for until, index, cause in wave.history:
            if until > since:
                self.idle[(wave.loop, index), cause] += until - since
                since = until
        wave.history.clear()


def replay(launch: Launch, chip: Chip) -> Result:
    """The steady state."""
    unit = ComputeUnit(launch, chip)
    waves = len(unit.waves)
    rounds = max(INSTRUCTIONS // (waves * len(launch.loops[0])), LEAST_PASSES)
    start = unit.run(rounds * waves)
    elapsed = unit.run(rounds * waves) - start
    # The ends of the measured time cut through some idle times, so its parts are scaled to fit.
    used = min(waves, SIMDS) / SIMDS
    busy = min(unit.busy / (SIMDS * elapsed), used) if unit.idle else used
    scale = (used - busy) / max(unit.idle.total(), 1)
    idle = {key: cycles * scale for key, cycles in unit.idle.items()}
    if used < 1:
        idle[None, "no wave"] = 1 - used
    work = sum(c.cycles for wave in unit.waves for c in wave.costs if c.unit is Unit.MATRIX)
    return Result(busy, work / SIMDS / busy, idle)
