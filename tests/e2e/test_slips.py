# SPDX-License-Identifier: GPL-3.0-or-later
"""What people type by habit or by mistake, and what they must be told before it costs money."""

import csv
import io
from datetime import timedelta

import pytest

from booked import approve, book, open_window, purchase
from cluster import parse_time
from commands import as_json, buy, order, scalendar

needs_approval = pytest.mark.sandbox("--set", "ApprovalThreshold=100")


@pytest.mark.promise
def test_an_order_that_says_two_things_buys_nothing(cluster):
    for length in ("14", "48:00"):
        assert "give a unit" in scalendar(cluster, "book", "-ph4d", "-N1", f"--time={length}",
                                          "--max-cost=5k", status=1)
    for option, cause in ((f"--deadline={cluster.in_days(7)}", "leave --deadline out"),
                          (f"--begin={cluster.in_days(7)}", "leave --begin out"),
                          ("--time=14d", "longer than the window")):
        assert cause in scalendar(cluster, *order(cluster, "lab", option, length="5d"), status=1)
    assert cluster.purchases() == []


@pytest.mark.sandbox("--accounting", "--slurm", "PrivateData=cloud,jobs,reservations")
def test_an_order_is_not_filled_by_a_shorter_booking_or_anothers(cluster):
    buy(cluster, "lab", "-ARESEARCH")
    longer = ["book", "lab", "-ph4d", "-N1", "--time=3d", "--max-cost=5k"]
    assert "--after lab" in scalendar(cluster, *longer, status=1)

    assert "no account ofice" in scalendar(cluster, "share", "lab", "-Aofice", status=1)
    scalendar(cluster, "share", "lab", "--account=office")
    for command in ("book", "quote"):
        text = scalendar(cluster, command, "lab", "-ph4d", user="user2", status=1)
        assert "another user's" in text and "240" not in text
    assert "not shared with" in scalendar(cluster, "share", "lab", "--remove", "-Aofice", status=1)
    assert [row["total"] for row in as_json(cluster, "report", "-AResearch", user="root")] == [240]


@pytest.mark.sandbox("--accounting", "--set", "AccountBudget=100", "--set", "Buyers=user1")
def test_quote_and_avail_know_what_book_would_say(cluster):
    wish = ["-ph4d", "-N1", "--time=2d", f"--begin={cluster.in_days(5)}"]
    for command in ("quote", "avail"):
        assert "account research has" in scalendar(cluster, command, *wish)
        assert "user2 may not buy" in scalendar(cluster, command, *wish, user="user2")
    assert "no association" in as_json(cluster, "quote", *wish, "-Aoffice")["obstacle"]
    assert cluster.bookings(user="root") == []


@pytest.mark.promise
@pytest.mark.sandbox("--set", "BuyerAccounts=research")
def test_an_account_that_slurm_does_not_check_makes_no_buyer(cluster):
    assert "may not buy" in scalendar(cluster, *order(cluster, "lab", "-Aresearch"), status=1)
    cluster.wait_for_job(cluster.sbatch(*purchase(cluster, "-Aresearch")), "CANCELLED")
    assert cluster.purchases() == []


@pytest.mark.promise
@needs_approval
def test_an_approver_buys_only_the_request_that_they_read_of(cluster):
    scalendar(cluster, *order(cluster))
    [mail] = cluster.wait_for(lambda: [it for it in cluster.mail() if it["to"] == "approver"])
    as_mailed = mail["body"].split("Decide:  scalendar ")[1].split(",")[0].split()
    scalendar(cluster, "cancel", "lab")
    larger = as_json(cluster, *order(cluster, nodes=4, length="30d"))

    assert "already CANCELLED" in scalendar(cluster, *as_mailed, user="approver", status=1)
    text = scalendar(cluster, "approve", "lab", user="approver", status=1)
    assert "28,800.00 USD" in text and larger["id"] in text and cluster.purchases() == []
    scalendar(cluster, "approve", larger["id"], user="approver")
    assert len(cluster.purchases()) == 1


@needs_approval
def test_a_waiting_request_shows_the_terms_that_approval_would_give(cluster):
    wish = ["-ph4d", "-N1", "--time=2d"]
    [offer] = as_json(cluster, "avail", *wish)["offers"]
    assert parse_time(offer["buy_by"]) < cluster.now() + timedelta(hours=2)
    assert "approve this by" in scalendar(cluster, "avail", *wish)

    scalendar(cluster, *order(cluster, days=10))
    cluster.advance("2d")
    assert "if approved now, can be cancelled" in scalendar(cluster, "show", "lab")
    shown = parse_time(cluster.booking("lab")["cancel_by"])
    given = parse_time(as_json(cluster, "approve", "lab", user="approver")["cancel_by"])
    assert shown <= given < shown + timedelta(minutes=5)


def test_sbatch_keeps_to_the_users_zone_and_warns_of_a_needless_wait(cluster):
    script = purchase(cluster, "--begin=now+5days", "--time=14-00:00:00")
    said = cluster.try_sbatch(*script, env={"TZ": "Asia/Tokyo"}).stderr
    assert "JST" in said and "UTC" not in said
    approve(cluster)
    assert open_window(cluster)["reason"] == ""

    assert "--begin=now." in cluster.try_sbatch(*script).stderr
    assert "waits" not in cluster.try_sbatch(*script, "--begin=now").stderr
    assert len(cluster.purchases()) == 1


@pytest.mark.parametrize("command", ["sbatch", "sbatch --export=NONE", "salloc"])
def test_an_answer_without_calendar_options_is_in_the_users_zone_too(cluster, command):
    buy(cluster)
    last = "true" if command == "salloc" else "--wrap=true"
    said = cluster.run(*command.split(), "--reservation=cal-lab", "--nodes=99", last,
                       user="user1", env={"TZ": "Asia/Tokyo"}, check=False).stderr
    assert "JST" in said and "UTC" not in said


def test_an_extension_keeps_the_guests_and_their_jobs(cluster):
    buy(cluster)
    scalendar(cluster, "share", "lab", "user2")
    scalendar(cluster, "book", "--after=lab", "--max-cost=1k", user="root")
    assert approve(cluster, "lab-2")["shared_users"] == ["user1", "user2"]
    jobs = {user: cluster.sbatch("--reservation=cal-lab", "--hold", "--time=10", user=user)
            for user in ("user1", "user2")}
    assert "lab-2, which was to follow it" in scalendar(cluster, "cancel", "lab")

    open_window(cluster, "lab-2")
    for user, job in jobs.items():
        cluster.run("scontrol", "release", job, user=user)
        cluster.wait_for_job(job, "COMPLETED")


@pytest.mark.sandbox("--set", "Buyers=user1,user2")
def test_a_cost_is_handed_only_to_a_buyer_who_is_told(cluster):
    book(cluster)
    assert "approver may not buy" in scalendar(cluster, "transfer", "lab", "approver", status=1)
    assert "user1's jobs can no longer" in scalendar(cluster, "transfer", "lab", "user2")
    cluster.wait_for(lambda: ("user2", "Slurm booking lab has a new owner") in
                     [(mail["to"], mail["subject"]) for mail in cluster.mail()])
    scalendar(cluster, "transfer", "lab", "approver", user="root")


def test_a_report_holds_its_last_day_and_tells_namesakes_apart(cluster):
    day = cluster.in_days(10)[:10]
    first = buy(cluster, "lab", f"--window={day}/+2d")
    rows = as_json(cluster, "report", f"--since={day}", f"--until={day}")
    assert [row["total"] for row in rows] == [240]
    assert as_json(cluster, "report", "--until=2001-12") == []

    for command in (["report", "--by=booking"], ["list", f"--since={day[:7]}"]):
        table = csv.DictReader(io.StringIO(scalendar(cluster, *command, "--csv")))
        assert [row["id"] for row in table] == [first["id"]]


def test_hours_on_another_projects_nodes_still_count_once_they_are_given_back(cluster):
    cluster.fault("share-reservation", "central-it", "pool", "us-central1-b", "h4d-standard-192",
                  4, "3d")
    scalendar(cluster, "adopt", "pool", "--project=central-it", "-ph4d", "-N2",
              "--window=now/+2d", user="root")
    cluster.wait_for_booking("pool", "ACTIVE")
    cluster.advance("10h")
    scalendar(cluster, "cancel", "pool", user="root")
    [row] = as_json(cluster, "report", "--by=booking")
    assert row["spent"] == row["total"] == pytest.approx(200, abs=2)
    cluster.wait_for(lambda: not cluster.live_instances())
