# SPDX-License-Identifier: GPL-3.0-or-later
"""Google's own client, unmodified, against the emulator and on what the daemon made."""

import json
import os
from datetime import timedelta

import pytest

import stages
from cluster import parse_time
from gcloud_setup import gcloud_environment

GCLOUD = os.environ.get("SLURM_CALENDAR_GCLOUD")
ZONE = "--zone=us-central1-b"

pytestmark = pytest.mark.skipif(not GCLOUD, reason="SLURM_CALENDAR_GCLOUD is not set")


@pytest.fixture
def gcloud(cluster):
    """Runs "gcloud compute" inside the sandbox, where only loopback exists."""
    env = gcloud_environment(cluster, GCLOUD)
    env["LD_PRELOAD"] = ""  # libfaketime breaks Python's sleep

    def run(*arguments):
        return json.loads(cluster.output(GCLOUD, "compute", *arguments, "--format=json", env=env)
                          or "null")

    return run


def test_gcloud_buys_cancels_and_deletes(cluster, gcloud):
    begin = cluster.in_days(40) + "Z"
    [advice] = gcloud("advice", "calendar-mode", "--region=us-central1", "--vm-count=2",
                      "--machine-type=a3-ultragpu-8g", "--duration-range=min=2d,max=2d",
                      f"--start-time-range=from={begin},to={begin}",
                      "--location-policy=us-central1-a=DENY")
    offer = advice["recommendations"][0]["recommendationsPerSpec"]["spec"]
    assert offer["location"] == "zones/us-central1-b"
    assert parse_time(offer["endTime"]) == parse_time(begin) + timedelta(days=2)

    gcloud("future-reservations", "create", "by-hand", ZONE, "--reservation-name=by-hand",
           "--auto-delete-auto-created-reservations", "--planning-status=SUBMITTED",
           "--require-specific-reservation", "--reservation-mode=CALENDAR", "--total-count=2",
           "--machine-type=a3-ultragpu-8g", "--deployment-type=DENSE",
           f"--start-time={offer['startTime']}", f"--end-time={offer['endTime']}")
    cluster.advance("3m")
    request = gcloud("future-reservations", "describe", "by-hand", ZONE)
    assert request["status"]["procurementStatus"] == "PROCURING"

    gcloud("future-reservations", "cancel", "by-hand", ZONE)
    [request] = gcloud("future-reservations", "list")
    assert request["status"]["procurementStatus"] == "CANCELLED"

    gcloud("future-reservations", "delete", "by-hand", ZONE)
    assert [purchase["deleted"] for purchase in cluster.purchases()] == [True]


def test_gcloud_reads_the_daemons_booking_and_vms(cluster, gcloud):
    hosts = stages.run(cluster, stages.book(cluster))
    booking = cluster.booking(stages.NAME)

    [request] = gcloud("future-reservations", "list")
    assert request["status"]["procurementStatus"] == "FULFILLED"
    assert parse_time(request["timeWindow"]["endTime"]) == parse_time(booking["end"])

    reservation = gcloud("reservations", "describe", request["reservationName"],
                         f"--zone={booking['zone']}")
    assert reservation["specificReservation"]["inUseCount"] == "2"

    vms = gcloud("instances", "list", "--filter=labels.slurm_calendar:*")
    assert sorted(vm["name"] for vm in vms) == hosts
    assert {vm["resourceStatus"]["reservationConsumptionInfo"]["consumedReservation"]
            for vm in vms} == {reservation["selfLink"]}


def test_gcloud_reads_the_quotas_that_the_daemon_checks(cluster, gcloud):
    """The reference copy of the schemas lacks this method."""
    cluster.fault("quota", "HDB_TOTAL_GB", 150)
    quotas = gcloud("regions", "describe", "us-central1")["quotas"]
    assert {"metric": "HDB_TOTAL_GB", "limit": 150, "usage": 0} in quotas

    cluster.sbatch(*stages.order(cluster))
    assert "HDB_TOTAL_GB" in cluster.wait_for_booking(stages.NAME, "REFUSED")["reason"]
