"""`starling doctor` finds the faults that are planted among the test hosts, and no others."""

from doctor_runs import Doctor, after, run_on
from jobs import on_hosts, run_tests


def test_healthy_hosts(cluster):
    doctor = Doctor(cluster).finds().says("Hosts n[1-3]", "eth0 (10.77.0.0/24", ", shared)", "Nothing is wrong.")
    ends = [link[end] for link in doctor.report["links"] for end in ("first", "second")]
    assert len(ends) == 6, ends
    assert all(end["latency"] > 0 and end["bandwidth"] > 0 and end["interface"] == "eth0" for end in ends), ends


def test_a_slow_link_and_a_low_limit(cluster):
    run_on(cluster["n3"], "tc qdisc add dev eth0 root tbf rate 2mbit burst 4k latency 2s")
    doctor = Doctor(cluster, {"n2": after("ulimit -l 64")})
    doctor.finds("fault slow-link n3", "fault locked-memory n2").says("n3 sends", "`ulimit -l` is 64 KiB", "memlock")


def test_a_wrong_interface_and_a_folder_that_is_not_shared(cluster):
    doctor = Doctor(cluster, {"n2": "env STARLING_INTERFACE=eth1", "n3": after("cd /dev/shm")})
    doctor.finds("fault interface n2", "warning folder n3").says("n2: ranks use eth1", "(tmpfs, not shared)")


def test_the_other_hosts_are_tested_when_one_has_no_network(cluster):
    doctor = Doctor(cluster, {"n1": "env STARLING_INTERFACE=ib0"}).finds("fault no-network n1")
    assert [link["hosts"] for link in doctor.report["links"]] == [{"first": 1, "second": 2}]


@on_hosts(2, ipv6=True)
def test_an_address_that_every_host_has(cluster):
    doctor = Doctor(cluster, STARLING_INTERFACE="docker0").finds("fault interface n[1-2]", "fault dead-link n1 - n2")
    doctor.says("this host has that address too")


@on_hosts(2)
def test_a_link_that_never_answers(cluster):
    cluster.cut("n2", "eth1")
    Doctor(cluster, options="--timeout 6", STARLING_INTERFACE="eth1").finds("fault dead-link n1 - n2")


def filter_output(host, rule):
    """Applies a rule of nftables to what the host sends, except for ssh's replies."""
    chain = f"chain out {{ type filter hook output priority 0; tcp sport != 22 {rule}; }}"
    run_on(host, f"nft 'table inet planted {{ {chain}; }}'")


@on_hosts(2)
def test_a_link_that_drops_long_packets(cluster):
    filter_output(cluster["n2"], "meta length > 1200 drop")
    doctor = Doctor(cluster, options="--timeout 10").finds("fault dead-link n1 - n2")
    doctor.says("as when MTUs differ")


@on_hosts(2)
def test_a_link_that_corrupts_data(cluster):
    # A virtual link verifies no checksum. Only packets that are full of a long message's data are this long.
    filter_output(cluster["n2"], "meta length > 60000 @th,1600,8 set 0x55")
    Doctor(cluster).finds("fault wrong-data n1 - n2")


@on_hosts(2)
def test_a_host_behind_a_firewall_is_named_and_describes_itself(cluster):
    filter_output(cluster["n2"], "drop")
    # On a busy machine rank 0 could otherwise end the job before n2 has printed.
    hosts = {
        "n1": """sh -c '"$@"; code=$?; until [ -e printed ]; do sleep 0.1; done; exit $code' -""",
        "n2": """sh -c '"$@"; touch printed' -""",
    }
    doctor = Doctor(cluster, hosts, options="--timeout 2").finds("fault silent-host n2")
    doctor.says("Host n1", "no answer from n2", "Host n2", "This host is on its own")


if __name__ == "__main__":
    run_tests(globals(), at_once=5)
