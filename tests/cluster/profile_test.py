"""Profiles and traces of jobs on several hosts."""

import json
import sys
from pathlib import Path

from jobs import BUILD, Job, run_tests

sys.path.append(str(Path(__file__).parent.parent / "debugging"))
from traces import Trace

SKEWED = (
    f"""SKEW_SECONDS=$((STARLING_RANK / 2 * -7)) LD_PRELOAD={BUILD}/tests/debugging/libskewed_clock.so exec "$@" """
)


def test_the_clocks_of_hosts_are_aligned(cluster):
    """Each host's clocks are 7 s behind the previous host's. An arrow that ran backwards would be left out."""
    options = "--trace trace.json -host n1:2,n2:2,n3:2 -genv ASAN_OPTIONS verify_asan_link_order=0"
    job = Job(cluster, f'mpiexec {options} sh -c "$1" sh delays ring', SKEWED).ends()
    trace = Trace(job.folder / "trace.json")
    assert len(trace.messages) > 0.9 * 6 * 50
    assert {sender["pid"] for _, sender, _ in trace.messages} == set(range(6))


def test_a_failed_job_leaves_a_profile_of_every_host(cluster):
    for variant, code, words in (("abort", 3, "MPI_Abort"), ("deadlock", 1, "deadlock")):
        job = Job(cluster, f"mpiexec --profile run.json --fan-out 1 -host n2,n1,n3 delays doomed {variant}")
        job.ends(code, words)
        ranks = json.loads((job.folder / "run.json").read_text())["ranks"]
        assert [entry["host"] for entry in ranks] == ["n2", "n1", "n3"]
        assert ranks[2]["delays"], ranks[2]


run_tests(globals(), at_once=2)
