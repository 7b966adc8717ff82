"""A cluster in memory, on its own clock, for the real repair policy: a scheduler, nodes that break, and their BMCs."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from plugins.module_utils.errors import Refusal
from plugins.module_utils.health import budget, needs, notes, xids
from plugins.module_utils.repair import orders, record
from plugins.module_utils.repair.policy import Repairer
from plugins.module_utils.repair.world import PowerAnswer, World
from plugins.module_utils.scheduler import drains
from plugins.module_utils.scheduler.interface import Job, NodeState

ALL_GPUS = frozenset(range(8))
NUMBERS = {f"0000:{0x10 + number:02x}:00.0": number for number in ALL_GPUS}
SETTINGS = {"dry_run": False, "max_nodes": "auto", "max_per_week": 5, "max_requeues": 10, "many_nodes": 4}
SETTINGS |= {"spare_nodes": 0, "boot_seconds": 1200, "page_command": []}
SECONDS = {"evidence": 10, "reset": 60, "boot": 480, "test": 240, "job end": 10, "bmc": 15}
# Slurm's own waits: until it gives a silent node up, and until a requeued job may start.
SLURMD_TIMEOUT, REQUEUE_DELAY = 300, 121


def xid(code, gpu=0):
    return xids.judge(xids.Event("Xid", code, f"0000:{0x10 + gpu:02x}:00", ""))


class Killed(BaseException):
    pass


@dataclass
class Machine:
    fault: object = None
    # The least remedy that clears the fault, or None.
    until: str | None = None
    has_power: bool = True
    answers: bool = True
    # It has lost its power or its kernel, and no boot is under way.
    is_dead: bool = False
    last_order: int = 0
    boots: int = 0
    received: list = field(default_factory=list)


@dataclass
class Work:
    id: str
    size: int
    gpus_per_node: int = 8
    may_move: bool = True
    phase: str = "waiting"
    held: dict = field(default_factory=dict)
    restarts: int = 0
    started: float = 0
    ended: float = 0
    not_before: float = 0
    priority: int = 0
    # When it lost a GPU or a node. It makes no progress from then on.
    hit_at: float | None = None
    moved_at: list = field(default_factory=list)
    told: list = field(default_factory=list)


class Cluster:
    """Is the policy's scheduler, its power and its outside world. It asserts what must never happen."""

    def __init__(self, size, has_bmc=True, **settings):
        self.now, self._timers, self._ties = 1e9, [], count()
        self.states = {f"gpu{number:04}": NodeState(gpus=8) for number in range(size)}
        self.machines = {name: Machine() for name in self.states}
        self.works, self.on_node = {}, {name: {} for name in self.states}
        self.unreachable, self.pages, self.events = set(), [], []
        self.scheduler_answers = self.bmc_answers = self.disk_has_room = self.pager_works = True
        self.stored, self.calls_until_kill, self.keeps_bytes = record.as_bytes(record.Record()), None, True
        self.most_in_repair, self.job_seconds_lost, self.requeued_healthy = 0, 0.0, 0
        self.most_requeues = 0
        steps = ["reset", "reboot", "power-cycle"] if has_bmc else ["reset", "reboot"]
        targets = {name: {"steps": steps, "bmc": has_bmc} for name in self.states}
        self.world = World(SETTINGS | settings, targets, self, self, self)
        self.restart_service()

    # The clock, and the service

    def restart_service(self):
        self.record, self._requests = record.from_bytes(self.stored), {}
        self.repairer = Repairer(self.world, self.record)

    def later(self, seconds, action):
        heapq.heappush(self._timers, (self.now + seconds, next(self._ties), action))

    def next_timer(self):
        return self._timers[0][0] if self._timers else float("inf")

    def advance(self, seconds):
        end = self.now + seconds
        while self.next_timer() <= end:
            self.now, _, action = heapq.heappop(self._timers)
            action()
        self.now = end
        self._start_jobs()

    def run_round(self, retries=()):
        try:
            self.repairer.run_round(self.now, retries)
        except (Refusal, OSError):
            assert not (self.scheduler_answers and self.disk_has_room)
            self.repairer.lose_sight()
        except Killed:
            self.restart_service()
        self.most_in_repair = max(self.most_in_repair, sum(case.has_place for case in self.record.cases.values()))

    def run(self, seconds):
        for _ in range(seconds // 3):
            self.run_round()
            self.advance(3)

    def _call(self):
        """Each of the policy's calls passes here before and after it takes effect."""
        if self.calls_until_kill is not None:
            self.calls_until_kill -= 1
            if self.calls_until_kill < 0:
                self.calls_until_kill = None
                raise Killed

    def _ask(self):
        self._call()
        if not self.scheduler_answers:
            raise Refusal("Unable to contact slurm controller")

    # What happens to the cluster

    def submit(self, size, **options):
        work = Work(str(len(self.works) + 1), size, **options)
        self.works[work.id] = work
        self._start_jobs()
        return work

    def update(self, name, **changes):
        self.states[name] = self.states[name]._replace(**changes)

    def fail(self, name, fault, until=None):
        machine = self.machines[name]
        machine.fault, machine.until = fault, until
        need = needs.of([fault], NUMBERS)
        self._hit(name, set(need.lost_gpus if need else ()))
        self._run_agent(name)

    def die(self, name, has_power=False, until="power-cycle"):
        machine = self.machines[name]
        machine.has_power, machine.answers, machine.is_dead, machine.until = has_power, False, True, until
        machine.boots += 1
        self._hit(name, ALL_GPUS)
        boots = machine.boots
        self.later(SLURMD_TIMEOUT, lambda: machine.boots == boots and not machine.answers and self._set_down(name))

    def mend(self, name):
        self.machines[name].until = "reset"
        self._boot(name, "power-cycle")

    def _hit(self, name, gpus):
        for work in self.on_node[name].values():
            if work.phase == "running" and work.hit_at is None and gpus & work.held[name]:
                work.hit_at = self.now

    def _run_agent(self, name):
        machine, state = self.machines[name], self.states[name]
        found = [machine.fault] if machine.fault else []
        self.update(name, note=notes.as_text(found, False, self.now, needs.of(found, NUMBERS)))
        if found and found[0].level == "fail" and not (state.fenced or state.down):
            if budget.usage("auto", state, Counter(map(budget.standing, self.states.values()))).has_room:
                self.update(name, fenced=True, reason=drains.make_reason(drains.HEALTH, str(found[0])))
        elif not found and state.reason.startswith(drains.HEALTH):
            self.update(name, fenced=False, reason="")

    def _receive(self, name, remedy):
        assert not any(work.phase == "running" for work in self.on_node[name].values())
        assert orders.is_in_repair(self.states[name])
        self.machines[name].received.append(remedy)

    def _clear(self, name, remedy):
        machine = self.machines[name]
        if machine.until and needs.LADDER.index(remedy) >= needs.LADDER.index(machine.until):
            machine.fault, machine.is_dead = None, False

    def _boot(self, name, remedy, then=lambda: None):
        machine = self.machines[name]
        machine.has_power, machine.answers, machine.boots = True, False, machine.boots + 1
        boots = machine.boots

        def come_up():
            self._clear(name, remedy)
            if machine.boots == boots and not machine.is_dead:
                machine.answers = True
                self.update(name, answers=True, down=False)
                self._run_agent(name)
                then()
                self._take_order(name)

        self.later(SECONDS["boot"], come_up)

    def _take_order(self, name):
        machine, order = self.machines[name], orders.read(self.states[name])
        if not (order and order.progress == orders.ASKED and machine.answers) or name in self.unreachable:
            return
        if order.number == machine.last_order:
            return
        machine.last_order = order.number

        def reply(progress, text="-"):
            if (shown := orders.read(self.states[name])) and shown.number == order.number and machine.answers:
                self.update(name, reason=order._replace(progress=progress, text=text).reason)

        def after_reset():
            self._clear(name, "reset")
            self._run_agent(name)
            reply(orders.DONE)

        reply(orders.STARTED)
        if order.step == "evidence":
            self.later(SECONDS["evidence"], lambda: reply(orders.DONE, f"serial of {name}"))
        elif order.step == "test":
            machine.received.append("test")
            verdict = orders.FAILED if machine.fault else orders.DONE
            self.later(SECONDS["evidence" if machine.fault else "test"], lambda: reply(verdict, str(machine.fault)))
        elif order.step == "reset":
            self._receive(name, "reset")
            self.later(SECONDS["reset"], after_reset)
        else:
            self._receive(name, "reboot")
            self._boot(name, "reboot", lambda: reply(orders.DONE))

    # The scheduler's own doings

    def _set_down(self, name):
        self.update(
            name, down=True, answers=self.machines[name].answers, reason=self.states[name].reason or "Not responding"
        )
        for work in list(self.on_node[name].values()):
            if work.phase == "running":
                self.stop(work, "waiting" if work.may_move else "over")

    def stop(self, work, then):
        self.requeued_healthy += then == "waiting" and work.hit_at is None
        work.phase, work.ended = "ending", self.now

        def end():
            for name in work.held:
                del self.on_node[name][work.id]
                self._recount(name)
            work.phase, work.not_before = then, self.now + REQUEUE_DELAY
            if then == "waiting":
                work.held, work.restarts = {}, work.restarts + 1
                self.later(REQUEUE_DELAY, lambda: None)

        self.later(SECONDS["job end"], end)

    def relocate(self, work):
        """As if the job had ended in its own time, and another had taken its place."""
        if work.phase == "running" and work.hit_at is None:
            for name in work.held:
                del self.on_node[name][work.id]
                self._recount(name)
            work.phase, work.held = "waiting", {}

    def _recount(self, name):
        used = sum(len(work.held[name]) for work in self.on_node[name].values())
        self.update(name, allocated_gpus=used, idle=not used)

    def _start_jobs(self):
        waiting = [work for work in self.works.values() if work.phase == "waiting" and work.not_before <= self.now]
        for work in sorted(waiting, key=lambda work: (-work.priority, work.not_before)):
            fits = [
                name
                for name, state in self.states.items()
                if state.takes_jobs and state.allocated_gpus + work.gpus_per_node <= 8
            ]
            if len(fits) < work.size:
                continue
            for name in sorted(fits, key=lambda name: self.states[name].idle)[: work.size]:
                free = ALL_GPUS.difference(*(other.held[name] for other in self.on_node[name].values()))
                work.held[name], self.on_node[name][work.id] = set(sorted(free)[: work.gpus_per_node]), work
                self._recount(name)
            if work.hit_at is not None:
                self.job_seconds_lost += (self.now - work.hit_at) * work.size * work.gpus_per_node
            work.phase, work.started, work.hit_at = "running", self.now, None
            for name in work.held:
                machine = self.machines[name]
                need = needs.of([machine.fault], NUMBERS) if machine.fault else None
                self._hit(name, ALL_GPUS if machine.is_dead else set(need.lost_gpus if need else ()))

    # The scheduler interface

    def nodes(self):
        self._ask()
        return dict(self.states)

    def node(self, name):
        self._ask()
        return self.states.get(name)

    def jobs_on(self, name):
        self._ask()
        return list(self.on_node[name])

    def jobs(self, node):
        return [self.job(work.id) for work in self.works.values() if node in work.held]

    def job(self, job):
        self._ask()
        work = self.works[job]
        gpus = work.size * work.gpus_per_node
        return Job(
            job, "ada", work.phase, list(work.held), gpus, work.restarts, work.may_move, work.started, work.ended
        )

    def gpus_held(self, job, node):
        self._ask()
        return self.works[job].held[node]

    def fence(self, names, reason):
        self._ask()
        for name in names:
            assert self.states[name].reason.startswith("railyard ") or not self.states[name].fenced
            self.update(name, fenced=True, reason=reason)
            self.later(2, lambda name=name: self._take_order(name))
        self._call()

    def give_up(self, name, reason):
        self.fence([name], reason)
        self._set_down(name)
        self._call()

    def release(self, names):
        for name in names:
            assert self.machines[name].received[-1:] == ["test"]
            self.update(name, down=False)
        self.cancel_fence(names)

    def cancel_fence(self, names):
        self._ask()
        for name in names:
            assert self.states[name].reason.startswith((drains.REPAIR, drains.SPARE))
            self.update(name, fenced=False, reason="")
        self._start_jobs()
        self._call()

    def vacate(self, names):
        """Slurm's jobs end by themselves."""

    def move_job(self, job):
        self._ask()
        work = self.works[job]
        assert work.may_move
        work.moved_at.append(self.now)
        self.most_requeues = max(self.most_requeues, sum(time > self.now - 28 * 86400 for time in work.moved_at))
        if work.phase == "failed":
            work.phase, work.held, work.restarts = "waiting", {}, work.restarts + 1
        else:
            self.stop(work, "waiting")
        self._call()

    def put_first(self, job):
        self._ask()
        self.works[job].priority, self.works[job].not_before = 1, 0
        self._call()

    def tell_owner(self, job, text):
        self._ask()
        self.works[job].told.append((self.works[job].restarts, text))
        self._call()

    # The BMCs, and the rest of the outside

    def start(self, name, action, number):
        self._call()
        key, requests, machine = (name, action, number), self._requests, self.machines[name]
        if key in requests:
            return
        requests[key] = None
        if self.bmc_answers and action == "off" and machine.has_power:
            self._receive(name, "power-off")
            machine.has_power, machine.answers, machine.boots = False, False, machine.boots + 1
        elif self.bmc_answers and action == "on" and not machine.has_power:
            self._receive(name, "power-on")
            self._boot(name, "power-cycle")
        answer = PowerAnswer(machine.has_power, "S123" if action == "evidence" else "")
        answer = answer if self.bmc_answers else PowerAnswer(None, "no session")
        self.later(2 if action == "look" else SECONDS["bmc"], lambda: requests.update({key: answer}))
        self._call()

    def answer(self, name, action, number):
        return self._requests.get((name, action, number))

    def silent(self, names):
        return {name for name in names if not self.machines[name].answers or name in self.unreachable}

    def store(self, present):
        self._call()
        if not self.disk_has_room:
            raise OSError(28, "No space left on device")
        if self.keeps_bytes:
            self.stored = record.as_bytes(present)
        self._call()

    def log(self, node, event, text):
        self.events.append((node, event, text))

    def page(self, text):
        if self.pager_works:
            self.pages.append(text)
        return self.pager_works
