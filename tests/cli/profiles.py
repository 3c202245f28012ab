"""Made-up profiles, and a naive model that adds one up."""

import random
from collections import Counter, defaultdict

KINDS = ("point_to_point", "collective", "one_sided")
LISTS = ("point_to_point", "collective", "one_sided_written", "one_sided_read")
OPERATIONS = ("Send", "Recv", "Bcast", "Reduce", "Allreduce", "Barrier", "Gather", "Scatter", "Alltoall")
PROCEDURES = [f"MPI_{form}" for name in OPERATIONS for form in (name, f"I{name.lower()}")]
HOSTILE_NAMES = [
    "</script><script>window.broken = true</script>",
    '<img src=x onerror="window.broken = true">',
    "<!--<script>",
    "\"'\\ &amp; {{profile}} ${1} {} %s",
    "=1+1,@SUM(A1)",
    "\x1b[2J\r\n\x00\x7f\x9b\u2028\u202e",
    "__proto__",
    "größe 計算 🐦",
]


def rank_entry(rank, **fields):
    blank = {"rank": rank, "host": f"n{rank // 32}", "program": "./lmp", "seconds": 0, "mpi_seconds": 0}
    return blank | {"procedures": {}, "sizes": []} | {name: [] for name in LISTS} | fields


def profile_of(ranks):
    return {"format": "starling-profile", "version": 1, "starling": "0.1.0", "ranks": ranks}


def random_profile(seed, count):
    chance = random.Random(seed)

    def some(items, most):
        return sorted(chance.sample(items, chance.randint(0, min(most, len(items)))))

    def amount():
        return chance.getrandbits(chance.randint(1, 40))

    def entry(rank):
        procedures = {
            name: {"calls": 1 + amount(), "bytes": amount(), "seconds": chance.random()}
            for name in some(PROCEDURES, 12)
        }
        return rank_entry(
            rank,
            seconds=chance.uniform(4, 10),
            mpi_seconds=sum(procedure["seconds"] for procedure in procedures.values()),
            procedures=procedures,
            sizes=[[2**power // 2, 1 + amount()] for power in some(range(24), 6)],
            **{name: [[peer, 1 + amount(), amount()] for peer in some(range(count), 6)] for name in LISTS},
        )

    return profile_of([entry(rank) for rank in range(count)])


def with_sites(profile, seed, names=PROCEDURES):
    """Adds the keys about call sites, which a profile need not have."""
    chance = random.Random(seed)
    sites = [{"procedure": name, "location": f"{name}:{line}", "function": name} for name in names for line in (7, 9)]
    for entry in profile["ranks"]:
        numbers = chance.sample(range(len(sites)), 4)
        times = [(number, chance.random()) for number in numbers]
        entry["sites"] = [
            [number, 1 + number, 8, time, chance.uniform(0, time / 2), time / 2] for number, time in times
        ]
        entry["delays"] = [
            {"in": numbers[0], "seconds": chance.random()},
            {"after": 0, "before": chance.randrange(3), "seconds": chance.random()},
        ]
    return profile | {"sites": sites}


def with_trace(profile, calls, messages=()):
    """A call is (rank, site, start, duration), and a message (sender, sent, receiver, received), in microseconds."""

    def place(rank, time):
        return {"pid": rank, "tid": rank + 1, "ts": time}

    events = []
    for rank, number, time, duration in calls:
        site = profile["sites"][number]
        name = {"name": site["procedure"], "args": {"at": site["location"]}}
        events.append({"ph": "X", "dur": duration} | name | place(rank, time))
    for number, (sender, sent, receiver, received) in enumerate(messages):
        events += [
            {"ph": "s", "id": number} | place(sender, sent),
            {"ph": "f", "id": number} | place(receiver, received),
        ]
    return {"traceEvents": events} | profile


def hostile_profile():
    procedure = {"calls": 1, "bytes": 8, "seconds": 0.5}
    busy = {"seconds": 1, "mpi_seconds": 0.5, "point_to_point": [[0, 1, 8]]}
    ranks = [
        rank_entry(rank, host=name, program=name, procedures={name: procedure}, **busy)
        for rank, name in enumerate(HOSTILE_NAMES)
    ]
    profile = with_sites(profile_of(ranks), 0, HOSTILE_NAMES) | {"starling": HOSTILE_NAMES[0]}
    return with_trace(profile, [(rank, 2 * rank, 0, 10) for rank in range(len(ranks))])


def gpu_profile():
    """A quarter of its bytes are in GPU buffers."""
    plain = {"calls": 1, "bytes": 1024, "seconds": 0.25}
    first = {"MPI_Send": plain | {"device_bytes": 768}, "MPI_Bcast": plain}
    return profile_of([rank_entry(0, procedures=first), rank_entry(1, procedures={"MPI_Send": plain})])


def printable(name):
    controls = {*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)}
    return "".join(f"\\u{ord(letter):04x}" if ord(letter) in controls else letter for letter in name)


def bytes_text(amount):
    power = max(amount.bit_length() - 1, 0) // 10
    amount /= 1024**power
    return f"{amount:.{3 if amount < 999.5 else 4}g} {('B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB')[power]}"


def matrix(profile, kind):
    """{(from, to): {"messages": ..., "bytes": ...}}, in order."""
    pairs = defaultdict(Counter)
    for entry in profile["ranks"]:
        for name in (name for name in LISTS if name.startswith(kind)):
            for peer, messages, size in entry[name]:
                ends = (peer, entry["rank"]) if name == "one_sided_read" else (entry["rank"], peer)
                pairs[ends].update(messages=messages, bytes=size)
    return dict(sorted(pairs.items()))


def procedures(profile):
    """[(name, totals)], the costliest first."""
    totals = defaultdict(Counter)
    for entry in profile["ranks"]:
        for name, figures in entry["procedures"].items():
            totals[name].update(figures)
    return sorted(totals.items(), key=lambda item: (-item[1]["seconds"], item[0]))


def site_text(profile, number):
    site = profile["sites"][number]
    return printable(f"{site['procedure']} at {site['location']}")


def sites(profile):
    """[(site, totals)], the costliest first."""
    totals = defaultdict(Counter)
    for entry in profile["ranks"]:
        for number, calls, _, seconds, waiting, _ in entry.get("sites", []):
            totals[number].update(calls=calls, seconds=seconds, waiting=waiting)
    return sorted(totals.items(), key=lambda item: -item[1]["seconds"])


def delays(profile):
    """[(where, {late rank: seconds})], the longest first."""
    totals = defaultdict(Counter)
    for entry in profile["ranks"]:
        for delay in entry.get("delays", []):
            names = [site_text(profile, delay[key]) for key in ("in", "after", "before") if key in delay]
            where = f"in {names[0]}" if "in" in delay else f"between {names[0]} and {names[1]}"
            totals[where][entry["rank"]] += delay["seconds"]
    return sorted(totals.items(), key=lambda item: -item[1].total())


def sizes(profile):
    totals = Counter()
    for entry in profile["ranks"]:
        totals.update(dict(entry["sizes"]))
    return sorted(totals.items())
