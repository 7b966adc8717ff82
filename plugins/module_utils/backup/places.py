"""Where on the first controller a backup's parts come from."""

from __future__ import annotations

from pathlib import Path

from ..acceptance.run import REPORTS
from ..store import LIVE_MUNGE_KEY, SPARE_CLUSTER, STORE


class Places:
    """The paths that a backup or restore uses. Tests give another `root`."""

    def __init__(self, root: Path = Path("/")) -> None:
        self._root = root
        self.store = self.at(STORE)
        self.reports = self.at(REPORTS)
        self.backups = self.at("/var/backups/railyard")
        # A restore moves what it replaces here. It is on the store's file system, so that the move is a rename.
        self.set_aside = self.store.with_name("railyard-replaced")
        self.slurm_conf = self.at("/etc/slurm")
        self.munge_key = self.at(LIVE_MUNGE_KEY)
        self.cluster_id = self.at("/etc/railyard/cluster-id")
        self.spare_cluster_record = self.at(SPARE_CLUSTER)

    def at(self, path: Path | str) -> Path:
        """Returns an absolute path as it is under the root."""
        return (self._root / Path(path).relative_to("/")).resolve()
