import re
from pathlib import Path

import pytest
from builders import settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils import values
from plugins.plugin_utils.planning import schema, scripts, spelling
from plugins.plugin_utils.registry import CLUSTER_WIDE
from plugins.plugin_utils.variables import specs
from tools import reference

ROOT = Path(__file__).parents[2]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "uid", "options", "x"]), inner),
    max_leaves=6,
)


def check(name, value):
    problems = []
    return schema.normalise(name, value, specs()[name], problems), [problem.cause for problem in problems]


@given(st.sampled_from(sorted(specs())), ANYTHING)
def test_any_value_gives_a_sound_one_or_a_problem(name, value):
    normalised, problems = check(name, value)
    assert problems or check(name, normalised) == (normalised, [])


@pytest.mark.parametrize(("typed", "meant"), [("yes", True), ("False", False), (0, False), (None, True)])
def test_booleans_as_people_type_them(typed, meant):
    assert check("users_enabled", typed) == (meant, [])


def test_types_are_not_guessed_at():
    assert check("slurm_reserved_cores", " 4") == (4, [])
    for name, value in (("slurm_reserved_cores", True), ("base_packages", "a b"), ("railyard_cluster_name", 12.1)):
        assert check(name, value)[1][0].startswith(f"{name} must be")


def test_a_value_at_fault_is_not_shown():
    assert "sesame" not in check("munge_key", ["sesame"])[1][0]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("munge_kye", "munge_key"),
        ("slurm_munge_key", "munge_key"),
        ("slrum_conf", "slurm_conf"),
        ("Users_List", "users_list"),
        ("firewall_enable", "firewall_enabled"),
        ("prometheus_retension", "prometheus_retention"),
    ],
)
def test_misspelt_variables(typed, meant):
    (problem,), _ = spelling.check_variables([typed], specs())
    assert problem.fix.startswith(f"Did you mean {meant}?")


def test_other_peoples_variables_pass():
    names = [
        "vault_munge_key",
        "base_url",
        "users",
        "groups",
        "ntp_servers",
        "scripts_dir",
        "slurm_conf",
        "cluster_name",
    ]
    assert spelling.check_variables(names, specs()) == ([], [])
    problems, warnings = spelling.check_variables(["slurm_exporter_image"], specs())
    assert (len(problems), len(warnings)) == (0, 1)


@pytest.mark.parametrize(
    "name",
    [
        *("nvidia_mig", "nvidia_mig_enabled", "users_ldap_uri", "health_auto_reboot", "base_selinux"),
        *("prometheus_scrape_configs", "firewalld_enabled", "cuda_nvidia_driver_version", "slurm_user"),
    ],
)
def test_invented_variables_and_those_of_other_projects_warn(name):
    problems, warnings = spelling.check_variables([name], specs())
    assert (len(problems), len(warnings)) == (0, 1)


@pytest.mark.parametrize(
    "variables",
    [
        {"base_time_servers": ["a\nallow all"]},
        {"base_packages": ["-oDpkg::Options::=x"]},
        {"railyard_network": "10.0.0.0/99"},
        {"slurm_node": {"Weight=1 CPUs": 1}},
        {"slurm_repository": {"url": "https://u:p@example.org", "key": "BEGIN PGP PUBLIC KEY BLOCK"}},
    ],
)
def test_text_that_would_not_stay_text_is_refused(variables):
    assert len(values.check_host_values(settings(**variables))) == 1


def load_script(data):
    return scripts.load(
        "prolog", settings(scripts_prolog=[{"name": "a", "src": "a"}])["scripts_prolog"], lambda _: data
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_script_as_editors_save_it_reads_like_a_clean_one(encoding, newline):
    (script,), _ = load_script(f"{newline}#!/bin/sh{newline}echo ü".encode(encoding))
    assert script["content"] == "#!/bin/sh\necho ü\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"echo", "first line"), (b"#!" + b"x" * 2**20, "1 MiB"), (b"#!\xff", "UTF-8")],
    ids=["no interpreter", "huge", "binary"],
)
def test_bad_scripts(data, cause):
    assert cause in load_script(data)[1][0].cause


def test_slurm_commands_are_found_in_code_but_not_in_comments_or_longer_words():
    code = '#!/bin/sh\n# squeue\nn=$(/usr/bin/scontrol show job) # sinfo\nrun(["sacct"])\n'
    code += "echo $SLURM_srun srun.log my-sbatch"
    assert scripts.slurm_commands_in(code) == ["sacct", "scontrol"]


def test_the_reference_is_current():
    assert (ROOT / "docs/variables.md").read_text() == reference.render() + "\n", "run `make docs`"


def test_every_variable_that_is_named_anywhere_exists():
    assert specs().keys() >= CLUSTER_WIDE
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("src/railyard/starter/**/*.yml")]
    prefixes = "railyard|slurm|users|base|scripts|verify|preflight|munge"
    named = {name for page in pages for name in re.findall(rf"^[ #]*((?:{prefixes})_\w+):", page.read_text(), re.M)}
    assert named - specs().keys() == {"slurm_controller", "slurm_login"}
