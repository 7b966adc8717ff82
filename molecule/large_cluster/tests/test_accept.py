import json

from lab_cluster import lab


def test_two_slow_nodes_among_sixteen_are_named_in_three_rounds(cluster):
    cluster.site()
    cluster.grow(16)
    assert "16 of 16 nodes" in cluster.site().summary
    lab("fault", "gpu05", "slow-link")
    lab("fault", "gpu12", "slow-link")
    cluster.play("playbooks/accept.yml", ok=False, accept_skip=["storage"], accept_report_dir=str(cluster.scratch))
    report = json.loads(next(cluster.scratch.glob("accept-*.json")).read_text())
    assert report["failed_nodes"] == ["gpu05", "gpu12"]
    assert max(report["rounds"].values()) <= 3
