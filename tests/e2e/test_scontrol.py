# SPDX-License-Identifier: GPL-3.0-or-later
"""What users and administrators do to jobs and to Slurm while a booking lives."""

from datetime import timedelta

import pytest

from booked import approve, book, open_window, purchase
from cluster import parse_time, slurm_time
from commands import scalendar

LASTING = "sleep infinity"


def update(cluster, job, *changes):
    """Whether Slurm lets user1 make the change."""
    return cluster.run("scontrol", "update", f"job={job}", *changes, user="user1",
                       check=False).returncode == 0


def move(cluster, job, *changes):
    """Without accounting, Slurm can fail a change of partition with an errno left from before."""
    cluster.wait_for(lambda: update(cluster, job, *changes))


def wait_for_comment(cluster, job, text):
    cluster.wait_for(lambda: cluster.job(job)["AdminComment"], lambda comment: text in comment)


def wait_until_it_ends_in_time(cluster, job):
    cluster.wait_for(lambda: cluster.job(job), lambda it: it["JobState"] == "RUNNING" and
                     parse_time(it["EndTime"]) <= parse_time(it["Deadline"]) + timedelta(minutes=1))


@pytest.mark.promise
def test_a_job_that_is_moved_away_from_its_purchase_buys_nothing(cluster):
    changes = {"moved": ["Partition=cpu"],
               "gone": ["Partition=cpu", "ReservationName=", "StartTime=now"],
               "late": [f"StartTime={cluster.in_days(40)}"]}
    cluster.sim("stop", "slurmcald")
    for name, change in changes.items():
        move(cluster, cluster.sbatch(*purchase(cluster, name=name), script=LASTING), *change)
    cluster.sim("start", "slurmcald")
    for name in changes:
        assert "withdrawn" in cluster.wait_for_booking(name, "CANCELLED")["reason"]
    assert cluster.purchases() == []


def test_a_changed_job_keeps_its_later_begin_or_is_told_why_it_waits(cluster):
    moved = book(cluster)
    later, larger = (cluster.sbatch("--reservation=cal-lab", "--time=10") for _ in range(2))
    booking = cluster.booking("lab")
    begin = slurm_time(parse_time(booking["start"]) + timedelta(hours=5))
    wait_for_comment(cluster, later, "can be cancelled")
    move(cluster, moved, "Partition=cpu")
    assert update(cluster, later, f"StartTime={begin}")
    assert update(cluster, larger, "NumNodes=2")
    cluster.advance("6m")
    wait_for_comment(cluster, moved, "cannot run outside partition h4d")
    wait_for_comment(cluster, larger, "it needs 2 nodes")
    cluster.advance_to(booking["cancel_by"], minutes=1)
    wait_for_comment(cluster, later, "final")
    assert cluster.job(later)["EligibleTime"] == begin


@pytest.mark.promise
def test_neither_a_raised_limit_nor_a_suspension_takes_a_job_past_its_window(cluster):
    first = book(cluster, "--exclusive", script=LASTING)
    second = cluster.sbatch("--reservation=cal-lab", "--exclusive", "--time=10", script=LASTING)
    open_window(cluster)
    cluster.wait_for_job(first, "RUNNING")
    wait_for_comment(cluster, second, "released")
    assert not update(cluster, first, "TimeLimit=5-0")
    assert not update(cluster, second, f"Deadline={cluster.in_days(9)}")
    assert update(cluster, second, "TimeLimit=UNLIMITED", "TimeMin=0")
    cluster.run("scancel", first)
    wait_until_it_ends_in_time(cluster, second)

    cluster.run("scontrol", "suspend", second)
    cluster.advance("3h")
    cluster.run("scontrol", "resume", second)
    cluster.advance("15s")
    wait_until_it_ends_in_time(cluster, second)


def test_a_finished_job_that_is_requeued_runs_again(cluster):
    book(cluster)
    scalendar(cluster, "share", "lab", "user2")
    open_window(cluster)
    job = cluster.sbatch("--reservation=cal-lab", "--requeue", user="user2")
    cluster.wait_for_job(job, "COMPLETED")
    cluster.advance("2m")
    cluster.wait_for(lambda: cluster.reservations()["cal-lab"]["Users"] == "user1")
    cluster.run("scontrol", "requeue", job, user="user2")
    cluster.advance("3m")
    assert cluster.wait_for_job(job, "COMPLETED")["Restarts"] == "1"


@pytest.mark.promise
def test_a_copy_of_a_request_or_a_mark_is_only_text(cluster):
    cluster.sim("stop", "slurmcald")
    job = cluster.sbatch(*purchase(cluster))
    request = cluster.job(job)["AdminComment"]
    cluster.run("scancel", job)
    copy = cluster.sbatch("--hold", f"--comment={request}", f"--job-name={request}",
                          env={"SLURM_ADMIN_COMMENT": request})
    assert not update(cluster, copy, f"AdminComment={request}")
    assert cluster.try_sbatch("-ph4d", "--reservation=calendar-h4d",
                              "--comment=calendar fit test").returncode
    assert cluster.run("scontrol", "update", "node=h4d-1", f"comment=calendar booking={'1' * 16}",
                       user="user1", check=False).returncode
    cluster.sim("start", "slurmcald")
    book(cluster, name="real")
    assert [booking["name"] for booking in cluster.bookings()] == ["real"]


@pytest.mark.sandbox("--slurm", "ReturnToService=", "--slurm", "SlurmctldParameters=")
def test_slurm_may_be_reconfigured_in_each_phase(cluster):
    def reconfigure():
        cluster.run("scontrol", "reconfigure")

    job = cluster.sbatch(*purchase(cluster, nodes=2), script="until [ -e go ]; do sleep .1; done")
    reconfigure()
    booking = approve(cluster)
    reconfigure()
    cluster.advance_to(booking["start"])
    cluster.wait_for(cluster.live_instances)
    reconfigure()
    cluster.wait_for_job(job, "RUNNING")
    reconfigure()
    cluster.path("go").touch()
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for_job(cluster.sbatch("--reservation=cal-lab", "-N2"), "COMPLETED")
    cluster.advance_to(booking["end"], minutes=-4)
    reconfigure()
    cluster.wait_for_booking("lab", "ENDED")
    assert [vm["deleted"] for vm in cluster.ledger()["instances"]] == [True, True]
