"""A rank that fails is reported with its stack, and one that is outside MPI is read without its noticing."""

import itertools
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

from programs import BUILD, errors_of, expect, finish, line_of, run_tests, skip_without, start, wait_until

INSPECTOR = BUILD / "lib/starling/starling-stack"
KILLED = f"starling: rank 1 on {socket.gethostname()} was killed by signal"
SEGV = f"{KILLED} 11 (SIGSEGV: Segmentation fault)"
OVERFLOW = "The stack has overflowed"


def frames(*names):
    return "".join(f"\n    {name} at {line_of('crashes.c', name)}" for name in names)


def report_of(scenario, code=139, **variables):
    # A machine that pipes core dumps to a program ignores their limit.
    return errors_of(f"mpiexec -n 2 crashes {scenario} 1", code, **variables).replace(" and dumped core", "")


def test_a_fault_has_its_inlined_calls(_folder):
    assert report_of("segv") == SEGV + frames("store", "segv", "main") + "\n"
    expect(report_of("thread"), SEGV + frames("store", "segv") + "\n    in_thread at ")


def test_ranks_that_crash_alike_are_reported_once(_folder):
    assert errors_of("mpiexec -n 6 crashes segv", 139).count(frames("segv")) == 1
    tolerated = errors_of("mpiexec --with-ft ulfm -n 3 crashes segv", 139)
    assert (tolerated.count(frames("segv")), tolerated.count("with the same stack as rank")) == (1, 2), tolerated


def test_a_singleton_prints_its_stack_and_dies_of_the_signal(_folder):
    heading = "starling: rank 0: crashed with signal 11 (SIGSEGV)"
    assert errors_of("crashes segv", -signal.SIGSEGV) == heading + frames("store", "segv", "main") + "\n"


def test_a_wrapper_does_not_hide_the_stack(_folder):
    expect(errors_of("mpiexec -n 2 sh -c 'crashes segv 1; exit 3'", 3), frames("segv", "main"))


def test_the_c_library_and_mpi_are_one_line_each(_folder):
    expect(report_of("failed_assertion", 134), "Aborted)\n    __assert_fail" + frames("failed_assertion", "main"))
    expect(report_of("bad_buffer"), f"{SEGV}\n    MPI_Sendrecv\n    bad_buffer at ")


def test_a_stack_overflow_is_named(_folder):
    expect(report_of("recursion"), " (repeated)" + frames("main"), OVERFLOW)
    expect(report_of("large_array"), "large_array at", OVERFLOW)


def test_damage_does_not_stop_the_report(_folder):
    expect(report_of("damaged_heap", 134), "\n    free" + frames("damaged_heap", "main"))
    expect(report_of("bad_call"), "(unknown code)" + frames("bad_call", "main"))
    smashed = report_of("smashed_stack")
    assert "smashed_stack at" in smashed and OVERFLOW not in smashed, smashed


def test_an_abort_or_a_fatal_error_has_the_stack(_folder):
    expect(report_of("mpi_abort", 9), "error code 9" + frames("mpi_abort", "main"))
    expect(report_of("bad_rank", 6), "MPI_PROC_NULL" + frames("bad_rank", "main"))


def test_a_child_is_not_the_rank(_folder):
    assert errors_of("crashes child") == ""


def test_the_setting_leaves_signals_alone(_folder):
    assert report_of("segv", STARLING_CRASH_STACKS="no") == SEGV + "\n"


def test_a_handler_of_the_program_keeps_working(_folder):
    assert report_of("handler_before", 0) == report_of("handler_after", 0) == ""
    assert report_of("chained_and_recovering", 0) == report_of("large_handler", 0) == ""


def test_a_handler_may_pass_the_signal_on(_folder):
    output, errors = finish(start("crashes chained"), -signal.SIGSEGV)
    assert output == "passing it on\n" * 3
    for report in (errors, errors_of("crashes restored", -signal.SIGSEGV)):
        expect(report, "(SIGSEGV)" + frames("store", "segv"))


def test_gfortran_still_has_its_turn(folder):
    skip_without("bin/mpifort")
    source = "use mpi\ninteger, pointer :: p => null()\ncall MPI_Init(i)\np = 1\nend\n"
    (folder / "null.f90").write_text(source)
    errors_of("mpifort -g null.f90 -o null", folder=folder)
    errors = errors_of("mpiexec -n 1 ./null", 139, folder)
    expect(errors, "Program received signal SIGSEGV", "\n    MAIN__ at null.f90:4")


def skip_unless_python_is_known():
    if not (3, 11) <= sys.version_info < (3, 15):
        raise unittest.SkipTest("this version of Python has only native frames")


def test_python_has_its_own_frames(folder):
    skip_unless_python_is_known()
    library = f"mpi = ctypes.CDLL('{BUILD}/lib/libmpi_abi.so')"
    lines = ["import ctypes, faulthandler", library, "mpi.MPI_Init(None, None)", "def peek():", "    {}", "peek()"]
    cases = {
        "ctypes.string_at(8)": -signal.SIGSEGV,
        "faulthandler.enable(); ctypes.string_at(8)": -signal.SIGSEGV,
        "mpi.MPI_Abort(None, 3)": 3,
    }
    for statement, code in cases.items():
        (folder / "peek.py").write_text("\n".join(lines).format(statement))
        errors = errors_of(f"{sys.executable} peek.py", code, folder)
        assert errors.endswith("\n    peek at peek.py:5\n    <module> at peek.py:6\n"), errors
        assert ("Fatal Python error" in errors) == ("faulthandler" in statement), errors


def stack_of(process):
    return subprocess.run([INSPECTOR, str(process.pid)], capture_output=True, text=True, check=True).stdout


def waiting(*command):
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def watch(scenario, expected, looks=3):
    """The program fails an assertion if a look disturbs its system call."""
    with waiting(BUILD / "tests/debugging/crashes", scenario) as process:
        process.stdout.readline()
        wait_until(lambda: expected in stack_of(process), expected)
        subprocess.run([INSPECTOR, *[str(process.pid)] * looks], stdout=subprocess.DEVNULL, check=True)
    assert process.returncode == 0, scenario


def test_a_blocked_rank_is_not_disturbed(_folder):
    watch("reading", "\n    read" + frames("reading", "main"))
    watch("polling", "\n    poll" + frames("polling", "main"))
    watch("epolling", f"\n    epoll_wait\n    wait_for_events at {line_of('crashes.c', 'epolling')}")


def test_a_rank_that_enters_a_call_as_it_is_stopped_is_not_disturbed(_folder):
    if os.uname().machine != "x86_64":
        raise unittest.SkipTest("an interrupted call is repeated only on x86-64")
    watch("epolling_briefly", "wait_for_events at", looks=200)


def test_a_stopped_rank_stays_stopped(_folder):
    def is_stopped():
        return "\nState:\tT" in Path(f"/proc/{process.pid}/status").read_text()

    with waiting(BUILD / "tests/debugging/crashes", "computing") as process:
        try:
            process.stdout.readline()
            wait_until(lambda: frames("computing", "main") in stack_of(process), "the loop")
            process.send_signal(signal.SIGSTOP)
            wait_until(is_stopped, "the stop")
            expect(stack_of(process), frames("computing", "main"))
            time.sleep(0.1)
            assert is_stopped()
        finally:
            process.kill()
    assert stack_of(process) == f"{process.pid} it has ended\n\n"


def test_pythons_lines_are_those_that_python_gives(folder):
    """The gaps and the loops give the location tables long steps in both directions."""
    skip_unless_python_is_known()
    chance = random.Random(1)
    source = "import sys, traceback\ndef step0():\n    for frame in traceback.extract_stack()[-2::-1]:\n"
    source += "        print(f'    {frame.name} at deep.py:{frame.lineno}')\n"
    source += "    print(flush=True)\n    sys.stdin.read()\n"
    names = ["step0", "step1", "étape", "шаг", "𠀀", "step5", "step6"]
    for callee, name in itertools.pairwise(names):
        gaps = ["\n" * chance.choice((1, 2, 3, 40, 3000)) for _ in range(4)]
        filler = "".join(f"        y = [x,{gap}x]\n" for gap in gaps[: chance.randrange(4)])
        source += f"def {name}():{gaps[3]}    for x in (0, 1):\n{filler}        x and {callee}({gaps[0]})\n"
    (folder / "deep.py").write_text(f"{source}{names[-1]}()\n")
    with waiting(sys.executable, folder / "deep.py") as process:
        expected = "".join(iter(process.stdout.readline, "\n"))
        assert expected.count("\n") == len(names)
        wait_until(lambda: f"    read\n    step0 at deep.py:6\n{expected}\n" in stack_of(process), expected)


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_STACK, (1 << 21, resource.getrlimit(resource.RLIMIT_STACK)[1]))
run_tests(globals())
