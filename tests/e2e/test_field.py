# SPDX-License-Identifier: GPL-3.0-or-later
"""Faults that users of similar tools have met."""

import pytest

from booked import book, open_window, purchase, refusal
from commands import as_json, configure, order, scalendar

ETC = "/run/sandbox/etc"


def use_template(cluster, change):
    """Gives the H4D partition a template whose properties the function has changed."""
    properties = cluster.google("GET", "global/instanceTemplates/h4d")["properties"]
    change(properties)
    cluster.google("POST", "global/instanceTemplates", {"name": "own", "properties": properties})
    configure(cluster, "Template=h4d", "Template=own")


def test_a_template_for_standard_vms_gives_reserved_ones(cluster):
    use_template(cluster, lambda it: it.update(
        scheduling={"provisioningModel": "STANDARD"},
        reservationAffinity={"consumeReservationType": "ANY_RESERVATION"}))
    job = book(cluster)
    booking = open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert [(vm["provisioning_model"], vm["reservation"]) for vm in cluster.live_instances()] == [
        ("RESERVATION_BOUND", booking["cloud_name"])]


def test_local_ssds_that_the_reservation_lacks_are_named_before_buying(cluster):
    use_template(cluster, lambda it: it["disks"].append(
        {"type": "SCRATCH", "autoDelete": True, "initializeParams": {"diskType": "local-ssd"}}))
    assert "disks has 1 local SSDs" in refusal(cluster)


def test_a_request_that_google_finds_invalid_is_sent_once_and_frees_the_budget(cluster):
    cluster.fault("switch", "description-limit", 10)
    text = scalendar(cluster, *order(cluster, "lab", "-pa3ultra"), status=1)
    assert "Google refused the request" in text and "description" in text
    assert sum(each["method"] == "POST" and "/futureReservations?" in each["path"]
               for each in cluster.exchanges()) == 1
    assert as_json(cluster, "report") == []


@pytest.mark.promise
def test_a_reservation_that_may_not_be_read_is_reported_and_still_used(cluster):
    job = book(cluster)
    cluster.fault("deny", "compute.reservations.get")
    booking = open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert any("compute.reservations.get" in event["text"] for event in booking["history"])
    assert [vm["reservation"] for vm in cluster.live_instances()] == [booking["cloud_name"]]


@pytest.mark.promise
def test_a_hung_daemon_stops_no_submission_and_then_buys_once(cluster):
    daemon = cluster.output("pgrep", "--oldest", "--exact", "slurmcald")
    cluster.run("sh", "-c", f"kill -STOP {daemon}")
    cluster.wait_for_job(cluster.sbatch(), "COMPLETED")
    jobs = [cluster.sbatch(*purchase(cluster)) for _ in range(2)]
    cluster.run("sh", "-c", f"kill -CONT {daemon}")
    cluster.wait_for(lambda: cluster.booking("lab"),
                     lambda it: it and it["cloud_status"] and it["jobs"] == jobs)
    assert len(cluster.purchases()) == 1


def test_a_login_node_without_the_plugin_submits_and_joins_but_cannot_buy(cluster):
    book(cluster)
    cluster.path("slurm.conf").write_text(cluster.path(f"{ETC}/slurm.conf").read_text())
    cluster.path("plugstack.conf").write_text("optional /nowhere/spank_calendar.so\n")
    bare = {"SLURM_CONF": "/run/sandbox/scratch/slurm.conf"}
    assert cluster.try_sbatch(*purchase(cluster, name="more"), env=bare).returncode != 0
    cluster.wait_for_job(cluster.sbatch(env=bare), "COMPLETED")

    job = cluster.sbatch("--reservation=cal-lab", "--time=10", env=bare)
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert len(cluster.purchases()) == 1


def test_a_job_that_asks_for_no_signal_gets_none_before_its_end(cluster):
    job = book(cluster, "--time=2-00:00:00", script="""
        for name in USR1 USR2 TERM; do trap "echo $name" $name; done
        echo started; while :; do sleep 1 & wait; done""")
    booking = open_window(cluster)
    cluster.wait_for(lambda: cluster.job_output(job))
    cluster.advance_to(booking["end"], minutes=-45)
    cluster.wait_for(lambda: any("is ending" in mail["subject"] for mail in cluster.mail()))
    assert cluster.job_output(job) == "started\n"
    cluster.advance_to(booking["end"], minutes=-9)
    cluster.wait_for(lambda: "TERM" in cluster.job_output(job))
    assert "USR" not in cluster.job_output(job)
