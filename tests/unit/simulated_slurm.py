"""Slurm's table of nodes, in memory, for health agents that run the real policy."""

from collections import Counter

from plugins.module_utils.errors import Refusal
from plugins.module_utils.health import budget, config, notes
from plugins.module_utils.health.history import History
from plugins.module_utils.health.policy import Policy
from plugins.module_utils.scheduler.interface import NodeState


class Slurm:
    def __init__(self, size, **settings):
        self.states = {f"gpu{number:04}": NodeState(gpus=8) for number in range(size)}
        self.nodes = [Node(self, name, settings) for name in self.states]
        # Kept up to date with each change, so that a thousand agents can count cheaply.
        self.census, self.failing = Counter(map(budget.standing, self.states.values())), Counter()
        self.drained, self.most_drained = set(), 0
        self.answers = True
        # Called while an answer is on its way, so that other agents can act before it arrives.
        self.meanwhile = lambda: None

    def update(self, name, **changes):
        for sign, state in ((-1, self.states[name]), (1, self.states[name]._replace(**changes))):
            self.census[budget.standing(state)] += sign
            for check in notes.read(state.note).checks:
                self.failing[check] += sign
        self.states[name] = state
        (self.drained.add if state.fenced else self.drained.discard)(name)
        self.most_drained = max(self.most_drained, len(self.drained))

    def reply(self, answer):
        if not self.answers:
            raise Refusal("Unable to contact slurm controller")
        self.meanwhile()
        return answer


class Node:
    """One agent's policy, and the scheduler as it sees it."""

    def __init__(self, slurm, name, settings):
        self.slurm, self.name, self.config = slurm, name, config.DEFAULTS | {"name": name} | settings
        self.history = History(None)
        self.policy = Policy(self.config, self.history, self)
        self.refusal, self.refused, self.busy, self.reboots = None, False, False, 0

    @property
    def reason(self):
        return self.slurm.states[self.name].reason

    def step(self, results, now):
        try:
            self.policy.step(results, now)
        except Refusal:
            assert not self.slurm.answers

    def start_job(self):
        """Slurm drains a node whose prolog fails."""
        if self.refusal and self.slurm.states[self.name].takes_jobs:
            self.refused = True
            self.slurm.update(self.name, fenced=True, reason="Prolog error")

    def state(self):
        return self.slurm.reply(self.slurm.states[self.name])

    def count_failing_peers(self, check):
        own = f"{check}:fail" in notes.read(self.slurm.states[self.name].note).checks
        return self.slurm.reply((self.slurm.failing[f"{check}:fail"] - own, len(self.slurm.states)))

    def census(self):
        return self.slurm.reply((self.slurm.states[self.name], self.slurm.census.copy()))

    def publish_note(self, note):
        if notes.is_foreign(self.state().note):
            return False
        self.slurm.update(self.name, note=note)
        return self.slurm.reply(True)

    def drain(self, reason):
        self.slurm.reply(None)
        self.slurm.update(self.name, fenced=True, reason=reason)
        self.refused = False

    def resume(self):
        self.slurm.reply(None)
        self.slurm.update(self.name, fenced=False, reason="")
        self.refused = False

    def is_idle(self):
        return not self.busy

    def refuse_jobs(self, reason):
        self.refusal = reason

    def prolog_refused(self):
        return self.refused

    def reboot(self):
        self.reboots += 1
