"""Each kind of finding of `mpiexec --check`, in a faulty program and not in its correct twin."""

import os
import re
import shutil
import unittest

from programs import BUILD, SOURCES, errors_of, expect, line_of, run_tests, skip_without

CLEAN = "starling: check: no findings\n"

# For each scenario, the call that the finding names and some of its words.
FINDINGS = {
    "signature": ("MPI_Recv", "rank 0 sent 4 x MPI_INT with tag 7, but that is received as 4 x MPI_FLOAT"),
    "struct_signature": ("MPI_Irecv", "is received as 24 bytes of mixed datatypes (1 x MPI_DOUBLE, 1 x MPI_INT)"),
    "truncated_signature": ("MPI_Recv", "sent 10 x MPI_INT with tag 7, but that is received as 4 x MPI_FLOAT"),
    "truncated_struct": ("MPI_Irecv", "sent 60 bytes of mixed datatypes with tag 0, but that is received as 24 bytes"),
    "matched_signature": ("MPI_Mrecv", "sent 2 x MPI_INT with tag 0, but that is received as 1 x MPI_DOUBLE"),
    "broadcast_signature": (
        "MPI_Bcast",
        "rank 1 of MPI_COMM_WORLD gives 3 x MPI_INT, but rank 2 expects 3 x MPI_FLOAT",
    ),
    "gather_signature": ("MPI_Gatherv", "rank 2 of MPI_COMM_WORLD gives 1 x MPI_INT, but rank 0 expects 2 x MPI_INT"),
    "reduction_signature": ("MPI_Iallreduce", "gives 2 x MPI_INT, but rank 1 expects 2 x MPI_UNSIGNED"),
    "changed_buffer": ("MPI_Isend", "the send buffer was changed before MPI_Wait at mistakes.c:"),
    "changed_persistent_buffer": ("MPI_Bcast_init", "the send buffer was changed"),
    "overlapping_receives": (
        "MPI_Irecv",
        f"from its byte 0, that of MPI_Irecv at {line_of('mistakes.c', 'first_receive')}",
    ),
    "overlapping_type": ("MPI_Sendrecv", "byte 4 of the buffer would be written twice"),
    "overlapping_blocks": ("MPI_Allgatherv", "blocks 1 and 2 of the receive buffer overlap"),
    "buffering": ("MPI_Send", "unless a standard send is buffered"),
    "left_request": ("MPI_Irecv", "the request was never completed"),
    "left_message": ("MPI_Finalize", "never received: a message from rank 0 with tag 9 on MPI_COMM_WORLD"),
    "left_communicators": ("MPI_Comm_dup", "2 communicators were never freed"),
    "left_info": ("MPI_Info_create", "the info object was never freed"),
    "offsets": (
        "MPI_Type_create_struct",
        "         0       4  1 x MPI_INT\n"
        "         4       8  1 x MPI_DOUBLE, which C aligns to 8 bytes\n"
        "        12       4  gap\n"
        "    extent      16\n",
    ),
    "extent": ("MPI_Type_create_resized", "a multiple of 8"),
}


# For each further program, the words of its scenarios' findings. "@name" stands for the line with that mark.
MORE_FINDINGS = {
    "mistakes_calls": {
        "swapped_collectives": "MPI_Bcast at @broadcast: in its place, rank 2 of MPI_COMM_WORLD called MPI_Ibarrier",
        "unsynchronized_collective": "in MPI_Bcast at @broadcast, waiting for the others to make the same collective",
        "never_started": "MPI_Wait at @never_started: the request of MPI_Recv_init at @first_never_started was never",
        "groups_of_two_sessions": "at @groups_of_two_sessions: its arguments derive from two sessions",
        "requests_of_two_models": "at @requests_of_two_models: its arguments derive from a session and from the world",
        "unmapped_buffer": "at @unmapped_buffer: the receive buffer is not mapped, from byte 65,536",
        "aliased_buffers": "@aliased_buffers: the send buffer overlaps, from its byte 12, the receive buffer of this",
        "sent_before_received": "at @sent_before_received: the send buffer overlaps, from its byte 0, the receive "
        "buffer of MPI_Irecv at @first_sent_before_received",
    },
    "mistakes_one_sided": {
        "puts_between_fences": "MPI_Win_fence at @fence: conflicting accesses to bytes 8 to 11 of the window of "
        "rank 0: MPI_Put at @put by rank 1, and MPI_Put at @put by rank 2",
        "interleaved_datatypes": "bytes 20 to 23 of the window of rank 0: MPI_Put at @interleaved_datatypes by rank 1",
        "accumulate_operations": "@accumulate by rank 2. Concurrent accumulates must have the same operation",
        "accumulate_datatypes": "@accumulate by rank 2. Concurrent accumulates must have the same predefined datatype",
        "posted_epoch": "MPI_Win_wait at @wait: conflicting accesses to bytes 20 to 23",
        "shared_locks": "MPI_Put at @put by rank 1, and MPI_Get at @get by rank 2",
        "barrier_without_flush": "MPI_Put at @put by rank 1, and MPI_Get at @get by rank 2",
        "flush_without_message": "MPI_Barrier at @barrier: conflicting accesses to bytes 0 to 3",
        "one_origin": "MPI_Put at @put by rank 1, and MPI_Get at @get by rank 1. Complete the first",
        "changed_origin_buffer": "@changed_origin_buffer: the origin buffer was changed before MPI_Win_fence at @fence",
        "changed_result_buffer": "MPI_Get at @get: the result buffer was changed before MPI_Win_unlock_all",
        "reused_result_buffer": "@reused_result_buffer: the origin buffer overlaps, from its byte 0, the result buffer "
        "of MPI_Rget at @first_reused_result_buffer",
        "target_signature": "the data is 2 x MPI_INT at the origin, but 2 x MPI_FLOAT at the target",
        "no_precede": "at @fence: MPI_MODE_NOPRECEDE is false: the fence completes MPI_Put at @put",
        "no_succeed": "at @fence: this rank asserts MPI_MODE_NOSUCCEED, but rank 2 does not",
        "no_put": "at @fence: MPI_MODE_NOPUT is false: rank 1 updated this rank's window with MPI_Put at @put",
        "no_put_in_post": "MPI_Win_post at @post: MPI_MODE_NOPUT is false",
        "no_store": "at @fence: MPI_MODE_NOSTORE is false: this rank has changed byte 12",
        "no_check_in_start": "at @post: rank 1 asserts MPI_MODE_NOCHECK in MPI_Win_start at @start, so this call must",
        "start_before_post": "at @start_before_post: MPI_MODE_NOCHECK is false: rank 1 has already called",
        "no_check_in_lock": "MPI_MODE_NOCHECK is false: rank 1 holds an exclusive lock on rank 0 from MPI_Win_lock at "
        "@first_no_check_in_lock, while rank 2",
        "returned_frame": "at @returned_frame: the memory that was given to MPI_Win_create at @create is a local",
        "unmapped_window": "at @fence: the memory that was given to MPI_Win_create at @create is not mapped",
        "freed_memory": "MPI_Free_mem at @freed_memory: this memory was given to MPI_Win_create at @create",
        "freed_attachment": "at @freed_attachment: this memory was given to MPI_Win_attach at @first_freed_attachment",
    },
    "mistakes_threads": {
        "funneled": "MPI_Barrier at @barrier: this is not the thread that initialised MPI, but the thread level is "
        "MPI_THREAD_FUNNELED",
        "finalizing_thread": "MPI_Finalize at @finalize: only the thread that initialised MPI may finalise it",
    },
}

# These scenarios of mistakes_threads.c hang unless their findings are fatal.
FATAL_FINDINGS = {
    "serialized": "at @receive: another thread is in MPI_Recv at @receive, but the thread level is MPI_THREAD_SERIAL",
    "threads_on_a_request": "at @wait: another thread has the same request in MPI_Wait at @wait",
    "threads_in_collectives": "at @barrier: another thread is in MPI_Barrier at @barrier on the same communicator",
}


def with_lines(program, words):
    return re.sub(r"@(\w+)", lambda mark: line_of(f"{program}.c", mark[1]), words)


def more_twins(program, name, words, fatal=False):
    def test(_):
        command = f"mpiexec -n 3 {program} {name}"
        errors = errors_of(f"{command} faulty", int(fatal), STARLING_CHECK="fatal" if fatal else "1")
        expect(errors, with_lines(program, words))
        assert fatal or errors.endswith("starling: check: 1 finding\n"), errors
        errors = errors_of(command, STARLING_CHECK="fatal")
        assert errors == CLEAN, errors

    test.__name__ = name
    return test


def twins(name, procedure, words):
    def test(_):
        place = line_of("scenarios.h", "finalize") if procedure == "MPI_Finalize" else line_of("mistakes.c", name)
        errors = errors_of(f"mpiexec --check -n 3 mistakes {name} faulty")
        expect(errors, f"{procedure} at {place}", words)
        assert errors.endswith("starling: check: 1 finding\n"), errors
        quiet = errors_of(f"mpiexec --check -n 3 mistakes {name}"), errors_of(f"mpiexec -n 3 mistakes {name} faulty")
        assert quiet == (CLEAN, ""), quiet

    test.__name__ = name
    return test


def test_over_a_network(_):
    for name in ("signature", "buffering", "left_message"):
        errors = errors_of(f"mpiexec -n 3 mistakes {name} faulty", STARLING_CHECK="1", STARLING_TRANSPORT="tcp")
        expect(errors, FINDINGS[name][1], "check: 1 finding\n")


def test_races_over_a_network(_):
    for name in ("puts_between_fences", "posted_epoch", "barrier_without_flush", "changed_result_buffer"):
        command = f"mpiexec --check -n 3 mistakes_one_sided {name}"
        errors = errors_of(f"{command} faulty", STARLING_TRANSPORT="tcp")
        expect(errors, with_lines("mistakes_one_sided", MORE_FINDINGS["mistakes_one_sided"][name]))
        assert errors_of(command, STARLING_TRANSPORT="tcp") == CLEAN


def test_accesses_that_are_ordered(_):
    for name in (
        "atomic_flag",
        "polled_flag",
        "exclusive_lock_between",
        "other_ways_to_update",
        "ordered_accumulates",
        "get_then_put",
        "window_over_shared_memory",
        "swap_into_compared",
    ):
        errors = errors_of(f"mpiexec --check -n 3 mistakes_one_sided {name}")
        assert errors == CLEAN, errors


def expect_short_buffer(command, tool):
    words = f"at @short_buffer: the receive buffer is too small or has been freed, according to {tool}, from byte 40"
    expect(errors_of(f"{command} short_buffer faulty", STARLING_CHECK="1"), with_lines("mistakes_calls", words))
    assert errors_of(f"{command} short_buffer", STARLING_CHECK="1") == CLEAN


def test_with_address_sanitizer(folder):
    if "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ:
        raise unittest.SkipTest("a build with a sanitizer cannot add another")
    errors_of(f"mpicc -g -fsanitize=address {SOURCES}/mistakes_calls.c -o {folder}/sanitized")
    expect_short_buffer(f"env ASAN_OPTIONS=detect_leaks=0 {folder}/sanitized", "AddressSanitizer")


def test_with_memcheck(_):
    if "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ or not shutil.which("valgrind"):
        raise unittest.SkipTest("this needs Valgrind, and a build without a sanitizer")
    expect_short_buffer("valgrind -q mistakes_calls", "Memcheck")


def test_fatal_findings(_):
    for command, words in (
        ("mpiexec --check=fatal -n 3 mistakes signature", "the type signatures differ"),
        ("mpiexec --check=fatal -n 3 mistakes buffering", "unless a standard send is buffered"),
        ("mpiexec --check=fatal -n 3 mistakes left_info", "never freed"),
        ("mistakes left_info", "never freed"),
        ("mistakes offsets", "ignore C's padding"),
    ):
        expect(errors_of(f"{command} faulty", 1, STARLING_CHECK="fatal"), words)


def test_a_program_that_polls_is_not_held_up(_):
    assert errors_of("mpiexec --check -n 3 mistakes polled_send") == CLEAN


def test_what_only_looks_like_a_mistake(_):
    for name in ("uneven_shares", "flushed_accesses", "absent_neighbors", "offsets_from_a_member"):
        errors = errors_of(f"mpiexec --check -n 3 mistakes {name}")
        assert errors == CLEAN, errors
    assert errors_of("mpiexec --check -n 3 mistakes unused_offsets") == CLEAN
    assert errors_of("mpiexec --check -n 3 mistakes_calls forwarded_partition") == CLEAN


def test_with_no_launcher(_):
    assert errors_of("mistakes offsets", STARLING_CHECK="1") == CLEAN
    expect(errors_of("mistakes offsets faulty", STARLING_CHECK="1"), "ignore C's padding", "check: 1 finding\n")


def test_ranks_must_agree_to_check(_):
    errors = errors_of("mpiexec -env STARLING_CHECK=1 mistakes gather_signature : -n 2 mistakes gather_signature", 1)
    expect(errors, "STARLING_CHECK must be the same on every rank")


def test_without_debug_information(folder):
    errors_of(f"strip --strip-debug -o {folder}/bare {BUILD}/tests/debugging/mistakes")
    expect(errors_of(f"mpiexec --check -n 3 {folder}/bare signature faulty"), "MPI_Recv at bare+0x", " in signature: ")


def test_fortran(folder):
    skip_without("bin/mpifort")
    errors_of(f"mpifort -g {SOURCES}/exchange.f90 -o exchange", folder=folder)
    expect(
        errors_of("mpiexec --check -n 2 ./exchange", folder=folder),
        f"in MPI_Send at {line_of('exchange.f90', 'send')}",
        f"MPI_Recv at {line_of('exchange.f90', 'receive')}: the type signatures differ",
    )


TWINS = [twins(name, *finding) for name, finding in FINDINGS.items()]
TWINS += [more_twins(program, *each) for program, findings in MORE_FINDINGS.items() for each in findings.items()]
TWINS += [more_twins("mistakes_threads", *each, fatal=True) for each in FATAL_FINDINGS.items()]
run_tests({f"test_{test.__name__}": test for test in TWINS} | globals())
