"""Checks a trace against the Trace Event Format, and against what Perfetto's reader of it needs."""

import bisect
import json
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

KEYS = {
    "M": {"name", "pid", "tid", "args"},
    "X": {"name", "pid", "tid", "ts", "dur", "args"},
    "s": {"name", "cat", "id", "pid", "tid", "ts", "args"},
    "f": {"name", "cat", "id", "pid", "tid", "ts", "bp"},
    "i": {"name", "pid", "tid", "ts", "s"},
}


class Trace:
    """`calls` is by (pid, tid). Each of `messages` is its arguments, the call that sent it and the one that took it."""

    def __init__(self, path):
        self.whole = json.loads(Path(path).read_text(), parse_float=Decimal)
        assert next(iter(self.whole)) == "traceEvents"
        self.events = defaultdict(list)
        for event in self.whole["traceEvents"]:
            assert set(event) == KEYS[event["ph"]] | {"ph"} and event.get("ts", 0) >= 0, event
            self.events[event["ph"]].append(event)

        self.calls = defaultdict(list)
        for call in sorted(self.events["X"], key=lambda call: (call["ts"], -call["dur"])):
            self.calls[call["pid"], call["tid"]].append(call)
        assert len({tid for _, tid in self.calls} - {0}) == len(self.calls)
        for calls in self.calls.values():
            check_nesting(calls)

        starts = {event["id"]: event for event in self.events["s"]}
        assert sorted(starts) == sorted(event["id"] for event in self.events["f"])
        assert len(starts) == len(self.events["s"])
        self.messages = []
        for end in self.events["f"]:
            start = starts[end["id"]]
            assert start["ts"] < end["ts"] and (start["cat"], start["name"], "e") == (
                end["cat"],
                end["name"],
                end["bp"],
            )
            self.messages.append((start["args"], self.call_around(start), self.call_around(end)))

    def call_around(self, event):
        calls = self.calls[event["pid"], event["tid"]]
        call = calls[bisect.bisect(calls, event["ts"], key=lambda call: call["ts"]) - 1]
        assert call["ts"] < event["ts"] < call["ts"] + call["dur"], (event, call)
        return call


def check_nesting(calls):
    open_until = []
    for call in calls:
        while open_until and open_until[-1] <= call["ts"]:
            open_until.pop()
        assert call["dur"] >= 0 and all(call["ts"] + call["dur"] <= end for end in open_until), call
        open_until.append(call["ts"] + call["dur"])
