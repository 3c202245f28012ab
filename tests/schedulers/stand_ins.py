"""Stand-ins for pbs_tmrsh, blaunch, qrsh and flux, which start tasks on test hosts.

usage: stand_ins.py COMMAND ARGUMENT...

Each refuses what its manual page does not allow, and gives a task no more than the page promises. STAND_IN_HOSTS is a
JSON object with the command that enters each host. Every task is recorded as a line of the file STAND_IN_LOG.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

HOSTS = json.loads(os.environ["STAND_IN_HOSTS"])


def refuse(code, text):
    print(text, file=sys.stderr)
    sys.exit(code)


def run_task(host, words, environment, **options):
    """The task outlives this command, and has a GPU whose number is its host's."""
    host = host.partition(".")[0]
    with Path(os.environ["STAND_IN_LOG"]).open("a") as log:
        print(json.dumps([host, *words]), file=log)
    settings = (f"{name}={value}" for name, value in (environment | {"CUDA_VISIBLE_DEVICES": host[1:]}).items())
    command = [*HOSTS[host], "env", "-i", *settings, *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, start_new_session=True, check=False, **options)


def only(*names):
    return {"PATH": "/usr/bin:/bin"} | {name: os.environ[name] for name in names}


def pbs_tmrsh(words):
    """It runs no shell, passes none of its own environment on, and sends the task's output to the job's files."""
    while words and words[0] == "-n":
        del words[0]
    if len(words) < 2 or any(word.startswith("-") for word in words[:2]):
        refuse(255, "usage: pbs_tmrsh [-n][-l username] host [-n][-l username] command")
    if not {"PBS_ENVIRONMENT", "PBS_JOBID"} <= os.environ.keys():
        refuse(255, "pbs_tmrsh: not executing under PBS")
    host, *command = words
    if host not in Path(os.environ["PBS_NODEFILE"]).read_text().split():
        refuse(255, f'pbs_tmrsh: host "{host}" is not a node in the job')
    with Path(os.environ["STAND_IN_LOG"] + ".output").open("a") as output:
        return run_task(host, command, only("PBS_JOBID"), stdout=output, stderr=output).returncode


def blaunch(words):
    host, *command = words[1:] if words[0] == "-n" else words
    if "LSB_JOBID" not in os.environ or host not in os.environ["LSB_MCPU_HOSTS"].split()[::2]:
        refuse(255, f"blaunch: {host} is not in the job's allocation")
    return run_task(host, ["sh", "-c", " ".join(command)], dict(os.environ)).returncode


def qrsh(words):
    """It works only if the parallel environment has control_slaves, and only on the job's first host."""
    options = set()
    while words[0].startswith("-"):
        options.add(words.pop(0))
    if not {"-inherit"} <= options <= {"-inherit", "-nostdin", "-V"} or "JOB_ID" not in os.environ:
        refuse(1, "qrsh: this would submit a new job")
    host, *command = words
    hosts = [line.split()[0] for line in Path(os.environ["PE_HOSTFILE"]).read_text().splitlines()]
    if host not in hosts or "STAND_IN_LOOSE" in os.environ or os.uname().nodename != hosts[0]:
        refuse(1, f'error: executing task of job 1 failed: execution daemon on host "{host}" didn\'t accept task')
    return run_task(host, ["sh", "-c", " ".join(command)], only("JOB_ID")).returncode


def flux(words):
    """The instance has a broker with two cores on each host. `flux exec` cuts output at a zero byte."""
    if words == ["getattr", "security.owner"]:
        print(os.environ.get("STAND_IN_OWNER", os.getuid()))
        return 0
    if words == ["resource", "R", "--states=up"]:
        brokers = {"rank": f"0-{len(HOSTS) - 1}", "children": {"core": "0-1"}}
        print(json.dumps({"version": 1, "execution": {"R_lite": [brokers], "nodelist": [f"n[1-{len(HOSTS)}]"]}}))
        return 0
    if words.pop(0) != "exec":
        refuse(1, "flux: not a flux command")
    options = {}
    while words[0].startswith("-"):
        name, _, options[name] = words.pop(0).partition("=")
    if not options.keys() <= {"--rank", "--noinput", "--dir"}:
        refuse(1, "flux-exec: unrecognized option")
    if int(options["--rank"]) >= len(HOSTS):
        refuse(68, "flux-exec: no such rank")
    result = run_task(list(HOSTS)[int(options["--rank"])], words, dict(os.environ), stdout=subprocess.PIPE)
    sys.stdout.buffer.write(result.stdout.partition(b"\0")[0])
    return result.returncode


if __name__ == "__main__":
    sys.exit({each.__name__: each for each in (pbs_tmrsh, blaunch, qrsh, flux)}[sys.argv[1]](sys.argv[2:]))
