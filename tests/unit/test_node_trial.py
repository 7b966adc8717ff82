"""A node that is broken anyway must not keep a sound configuration from the others."""

import pytest

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import commands, node_trial


def node(*states):
    return commands.SlurmNode(frozenset(states), "", ("gpu",), 8)


def test_drained_nodes_are_tried_only_when_no_other_is_in_service():
    drained = {"a": node("IDLE", "DRAIN")}
    assert node_trial.choose_sample(drained | {"b": node("MIXED")}, set()) == ["b"]
    assert node_trial.choose_sample(drained, set()) == ["a"]


@pytest.mark.parametrize(
    ("on_new", "on_previous", "is_tried_again"),
    [
        ({"a": "2", "b": "1"}, {"a": "3", "b": "1"}, True),
        ({"a": "2", "b": "1"}, {"a": "3", "b": "2"}, False),
        ({"a": "2", "b": None}, {"a": "3", "b": None}, False),
        ({"a": "1", "b": "1"}, {"a": "1", "b": "1"}, False),
    ],
    ids=["one-starts-on-neither", "one-rejects-the-new", "one-dies", "none-starts"],
)
def test_only_a_slurmd_that_starts_on_neither_configuration_is_left_out(
    monkeypatch, on_new, on_previous, is_tried_again
):
    starts = {"a": "1", "b": "1"}
    monkeypatch.setattr(commands, "node_states", lambda: dict.fromkeys(starts, node("IDLE")))
    monkeypatch.setattr(node_trial, "_slurmd_start", starts.get)
    monkeypatch.setattr(programs, "wait_for", lambda condition, *_, **__: condition())
    trial = node_trial.NodeTrial(set(starts))
    starts.update(on_new)
    with pytest.raises(Refusal, match="b cannot start"):
        trial.check_daemons()
    starts.update(on_previous)
    assert trial.leave_out_broken_nodes() == is_tried_again
    if is_tried_again:
        starts["a"] = "4"
        trial.check_daemons()
