"""Monitoring that is no longer asked for is stopped, and nothing else is."""

from builders import controller, gpu_nodes, host, memory, plan

from plugins.module_utils.host import monitoring_parts
from plugins.module_utils.module import Changes

ON_NODES = ["dcgm_exporter", "node_exporter", "logs"]
ON_SERVER = ["node_exporter", "grafana", "grafana_repository", "prometheus", "logs", "log_rotation"]


def server(groups=("monitoring",), name="mon", number=5, **variables):
    return host(name, number, groups, gpus=0, adapters=0, state={"monitoring_parts": ON_SERVER}, **variables)


def nodes(**variables):
    return gpu_nodes(1, state={"monitoring_parts": ON_NODES}, **{"exporters_dcgm": True} | variables)


def off(*hosts, **options):
    return plan([controller(), *hosts], **options)["cluster_plans"]["monitoring_off"]


def test_a_cluster_that_is_as_declared_has_nothing_to_stop():
    assert (off(*gpu_nodes(1)), off(server(), *nodes())) == (None, None)


def test_an_emptied_group_stops_every_part():
    assert off(server(["slurm_login"]), *nodes())["parts"] == {"mon": ON_SERVER, "gpu01": ON_NODES}


def test_a_replaced_server_is_still_watched():
    parts = off(server(name="new", number=6), server(["slurm_login"]), *nodes())["parts"]
    assert parts == {"mon": ["grafana", "grafana_repository", "prometheus", "log_rotation"]}


def test_the_old_server_goes_on_until_the_new_one_is_there():
    assert off(server(["slurm_login"]), *nodes(), outside=[server(name="new", number=6)]) is None


def test_each_switch_stops_its_own_part():
    parts = off(server(grafana_enabled=False), *nodes(exporters_dcgm=False, logs_enabled=False))["parts"]
    assert parts == {"mon": ["grafana", "grafana_repository"], "gpu01": ["dcgm_exporter", "logs"]}


def test_a_server_that_no_play_reaches_is_stopped_or_named():
    remembered = memory(plan([controller(), server(), *nodes()]))
    ungrouped = off(*nodes(), remembered=remembered, outside=[server([])])
    assert ungrouped["former_hosts"] == [{"name": "mon", "machine_id": "id-5"}]
    assert "mon: It has left the group monitoring" in str(plan([controller(), *nodes()], remembered)["notices"])


def test_hooks_go_and_data_and_a_sites_own_services_stay(tmp_path, monkeypatch):
    done = []

    class Unit:
        exists = enabled = active = True

        def __init__(self, name):
            self.name = name

        def control(self, verb):
            done.append(f"{verb} {self.name}")

    monkeypatch.setattr(monitoring_parts, "Unit", Unit)
    monkeypatch.setattr(monitoring_parts, "reload_definitions", lambda: None)
    kept = {"etc/prometheus/alertmanager.yml", "var/log/cluster/a.log", "usr/local/libexec/railyard/prolog.d/00-health"}
    ours = {monitoring_parts.PARTS["dcgm_exporter"].mark, "usr/local/libexec/railyard/prolog.d/job-labels"}
    for path in (tmp_path / name for name in kept | ours):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    def turn_off(check_mode):
        changes = Changes()
        monitoring_parts.turn_off(list(monitoring_parts.PARTS), changes, check_mode, tmp_path)
        return changes.done

    assert turn_off(check_mode=True) == turn_off(check_mode=False)
    assert done == ["stop nvidia-dcgm-exporter", "disable nvidia-dcgm-exporter"]
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()} == kept
    assert turn_off(check_mode=False) == []
