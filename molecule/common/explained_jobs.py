"""Submits jobs as the researcher, and asks railyard-job about them."""

import json
import shlex
import time

from lab_cluster import eventually


class Jobs:
    def __init__(self, cluster):
        self.cluster = cluster

    def submit(self, options, script="sleep 3000", user="researcher"):
        command = f"sbatch --parsable --mem=100M {options} --wrap {shlex.quote(script)}"
        return self.cluster.host("login", user).check_output(command)

    def start(self, options, script="sleep 3000", user="researcher"):
        job = self.submit(options, script, user)
        eventually(lambda: self.cluster.job_state(job) == "RUNNING")
        return job

    def explain(self, job, user="researcher"):
        return json.loads(self.cluster.host("login", user).check_output(f"railyard-job {job} --json"))

    def text(self, job):
        return self.cluster.host("login", "researcher").check_output(f"railyard-job {job}")

    def settled(self, job, cause, also=lambda told: True, seconds=60):
        """The accounting and the nodes' reports come a little after a job's end."""
        deadline = time.monotonic() + seconds
        while (told := self.explain(job))["cause"] != cause or not also(told):
            assert time.monotonic() < deadline, told
            time.sleep(1)
        print(self.text(job) if told["runs"] and told["runs"][-1]["end"] else told["what"])
        return told

    def requeue(self, job):
        self.cluster.root("ctl", f"scontrol requeue {job}")
        self.start_again(job)

    def start_again(self, job):
        eventually(lambda: self.cluster.job_state(job) == "PENDING")
        self.cluster.root("ctl", f"scontrol update JobId={job} StartTime=now")
        eventually(lambda: self.cluster.job_state(job) == "RUNNING", 150)
