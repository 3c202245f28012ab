"""Under low limits a job either works, or fails with words that name the limit. It neither crashes nor hangs."""

import os
import re
import shutil

from programs import BUILD, errors_of, expect, finish, run_tests, start

PROGRAM = BUILD / "tests/limits/exhaust"
TASKS = "meet window file port"
TRANSPORTS = ("auto", "tcp")


def sweep(folder, limits, command, cause, **variables):
    """Raises the limit until the job works, which it must not do at first."""
    for limit in limits:
        process = start(command.replace("LIMIT", str(limit)), folder, **variables)
        errors = process.communicate(timeout=300)[1]
        if process.returncode == 0:
            assert limit != limits[0], "the lowest limit is enough"
            return
        assert process.returncode < 128 and "signal" not in errors, f"at {limit}:\n{errors}"
        # Under the very lowest limits the loader fails, before any of Starling has run.
        assert re.search(cause, errors) or re.search("shared libraries|TLS", errors), f"at {limit}:\n{errors}"
    raise AssertionError(f"the highest limit is not enough:\n{errors}")


def test_ranks_with_few_descriptors(folder):
    command = f"mpiexec -n 4 sh -c 'ulimit -n LIMIT; exec {PROGRAM} run {TASKS} spawn'"
    for transport in TRANSPORTS:
        sweep(folder, range(4, 40), command, "`ulimit -H?n`", STARLING_TRANSPORT=transport)


def test_ranks_with_little_memory(folder):
    command = f"mpiexec -n 4 sh -c 'ulimit -v LIMIT; exec {PROGRAM} run {TASKS}'"
    for transport in TRANSPORTS:
        sweep(folder, range(6000, 100_000, 1500), command, "`ulimit -v`", STARLING_TRANSPORT=transport)


def test_mpiexec_with_few_descriptors(folder):
    command = f"sh -c 'ulimit -n LIMIT; exec mpiexec -n 4 {PROGRAM} run {TASKS} spawn'"
    sweep(folder, range(4, 45, 10), command, "4 ranks need 44 open files|`ulimit -n` is 4\\)")


def test_mpiexec_with_little_memory(folder):
    command = "sh -c 'ulimit -s 8192; ulimit -v LIMIT; exec mpiexec -n 2 echo output'"
    sweep(folder, [*range(4000, 6000, 40), *range(6000, 100_000, 500)], command, "`ulimit -v`")


def test_a_low_soft_limit_does_not_bound_the_peers(folder):
    errors_of(f"mpiexec -n 16 sh -c 'ulimit -Sn 12; exec {PROGRAM} run meet'", 0, folder, STARLING_TRANSPORT="tcp")


def test_a_call_works_once_descriptors_are_back(folder):
    for task in ("file", "port"):
        lines = finish(start(f"mpiexec -n 1 {PROGRAM} starve {task}", folder), 0)[0].splitlines()
        assert lines
        for line in lines:
            expect(line, "Too many open files (`ulimit -n` is 100)")


def test_every_failure_of_a_spawn_names_the_descriptors(folder):
    lines = start(f"mpiexec -n 1 {PROGRAM} starve spawn", folder).communicate(timeout=300)[0].splitlines()
    assert lines
    for line in lines:
        expect(line, "MPI_Comm_spawn", "`ulimit -n`")


def test_a_call_works_once_memory_is_back(folder):
    for kind in ("communicators", "datatypes", "requests"):
        output = finish(start(f"mpiexec -n 1 {PROGRAM} hoard {kind}", folder), 0)[0]
        expect(output, "there is not enough memory", "`ulimit -v`")


def test_a_failure_is_reported_with_no_heap_at_all(folder):
    for task in ("window", "port", "spawn"):
        expect(errors_of(f"mpiexec -n 2 {PROGRAM} no_heap {task}", 39, folder), "there is not enough memory")


def test_messages_that_cannot_be_kept_end_the_job(folder):
    expect(errors_of(f"mpiexec -n 2 {PROGRAM} flood", 1, folder), "rank 0: communication cannot go on: out of memory")


def test_messages_leave_the_address_space_to_the_program(folder):
    assert errors_of(f"mpiexec -n 4 {PROGRAM} share", 0, folder) == ""


def test_an_ordinary_user_with_no_home(folder):
    """The build may lie where only root can see it, so a copy is run."""
    for path in ("bin/mpiexec", "lib/libmpi_abi.so.1", "tests/limits/exhaust"):
        (folder / path).parent.mkdir(parents=True)
        shutil.copy(BUILD / path, folder / path)
    folder.chmod(0o777)
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups" if os.geteuid() == 0 else ""
    command = f"{user} bin/mpiexec -n 3 tests/limits/exhaust run {TASKS} spawn"
    for transport in TRANSPORTS:
        variables = {"HOME": "/nonexistent", "LD_LIBRARY_PATH": str(folder / "lib"), "STARLING_TRANSPORT": transport}
        assert errors_of(command, 0, folder, **variables) == ""


run_tests(globals())
