"""Runs the tests of GPU buffers on this machine's own driver, from the folder that kit.py has made.

usage: run.py KIT [NAME-PREFIX...]

Jobs run one at a time, because processes take turns on a GPU. The output of one that fails is printed.
"""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

TIME_LIMIT = 300  # In seconds, for each job.
HERE = Path(__file__).parent

PROTOCOLS = "*EverySize*:*BlockingSendsMeet*:*PersistentRequests*:*SendReceive*:*Truncation*:*AnyUnmatched*"
COLLECTIVES = "CollectiveRandom.*:*SameBits*:*PendingCallsKeep*"
OWN = "-GpuStandIn*"
DEVICE, MIXED = "MPI_TEST_MEMORY=device", "MPI_TEST_MEMORY=mixed"
SANITIZER = "compute-sanitizer --error-exitcode 1"
PYTHON = f"{shlex.quote(sys.executable)} -B -m mpi4py {shlex.quote(str(HERE / 'mpi4py_test.py'))}"


def job(ranks, program, cases, *settings, tool=""):
    return f"env {' '.join(settings)} mpiexec -n {ranks} {tool} {program} --gtest_filter={cases}"


JOBS = {
    "info": "starling info",
    "units": "test_gpu_units",
    "point_to_point.device": job(2, "test_mpi", PROTOCOLS, DEVICE),
    "point_to_point.mixed": job(3, "test_mpi", PROTOCOLS, MIXED),
    "point_to_point.tcp": job(2, "test_mpi", PROTOCOLS, MIXED, "STARLING_TRANSPORT=tcp"),
    "datatype": job(2, "test_mpi", "Datatype*", MIXED),
    "collective.device": job(2, "test_mpi", COLLECTIVES, DEVICE),
    "collective.mixed": job(3, "test_mpi", COLLECTIVES, MIXED),
    "neighbors": job(3, "test_topology", "Neighbors*", MIXED),
    "threads": job(2, "test_threads", "ThreadsTraffic*:ThreadsPartitioned*:Partitioned*", MIXED, "MPI_TEST_THREADS=1"),
    "contexts": job(2, "test_gpu", OWN, MIXED, "MPI_TEST_THREADS=1"),
    "one_sided.random": job(2, "test_one_sided", "OneSidedRandom*", MIXED),
    "one_sided.own": job(2, "test_gpu_one_sided", OWN, DEVICE),
    "io.random": job(2, "test_io", "FileAccess.Random*", MIXED),
    "io.own": job(2, "test_gpu_io", OWN, DEVICE),
    "mpi4py.mpich": f"env MPI4PY_LIBMPI=libmpi.so.12 mpiexec -n 2 {PYTHON}",
    "mpi4py.openmpi": f"env MPI4PY_LIBMPI=libmpi.so.40 mpiexec -n 3 {PYTHON}",
    "sanitizer.kernels": f"env {SANITIZER} test_gpu_units --gtest_filter=DeviceCopy*:DeviceReduction*",
    "sanitizer.messages": job(2, "test_mpi", "Datatype*:*SendReceive*:*SameBits*", DEVICE, tool=SANITIZER),
    "sanitizer.one_sided": job(2, "test_one_sided", "OneSidedRandom.Fences", DEVICE, tool=SANITIZER),
    "timings": "mpiexec -n 2 gpu_timings",
}
REPORTS = ("info", "timings")  # Their output is always printed.


def passes(name, environment):
    start = time.monotonic()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen(shlex.split(JOBS[name]), env=environment, **options) as process:
        try:
            output = process.communicate(timeout=TIME_LIMIT)[0]
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGTERM)
            output = process.communicate()[0] + f"\nIt was ended after {TIME_LIMIT} s.\n"
    passed = process.returncode == 0 and "Running 0 tests" not in output
    print(f"{name:24} {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.1f} s", flush=True)
    if not passed or name in REPORTS:
        print(f"$ {JOBS[name]}\n{output}", flush=True)
    return passed


def main():
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    kit, prefixes = Path(sys.argv[1]).resolve(), tuple(sys.argv[2:]) or ("",)
    if unknown := [prefix for prefix in prefixes if not any(name.startswith(prefix) for name in JOBS)]:
        sys.exit(f"no job's name begins with {unknown[0]}. There are: {', '.join(JOBS)}")
    environment = dict(os.environ)
    for variable, folder in ("PATH", "bin"), ("LD_LIBRARY_PATH", "lib"):
        environment[variable] = os.pathsep.join(filter(None, [str(kit / folder), os.environ.get(variable)]))
    if failed := [name for name in JOBS if name.startswith(prefixes) and not passes(name, environment)]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
