# SPDX-License-Identifier: GPL-3.0-or-later
"""What administrators do: adopt, delete, reconcile and back up."""

import json
from datetime import timedelta

import pytest

from booked import open_window
from cluster import parse_time
from commands import as_json, buy, configure, scalendar
from sandbox import ROOT

REQUESTS = "zones/us-central1-b/futureReservations"


def buy_in_console(cluster, name, machine="h4d-standard-192", count=2):
    start = parse_time(cluster.in_days(5))
    answer = cluster.google("POST", REQUESTS, {
        "name": name, "reservationName": f"{name}-r", "reservationMode": "CALENDAR",
        "planningStatus": "SUBMITTED", "specificReservationRequired": True,
        "autoDeleteAutoCreatedReservations": True, "deploymentType": "DENSE",
        "timeWindow": {"startTime": f"{start:%FT%TZ}", "endTime": f"{start + timedelta(1):%FT%TZ}"},
        "specificSkuProperties": {"totalCount": str(count),
                                  "instanceProperties": {"machineType": machine}}})
    assert "error" not in answer
    cluster.wait_for(lambda: "status" in cluster.google("GET", f"{REQUESTS}/{name}"))


def adopt(cluster, *arguments, status=0):
    return scalendar(cluster, "adopt", *arguments, user="root", status=status)


def test_an_adopted_request_runs_jobs_and_is_never_deleted(cluster):
    buy_in_console(cluster, "console")
    assert "only an administrator" in scalendar(cluster, "adopt", "console", status=1)
    assert "scalendar adopt" in scalendar(cluster, "reconcile", "--dry-run", user="root")
    adopt(cluster, "console", "--name=lab", "--user=user1")
    assert "already" in adopt(cluster, "console", status=1)
    booking = cluster.booking("lab")
    assert (booking["user"], booking["partition"], booking["cost"]) == ("user1", "h4d", 480)

    job = cluster.sbatch("--reservation=cal-lab", "-N2", "--time=10")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert [vm["reservation"] for vm in cluster.live_instances()] == ["console-r"] * 2

    cluster.advance_to(booking["end"], minutes=1)
    cluster.wait_for_booking("lab", "ENDED")
    assert "someone else" in scalendar(cluster, "delete", "lab", status=1)
    assert [purchase["deleted"] for purchase in cluster.purchases()] == [False]


def test_the_wrong_shape_is_not_adopted(cluster):
    buy_in_console(cluster, "b200", machine="a4-highgpu-8g")
    buy_in_console(cluster, "huge", count=9)
    buy_in_console(cluster, "gone")
    cluster.advance("3m")
    cluster.fault("status", "CANCELLED", "gone")
    for arguments, cause in [
        (["b200"], "a4-highgpu-8g in us-central1-b, which no partition runs"),
        (["huge"], "nodes"),
        (["huge", "-pa3ultra"], "that partition does not run"),
        (["huge", "-N2"], "another project's"),
        (["gone"], "CANCELLED"),
        (["nothing"], "no request named nothing"),
        (["../../global"], "not the name of a request"),
    ]:
        assert cause in adopt(cluster, *arguments, status=1), arguments
    assert cluster.bookings() == []


def test_the_wrong_kind_is_not_adopted(cluster):
    """The emulator sells calendar mode alone, so a file server shows the other kinds."""
    buy_in_console(cluster, "model")
    model = cluster.google("GET", f"{REQUESTS}/model")
    folder = cluster.path(f"compute/v1/projects/demo-project/{REQUESTS}")
    folder.mkdir(parents=True)
    for name, change in (("plain", {"reservationMode": "DEFAULT"}),
                         ("loose", {"specificReservationRequired": False})):
        (folder / name).write_text(json.dumps({**model, "name": name, **change}))
    server = cluster.start("/usr/bin/python3", "-u", "-m", "http.server", "-b", "127.0.0.1", 8099)
    assert "Serving" in server.stdout.readline()
    configure(cluster, cluster.env["SIM_ENDPOINT"], "http://127.0.0.1:8099/compute/v1")

    assert "not a calendar-mode request" in adopt(cluster, "plain", status=1)
    assert "not for a specific reservation" in adopt(cluster, "loose", status=1)


def test_part_of_another_projects_unreadable_reservation_is_adopted(cluster):
    cluster.fault("share-reservation", "central-it", "pool", "us-central1-b", "h4d-standard-192",
                  4, "3d")
    borrow = ["pool", "--project=central-it", "-ph4d", "--user=user1"]
    assert "--nodes" in adopt(cluster, *borrow, status=1)
    assert "--window" in adopt(cluster, *borrow, "-N2", status=1)
    adopt(cluster, *borrow, "-N2", "--window=now/+2d")
    cluster.wait_for_job(cluster.sbatch("--reservation=cal-pool", "-N2", "--time=10"), "COMPLETED")
    assert {vm["reservation"] for vm in cluster.ledger()["instances"]} == {"pool"}
    assert "projects/central-it/reservations/pool" in json.dumps(cluster.exchanges())
    assert cluster.purchases() == []


def test_delete_clears_google_and_keeps_the_record(cluster):
    for name in ("first", "second", "live"):
        buy(cluster, name)
    scalendar(cluster, "cancel", "first")
    scalendar(cluster, "cancel", "second")
    assert "still live" in scalendar(cluster, "delete", "live", status=1)
    assert "only its owner" in scalendar(cluster, "delete", "first", user="user2", status=1)
    assert as_json(cluster, "delete", "--all", user="user2") == []
    assert as_json(cluster, "delete", "first") == ["first"]
    assert as_json(cluster, "delete", "--all", user="root") == ["second"]
    assert [purchase["deleted"] for purchase in cluster.purchases()] == [True, True, False]
    last = cluster.booking("first")["history"][-1]
    assert last["actor"] == "user1" and "deleted" in last["text"]


def test_reconcile_shows_and_then_takes_in_what_happened_behind_our_back(cluster):
    booking = buy(cluster)
    assert "agrees" in scalendar(cluster, "reconcile", "--dry-run", user="root")
    cluster.fault("status", "CANCELLED", booking["cloud_name"])
    [difference] = as_json(cluster, "reconcile", "--dry-run", user="root")["differences"]
    assert difference["booking"] == "lab" and "CANCELLED at Google" in difference["difference"]
    assert cluster.booking("lab")["state"] == "BOOKED"
    scalendar(cluster, "reconcile", user="root")
    cluster.wait_for_booking("lab", "CANCELLED")

    cluster.fault("outage")
    assert "agrees" not in scalendar(cluster, "reconcile", "--dry-run", user="root", status=1)


@pytest.mark.sandbox("--set", "Administrators=user2")
def test_a_backup_can_replace_the_store(cluster):
    booking = buy(cluster)
    scalendar(cluster, "share", "lab", "approver")
    assert "only an administrator" in scalendar(cluster, "backup", "copy.db", status=1)
    scalendar(cluster, "backup", "copy.db", user="user2")
    assert "exists" in scalendar(cluster, "backup", "copy.db", user="user2", status=1)

    cluster.sim("stop", "slurmcald")
    cluster.run("sh", "-c", 'rm "$0"* && cp -p copy.db "$0"', f"{ROOT}/state/slurmcald/bookings.db")
    cluster.sim("start", "slurmcald")
    restored = cluster.booking("lab")
    assert (restored["id"], restored["shared_users"]) == (booking["id"], ["approver"])
