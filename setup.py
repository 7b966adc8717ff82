"""Puts the collection into the wheel, where Ansible finds it by itself. All else is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithCollection(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        target = Path(self.build_lib, "ansible_collections/railyard/gpu")
        shutil.rmtree(target, ignore_errors=True)
        for name in ("meta", "playbooks", "plugins", "roles"):
            shutil.copytree(name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("galaxy.yml", "ansible.cfg"):
            shutil.copy(name, target)


setup(cmdclass={"build_py": BuildWithCollection})
