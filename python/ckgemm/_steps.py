"""Reads a module's forward as a list of steps, if it only calls children, adds and multiplies."""

import dis
import inspect
import operator
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

Operator = Callable[[Any, Any], Any]

# With no branch, constant, global or store to an attribute, one run shows all that a function does.
_PLAIN_INSTRUCTIONS = (
    *("RESUME", "NOP", "PUSH_NULL", "LOAD_FAST", "STORE_FAST", "LOAD_ATTR", "LOAD_METHOD"),
    *("PRECALL", "CALL", "BINARY_OP", "BINARY_ADD", "BINARY_MULTIPLY", "RETURN_VALUE"),
)


class Step(NamedTuple):
    """Passes a value through some children in turn, and then perhaps joins it with another value.

    Values are numbered: first the forward's arguments, and then the result of each step.
    """

    children: tuple[str, ...]
    value: int
    join: Operator | None = None
    other: int = -1


def add_reversed(x: Any, y: Any) -> Any:
    """A child may return a tuple or a list, whose sum depends on the order."""
    return y + x


class _Value:
    """Stands in for a value, and records what is done with it. Anything else raises."""

    __slots__ = ("_number", "_recording")
    __iadd__ = __imul__ = None

    def __init__(self, recording: "_Recording", number: int) -> None:
        self._recording, self._number = recording, number

    def __add__(self, other: "_Value") -> "_Value":
        return self._recording.add(Step((), self._number, operator.add, other._number))

    def __mul__(self, other: "_Value") -> "_Value":
        return self._recording.add(Step((), self._number, operator.mul, other._number))


class _Recording:
    def __init__(self, arguments: int) -> None:
        self.arguments = arguments
        self.steps: list[Step] = []

    def add(self, step: Step) -> _Value:
        self.steps.append(step)
        return _Value(self, self.arguments + len(self.steps) - 1)


class _Module:
    """Stands in for `self`."""

    def __init__(self, recording: _Recording) -> None:
        self._recording = recording

    def __getattr__(self, name: str) -> Callable[[_Value], _Value]:
        return lambda value: self._recording.add(Step((name,), value._number))


def _chained(steps: list[Step], arguments: int) -> tuple[Step, ...]:
    """Joins each step to the one before, if it alone uses that one's result."""
    uses = Counter(number for step in steps for number in (step.value, step.other))
    numbers = {number: number for number in range(-1, arguments)}
    chains: list[Step] = []
    for result, step in enumerate(steps, arguments):
        if step.join is operator.add and step.other == result - 1:
            step = Step((), step.other, add_reversed, step.value)
        children, value = step.children, numbers[step.value]
        if chains and not chains[-1].join and step.value == result - 1 and uses[step.value] == 1:
            before = chains.pop()
            children, value = before.children + children, before.value
        numbers[result] = arguments + len(chains)
        chains.append(Step(children, value, step.join, numbers[step.other]))
    return tuple(chains)


def last_uses(steps: tuple[Step, ...]) -> tuple[tuple[int, ...], ...]:
    """For each step, the values that it uses and no later one does."""
    last = {
        n: index for index, step in enumerate(steps) for n in (step.value, step.other) if n >= 0
    }
    return tuple(tuple(n for n in last if last[n] == index) for index in range(len(steps)))


def steps_of(forward: object) -> tuple[Step, ...] | None:
    """The last step gives the result."""
    if not inspect.isfunction(forward):
        return None
    if not all(
        each.opname.startswith(_PLAIN_INSTRUCTIONS) for each in dis.get_instructions(forward)
    ):
        return None
    recording = _Recording(forward.__code__.co_argcount - 1)
    if forward.__code__.co_kwonlyargcount or recording.arguments < 1:
        return None
    arguments = (_Value(recording, number) for number in range(recording.arguments))
    try:
        last = forward(_Module(recording), *arguments)._number
    except (AttributeError, TypeError):
        return None
    if not recording.steps or last != recording.arguments + len(recording.steps) - 1:
        return None
    return _chained(recording.steps, recording.arguments)
