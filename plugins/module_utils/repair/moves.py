"""Moves the jobs that a fault has hit, and keeps spare nodes for them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..errors import Refusal
from ..health import notes
from ..scheduler import drains
from ..scheduler.interface import Job, NodeState, Scheduler
from . import orders
from .record import Case, Move, Record
from .world import World

FREE_SPARE = f"{drains.SPARE}it waits for a job that loses a node"
KEPT = f"{drains.SPARE}it is kept for job "
# A job that crashed this long before the agent wrote its note still counts as hit.
CRASH_SECONDS = 5
# Slurm kills a job's processes after 30 s. On a lost GPU they may never die.
UNKILLABLE_SECONDS = 45
KEEP_SECONDS = 180
# By then the job's output is open again.
LAUNCH_SECONDS = 5


def jobs_on_lost_gpus(world: World, name: str, state: NodeState) -> list[Job]:
    note = notes.read(state.note)
    if not (note.need and note.need.lost_gpus):
        return []

    def is_hit(job: Job) -> bool:
        if job.phase == "running":
            return not world.scheduler.gpus_held(job.id, name).isdisjoint(note.need.lost_gpus if note.need else ())
        # Of a job that has crashed, only its count of GPUs is known. Once it has ended, it shows whether it failed.
        had_every_gpu = job.gpus == state.gpus * len(job.nodes)
        return job.phase in ("failed", "ending") and had_every_gpu and job.ended >= note.written_at - CRASH_SECONDS

    return list(filter(is_hit, world.scheduler.jobs(name)))


class Mover:
    def __init__(self, world: World, record: Record) -> None:
        self._world, self._record = world, record

    def plan(self, job: Job, node: str, case: Case, states: Mapping[str, NodeState], now: float) -> None:
        record, limit = self._record, self._world.settings["max_requeues"]
        if (earlier := record.moves.get(job.id)) and earlier.job_started == job.started:
            return
        move = record.moves[job.id] = Move(node, case.fault, now, job.started, case.is_dead)
        if not job.may_move:
            move.obstacle = "it is interactive or has --no-requeue"
        elif len(record.requeues.get(job.id, [])) >= limit and not case.is_dead:
            move.obstacle, move.is_past_limit = f"it has been moved {limit} times already", True
        else:
            record.requeues.setdefault(job.id, []).append(now)
            move.kept = [name for name in job.nodes if name != node and name in states and states[name].takes_jobs]

    def act(self, now: float) -> None:
        for job_id, move in list(self._record.moves.items()):
            try:
                if self._is_finished_after_step(job_id, move, now):
                    del self._record.moves[job_id]
            except Refusal as error:
                # Such as a job that the scheduler will not requeue.
                if now - move.began > KEEP_SECONDS and not move.obstacle:
                    move.obstacle, move.is_told, move.kept = f"that failed ({error})"[:200], False, []
                    self._world.outside.log(move.node, "job stays", f"job {job_id}: {move.obstacle}")

    def _is_finished_after_step(self, job_id: str, move: Move, now: float) -> bool:
        scheduler = self._world.scheduler
        if (job := scheduler.job(job_id)) is None:
            return True
        is_same_run = job.phase != "waiting" and job.started == move.job_started
        if now - move.began > KEEP_SECONDS:
            move.kept = []
        if not move.is_told:
            self._fence_kept(job_id, move)
        # One that is ending may yet turn out to have succeeded.
        if not move.is_told and job.phase not in ("over", "ending"):
            scheduler.tell_owner(job_id, self._message(move))
            self._world.outside.log(
                move.node, "job stays" if move.obstacle else "job moves", f"job {job_id} of {job.user}"
            )
            move.is_told = True
        if job.phase == "over" or (move.obstacle and not (is_same_run and job.phase == "running")):
            return True
        if move.obstacle:
            return False
        if job.phase == "ending":
            if now - move.began > UNKILLABLE_SECONDS:
                self._give_up_node(job_id, move)
        elif is_same_run and move.node_is_dead and job.phase == "running":
            # Giving up on the node requeues it, unless its owner has asked that it outlives a node.
            return now - move.began > KEEP_SECONDS
        elif is_same_run:
            scheduler.move_job(job_id)
        elif job.phase == "waiting":
            self._start_again(job_id, move)
        elif now - job.started >= LAUNCH_SECONDS:
            scheduler.tell_owner(job_id, self._message(move))  # The new run may have emptied the output.
            return True
        else:
            move.kept = []
        return False

    def _fence_kept(self, job_id: str, move: Move) -> None:
        if move.kept:
            states = self._world.scheduler.nodes()
            free = [name for name in move.kept if name in states and states[name].takes_jobs]
            self._world.scheduler.fence(free, f"{KEPT}{job_id}")

    def _give_up_node(self, job_id: str, move: Move) -> None:
        scheduler = self._world.scheduler
        state = scheduler.node(move.node)
        if state and orders.is_in_repair(state) and not state.down and scheduler.jobs_on(move.node) == [job_id]:
            scheduler.give_up(move.node, state.reason)

    def _start_again(self, job_id: str, move: Move) -> None:
        """The job's nodes and a spare open together, when it is first in the queue."""
        if move.is_first:
            return
        scheduler = self._world.scheduler
        scheduler.put_first(job_id)
        states = scheduler.nodes()
        kept = [name for name, state in states.items() if _kept_for(state) == job_id]
        spares = [name for name, state in states.items() if is_free_spare(state) and state.idle and _is_sound(state)]
        open_spares(scheduler, kept + spares[:1], states)
        move.is_first, move.kept = True, []

    def tend_spares(self, states: Mapping[str, NodeState]) -> None:
        """Opens the nodes that no move needs any more, and keeps the wanted number of spares."""
        record, spares = self._record, [name for name, state in states.items() if is_free_spare(state)]
        unneeded = [
            name
            for name, state in states.items()
            if (job := _kept_for(state)) and not (job in record.moves and name in record.moves[job].kept)
        ]
        sound = [name for name in spares if not _has_fault(states[name])]
        wanted = self.wanted_spares()
        surplus = [name for name in spares if name not in sound[:wanted]]
        if unneeded or surplus:
            open_spares(self._world.scheduler, unneeded + surplus, self._world.scheduler.nodes())
        # A node in repair becomes a spare when it returns.
        returning = [name for name in record.cases if name not in states or states[name].can_be_spare]
        missing = wanted - len(sound) - sum(not record.cases[name].trouble for name in returning)
        if missing > 0 and not any(not move.obstacle for move in record.moves.values()):
            fresh = self._world.scheduler.nodes()
            free = [name for name in self._world.targets if name in fresh and _may_be_spare(fresh[name])]
            # Idle ones first. A busy one is spare once its jobs have ended.
            free.sort(key=lambda name: (fresh[name].idle, name), reverse=True)
            self._world.scheduler.fence(free[: min(missing, len(free) - 1)] if free else [], FREE_SPARE)

    def wanted_spares(self) -> int:
        return min(self._world.settings["spare_nodes"], len(self._world.targets) // 2)

    @staticmethod
    def _message(move: Move) -> str:
        hit = f"node {move.node} failed, which is not this job's fault ({move.fault})."
        if move.obstacle:
            return f"{hit} The job is not moved, because {move.obstacle}. If it hangs, cancel it and submit it again."
        return f"{hit} The job was requeued, and starts again on other nodes."


def open_spares(scheduler: Scheduler, names: Collection[str], states: Mapping[str, NodeState]) -> None:
    """One that has a fault by now goes to its health agent, which decides whether it stays out."""
    held = [name for name in names if name in states and drains.is_spare(states[name])]
    sick = [name for name in held if _has_fault(states[name])]
    scheduler.fence(sick, f"{drains.HEALTH}a check failed while it was a spare")
    scheduler.cancel_fence([name for name in held if name not in sick])


def is_free_spare(state: NodeState) -> bool:
    return state.fenced and state.reason.startswith(FREE_SPARE)


def _kept_for(state: NodeState) -> str:
    return state.reason.removeprefix(KEPT).split()[0] if state.fenced and state.reason.startswith(KEPT) else ""


def _has_fault(state: NodeState) -> bool:
    return any(check.endswith(":fail") for check in notes.read(state.note).checks)


def _is_sound(state: NodeState) -> bool:
    return state.answers and not state.down and not _has_fault(state)


def _may_be_spare(state: NodeState) -> bool:
    is_free = state.can_be_spare and state.takes_jobs and not state.resting
    return is_free and not _has_fault(state) and not notes.read(state.note).need
