"""A seeded history of a cluster, printed as sacct and sacctmgr 24.11 print it."""

import calendar
import random
import time
from bisect import bisect_left
from collections import defaultdict

from plugins.module_utils.explain import run_note

DAY = 86400
# 2026-03-01 00:00 UTC
START = 1772323200
LONGEST_RUN = 2 * DAY
REASONS = (
    "railyard health: GPU 0000:1a:00 Xid 79 (fell off the bus): reboot the node",
    "railyard health: GPU 0000:3b:00.0 has 2 uncorrectable memory errors: reboot the node",
    "railyard health: mlx5_3 is down: check its cable",
    "Not responding",
    "railyard upgrade: its driver is changing",
    "<script>document.title='ran'</script> & \"quoted\" | piped",
)
NAMES = ("pretrain", "finetune", "eval", "<img src=x onerror=\"document.title='ran'\">", "two\nlines|here")


class History:
    """Groups of neighbouring nodes run one job after another. The first node is a lemon."""

    def __init__(self, nodes, records, days=30, seed=1):
        self.end, self.nodes = START + days * DAY, nodes
        self.rows, self.outages = [], []
        chance = random.Random(seed)
        lanes, first = [], 1
        while first <= nodes:
            size = min(chance.choice((1, 2, 4, 8)), nodes - first + 1, max(1, nodes // 4))
            lanes.append(range(first, first + size))
            first += size
        for lane in lanes:
            self._fill(lane, records // len(lanes) + (lanes.index(lane) < records % len(lanes)), chance)
        self.rows.sort(key=lambda row: row[3])
        self.starts = [row[3] for row in self.rows]
        self.by_job = defaultdict(list)
        for row in self.rows:
            self.by_job[row[1]].append(row)

    def _fill(self, lane, count, chance):
        slot = (self.end - START) / count
        listed = f"gpu{lane[0]:04}" if len(lane) == 1 else f"gpu[{lane[0]:04}-{lane[-1]:04}]"
        faults = min(0.5, (8 if lane[0] == 1 else 0.3 * len(lane)) / count)
        for number in range(count):
            start, slot_end = int(START + number * slot), int(START + (number + 1) * slot)
            end = start + min(LONGEST_RUN, int(slot * chance.uniform(0.55, 0.99)))
            key, node, state = (
                str(len(self.rows) + 1),
                f"gpu{lane[0] if lane[0] == 1 else chance.choice(lane):04}",
                "COMPLETED",
            )
            gpus = 8 * len(lane)
            note = run_note.RunNote(len(lane), len(lane), gpus, chance.choice((0,) * 30 + (7,)), 80, 60000, 81559)
            if chance.random() < faults:
                reason, end = chance.choice(REASONS), (start + end) // 2
                self.outages.append((node, end, slot_end, reason))
                state = {REASONS[0]: "REQUEUED", REASONS[3]: "NODE_FAIL"}.get(reason, state)
                if state == "REQUEUED":
                    fault = {"fault_node": node, "fault_text": reason[17:], "fault_time": end - 20}
                    note = note._replace(fault_hit=1, fault_fatal=1, **fault)
            elif chance.random() < 0.02:
                state = "REQUEUED"
            failed = node if state == "NODE_FAIL" else ""
            texts = (failed, run_note.as_text({key: note}), chance.choice(NAMES), f"team{chance.randrange(6)}")
            self.rows.append((key, key, state, start, end, gpus, listed, *texts))

    def ask(self, argv, timeout=0):
        """In place of slurm.client.ask."""
        options = {name.lstrip("-").lower(): value for name, _, value in (word.partition("=") for word in argv)}
        if argv[0] == "scontrol" and "config" in argv:
            return "ClusterName             = example\nPrivateData             = none\n"
        if argv[0] == "scontrol":
            return "".join(
                f"NodeName=gpu{n + 1:04} \n   State=IDLE\n   CfgTRES=cpu=2,gres/gpu=8\n" for n in range(self.nodes)
            )
        if options.get("event") == "Cluster":
            return f"{START}|Unknown|cpu=2,gres/gpu={8 * self.nodes},gres/gpumem=0|gpu[0001-{self.nodes:04}]\n"
        if options.get("event") == "Node":
            return "".join(
                f"{node}|{start}|{end}|cpu=2,gres/gpu=8|DOWN|{why}\n" for node, start, end, why in self.outages
            )
        if "jobs" in options:
            rows = [row for job in options["jobs"].split(",") for row in self.by_job[job]]
        else:
            start, end = (
                calendar.timegm(time.strptime(options[key], "%Y-%m-%dT%H:%M:%S")) for key in ("starttime", "endtime")
            )
            rows = self.rows[bisect_left(self.starts, start - LONGEST_RUN) : bisect_left(self.starts, end)]
            rows = [row for row in rows if row[4] >= start]
        separator, fields = options["delimiter"], options["format"].split(",")
        return "".join(separator.join(map(_fields(row).get, fields)) + f"{separator}\n" for row in rows)


def _fields(row):
    key, job, state, start, end, gpus, nodes, failed, comment, name, account = row
    shown = {"DBIndex": key, "JobID": job, "JobIDRaw": job, "User": f"user{int(key) % 40}", "Account": account}
    shown |= {"Partition": "gpu", "State": state, "Submit": str(start), "Start": str(start), "End": str(end)}
    shown |= {"ElapsedRaw": str(end - start), "AllocTRES": f"cpu=1,gres/gpu:h100={gpus},gres/gpu={gpus},node=1"}
    return shown | {"NodeList": nodes, "FailedNode": failed, "SystemComment": comment, "JobName": name}
