"""The other MPIs' options and variables, across hosts."""

import os
import subprocess

from jobs import Job, run_tests


def test_a_rankfile_places_and_binds(cluster):
    cpus = sorted(os.sched_getaffinity(0))
    script = r"""printf 'rank 0=+n1 slot=0\r\nrank 1=n2 slot=*\r\nrank 2=n1 slot=0\r\n' >ranks
        mpiexec -host n1,n3 -rf ranks --use-hwthread-cpus sh -c 'echo $STARLING_RANK $(hostname) $(nproc)'"""
    assert Job(cluster, script).lines() == ["0 n3 1", f"1 n2 {len(cpus)}", "2 n1 1"]
    job = Job(cluster, f"mpiexec -host n2 -bind-to user:{cpus[-1]} --report-bindings true")
    job.ends(0, "rank 0 on n2 (process", f"is bound to CPU {cpus[-1]}\n")
    Job(cluster, "mpiexec -host n2 -bind-to user:8191 true").ends(1, "host n2: cannot bind to CPU 8191")


def test_ppr_counts_the_parts_and_the_hosts_check_that(cluster):
    cpus = sorted(os.sched_getaffinity(0))
    line = "mpiexec -host n2,n3 --map-by ppr:1:hwthread hostname"
    assert Job(cluster, line).lines() == ["n2"] * len(cpus) + ["n3"] * len(cpus)
    if len(cpus) > 1:
        Job(cluster, f"taskset -c {cpus[0]} {line}").ends(1, "need hosts that are alike", f"this one has {len(cpus)}")


def test_input_files_and_variables(cluster):
    script = """echo '-host n1,n2 -n 2 -envlist A sh -c "echo $A$B; wc -l"
        -host n3 sh -c "echo $A$B; wc -l"' >programs
        seq 100000 | mpiexec --fan-out 1 --stdin 2 -outfile-pattern %h.%r -configfile programs && cat n1.0 n2.1 n3.2"""
    assert Job(cluster, script, A="a", B="b").ends().output.split() == ["a", "0", "a", "0", "ab", "100000"]


def test_the_ssh_command_and_its_arguments(cluster):
    script = """printf '#!/bin/sh\\necho "$1 $2" >called; shift; exec ssh "$@"' >agent; chmod +x agent
        mpiexec --mca plm_rsh_agent ./agent -host n2 hostname && cat called"""
    assert Job(cluster, script, OMPI_MCA_plm_rsh_args="-q").lines() == ["-q n2", "n2"]


def test_ranks_and_daemons_keep_off_an_excluded_interface(cluster):
    script = """printf '#!/bin/sh\\nexec ssh "$@"' >pbs_tmrsh; chmod +x pbs_tmrsh; printf 'n2\\nn3\\n' >nodes
        PATH=$PWD:$PATH PBS_NODEFILE=nodes mpiexec --mca btl_tcp_if_exclude lo,eth0 cluster_rank chatter"""
    job = Job(cluster, script)
    job.ranks(2)
    sockets = subprocess.check_output(cluster["n2"].command("ss", "-Htn", "not sport = 22"), text=True)
    for host in ("n1", "n3"):
        assert cluster.address(host, "eth1") in sockets and cluster.address(host) not in sockets, sockets
    (job.folder / "stop").touch()
    job.ends()
    Job(cluster, "mpiexec -host n2,n3 cluster_rank", I_MPI_HYDRA_IFACE="ib7").ends(13, 'I_MPI_HYDRA_IFACE is "ib7"')


if __name__ == "__main__":
    run_tests(globals(), at_once=3)
