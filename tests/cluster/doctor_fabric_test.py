"""`starling doctor` on hosts that have fabric hardware, which is the stand-in for libfabric."""

from doctor_runs import Doctor
from fabric_test import STAND_IN, WITH_ADAPTER
from jobs import on_hosts, run_tests

VERBS = f"{WITH_ADAPTER} {STAND_IN}"


def without_limits(doctor):
    """Even root may be unable to raise `ulimit -l` here, so what is found about that limit is set aside."""
    findings = doctor.report["findings"]
    return [f"{one['check']} {one['subject']}" for one in findings if one["check"] != "locked-memory"]


@on_hosts(2)
def test_the_provider_and_the_adapter_are_shown_and_used(cluster):
    doctor = Doctor(cluster, {"n1": VERBS, "n2": VERBS})
    doctor.says("transport fabric (verbs;ofi_rxm)", "mlx5_0 for 1 rank", "Links: 1 of 1 tested")
    assert without_limits(doctor) == [], doctor.output


@on_hosts(2)
def test_a_host_that_falls_to_tcp_is_named_with_its_cause(cluster):
    doctor = Doctor(cluster, {"n1": VERBS, "n2": f"{VERBS} STAND_IN_BROKEN=verbs"})
    doctor.says("much slower: cannot open a domain", "None could be tried")
    assert without_limits(doctor) == ["fallback n2", "mixed-networks n2"], doctor.output


if __name__ == "__main__":
    run_tests(globals(), at_once=2)
