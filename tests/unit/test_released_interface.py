"""What a release offered is still offered. tools/interface.py wrote the files in released/: never edit them."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RELEASES = sorted(Path(__file__).parent.glob("released/interface-*.txt"))


def breaks(released, offered):
    def subjects(facts, kind):
        return {fact.partition(f": {kind}")[0] for fact in facts if f": {kind}" in fact}

    known = {fact.partition(": ")[0] for fact in released} | {"variable", "group"}
    # An option may stop being required, and a type or a list of choices may give way to any value.
    restricted, untyped = subjects(offered, "choice "), subjects(offered, "type raw")
    lost = {
        fact
        for fact in released - offered
        if not fact.endswith(": required")
        and (": choice " not in fact or fact.partition(": ")[0] in restricted)
        and (": type " not in fact or fact.partition(": ")[0] not in untyped)
    }
    demanded = subjects(offered, "required") - subjects(released, "required")
    narrowed = (restricted - subjects(released, "choice ")) & known
    return sorted(
        [
            *lost,
            *(f"{name} is newly required" for name in demanded if name.rpartition(" > ")[0] in known),
            *(f"{name} no longer takes every value" for name in narrowed),
        ]
    )


@pytest.fixture(scope="module")
def offered():
    return set(subprocess.check_output([sys.executable, ROOT / "tools/interface.py", ROOT], text=True).splitlines())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_all_that_a_release_offered_is_still_offered(release, offered):
    assert breaks(set(release.read_text().splitlines()), offered) == []


def test_the_first_release_is_on_record_with_every_kind_of_interface():
    kinds = {line.split()[0] for line in RELEASES[0].read_text().splitlines()}
    plugins = {"module", "filter", "lookup", "inventory"}
    assert kinds == {"playbook", "tag", "role", "variable", "group", "command", "host", *plugins}


@pytest.mark.parametrize(
    ("removed", "added", "is_break"),
    [
        ({"module m > a: type str"}, {"module m > a: type int"}, True),
        ({"module m > a: type str"}, {"module m > a: type raw"}, False),
        ({"module m > a: optional"}, {"module m > a: required"}, True),
        ({"module m > b: choice x"}, set(), True),
        ({"module m"}, set(), True),
        (set(), {"module m > c: required"}, True),
        (set(), {"module m > a: choice x"}, True),
        (set(), {"module m > b: choice z", "module m > c: optional", "module m > c > d: required"}, False),
        ({"module m > b: required"}, {"module m > b: optional"}, False),
        ({"module m > b: choice x", "module m > b: choice y"}, set(), False),
    ],
)
def test_what_counts_as_a_break(removed, added, is_break):
    facts = ["a: type str", "a: optional", "b: required", "b: choice x", "b: choice y"]
    released = {"module m", *(f"module m > {fact}" for fact in facts)}
    assert bool(breaks(released, released - removed | added)) == is_break
