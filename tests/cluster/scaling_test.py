"""Checks the formulas of docs/scaling.md at sizes that one machine can run, and prints what it measured."""

import re
import signal
import struct
from collections import Counter
from pathlib import Path

from jobs import Job, on_hosts, run_tests, status_of

GREETING = b"\n\x01starling daemon\x01\n"
HEADER = Path(__file__).parents[2] / "src/launcher/events/tree_message.hpp"
KINDS = re.findall(r"^    (\w+),", HEADER.read_text(), re.MULTILINE)

# Stands in for ssh. It runs the daemon on the same host, and records what passes each way.
RECORDER = 'tee "$RECORDS/$1.down" | sh -c "$2" | tee "$RECORDS/$1.up"'


def frames(record):
    """Yields the kind, subject and size of each frame in the record."""
    rest = memoryview(record.read_bytes().removeprefix(GREETING))
    while rest:
        kind, subject, *_, size = struct.unpack_from(">8i", rest)
        yield KINDS[kind], subject, size
        rest = rest[32 + size + 1 :]


@on_hosts(1)
def test_messages_in_the_tree(cluster):
    (cluster.folder / "recorder").write_text(RECORDER)
    for fan_out, depth, each in ((2, 2, 2), (2, 3, 2), (3, 3, 1)):
        depths = [level for level in range(1, depth + 1) for _ in range(fan_out**level)]
        hosts = ",".join(["n1"] + [f"h{number}" for number in range(len(depths))])
        options = f"--launcher-exec 'sh {cluster.folder}/recorder' --fan-out {fan_out} -ppn {each} -host {hosts}"
        job = Job(cluster, f"RECORDS=$PWD mpiexec {options} cluster_rank").ends()
        edges = [list(frames(up)) + list(frames(up.with_suffix(".down"))) for up in job.folder.glob("*.up")]
        counts = Counter(kind for edge in edges for kind, _, _ in edge)
        ranks = each * (len(depths) + 1)
        print(f"{len(depths) + 1} hosts, {ranks} ranks, fan-out {fan_out}: {dict(counts)}")

        assert counts["hello"] == counts["description"] == counts["finished"] == len(depths)
        assert counts["prepared"] == counts["start"] == sum(depths)
        assert counts["initialized"] == counts["finalized"] == counts["exited"] == each * sum(depths)
        assert counts["rank_state"] >= counts["finalized"]
        assert 0 < counts["card"] <= counts["look_up"]
        for edge in edges:
            assert max(Counter(rank for kind, rank, _ in edge if kind == "card").values(), default=0) <= 1
        # A host needs the cards of its neighbours in the ring and in MPI_Finalize's barrier. Each card goes at most
        # up the tree and down again.
        assert counts["card"] <= (len(depths) + 1) * (2 + len(depths).bit_length()) * 2 * depth


def kibibytes(process):
    """The proportional set size without mapped files, whose share depends on what else the machine runs."""
    sizes = dict(line.split()[:2] for line in Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()[1:])
    return int(sizes["Pss_Anon:"]) + int(sizes["Pss_Shmem:"])


@on_hosts(4)
def test_memory_of_ranks_and_daemons(cluster):
    means = []
    for each in (2, 8, 32):
        job = Job(cluster, f"exec mpiexec -host n1,n2,n3,n4 -ppn {each} cluster_rank rest")
        ranks = job.ranks(4 * each)
        means.append(sum(map(kibibytes, ranks)) // len(ranks))
        subreaper = int(status_of(ranks[-1], "PPid"))
        daemon = kibibytes(subreaper) + kibibytes(int(status_of(subreaper, "PPid")))
        print(
            f"{len(ranks)} ranks on 4 hosts: {means[-1]} KiB for each rank, {daemon} KiB for a daemon and its subreaper"
        )
        assert daemon < 2048
        job.process.terminate()
        job.ends(-signal.SIGTERM)
    assert max(means) < 1024
    assert means[-1] < means[0] + 128


if __name__ == "__main__":
    run_tests(globals(), at_once=1)
