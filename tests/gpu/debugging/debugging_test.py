"""The findings of `mpiexec --check` in programs with GPU buffers, and the share of those buffers in a profile."""

import json

from programs import BUILD, errors_of, expect, finish, run_tests, start

PROGRAM = f"-n 2 {BUILD}/tests/gpu/debugging/gpu_scenarios"

# For each scenario, the call that the finding names and some of its words.
FINDINGS = {
    "changed_buffer": ("MPI_Isend", "the send buffer was changed before MPI_Wait"),
    "overlapping_receives": ("MPI_Irecv", "the receive buffer overlaps, from its byte 0"),
    "communicator_assertion": ("MPI_Bcast", 'is cuda:device memory, but mpi_assert_memory_alloc_kinds is "system"'),
    "window_assertion": ("MPI_Put", 'is cuda:managed memory, but mpi_assert_memory_alloc_kinds is "cuda:device"'),
    "file_assertion": ("MPI_File_write_at", "is cuda:device memory"),
}


def test_each_finding_is_in_a_faulty_program_and_not_in_its_twin(folder):
    for name, (procedure, words) in FINDINGS.items():
        errors = errors_of(f"mpiexec --check {PROGRAM} {name} faulty", folder=folder)
        expect(errors, f"{procedure} at gpu_scenarios.cpp:", words, "starling: check: 1 finding\n")
        errors = errors_of(f"mpiexec --check {PROGRAM} {name}", folder=folder)
        assert errors == "starling: check: no findings\n", errors


def test_a_profile_has_the_bytes_of_gpu_buffers(folder):
    assert errors_of(f"mpiexec --profile run.json {PROGRAM} traffic", folder=folder) == ""
    figures = [
        {name: (each["bytes"], each.get("device_bytes")) for name, each in rank["procedures"].items() if each["bytes"]}
        for rank in json.loads((folder / "run.json").read_text())["ranks"]
    ]
    collectives = {"MPI_Alltoallv": (100, 100), "MPI_Bcast": (100, None)}
    assert figures == [collectives | {"MPI_Send": (400, 300)}, collectives | {"MPI_Recv": (400, 100)}], figures
    summary, _ = finish(start("starling report run.json", folder), 0)
    expect(summary, "75.0%  MPI_Send\n", "50.0% of all procedures' bytes were in GPU buffers.\n")


run_tests(globals())
