"""A controller in a temporary directory, made from the stored backup of a lab. Slurm and MariaDB are mocked."""

import base64
import json
import shutil
from pathlib import Path

from plugins.module_utils.backup import archive, controller, finishing, restoring, slurm_data
from plugins.module_utils.backup.decision import Wishes
from plugins.module_utils.backup.places import Places
from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import install

BACKUP = Path(__file__).parent / "stored/format-1/lab-backup.tar.gz"
STATE = "/var/lib/slurm/slurmctld"


def tree(directory):
    return {name: path.read_bytes() for name, path in archive.files_in(directory).items()}


class Controller:
    """It starts as a fresh host. `jobs` is None while slurmctld is down, and `history` while there is none."""

    def __init__(self, root, monkeypatch):
        self.root, self.places = root / "host", Places(root / "host")
        self.saved, self.store, self.state = root / "saved", self.places.store, self.places.at(STATE)
        self.jobs, self.history, self.database_answers, self.stops = None, None, True, 0
        archive.unpack(BACKUP, self.saved)
        self.key = (self.saved / "store/secrets/munge.key").read_bytes()
        self.id = json.loads((self.saved / "store/cluster.json").read_text())["id"]
        for directory in (self.store.parent, self.places.slurm_conf):
            directory.mkdir(parents=True)
        mocks = {
            "controller_runs": lambda: self.jobs is not None,
            "job_count": lambda _: self.jobs,
            "installed_version": lambda: "24.11.5",
            "stop_daemons": self._stop,
            "has_history": lambda _: self.history is not None,
            "dump_history": self._dump,
            "load_history": lambda path: setattr(self, "history", path.read_bytes()),
            "replace_queue": lambda state, source: (shutil.rmtree(state), shutil.copytree(source, state)),
        }
        for name, mock in mocks.items():
            monkeypatch.setattr(slurm_data, name, mock)
        monkeypatch.setattr(slurm_data, "SAVE_SECONDS", 0)
        monkeypatch.setattr(install, "make_state_directory", lambda path: Path(path).mkdir(parents=True, exist_ok=True))

    def build(self, jobs=2):
        """The cluster that was backed up, some jobs later."""
        shutil.copytree(self.saved / "store", self.store)
        shutil.copytree(self.saved / "store/slurm", self.places.slurm_conf, dirs_exist_ok=True)
        shutil.copytree(self.saved / "state", self.state)
        (self.store / "lock").touch()
        self.write(self.state / "job_state", (self.state / "job_state").read_bytes() + b"newer jobs")
        self.write(self.places.munge_key, self.key)
        self.write(self.places.cluster_id, f"{self.id}\n".encode())
        self.jobs, self.history = jobs, b"newer history"
        return self

    def write(self, path, data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def answer(self, key):
        return f"{self.id} {base64.b64encode(key).decode()}"

    def stage(self, answers=(), source=BACKUP, check_mode=False, overwrite=True, **wishes):
        return restoring.stage(self.places, source, Wishes(overwrite, **wishes), answers, check_mode)

    def restore(self, *arguments, **options):
        staged = self.stage(*arguments, **options)
        finishing.finish(self.places, STATE)
        return staged

    def back_up(self, **options):
        return controller.take(self.places, self.places.backups, **options)

    @property
    def has_newer_queue(self):
        return (self.state / "job_state").read_bytes().endswith(b"newer jobs")

    def _stop(self):
        self.jobs, self.stops = None, self.stops + 1

    def _dump(self, target):
        if not self.database_answers:
            raise Refusal("The accounting database cannot be read.")
        target.write_bytes(self.history)


def _replace(path, make):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    make(path)


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1]),
    "missing": lambda path: path.unlink(),
    "a list": lambda path: path.write_text("[1]"),
    "no fields": lambda path: path.write_text('{"format": 1}'),
    "a directory": lambda path: _replace(path, Path.mkdir),
}
DIRECTORY_DAMAGE = {"missing": shutil.rmtree, "a file": lambda path: _replace(path, Path.touch)}
