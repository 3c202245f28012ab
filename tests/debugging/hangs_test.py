"""Deadlocks, mismatched collectives and `starling status`.

They run under Starling's mpiexec on this host, unless TEST_LAUNCHER has another launcher's command and options.
"""

import os
import re
import signal
import socket
import time
from functools import partial
from pathlib import Path

from programs import BUILD, DEADLINE, errors_of, expect, finish, line_of, run_tests, start, wait_until

LAUNCHER = os.environ.get("TEST_LAUNCHER", "mpiexec")
OWN_LAUNCHER = LAUNCHER == "mpiexec"

RECEIVE = f"in MPI_Recv at {line_of('hangs.c', 'receive')}"
DEADLOCK = "starling: deadlock: every rank is waiting, and no message is on its way.\n"
WARNING = "warning: every rank has been waiting"

# How long a test watches for a report that must not come. A deadlock is looked for after half a second.
QUIET_SECONDS = 3


def for_own_launcher(test):
    """Under another launcher, the test is left out."""
    return test if OWN_LAUNCHER else None


def launch(ranks, arguments, folder=None, **variables):
    """Some launchers pass no variables to other hosts, and every other one would not find the program."""
    assignments = " ".join(f"'{name}={value}'" for name, value in variables.items())
    return start(f"{LAUNCHER} -n {ranks} env {assignments} {BUILD}/tests/debugging/hangs {arguments}", folder)


def failure_of(job):
    """Returns what Starling has printed. `srun --mpi=pmi2` passes on no exit code, and other launchers add lines."""
    errors = job.communicate(timeout=DEADLINE)[1]
    assert job.returncode in ({1, 137, 143} if "pmi2" in LAUNCHER else {1}), f"exit code {job.returncode}\n{errors}"
    return errors if OWN_LAUNCHER else errors[errors.index("starling: ") :]


def deadlock(arguments, ranks=2, **variables):
    errors = failure_of(launch(ranks, arguments, **variables))
    assert errors.startswith(DEADLOCK), errors
    assert errors.count(DEADLOCK) == 1, errors
    return errors


def status_of(job, processes):
    """Under another launcher a job goes by its first rank on this host."""
    return finish(start(f"starling status {job.pid if OWN_LAUNCHER else processes[0]}"), 0)[0]


def processes_of(job, ranks):
    lines = sorted(job.stdout.readline().split() for _ in range(ranks))
    return [int(words[3]) for words in lines]


def wait_for_state(process, state):
    """The state is a letter, as `ps` shows it."""
    wait_until(lambda: f") {state} " in Path(f"/proc/{process}/stat").read_text(), f"{process} to be in state {state}")


def wait_for_text(file, text):
    wait_until(lambda: file.exists() and text in file.read_text(), repr(text))


def wait_for_status(job, processes, *parts):
    """A rank may not have reached its state yet, so this asks again."""

    def status():
        answer = status_of(job, processes)
        return all(part in answer for part in parts) and answer

    return wait_until(status, f"a status with {parts}")


def stop(job):
    assert job.poll() is None
    job.terminate()
    errors = job.communicate(timeout=DEADLINE)[1]
    assert job.returncode == -signal.SIGTERM or not OWN_LAUNCHER, errors
    return errors


def expect_to_stay_alive(job):
    time.sleep(QUIET_SECONDS)
    return stop(job)


def test_a_long_wait_that_may_yet_end_gets_one_warning(folder):
    logs = [folder / "late_thread", folder / "generalized_with_thread"]
    jobs = [launch(2, f"{log.name} go 2>{log}", folder, STARLING_IDLE_WARNING="1") for log in logs]
    for log in logs:
        wait_for_text(log, WARNING)
    time.sleep(QUIET_SECONDS)
    (folder / "go").touch()
    for job, log in zip(jobs, logs, strict=True):
        finish(job, 0)
        errors = log.read_text()
        assert errors.count("starling:") == 1, errors
        expect(errors, "The job goes on")


def test_a_short_wait_gets_no_warning(folder):
    job = launch(2, "late_thread go", folder)
    for process in processes_of(job, 2):
        wait_for_state(process, "S")
    time.sleep(QUIET_SECONDS)
    (folder / "go").touch()
    assert finish(job, 0)[1] == ""


def test_a_port_keeps_the_job_alive(folder):
    job = launch(2, "open_ended port 2>log", folder, STARLING_IDLE_WARNING="1")
    wait_for_text(folder / "log", WARNING)
    expect_to_stay_alive(job)
    expect((folder / "log").read_text(), "in MPI_Comm_accept")


def test_a_generalized_request_keeps_the_job_alive(_):
    job = launch(2, "open_ended")
    wait_for_status(job, processes_of(job, 2), "ranks 0-1: ", "waiting for MPI_Grequest_complete")
    assert DEADLOCK not in expect_to_stay_alive(job)


def test_a_stopped_rank_is_no_deadlock(folder):
    job = launch(2, "relay go", folder)
    stopped = processes_of(job, 2)[1]
    wait_for_state(stopped, "S")
    time.sleep(0.7)  # The rank reports that it is blocked after half a second asleep.
    os.kill(stopped, signal.SIGSTOP)
    wait_for_state(stopped, "T")
    (folder / "go").touch()
    time.sleep(QUIET_SECONDS)
    os.kill(stopped, signal.SIGCONT)
    assert finish(job, 0)[1] == ""


def test_a_wrong_tag_on_every_transport(_):
    for transport in ("auto", "tcp"):
        expect(
            deadlock("wrong_tag", STARLING_TRANSPORT=transport),
            f"  rank 0: in MPI_Finalize at {line_of('scenarios.h', 'finalize')}, waiting for the others",
            f"  rank 1: {RECEIVE}, waiting for a message from rank 0 with tag 7 on MPI_COMM_WORLD\n"
            "      unreceived: a message from rank 0 with tag 8 on MPI_COMM_WORLD (4 bytes)\n",
        )


def test_ranks_are_the_worlds_and_names_stay_text(_):
    expect(
        deadlock("wrong_communicator", 3),
        'waiting for a message from rank 0 (2 in the communicator) with tag 7 on "back\\u001bwards"',
        "unreceived: a message from rank 0 with tag 7 on MPI_COMM_WORLD",
    )


def test_an_unnamed_communicator_is_called_by_its_origin(_):
    origin = f"the communicator from MPI_Comm_dup at {line_of('hangs.c', 'dup')}"
    expect(deadlock("unnamed_communicator"), f"waiting for a message from rank 1 with tag 7 on {origin}\n")


def test_the_librarys_own_traffic_is_not_shown(_):
    window = f"the window from MPI_Win_create at {line_of('hangs.c', 'window')}"
    for call, reason in {
        "MPI_Win_fence": f"the others to join the call on {window}",
        "MPI_Win_wait": f"rank 0 on {window}\n      and for rank 1 on {window}\n",
        "MPI_Comm_split_type": "the others to join the call on MPI_COMM_WORLD",
        "MPI_Intercomm_create": "the remote leader, rank 1, with tag 9 on MPI_COMM_WORLD\n",
        "MPI_File_write_all": "the others to join the access to the file from MPI_File_open at hangs.c:",
        "MPI_Buffer_flush": "rank 1 to receive its buffered message with tag 4\n",
        "MPI_File_open": "the others to join the call",
    }.items():
        errors = deadlock(f"own_traffic {call}")
        expect(errors, f"rank 0: in {call} at", f"waiting for {reason}")
        unreceived = [line for line in re.findall("unreceived: (.*)", errors) if "with tag 4 " not in line]
        assert unreceived == ["partition 1 of a partitioned send from rank 0 (4 bytes)"], errors
        assert set(re.findall(r"tag (\S+)", errors)) <= {"4", "7", "9"}, errors


def test_ranks_in_one_state_are_folded(_):
    expect(
        deadlock("ring", 12),
        f"  ranks 0-11 (each as r): {RECEIVE}, waiting for a message from rank r+1 with tag 3 on MPI_COMM_WORLD\n"
        f"      stack: receive at {line_of('hangs.c', 'receive')}\n"
        f"             ring at {line_of('hangs.c', 'ring')}\n",
    )
    expect(
        deadlock("absentee", 9),
        f"  ranks 0-4, 6-8: in MPI_Allreduce at {line_of('hangs.c', 'allreduce')}, waiting for the others to join "
        "MPI_Allreduce with MPI_MAX on MPI_COMM_WORLD\n",
        f"  rank 5: {RECEIVE}, waiting for a message from any rank with any tag",
    )


def test_sends_requests_and_locks(_):
    expect(
        deadlock("long_sends"),
        "waiting for rank 1 to receive its message with tag 5 on MPI_COMM_WORLD (1,048,576 bytes)",
    )
    errors = deadlock("many_requests")
    assert re.findall(r"from rank 1 with tag (\d)", errors) == ["0", "2", "3", "4"], errors
    expect(errors, "in MPI_Waitall", "and for 1 more")
    # Another host's lock is asked for by a message.
    reason = "the lock of rank 0" if OWN_LAUNCHER else "rank 0\n"
    expect(deadlock("held_lock"), "rank 1: in MPI_Win_lock", f"waiting for {reason}")


def test_a_rank_may_outstay_the_others_but_not_wait_for_them(_):
    assert finish(launch(4, "outstay"), 0)[1] == ""
    expect(deadlock("outstay waits", 4), "  ranks 0-2: exited\n  rank 3: in MPI_Recv")


def test_what_a_program_does_after_finalizing_is_left_alone(folder):
    # libpmix's own thread and descriptors last until the process exits.
    uses_pmix = "pmix" in LAUNCHER or "openmpi" in LAUNCHER
    for arguments in (f"unclosed_file {folder}/result", *(() if uses_pmix else ("end_thread", "reused_descriptors"))):
        assert finish(launch(3, arguments), 0)[1] == ""


def test_a_status_gives_no_rank_a_child(folder):
    job = launch(2, f"own_child {folder}/go")
    wait_for_status(job, processes_of(job, 2), "stack: wait")
    (folder / "go").touch()
    assert finish(job, 0)[1] == ""


def test_threads_that_all_wait(_):
    expect(deadlock("all_threads"), "with tag 4", "with tag 9", f"another thread is {RECEIVE}")
    expect(deadlock("ring", STARLING_PROGRESS_THREAD="1"), f"rank 0: {RECEIVE}")


@for_own_launcher
def test_a_job_of_one_needs_no_launcher(_):
    expect(errors_of("hangs ring", 1), f"starling: rank 0: deadlock {RECEIVE}")


def test_a_job_can_be_kept_for_a_debugger(folder):
    job = launch(2, "ring 2>log", folder, STARLING_ON_DEADLOCK="wait")
    wait_for_text(folder / "log", DEADLOCK)
    expect_to_stay_alive(job)
    errors = (folder / "log").read_text()
    assert errors.count(DEADLOCK) == 1, errors
    assert re.search(r"rank 0: process \d+ on \S+, in MPI_Recv", errors), errors


@for_own_launcher
def test_bad_settings_are_refused(_):
    expect(errors_of("mpiexec hangs ring", 13, STARLING_ON_DEADLOCK="x"), "must be one of: end, wait")
    expect(errors_of("mpiexec hangs ring", 13, STARLING_IDLE_WARNING="-1"), "must be a positive whole number")


def test_mismatched_collectives(_):
    both_roots = ("rank 0 called MPI_Bcast with root 0", "rank 1 called MPI_Bcast with root 1")
    for arguments, parts in {
        "calls": ("on MPI_COMM_WORLD", "rank 0 called MPI_Bcast with root 0", "rank 1 called MPI_Barrier"),
        "extra_barrier": ("rank 0 called MPI_Barrier", "rank 1 called MPI_Finalize"),
        "senders": ("rank 0 called MPI_Ibcast with root 0", "rank 1 called MPI_Ireduce with root 0 and MPI_SUM"),
        "roots": both_roots,
        "roots often": both_roots,
        "roots freed": both_roots,
        "operations": ("rank 0 called MPI_Iallreduce with MPI_SUM", "rank 1 called MPI_Iallreduce with MPI_MAX"),
    }.items():
        expect(failure_of(launch(2, arguments)), "mismatched collectives", *parts)
    expect(deadlock("no_root"), "to join MPI_Bcast with root 1", "to join MPI_Bcast with root 0")


@for_own_launcher
def test_mistakes_in_collectives_that_need_no_messages(_):
    for scenario, parts in {
        "calls": ("rank 0 called MPI_Bcast with root 0", "rank 1 called MPI_Barrier"),
        "silent_calls": ("rank 0 called MPI_Bcast with root 1", "rank 1 called MPI_Barrier"),
        "late_call": ("rank 0 called MPI_Bcast with root 1", "rank 1 called MPI_Barrier"),
        "extra_barrier": ("rank 0 called MPI_Barrier", "rank 1 called MPI_Finalize"),
        "forms": ("rank 0 called MPI_Ibarrier", "rank 1 called MPI_Barrier"),
        "operations": ("rank 0 called MPI_Iallreduce with MPI_SUM", "rank 1 called MPI_Iallreduce with MPI_MAX"),
        "many_roots": ("rank 0 called MPI_Bcast with root 0", "rank 1 called MPI_Bcast with root 1"),
        "last_roots": ("rank 0 called MPI_Bcast with root 0", "rank 1 called MPI_Bcast with root 1"),
    }.items():
        for mode in ("no", "yes"):
            errors = errors_of(f"mpiexec -n 2 hangs {scenario} warm", 1, STARLING_OVERSUBSCRIBED=mode)
            expect(errors, "mismatched collectives", *parts)
    for ranks, mode in ((6, "yes"), (4, "no")):
        errors = deadlock("straggler warm", ranks, STARLING_OVERSUBSCRIBED=mode, HWLOC_SYNTHETIC="l3:1 core:4 pu:1")
        expect(errors, "to join MPI_Barrier on MPI_COMM_WORLD, next for rank 3\n")


@for_own_launcher
def test_amounts_of_which_only_one_needs_messages(_):
    for variant in ("warm", "sixteenth"):
        errors = errors_of(f"mpiexec -n 2 hangs amounts {variant}", 1 if len(os.sched_getaffinity(0)) > 1 else 15)
        expect(errors, "MPI_Allreduce", "amount of data")


def test_status_shows_each_rank_and_does_not_disturb_it(folder):
    job = launch(6, f"variety {folder}/go")
    processes = processes_of(job, 6)
    expect(
        wait_for_status(job, processes, "polling", "stopped", "ranks 3-5"),
        ": 6 ranks, for 0:0",
        f"rank 0: process {processes[0]} on {socket.gethostname()}, running, and not waiting in MPI\n      stack: ",
        f"await_file at {line_of('hangs.c', 'await')}\n",
        f"polling with MPI_Iprobe at {line_of('hangs.c', 'poll')}, waiting for a message from rank 0 with tag 0 on",
        "stopped by a signal or a debugger\n",
        f"  ranks 3-5: {RECEIVE}, waiting for a message from rank 0 with tag 0",
    )
    assert finish(start("starling status"), 0)[0].count(f"{folder}/go\n") == 1
    (folder / "go").touch()
    os.kill(processes[2], signal.SIGCONT)
    assert finish(job, 0)[1] == ""
    expect(errors_of(f"starling status {job.pid}", 1), "you have no job")


def first_status(ranks, arguments):
    """Returns nothing if the machine was too busy for every rank to be read in time."""
    job = launch(ranks, arguments)
    status = status_of(job, processes_of(job, ranks))
    stop(job)
    return None if "no answer" in status or "took too long" in status else status


def test_the_first_status_shows_what_slow_ranks_poll_for(_):
    for microseconds in (10_000, 1_000_000_000):
        status = wait_until(partial(first_status, 6, f"slow_polls {microseconds}"), "a status from every rank")
        entries = re.split(r"\n  (?=rank)", status)[1:]
        calls = ("Test", "Testall", "Testany", "Iprobe", "Parrived", "Win_test")
        for rank, (call, entry) in enumerate(zip(calls, entries, strict=True)):
            wanted = (
                "rank 5 on the window" if call == "Win_test" else "a message from rank 5 with tag 7 on MPI_COMM_WORLD"
            )
            unreceived = f"unreceived: a message from rank {(rank - 1) % 6} with tag 8"
            expect(entry, f"polling with MPI_{call}", unreceived, "slow_polls at hangs.c:")
            # A rank that answers by itself gives only the probe that it is in.
            assert f"waiting for {wanted}" in entry or "from rank 4 with tag 6" in entry, entry
    expect(status, "and with MPI_Iprobe, waiting for a message from rank 4 with tag 6")
    expect(status, f"slow_polls at {line_of('hangs.c', 'nap')}")


def test_the_checker_releases_held_sends_and_folds_findings(_):
    # On a busy machine a rank may give up holding its send before the deadlock has been proved.
    for _attempt in range(5):
        errors = finish(launch(4, "careless", STARLING_CHECK="1"), 0)[1]
        if "for ever" in errors:
            break
    expect(errors, "every rank waits for ever:\n  ranks 0-3 (each as r): in MPI_Send")
    assert errors.count("never freed") == 1, errors
    assert errors.endswith("starling: check: 2 findings\n"), errors


@for_own_launcher
def test_a_timeout_prints_the_status(folder):
    # On a busy machine the ranks may not reach their states in time, so the timeout grows until they do.
    for seconds in (2, 4, 8, 16, 32, 64):
        errors = errors_of(f"mpiexec --timeout {seconds} -n 5 hangs variety {folder}/never", 124)
        parts = (f"past its --timeout of {seconds} s\n  rank 0: ", f"ranks 3-4: {RECEIVE}")
        if all(part in errors for part in parts):
            break
    expect(errors, *parts)


@for_own_launcher
def test_a_death_names_the_host(_):
    expect(errors_of("mpiexec -n 2 hangs crash", 137), f"rank 1 on {socket.gethostname()} was killed by signal 9")


@for_own_launcher
def test_a_deadlock_after_a_death_names_the_dead_and_the_cure(_):
    errors = errors_of("mpiexec --with-ft ulfm -n 4 hangs bereaved", 1)
    expect(
        errors, DEADLOCK, "  rank 1: dead\n", f"ranks 2-3: {RECEIVE}", "The job has lost rank 1.", "MPIX_Comm_revoke"
    )


@for_own_launcher
def test_a_job_that_is_recovering_is_left_alone(folder):
    job = start(f"mpiexec --with-ft ulfm -n 4 hangs bereaved {folder}/go")
    wait_for_status(job, processes_of(job, 4), "rank 1: dead\n", f"ranks 2-3: {RECEIVE}")
    time.sleep(QUIET_SECONDS)
    (folder / "go").touch()
    assert finish(job, 0)[1].count("\n") == 1


run_tests({name: value for name, value in globals().items() if value})
