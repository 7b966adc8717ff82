"""Asks apt whether it could install some packages, and how much space they take. It changes nothing."""

from __future__ import annotations

import math
import re
import tempfile
from pathlib import Path

from .. import programs
from ..hardware.sysfs import read_text
from ..records import AptAnswer, AptQuestion
from . import apt_sources, packages

SECONDS = 300
DPKG_JOURNAL = Path("/var/lib/dpkg/updates")
UNITS = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}
# A trial must not run these hooks of `apt-get update`, which would update the host's own stamps and databases.
HOOKS = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success", "Post-Invoke-Stats")


def ask(question: AptQuestion) -> AptAnswer:
    """Tries the install of the packages that are missing, without installing them.

    The answer has their sizes, or apt's objection in `problem`, or in `unknown` the reason why apt could not be asked.
    """
    names = question["packages"]
    if apt_sources.has_components(question["components"]):
        names = names + question["from_components"]
    answer = AptAnswer(asked=[], problem=None, pin_files=[], unknown=None, download_mib=0, install_mib=0)
    if not (names := packages.missing(names)):
        return answer
    if any(DPKG_JOURNAL.glob("[0-9]*")):
        return answer | {"unknown": "dpkg is at work, or was interrupted"}
    try:
        with tempfile.TemporaryDirectory(prefix="railyard-apt-") as folder:
            return _ask_in(Path(folder), names, question, answer)
    except OSError as error:
        return answer | {"unknown": str(error)}


def _ask_in(folder: Path, names: list[str], question: AptQuestion, answer: AptAnswer) -> AptAnswer:
    apt = ["apt-get", "-q", "-c", str(_configure(folder, question))]
    # Unlike --simulate, --print-uris also gives the sizes. It takes no lock.
    install = ["install", "--yes", "--print-uris", "--no-install-recommends", "--", *names]
    trial = programs.run([*apt, *install], SECONDS)
    if trial.status:
        # The host's lists may be empty or old, so a failure counts only with fresh ones.
        (folder / "lists/partial").mkdir(parents=True)
        apt += ["-o", f"Dir::State::lists={folder}/lists"]
        update = programs.run([*apt, "update", "--error-on=any"], SECONDS)
        if update.status:
            return answer | {"unknown": objections(update)}
        trial = programs.run([*apt, *install], SECONDS)
    if trial.status in (programs.TIMED_OUT, programs.NOT_FOUND):
        return answer | {"unknown": trial.complaint}
    if trial.status:
        return answer | {"asked": names, "problem": objections(trial), "pin_files": apt_sources.forbidding_pins(names)}
    return answer | {
        "asked": names,
        "download_mib": _mib(r"^Need to get ([\d.]+) (\w?B)", trial.stdout),
        "install_mib": _mib(r"^After this operation, ([\d.]+) (\w?B) of additional", trial.stdout),
    }


def _configure(folder: Path, question: AptQuestion) -> Path:
    """Writes a temporary apt.conf and returns its path.

    It keeps apt's caches in `folder`, and has the proxy and the pin that the role base will write later in the run.
    """
    folder.chmod(0o755)  # apt downloads as a user of its own.
    (folder / "preferences").write_text(f"{question['pin']}\n{read_text(apt_sources.APT / 'preferences')}\n")
    lines = [
        *(f"#clear APT::Update::{hook};" for hook in HOOKS),
        "#clear AptCli::Hooks;",
        f'Dir::Cache "{folder}";',
        f'Dir::Etc::preferences "{folder}/preferences";',
        'Acquire::Languages "none";',
        'Acquire::Retries "1";',
        'Acquire::http::Timeout "20";',
        question["proxy"],
    ]
    (folder / "archives/partial").mkdir(parents=True)
    (folder / "apt.conf").write_text("\n".join(lines))
    return folder / "apt.conf"


def objections(outcome: programs.Outcome) -> str:
    """Returns why apt failed, as one line.

    That is the unmet dependencies on its standard output, or else its errors.
    """
    unmet = re.findall(r"^ +(?:\S+ : )?(?:Pre)?(?:Depends|Conflicts|Breaks): .*", outcome.stdout, re.MULTILINE)
    errors = re.findall(r"^E: (.*)", outcome.stderr, re.MULTILINE)
    said = "; ".join(line.strip().rstrip(".") for line in (unmet or errors)[:6]) or outcome.complaint
    return apt_sources.without_credentials(said)


def _mib(pattern: str, report: str) -> int:
    found = re.search(pattern, report, re.MULTILINE)
    return math.ceil(float(found[1]) * UNITS[found[2]] / 2**20) if found else 0
