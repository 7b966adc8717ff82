"""Finds the slow nodes from tests of pairs: each node of a slow pair is tried again with a node that has passed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from . import figures

MAX_ROUNDS = 3
Pair = tuple[str, str]


class Trial(NamedTuple):
    pair: Pair
    # One value for each thing measured, such as a rail. Empty when the test broke.
    values: dict[str, float]
    error: str = ""


class Search(NamedTuple):
    # The trial that decided each node. A node without a partner has none.
    trials: dict[str, Trial]
    good: set[str]
    slow: set[str]
    # Slow in every pair, but never with a partner that is known to be good.
    unclear: set[str]
    marks: dict[str, float | None]
    rounds: int


def search(
    nodes: list[str], measure: Callable[[list[Pair]], list[Trial]], figure: Callable[[str], float | None]
) -> Search:
    """`measure` runs one round. `figure` gives the platform's mark for a thing measured."""
    rounds: list[list[Trial]] = []
    found = _judge(rounds, figure)
    while len(rounds) < MAX_ROUNDS and (pairs := _next_pairs(nodes, found, rounds)):
        rounds.append(measure(pairs))
        found = _judge(rounds, figure)
    return found


def shortfalls(trial: Trial, marks: Mapping[str, float | None]) -> list[str]:
    return [key for key, mark in marks.items() if mark and trial.values.get(key, 0) < mark]


def _judge(rounds: list[list[Trial]], figure: Callable[[str], float | None]) -> Search:
    trials = [trial for one_round in rounds for trial in one_round]
    # Later rounds are made of suspects, so they can raise the peers' mark but never lower it.
    samples = [trials, rounds[0]] if rounds else []
    marks = {
        key: figures.higher(
            figure(key), *(figures.peers_mark(t.values[key] for t in sample if key in t.values) for sample in samples)
        )
        for key in sorted({key for trial in trials for key in trial.values})
    }
    passed = [trial for trial in trials if trial.values and not shortfalls(trial, marks)]
    decided = {node: trial for trial in trials for node in trial.pair}
    good = {node for trial in passed for node in trial.pair}
    blamed = {
        node: trial
        for trial in trials
        for node, partner in (trial.pair, trial.pair[::-1])
        if node not in good and partner in good
    }
    decided |= blamed | {node: trial for trial in passed for node in trial.pair}
    return Search(decided, good, set(blamed), set(decided) - good - set(blamed), marks, len(rounds))


def _next_pairs(nodes: list[str], found: Search, rounds: list[list[Trial]]) -> list[Pair]:
    good = [node for node in nodes if node in found.good]
    waiting = [node for node in nodes if node not in found.good and node not in found.slow]
    pairs = list(zip(waiting, good, strict=False))
    tried = {frozenset(trial.pair) for one_round in rounds for trial in one_round}
    rest = waiting[len(pairs) :]
    while rest:
        node = rest.pop(0)
        if partner := next((other for other in rest if frozenset((node, other)) not in tried), None):
            rest.remove(partner)
            pairs.append((node, partner))
    return pairs
