# SPDX-License-Identifier: GPL-3.0-or-later
"""Beside what else a site runs: job_submit/lua, PrivateData and slurmrestd."""

import pytest

from booked import book, open_window


@pytest.mark.sandbox("--lua")
def test_a_lua_plugin_and_ours_both_see_a_job(cluster):
    job = book(cluster)
    open_window(cluster)
    fields = cluster.wait_for_job(job, "COMPLETED")
    assert (fields["Comment"], fields["Reservation"]) == ("seen by job_submit.lua", "cal-lab")


@pytest.mark.sandbox("--accounting", "--set", "Approvers=", "--slurm",
                     "PrivateData=accounts,cloud,jobs,nodes,partitions,reservations,usage,users")
def test_private_data_hides_a_booking_from_others_but_not_from_the_daemon(cluster):
    job = book(cluster, script="echo $SLURM_CALENDAR_NAME")
    assert [booking["name"] for booking in cluster.bookings(user="user1")] == ["lab"]
    assert cluster.booking("lab", user="user2") is None

    cluster.run("scalendar", "share", "lab", "--account=research", user="user1")
    for command in (["sbatch", "--reservation=cal-lab", "--wrap=true"],
                    ["sbatch", "--reservation=cal-lab", "-N3", "-Aresearch", "--wrap=true"],
                    ["scalendar", "quote", "lab", "-ph4d", "-N3", "--time=1d"]):
        told = cluster.run(*command, user="approver", check=False).stderr
        assert "booking lab" in told and "1 node" not in told and "UTC" not in told
    cluster.wait_for(lambda: cluster.output("squeue", "-h", "-uapprover") == "")
    member = cluster.sbatch("--reservation=cal-lab", user="user2")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job) == "lab\n"
    cluster.wait_for_job(member, "COMPLETED")


@pytest.mark.promise
@pytest.mark.sandbox("--slurmrestd")
def test_a_job_from_slurmrestd_can_join_a_booking_but_needs_consent_to_buy(cluster):
    answer = cluster.rest_submit({"partition": "h4d", "minimum_nodes": 1, "time_limit": 1440})
    assert answer["errors"]
    assert cluster.purchases() == []

    book(cluster)
    open_window(cluster)
    job = cluster.rest_submit({"reservation": "cal-lab"}, "echo $SLURM_CALENDAR_NAME")["job_id"]
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job) == "lab\n"
