from plugins.module_utils.slurm import versions


def test_this_is_the_newest_release_that_railyard_claims(cluster):
    assert versions.release_of(cluster.root("ctl", "slurmctld -V")) == versions.NEWEST
