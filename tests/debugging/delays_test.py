"""A profile names the call sites, and the rank that others wait for, however the job ends."""

import json
import shutil
import unittest
from collections import Counter

from programs import SOURCES, errors_of, expect, finish, line_of, run_tests, skip_without, start

LATE_RANK = 2


def site(procedure, mark):
    return procedure, line_of("delays.c", mark)


class Profile:
    def __init__(self, folder):
        self.folder = folder
        profile = json.loads((folder / "run.json").read_text())
        self.ranks = profile["ranks"]
        self.sites = [(each["procedure"], each["location"]) for each in profile["sites"]]

    def figures(self, rank, wanted):
        """Returns calls, bytes, seconds, waiting and moving."""
        (figures,) = (rest for number, *rest in self.ranks[rank]["sites"] if self.sites[number] == wanted)
        return figures

    def worst_delay(self):
        delays = Counter()
        for entry in self.ranks:
            for delay in entry["delays"]:
                where = (self.sites[delay[key]] if key in delay else None for key in ("after", "before", "in"))
                delays[(entry["rank"], *where)] = delay["seconds"]
        return delays.most_common(1)[0][0]

    def summary(self):
        return finish(start("starling report run.json", self.folder), 0)[0]


def profile_of(folder, command, code=0, launcher="mpiexec", **variables):
    (folder / "run.json").unlink(missing_ok=True)
    errors_of(f"{launcher} {command}", code, folder, STARLING_PROFILE="run.json", **variables)
    return Profile(folder)


def test_a_chain_of_messages_leads_to_the_late_rank(folder):
    for variant, transport in (("", "auto"), ("any", "auto"), ("", "tcp")):
        profile = profile_of(folder, f"-n 3 delays chain {variant}", STARLING_TRANSPORT=transport)
        before, after = site("MPI_Barrier", "chain_start"), site("MPI_Send", "chain_send")
        assert profile.worst_delay() == (LATE_RANK, before, after, None)
        calls, size, seconds, waiting, _ = profile.figures(0, site("MPI_Recv", "chain_receive"))
        assert (calls, size) == (1, 4) and seconds / 2 < waiting <= seconds
        expect(profile.summary(), f"rank 2, between MPI_Barrier at {before[1]} and MPI_Send at {after[1]}", " in chain")


def test_a_collective_waits_for_the_late_rank(folder):
    machine = {"STARLING_OVERSUBSCRIBED": "no", "HWLOC_SYNTHETIC": "package:2 l3:1 core:3 pu:1"}
    call = site("MPI_Allreduce", "collective")
    for variables in ({}, machine, {"STARLING_TRANSPORT": "tcp"}):
        profile = profile_of(folder, "-n 5 delays collective", **variables)
        assert profile.worst_delay() == (LATE_RANK, call, call, None), variables
        assert all(profile.figures(rank, call)[3] > profile.figures(LATE_RANK, call)[3] for rank in (0, 1, 3, 4))


def test_the_message_that_ends_a_wait_for_any_names_the_late_rank(folder):
    for variant in ("waitany", "probe"):
        (folder / "done").unlink(missing_ok=True)
        profile = profile_of(folder, f"-n 3 delays manager {variant}")
        assert profile.worst_delay()[::2] == (LATE_RANK, site("MPI_Send", "result")), variant


def test_a_listening_thread_hides_no_waiting(folder):
    profile = profile_of(folder, "-n 3 delays collective_beside_thread")
    assert any(delay["seconds"] > 0.4 for delay in profile.ranks[LATE_RANK]["delays"])
    _, _, seconds, _, moving = profile.figures(0, site("MPI_Recv", "listener"))
    assert moving < seconds / 2


def test_a_rank_that_is_stuck_in_finalize_is_shown_there(folder):
    profile = profile_of(folder, "-n 3 delays doomed finalize", 1)
    check_doomed(profile)
    expect(profile.summary(), f"rank 2, in MPI_Finalize at {line_of('scenarios.h', 'finalize')}")


def test_a_program_that_a_rank_runs_has_a_file_of_its_own(folder):
    assert len(profile_of(folder, "-n 2 delays run_helper").ranks) == 2
    assert len(list(folder.glob("run.*.json"))) == 1


def test_copying_is_not_waiting(folder):
    profile = profile_of(folder, "-n 2 delays copying")
    for entry in profile.ranks:
        ((_, calls, _, _, waiting, moving),) = (each for each in entry["sites"] if each[2] > 0)
        assert calls == 6 and waiting < moving, entry


def check_doomed(profile):
    assert [entry["finalized"] for entry in profile.ranks] == [False] * 3
    assert profile.ranks[0]["point_to_point"] == [[1, 3, 12]]
    assert profile.figures(0, site("MPI_Ssend", "doomed_send"))[:2] == [3, 12]
    calls, _, seconds, waiting, _ = profile.figures(1, site("MPI_Recv", "doomed_wait"))
    assert calls == 1 and 0 < waiting <= seconds
    expect(profile.summary(), "3 ranks ended without finalising MPI")


def test_a_job_that_fails_leaves_a_profile(folder):
    for variant, code in (("abort", 3), ("kill", 137), ("deadlock", 1)):
        check_doomed(profile_of(folder, f"-n 3 delays doomed {variant}", code))


def test_a_job_that_times_out_leaves_a_profile(folder):
    profile = profile_of(folder, "--timeout 8 -n 3 delays doomed stall", 124)
    check_doomed(profile)
    assert profile.worst_delay() == (LATE_RANK, site("MPI_Barrier", "doomed_start"), None, None)


def check_sessions(profile, ranks):
    assert [entry["finalized"] for entry in profile.ranks] == [True] * ranks
    assert all(profile.figures(rank, site("MPI_Bcast", "sessions"))[:2] == [2, 8] for rank in range(ranks))


def test_sessions_alone_leave_a_profile(folder):
    check_sessions(profile_of(folder, "-n 3 delays sessions"), 3)
    check_sessions(profile_of(folder, "delays sessions", launcher=""), 1)


def test_the_last_of_two_jobs_leaves_its_profile(folder):
    check_sessions(profile_of(folder, "-n 2 sh -c 'delays ring; delays sessions'"), 2)
    profile = profile_of(folder, "-n 2 sh -c 'delays sessions; delays ring'")
    assert "MPI_Sendrecv" in profile.ranks[0]["procedures"]


def test_under_hydra(folder):
    if not shutil.which("mpiexec.hydra"):
        raise unittest.SkipTest("Hydra is missing. Run ./dev equip")
    hydra = "mpiexec.hydra -launcher fork"
    check_sessions(profile_of(folder, "-n 3 delays sessions", launcher=hydra), 3)
    for variant, code in (("abort", 3), ("deadlock", 1)):
        check_doomed(profile_of(folder, f"-n 3 delays doomed {variant}", code, hydra))


def test_fortran_has_its_own_lines(folder):
    skip_without("bin/mpifort")
    errors_of(f"mpifort -g {SOURCES}/exchange.f90 -o exchange", folder=folder)
    locations = dict(profile_of(folder, "-n 2 ./exchange").sites)
    assert all(locations[name].startswith("exchange.f90:") for name in ("MPI_Send", "MPI_Recv")), locations


run_tests(globals())
