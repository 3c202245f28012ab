"""Runs each matching test of test_faults as a job of its own, once for each seed."""

import argparse
import os
import subprocess
import sys

SECONDS_FOR_EACH_JOB = 120


def tests_in(program, pattern):
    listing = subprocess.check_output([program, "--gtest_list_tests", f"--gtest_filter={pattern}"], text=True)
    suite = ""
    for line in listing.splitlines():
        if line.startswith(" "):
            yield suite + line.split()[0]
        else:
            suite = line.split()[0]


def problem_with(command, seed):
    environment = {**os.environ, "MPI_TEST_SEED": str(seed)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        try:
            output = job.communicate(timeout=SECONDS_FOR_EACH_JOB)[0]
        except subprocess.TimeoutExpired:
            job.terminate()
            return f"it did not end\n{job.communicate()[0]}"
    # A rank that crashes is one more death, which the job survives. So only the deaths that tests cause are allowed.
    crashed = any(name in output for name in ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE", "Sanitizer"))
    if job.returncode != 0 or crashed or "a survivor has finalised" not in output:
        return f"exit status {job.returncode}\n{output}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mpiexec")
    parser.add_argument("program")
    parser.add_argument("pattern")
    parser.add_argument("--ranks", required=True)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    tests = list(tests_in(args.program, args.pattern))
    if not tests:
        sys.exit(f"no test matches {args.pattern}")
    first = int(os.environ.get("MPI_TEST_SEED", "1"))
    failed = False
    for test in tests:
        command = [args.mpiexec, "--with-ft", "ulfm", "-n", args.ranks, args.program, f"--gtest_filter={test}"]
        for seed in range(first, first + args.seeds):
            if problem := problem_with(command, seed):
                print(f"FAILED {test}, MPI_TEST_SEED={seed}: {problem}", flush=True)
                failed = True
                break
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
