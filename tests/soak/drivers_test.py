"""The drivers notice what they are there for. A script stands in for mpiexec, and misbehaves."""

import sys

from programs import expect, run_tests, start


def complaint_of(driver, script, folder, arguments):
    """Nothing if the driver cannot run here."""
    launcher = folder / "bin/mpiexec"
    launcher.parent.mkdir()
    launcher.write_text(f"#!/bin/sh\necho 'round 0: fine' >&2\n{script}\n")
    launcher.chmod(0o755)
    process = start(f"{sys.executable} -B {driver} {folder} {arguments}", sys.path[0])
    errors = process.communicate(timeout=300)[1]
    assert process.returncode in (1, 77), f"exit code {process.returncode}\n{errors}"
    return errors if process.returncode == 1 else None


def test_a_failure_gives_the_command_that_repeats_it(folder):
    expect(complaint_of("soak.py", "exit 3", folder, "0.01"), "ended with code 3", "SOAK_ROUNDS=2 MPI_TEST_SEED=")


def test_a_hang_is_a_failure(folder):
    expect(complaint_of("soak.py", "exec sleep 600", folder, "0.01 --patience 1"), "the job hung", "MPI_TEST_SEED=")


def test_what_a_job_leaves_is_named(folder):
    script = "touch /tmp/lost /dev/shm/found; sleep 600 >/dev/null 2>&1 &"
    if errors := complaint_of("short_jobs.py", script, folder, "1"):
        expect(errors, "left behind: file /tmp/lost", "left behind: file /dev/shm/found", "left behind: process")


run_tests(globals())
