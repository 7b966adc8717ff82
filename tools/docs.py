"""Rewrites every generated file. Run it with `make docs`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from tools import changelog, reference, role_metadata, role_readmes, spec_defaults
from tools.collection import ROOT

# Each returns its files with the text that they should have.
GENERATORS: dict[str, Callable[[], dict[Path, str]]] = {
    "the defaults in the argument specs": spec_defaults.files,
    "the roles' galaxy_info": role_metadata.files,
    "the reference of variables": reference.files,
    "the roles' READMEs": role_readmes.files,
    "the changelog": changelog.files,
}


def outdated(files: dict[Path, str]) -> list[Path]:
    return [path for path, text in files.items() if not path.exists() or path.read_text() != text]


def main() -> None:
    for generate in GENERATORS.values():
        files = generate()
        for path in outdated(files):
            path.write_text(files[path])
            print(f"Wrote {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
