"""The traces of programs whose calls and messages are known."""

import json
from collections import Counter

from programs import errors_of, expect, finish, line_of, run_tests, start
from traces import Trace


def trace_of(folder, command, code=0, **variables):
    errors_of(f"mpiexec --trace trace.json {command}", code, folder, **variables)
    return Trace(folder / "trace.json")


def routes(trace):
    return Counter((sender["pid"], receiver["pid"], message["tag"]) for message, sender, receiver in trace.messages)


def test_every_call_and_message_is_there(folder):
    trace = trace_of(folder, "--profile run.json -n 4 traffic messages")
    assert routes(trace) == {
        (rank, (rank + 1) % 4, tag): count for rank in range(4) for tag, count in enumerate((1, 3, 1))
    }
    ends = {(sender["name"], receiver["name"]) for _, sender, receiver in trace.messages}
    assert ends == {("MPI_Send", "MPI_Wait"), ("MPI_Startall", "MPI_Waitall"), ("MPI_Sendrecv", "MPI_Sendrecv")}
    for entry in json.loads((folder / "run.json").read_text())["ranks"]:
        traced = Counter(call["name"] for call in trace.events["X"] if call["pid"] == entry["rank"])
        assert traced == {name: each["calls"] for name, each in entry["procedures"].items()}
    summaries = [finish(start(f"starling report {name}.json", folder), 0) for name in ("run", "trace")]
    assert summaries[0] == summaries[1]


def test_arrows_survive_pauses_and_the_order_of_completion(folder):
    trace = trace_of(folder, "-n 2 delays numbered")
    by_arrival = sorted(trace.messages, key=lambda message: message[2]["ts"])
    assert [message["bytes"] for message, _, _ in by_arrival] == [7, 6, 5, 4]


def test_each_thread_has_a_track(folder):
    trace = trace_of(folder, "-n 3 delays threads")
    assert Counter(rank for rank, _ in trace.calls) == {0: 2, 1: 2, 2: 2}
    assert routes(trace) == {(rank, (rank + 1) % 3, tag): 50 for rank in range(3) for tag in (0, 1)}


def test_the_size_is_bounded(folder):
    errors = errors_of("mpiexec --trace trace.json -n 2 delays ring long", 0, folder, STARLING_TRACE_LIMIT="1")
    expect(errors, "the trace reached its limit on 2 of 2 ranks")
    assert 1 << 19 < (folder / "trace.json").stat().st_size < 1 << 20
    trace = Trace(folder / "trace.json")
    assert len(trace.events["i"]) == 2 and len(trace.messages) > 2000
    assert trace.whole["ranks"][0]["procedures"]["MPI_Sendrecv"]["calls"] == 20000


def test_a_deadlock_ends_with_the_calls_that_never_returned(folder):
    trace = trace_of(folder, "-n 3 delays doomed deadlock", 1)
    assert [calls[-1]["args"]["at"] for calls in trace.calls.values()] == [line_of("delays.c", "doomed_wait")] * 3


def test_a_file_that_cannot_be_written_is_refused_at_once(folder):
    errors = errors_of("mpiexec -n 2 delays ring", 16, folder, STARLING_TRACE="none/trace.json")
    expect(errors, "cannot write the trace to", "No such file")


run_tests(globals())
