import re
from pathlib import Path

from builders import bare_host, controller, host, plan

from plugins.plugin_utils.variables import specs

ROOT = Path(__file__).parents[2]
EVERYTHING = {"enroot_enabled": True, "rdma_stack": "doca", "rdma_doca_version": "3.2.3", "tcpxo_enabled": True}


def planned(**variables):
    hosts = [host("ctl", 1, ["slurm_controller", "monitoring"], gpus=0, adapters=0, **variables)]
    hosts += [bare_host(machine={"nvswitches": 4}, **EVERYTHING, **variables)]
    return plan([*hosts, host("gpu02", 12, enroot_enabled=True, **variables)])


def test_pitfall_every_download_is_listed_and_follows_its_mirror_variable():
    listed = [re.fullmatch(r"(.*) \(mirror: (.*)\)", line).groups() for line in planned()["fetches"][1:]]
    variables = {variable for _, variable in listed}
    addresses = {name for name, spec in specs().items() if str(spec["default"]).startswith("http")}
    of_kubernetes = {"kubernetes_url", "kubernetes_containerd_url", "kubernetes_helm_url"}  # They have their own test.
    assert addresses - variables == {"prometheus_pagerduty_url", *of_kubernetes}
    assert all(url.startswith(specs()[variable]["default"]) for url, variable in listed)
    mirrored = planned(**{name: f"http://mirror/{name}" for name in variables})
    assert set(re.findall(r"https?://[\w.-]+", repr(mirrored))) == {"http://mirror", "https://events.pagerduty.com"}


def test_pitfall_no_task_or_template_has_an_address_of_its_own():
    paths = [path for part in ("tasks", "templates", "vars", "files") for path in ROOT.glob(f"roles/*/{part}/*")]
    found = {host for path in paths if path.is_file() for host in re.findall(r"https?://([\w.-]+)", path.read_text())}
    assert found == {"127.0.0.1"}


def test_a_proxy_reaches_image_imports():
    hosts = [controller(base_proxy="http://proxy:3128", base_proxy_exceptions=["mirror"]), host("gpu01", 11)]
    environments = [each["proxy_environment"] for each in plan(hosts)["hosts"].values()]
    assert (environments[0]["https_proxy"], environments[0]["no_proxy"], environments[1]) == (
        "http://proxy:3128",
        "mirror",
        {},
    )
