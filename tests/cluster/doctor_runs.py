"""Runs of `starling doctor` on test hosts, and what they found."""

import json
import subprocess

from hosts import DEADLINE
from jobs import Job

# A busy machine must not turn a sound link into a dead one.
PATIENT = f"--timeout {DEADLINE}"


class Doctor:
    """`hosts` maps a host's name to words that come before the program there. Each host gets one rank."""

    def __init__(self, cluster, hosts=None, options=PATIENT, launcher=None, **variables):
        program = f"starling doctor -o report.json {options}"
        parts = (f"-host {name} -n 1 {(hosts or {}).get(name, '')} {program}" for name in cluster.names)
        job = Job(cluster, f"{launcher} {program}" if launcher else f"mpiexec {' : '.join(parts)}", **variables)
        self.code = job.process.wait(2 * DEADLINE)
        self.output = job.output + job.errors
        self.words = " ".join(self.output.split())
        assert (job.folder / "report.json").exists(), self.output
        self.report = json.loads((job.folder / "report.json").read_text())
        assert self.report["finished"], self.output
        assert not list(job.folder.glob(".starling*"))

    def finds(self, *expected):
        """Checks the findings, each given as its severity, check and subject, and the exit code that follows."""
        found = [f"{one['severity']} {one['check']} {one['subject']}" for one in self.report["findings"]]
        assert sorted(found) == sorted(expected), f"{found}\n{self.output}"
        assert self.code == int(any(one.startswith("fault") for one in expected)), self.output
        return self

    def says(self, *parts):
        assert all(part in self.words for part in parts), self.output
        return self


def after(command):
    """Words that run a shell's command before the program."""
    return f"sh -c '{command} && exec \"$@\"' -"


def run_on(host, command):
    subprocess.run(host.command("sh", "-ec", command), check=True)
