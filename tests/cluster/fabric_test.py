"""What a job says when hosts that have fabric hardware cannot use it. The hardware is the stand-in for libfabric."""

from pathlib import Path

from jobs import BUILD, Job, on_hosts, run_tests

WITH_ADAPTER = f"{Path(__file__).resolve().parents[1]}/fabric/with-adapter"
STAND_IN = f"env LD_LIBRARY_PATH={BUILD}/tests/fabric/stand_in/lib STAND_IN_FABRIC=verbs"


def job(cluster, first, second=None):
    """Runs two ranks on n1 and one on n2, each host behind its own words."""
    program = f"{BUILD}/tests/fabric/fabric_rank"
    return Job(cluster, f"mpiexec -host n1:2,n2 -n 2 {first} {program} : -n 1 {second or first} {program}")


@on_hosts(2)
def test_hardware_is_used_without_a_word(cluster):
    lines = job(cluster, f"{WITH_ADAPTER} {STAND_IN} STAND_IN_FABRIC=verbs,psm3").lines()
    assert lines == [f"{rank}: verbs mlx5_0" for rank in range(3)], lines


@on_hosts(2)
def test_another_mpis_interface_for_tcp_does_not_hide_the_fabric(cluster):
    """The stand-in's adapter has the address of eth0."""
    lines = job(cluster, f"{WITH_ADAPTER} {STAND_IN} OMPI_MCA_btl_tcp_if_include=eth1").lines()
    assert lines == [f"{rank}: verbs mlx5_0" for rank in range(3)], lines
    job(cluster, f"{WITH_ADAPTER} {STAND_IN} STARLING_INTERFACE=eth1").ends(0, "this job uses TCP")


@on_hosts(2)
def test_a_fall_to_tcp_is_told_once_unless_it_is_intended(cluster):
    low_limit = f"{WITH_ADAPTER} {STAND_IN} STAND_IN_LOCKED_KIB=64"
    job(cluster, low_limit).ends(
        0, "n1 has a fabric device, but this job uses TCP", "`ulimit -l`", "STARLING_FABRIC=off"
    )
    job(cluster, f"{low_limit} STARLING_FABRIC=off").ends()


@on_hosts(2)
def test_a_host_that_falls_to_tcp_alone_is_named_with_its_cause(cluster):
    working = f"{WITH_ADAPTER} {STAND_IN}"
    ended = job(cluster, working, f"{working} STAND_IN_BROKEN=verbs")
    assert ended.process.wait(120) != 0
    for part in ("on n1 uses fabric (verbs;ofi_rxm on mlx5_0)", "rank 2 on n2 uses tcp [cannot open a domain"):
        assert part in ended.errors, ended.errors


@on_hosts(2)
def test_hosts_with_different_providers_are_named(cluster):
    working = f"{WITH_ADAPTER} {STAND_IN} STAND_IN_FABRIC=verbs,psm3"
    ended = job(cluster, working, f"{working} STAND_IN_BROKEN=verbs")
    assert ended.process.wait(120) != 0
    for part in ("on n1 uses fabric (verbs", "rank 2 on n2 uses fabric (psm3 on mlx5_0) [cannot open a domain (verbs"):
        assert part in ended.errors, ended.errors


if __name__ == "__main__":
    run_tests(globals(), at_once=2)
