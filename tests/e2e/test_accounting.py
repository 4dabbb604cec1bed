# SPDX-License-Identifier: GPL-3.0-or-later
"""Bookings under Slurm's own limits, with slurmdbd enforcing associations and QOS."""

from datetime import timedelta

import pytest

from booked import book, open_window, refusal

accounting = pytest.mark.sandbox("--accounting")

LIMITS = [
    ("user user1", "MaxWall", "10:00:00", "account research limits a job to 10h"),
    ("qos normal", "MaxWall", "10:00:00", "QOS normal limits a job to 10h"),
    ("user user1", "MaxJobs", "0", "MaxJobs is 0"),
    ("account research", "MaxTRES", "node=1", "account research has MaxTRES node=1"),
    ("account research", "GrpTRES", "node=1", "account research has GrpTRES node=1"),
    ("qos normal", "MaxTRESPerUser", "cpu=300", "needs cpu=384, but QOS normal"),
    ("qos normal", "MaxTRESMins", "node=600", "QOS normal has MaxTRESMins"),
]


def held_by_slurmctld(cluster):
    """The limits that slurmctld has; slurmdbd sends it each change in its own time."""
    return cluster.output("scontrol", "show", "assoc_mgr")


def set_limit(cluster, entity, limit, value):
    before = held_by_slurmctld(cluster)
    cluster.run("sacctmgr", "--immediate", "modify", *entity.split(), "set", f"{limit}={value}")
    cluster.wait_for(lambda: held_by_slurmctld(cluster) != before, what=f"{limit} to arrive")
    cluster.advance("2s")  # past the daemon's own reading of the limits


@accounting
@pytest.mark.promise
def test_a_booking_lives_its_life_under_accounting(cluster):
    job = book(cluster, nodes=2, script="srun hostname")
    assert cluster.reservations()["calendar-h4d"]["Accounts"] == "root"
    booking = open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert len(set(cluster.job_output(job).split())) == 2
    assert cluster.try_sbatch("--reservation=cal-lab", user="approver").returncode != 0

    cluster.advance_to(booking["end"], minutes=1)
    cluster.wait_for_booking("lab", "ENDED")
    cluster.wait_for(lambda: not cluster.live_instances(), what="the VMs to go")
    cluster.wait_for(lambda: cluster.output("sacct", "-nXP", "-oAccount,State", f"-j{job}"),
                     lambda record: record == "research|COMPLETED", "the job's record")


@accounting
@pytest.mark.promise
def test_a_job_that_its_limits_would_never_let_run_buys_nothing(cluster):
    for index, (entity, limit, value, reason) in enumerate(LIMITS):
        set_limit(cluster, entity, limit, value)
        assert reason in refusal(cluster, "--exclusive", name=f"try{index}", nodes=2)
        set_limit(cluster, entity, limit, value.split("=")[0] + "=-1" if "=" in value else "-1")
    book(cluster, "--exclusive", nodes=2)


@accounting
def test_limits_that_the_job_can_live_with_do_not_stop_it(cluster):
    set_limit(cluster, "user user1", "MaxWall", "10:00:00")
    set_limit(cluster, "qos normal", "MaxWall", "2-00:00:00")
    set_limit(cluster, "user user1", "MaxSubmitJobs", "1")
    assert "does not fit" in refusal(cluster, "--mem=2T", name="large")
    book(cluster)


@accounting
@pytest.mark.promise
def test_a_release_does_not_lift_a_wall_limit_set_since_the_purchase(cluster):
    job = book(cluster, script="sleep infinity")
    set_limit(cluster, "user user1", "MaxWall", "10:00:00")
    open_window(cluster)
    cluster.wait_for(lambda: cluster.job(job)["AdminComment"], lambda it: "above the 10h" in it)
    assert cluster.job(job)["Reservation"] == "calendar-h4d"

    for options in [], ["--time=20:00:00", "--time-min=1:00:00"]:
        other = cluster.sbatch("--reservation=cal-lab", *options, script="sleep infinity")
        assert cluster.wait_for_job(other, "RUNNING")["TimeLimit"] == "10:00:00"
        cluster.run("scancel", other)

    cluster.run("scontrol", "update", f"JobId={job}", "TimeLimit=9:00:00", user="user1")
    assert cluster.wait_for_job(job, "RUNNING")["TimeLimit"] == "09:00:00"


@accounting
def test_a_booking_without_a_job_obeys_the_partition_and_the_limits(cluster):
    def try_book(user, nodes):
        return cluster.run("scalendar", "book", "-ph4d", f"-N{nodes}", "--max-cost=5000",
                           f"--window={cluster.in_days(5)}/+1d", f"--name={user}",
                           user=user, check=False)

    cluster.run("scontrol", "update", "PartitionName=h4d", "AllowAccounts=research")
    set_limit(cluster, "account research", "GrpTRES", "node=2")
    assert "does not admit account office" in try_book("approver", 1).stderr
    assert "GrpTRES node=2" in try_book("user1", 3).stderr
    assert cluster.purchases() == []
    assert try_book("user1", 2).returncode == 0


@pytest.mark.promise
@pytest.mark.parametrize("limit, reason", [
    ("MaxTime=10:00:00", "partition h4d limits a job to 10h"),
    ("MaxNodes=1", "MaxNodes"),
])
def test_a_job_that_its_partition_would_never_let_run_buys_nothing(cluster, limit, reason):
    cluster.run("scontrol", "update", "PartitionName=h4d", limit)
    cluster.advance(timedelta(seconds=2))
    assert reason in refusal(cluster, nodes=2)


def test_a_job_is_tested_for_fit_while_nodes_are_out_of_service(cluster):
    cluster.run("scontrol", "update", "NodeName=h4d-[1-3]", "State=DRAIN", "Reason=repair")
    assert "does not fit" in refusal(cluster, "--cpus-per-task=200", name="large")
    book(cluster, "--cpus-per-task=192")
