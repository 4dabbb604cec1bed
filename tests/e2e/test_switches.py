# SPDX-License-Identifier: GPL-3.0-or-later
"""The life cycle, with each thing that Google does not document settled the other way."""

from datetime import timedelta

import pytest

import stages
from cluster import parse_time
from stages import NAME


def switch(cluster, *settings):
    for setting in settings:
        cluster.fault("switch", *setting.split())


@pytest.mark.parametrize("setting", [
    "project-numbers on", "provisioning-overrun 12h", "early-reservation CREATING",
    "early-reservation INACTIVE", "page-size 1", "unreachable-zone europe-west4-a",
    "operations-kept 0s", "wait-returns-early on", "new-fields on", "new-enums on",
    "sparse-replies on"])
def test_the_life_cycle_passes(cluster, setting):
    switch(cluster, setting)
    job = stages.book(cluster)
    cluster.sim("restart", "slurmcald")
    stages.live_through(cluster, job)


@pytest.mark.parametrize("machine", ["ct6e-standard-4t", "v5litepod-batch"])
def test_a_tpu_slice_passes_with_many_switches_at_once(cluster, machine):
    stages.use_machine(cluster, machine)
    switch(cluster, "project-numbers on", "early-reservation INACTIVE", "page-size 1",
           "wait-returns-early on", "new-fields on", "new-enums on", "sparse-replies on",
           "provisioning-overrun 12h", "round-times 7h", "vms-end-early 30m")
    stages.live_through(cluster, stages.book(cluster, partition="v6e", nodes=4), nodes=4)


def test_a_slice_is_made_and_removed_though_operations_are_forgotten(cluster):
    switch(cluster, "operations-kept 0s", "wait-returns-early on")
    stages.live_through(cluster, stages.book(cluster, partition="v6e", nodes=4), nodes=4)
    assert len(stages.calls(cluster, "POST", "/instanceGroupManagers")) == 1


@pytest.mark.parametrize("way", ["operation", "http", "http-503", "declined"])
def test_a_refusal_is_understood_however_it_arrives(cluster, way):
    switch(cluster, f"refusal {way}")
    cluster.fault("no-capacity-at-insert")
    job = cluster.sbatch(*stages.order(cluster))

    def settled():
        cluster.advance("2m")
        return cluster.booking(NAME)

    cluster.wait_for(settled, lambda it: it and it["state"] == "REFUSED")
    cluster.wait_for_job(job, "CANCELLED")
    assert stages.calls(cluster, "POST", "/futureReservations")
    assert {purchase["status"] for purchase in cluster.purchases()} <= {"DECLINED"}


@pytest.mark.parametrize("memory", ["remembered", "forgotten", "unless-failed"])
def test_a_lost_reply_buys_once_whatever_becomes_of_the_request_id(cluster, memory):
    switch(cluster, f"request-id {memory}")
    cluster.fault("lose-insert-reply", 2)
    stages.live_through(cluster, stages.book(cluster))


@pytest.mark.parametrize("way", ["mixed", "http", "operation"])
def test_vms_are_made_after_a_refusal_however_it_arrives(cluster, way):
    switch(cluster, f"vm-refusal {way}")
    job = stages.book(cluster)
    cluster.fault("quota", "INSTANCES", 0)
    stages.start(cluster)
    cluster.wait_for(lambda: cluster.log("slurmcald"), lambda log: "INSTANCES" in log)
    cluster.fault("clear")
    cluster.advance("1m")
    stages.live_through(cluster, job)


@pytest.mark.parametrize("way", ["http", "operation"])
def test_a_booking_that_google_will_not_cancel_stays(cluster, way):
    switch(cluster, f"late-cancel {way}")
    job = stages.book(cluster)
    cluster.fault("status", "PROVISIONING")
    result = cluster.run("scalendar", "cancel", NAME, user="user1", check=False)
    assert result.returncode != 0
    assert stages.calls(cluster, "POST", f"{cluster.purchases()[0]['name']}/cancel"), result.stderr
    cluster.fault("clear")
    stages.live_through(cluster, job)


def test_the_booking_takes_googles_window_and_its_cost(cluster):
    switch(cluster, "round-times 7h")
    job = stages.book(cluster)
    [purchase], booking = cluster.purchases(), cluster.booking(NAME)
    start, end = parse_time(booking["start"]), parse_time(booking["end"])
    assert (start.timestamp(), end.timestamp()) == (purchase["start_ms"] / 1000,
                                                    purchase["end_ms"] / 1000)
    assert end - start != timedelta(hours=24)
    assert booking["cost"] == pytest.approx(2 * 59.36 * ((end - start) / timedelta(hours=1)))
    stages.live_through(cluster, job)


def test_a_job_ends_before_vms_that_google_stops_early(cluster):
    switch(cluster, "vms-end-early 1h", "new-fields on")
    job = stages.book(cluster, "--time=1-00:00:00", script="sleep infinity")
    stages.start(cluster)
    cluster.wait_for_job(job, "RUNNING")
    vms_end = parse_time(cluster.booking(NAME)["end"]) - timedelta(hours=1)
    cluster.wait_for(lambda: parse_time(cluster.job(job)["EndTime"]), lambda end: end < vms_end)
    stages.end(cluster)


def test_vms_that_stop_early_without_notice_leave_nothing_behind(cluster):
    switch(cluster, "vms-end-early 30m")
    job = stages.book(cluster)
    stages.run(cluster, job)
    cluster.advance_to(cluster.booking(NAME)["end"], minutes=-29)
    stages.end(cluster)
    stages.assert_all_ran_in_the_reservation(cluster)


def test_nothing_is_bought_while_a_pools_zone_cannot_be_listed(cluster):
    def lists():
        return len(stages.calls(cluster, "GET", "/aggregated/futureReservations"))

    switch(cluster, "unreachable-zone us-central1-c")
    cluster.sim("restart", "slurmcald")
    job = cluster.sbatch(*stages.order(cluster), script=stages.PRINT_HOSTS)
    before = lists()
    cluster.wait_for(lambda: cluster.advance("1m") or lists() > before + 1)
    assert cluster.purchases() == []

    switch(cluster, "unreachable-zone default")
    cluster.wait_for(lambda: cluster.advance("1m") or cluster.booking(NAME),
                     lambda it: it and it["state"] == "BOOKED")
    stages.live_through(cluster, job)
