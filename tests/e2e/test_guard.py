# SPDX-License-Identifier: GPL-3.0-or-later
"""The SPANK plugin: the guard on the node, and the options in the client."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from booked import book, open_window, purchase, shut_down_slurmctld, write_program
from cluster import parse_time

PLUGSTACK = "/run/sandbox/etc/plugstack.conf"
LEAKS = "env | grep -i 'spank.*calendar'"


def start_job(cluster):
    """Returns a job that holds a booking's one node, and that node."""
    job = book(cluster, script="sleep infinity")
    open_window(cluster)
    return job, cluster.wait_for_job(job, "RUNNING")["NodeList"]


def try_step(cluster, job):
    return cluster.run("srun", f"--jobid={job}", "--overlap", "echo", "ran", user="user1",
                       check=False)


def assert_refused(cluster, job, node, reason):
    step = try_step(cluster, job)
    assert (step.returncode, step.stdout) == (1, "")
    assert reason in step.stderr
    assert "DRAIN" not in cluster.node(node)["State"]


@pytest.mark.promise
@pytest.mark.parametrize("need", ["required", "optional"])
def test_a_task_runs_only_on_a_machine_verified_for_its_booking(cluster, need):
    plugstack = cluster.path(PLUGSTACK)
    plugstack.write_text(plugstack.read_text().replace("required", need))
    job, node = start_job(cluster)
    assert try_step(cluster, job).stdout == "ran\n"

    cluster.sim("stop", "slurmcald")
    mark = cluster.node(node)["Comment"]
    for comment, reason in [
        ("racked in May", "has not been verified"),
        (re.sub(r"\b[0-9a-f]{16}\b", "1" * 16, mark), "is not bound to lab"),
        (re.sub(r"verified=\d+", "verified=1000", mark), "booted after it was verified"),
        (re.sub(r"end=\d+", "end=1000", mark), "booking lab ended"),
    ]:
        cluster.run("scontrol", "update", f"NodeName={node}", f"Comment={comment}")
        assert_refused(cluster, job, node, reason)


def test_a_task_waits_a_little_for_a_mark_to_be_renewed(cluster):
    job, node = start_job(cluster)
    cluster.sim("stop", "slurmcald")
    mark = cluster.node(node)["Comment"]
    cluster.run("scontrol", "update", f"NodeName={node}", "Comment=lost")
    with ThreadPoolExecutor(1) as thread:
        step = thread.submit(try_step, cluster, job)
        cluster.wait_for(lambda: "waiting for slurmcald" in cluster.log(node))
        cluster.run("scontrol", "update", f"NodeName={node}", f"Comment={mark}")
        assert step.result().stdout == "ran\n"


@pytest.mark.promise
def test_a_job_that_an_administrator_forces_into_a_booking_fails(cluster):
    book(cluster)
    open_window(cluster)
    cluster.sim("stop", "slurmcald")
    job = cluster.sbatch("--reservation=cal-lab", script="echo ran")
    cluster.run("scontrol", "update", f"JobId={job}", "AdminComment=by hand",
                "ReservationName=cal-lab")

    node = cluster.wait_for_job(job, "FAILED")["NodeList"]
    assert "the job belongs to no booking" in cluster.job_output(job)
    assert "ran" not in cluster.job_output(job).split()
    assert "DRAIN" not in cluster.node(node)["State"]


@pytest.mark.sandbox("--configless")
def test_a_configless_node_is_guarded(cluster):
    job, node = start_job(cluster)
    assert try_step(cluster, job).stdout == "ran\n"
    cluster.sim("stop", "slurmcald")
    cluster.run("scontrol", "update", f"NodeName={node}", "Comment=none")
    assert_refused(cluster, job, node, "has not been verified")


@pytest.mark.sandbox("--slurm", "Prolog=/run/sandbox/scratch/prolog", "--slurm", "MessageTimeout=3")
def test_the_guard_waits_for_a_slurmctld_that_is_away(cluster):
    write_program(cluster, "prolog", "cd /run/sandbox/scratch; : >entered; read -r <gate")
    cluster.run("mkfifo", "gate")
    job = book(cluster, script="echo ran")
    node = open_window(cluster)["node_list"]
    cluster.wait_for(cluster.path("entered").exists)
    shut_down_slurmctld(cluster)

    cluster.path("gate").write_text("open\n")
    cluster.wait_for(lambda: "waiting for slurmctld" in cluster.log(node))
    cluster.sim("restart", "slurmctld")
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job) == "ran\n"


def calls(cluster, message):
    found = re.search(rf"{message} +\( *\d+\) count:(\d+)", cluster.output("sdiag"))
    return int(found[1]) if found else 0


def test_the_guard_asks_once_a_step_and_never_on_other_nodes(cluster):
    cluster.run("sdiag", "--reset")
    cluster.run("srun", "-n4", "true", user="user1")
    assert calls(cluster, "REQUEST_NODE_INFO_SINGLE") == 0

    job = book(cluster, "-n8", script="srun true")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert calls(cluster, "REQUEST_NODE_INFO_SINGLE") == 2


def test_tasks_learn_their_booking_and_its_end(cluster):
    show = "echo $SLURM_CALENDAR_NAME $SLURM_CALENDAR_RESERVATION $SLURM_CALENDAR_END"
    job = book(cluster, script=f"{show}; srun --export=PATH bash -c '{show}'",
               env={"SLURM_CALENDAR_NAME": "forged"})
    booking = open_window(cluster)
    deadline = parse_time(cluster.wait_for_job(job, "COMPLETED")["Deadline"])
    assert deadline < parse_time(booking["end"])
    assert cluster.job_output(job) == f"lab cal-lab {deadline.timestamp():.0f}\n" * 2


@pytest.mark.promise
def test_consent_does_not_reach_a_job_or_its_steps(cluster):
    job = book(cluster, script=f"{LEAKS}; srun bash -c \"{LEAKS}; true\"; echo clean")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job) == "clean\n"


@pytest.mark.promise
def test_consent_in_the_environment_is_not_consent(cluster):
    option = "_SLURM_SPANK_OPTION_calendar_calendar_max_cost"
    without_consent = [word for word in purchase(cluster) if "max-cost" not in word]
    result = cluster.try_sbatch(*without_consent,
                                env={option: "5000", f"SLURM_SPANK_{option}": "5000"})
    assert result.returncode != 0
    assert "--calendar-max-cost" in result.stderr
    assert cluster.purchases() == []


@pytest.mark.promise
def test_the_shell_of_an_allocation_cannot_buy(cluster):
    result = cluster.run("salloc", "sbatch", *purchase(cluster), "--wrap=true", user="user1",
                         check=False)
    assert result.returncode != 0
    assert "inside a job" in result.stderr
    assert cluster.bookings() == []


def test_sbatch_prints_the_verdict_unless_it_is_quiet(cluster):
    assert "requested" in cluster.try_sbatch(*purchase(cluster)).stderr.lower()
    assert cluster.try_sbatch("--quiet", *purchase(cluster, name="hush")).stderr == ""
    assert len(cluster.purchases()) == 2


def test_a_missing_daemon_costs_sbatch_one_line(cluster):
    cluster.sim("stop", "slurmcald")
    result = cluster.try_sbatch(*purchase(cluster))
    assert result.returncode == 0
    assert result.stderr.count("no word from slurmcald") == 1
    assert "error" not in result.stderr
