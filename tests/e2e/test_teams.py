# SPDX-License-Identifier: GPL-3.0-or-later
"""Control over spending, and over who uses a booking: approval, budgets, sharing and reports."""

import csv
import io
from datetime import timedelta

import pytest

from booked import approve, book, open_window, purchase
from cluster import parse_time
from commands import as_json, buy, configure, metrics, order, scalendar

needs_approval = pytest.mark.sandbox("--set", "ApprovalThreshold=100",
                                     "--set", "Approvers=approver,user1")


def next_month(cluster):
    """The first instant of a month that begins at least ten days from now."""
    soon = cluster.now() + timedelta(10)
    return (soon.replace(day=28) + timedelta(4)).replace(day=1, hour=0, minute=0, second=0)


# Approval

@pytest.mark.promise
@needs_approval
def test_a_large_booking_waits_for_someone_elses_approval(cluster):
    job = cluster.sbatch(*purchase(cluster, nodes=4))
    waiting = cluster.wait_for_booking("lab", "NEEDS_APPROVAL")
    assert "none of Google's capacity" in waiting["status"]
    assert as_json(cluster, "report", "--by=user")[0]["cancellable"] == waiting["cost"]
    assert "REFUSED" in scalendar(cluster, *order(cluster, "other"), user="user2", status=1)

    assert "your own request" in scalendar(cluster, "approve", "lab", status=1)
    for user in ("user2", "root"):
        assert "not an approver" in scalendar(cluster, "approve", "lab", user=user, status=1)
    assert "once it is BOOKED" in scalendar(cluster, "transfer", "lab", "user2", status=1)
    assert cluster.purchases() == []

    scalendar(cluster, "approve", job, user="approver")
    booking = approve(cluster)
    assert booking["approver"] == "approver"
    assert "approver" in [event["actor"] for event in booking["history"]]
    assert "not waiting" in scalendar(cluster, "approve", "lab", user="approver", status=1)
    assert len(cluster.purchases()) == 1


@pytest.mark.sandbox("--set", "ApprovalThreshold=100", "--set", "Approvers=",
                     "--set", "Administrators=@user2")
def test_without_approvers_an_administrator_decides(cluster):
    job = cluster.sbatch(*purchase(cluster))
    cluster.wait_for_booking("lab", "NEEDS_APPROVAL")
    assert "not an approver" in scalendar(cluster, "deny", "lab", user="approver", status=1)
    scalendar(cluster, "deny", "lab", "--reason=Ask in April", user="user2")
    assert cluster.booking("lab")["reason"] == "denied by user2: Ask in April"
    cluster.wait_for_job(job, "CANCELLED")
    assert cluster.purchases() == as_json(cluster, "report") == []


@needs_approval
def test_approving_after_the_right_to_cancel_has_gone_needs_final(cluster):
    waiting = as_json(cluster, *order(cluster))
    cluster.advance_to(waiting["start"], hours=-92)
    assert "--final" in scalendar(cluster, "approve", "lab", user="approver", status=1)
    assert cluster.purchases() == []
    assert as_json(cluster, "approve", "lab", "--final", user="approver")["cancel_by"] is None
    assert len(cluster.purchases()) == 1


@needs_approval
def test_a_request_lapses_or_is_withdrawn_with_its_jobs(cluster):
    job = cluster.sbatch(*purchase(cluster, name="withdrawn"))
    cluster.wait_for_booking("withdrawn", "NEEDS_APPROVAL")
    cluster.run("scancel", job, user="user1")
    cluster.wait_for_booking("withdrawn", "CANCELLED")

    waiting = as_json(cluster, *order(cluster, "lapsed"))
    cluster.advance_to(waiting["start"], hours=-86)
    assert "approv" in cluster.wait_for_booking("lapsed", "REFUSED")["reason"]
    scalendar(cluster, "approve", "lapsed", "--final", user="approver", status=1)
    assert cluster.purchases() == []


# Who may buy, and how much

@pytest.mark.promise
def test_the_off_switch_stops_all_buying_and_outlives_the_daemon(cluster):
    large = order(cluster, "large", "-pa3ultra", nodes=4, length="10d")
    scalendar(cluster, *large)
    assert "only an administrator" in scalendar(cluster, "buying", "off", status=1)
    scalendar(cluster, "buying", "off", user="root")
    cluster.sim("restart", "slurmcald")

    assert "off" in scalendar(cluster, *order(cluster), status=1)
    assert "off" in scalendar(cluster, "quote", *order(cluster)[1:])
    assert "off" in scalendar(cluster, "approve", "large", user="approver", status=1)
    cluster.try_sbatch(*purchase(cluster))
    cluster.wait_for(lambda: cluster.output("squeue", "--noheader") == "")
    assert cluster.purchases() == []

    scalendar(cluster, "buying", "on", user="root")
    buy(cluster)


@pytest.mark.sandbox("--set", "Buyers=@user1")
def test_only_buyers_buy(cluster):
    scalendar(cluster, *order(cluster), user="user2", status=1)
    assert cluster.purchases() == []
    buy(cluster)


@pytest.mark.promise
@pytest.mark.sandbox("--nodes", "8", "--set", "UserBudget=500")
def test_simultaneous_orders_never_overshoot_a_budget(cluster):
    window = f"--window={next_month(cluster):%FT%T}/+1d"
    orders = [cluster.start("scalendar", *order(cluster, f"lab{number}", window), user="user1")
              for number in range(8)]
    errors = [process.communicate(timeout=60)[1] for process in orders]
    assert sum("monthly budget" in error for error in errors) == 6
    assert len(cluster.purchases()) == 2
    assert "would be refused now" in scalendar(cluster, "quote", *order(cluster, "x", window)[1:])


@pytest.mark.sandbox("--accounting", "--set", "BuyerAccounts=research",
                     "--set", "AccountBudget=300")
def test_accounts_buy_pay_and_share(cluster):
    window = f"--window={next_month(cluster):%FT%T}/+1d"
    for account in ("office", "research"):
        scalendar(cluster, *order(cluster, "no", f"-A{account}"), user="approver", status=1)
    assert buy(cluster, "lab", window)["account"] == "research"
    assert "account research" in scalendar(cluster, *order(cluster, "more", window), user="user2",
                                           status=1)
    assert len(cluster.purchases()) == 1

    scalendar(cluster, "share", "lab", "--account=Office")
    scalendar(cluster, "share", "lab", "user2")
    jobs = [cluster.sbatch("--reservation=cal-lab", "--time=10", user=user)
            for user in ("approver", "user2", "user1")]
    open_window(cluster)
    for job in jobs:
        cluster.wait_for_job(job, "COMPLETED")


# Changing hands

def test_a_booking_without_jobs_is_cancelled_in_time_unless_kept(cluster):
    jobs = [book(cluster, name=name) for name in ("dropped", "kept")]
    assert "only its owner" in scalendar(cluster, "keep", "kept", user="user2", status=1)
    scalendar(cluster, "keep", "kept")
    cluster.run("scancel", *jobs, user="user1")
    cluster.wait_for(lambda: any("dropped has no jobs" in mail["subject"]
                                 for mail in cluster.mail()))
    cluster.advance_to(cluster.booking("dropped")["cancel_by"], minutes=-5)
    cluster.wait_for_booking("dropped", "CANCELLED")
    assert [each["status"] for each in cluster.purchases()] == ["CANCELLED", "PROCURING"]


@pytest.mark.promise
def test_guests_run_in_a_booking_but_cannot_change_it(cluster):
    buy(cluster)
    join = ["--reservation=cal-lab", "--time=10"]
    assert cluster.try_sbatch(*join, user="user2").returncode != 0
    assert "no user 'nobody-at-all'" in scalendar(cluster, "share", "lab", "nobody-at-all",
                                                  status=1)
    assert "without accounting" in scalendar(cluster, "share", "lab", "-Avision", status=1)
    scalendar(cluster, "share", "lab", "user2")
    assert [booking["name"] for booking in cluster.bookings(user="user2")] == ["lab"]
    for change in (["cancel"], ["keep"], ["share", "-uapprover"], ["transfer", "user2"]):
        assert "only its owner" in scalendar(cluster, change[0], "lab", *change[1:], user="user2",
                                             status=1)

    job = cluster.sbatch(*join, user="user2")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    scalendar(cluster, "share", "lab", "--remove", "user2")
    assert cluster.try_sbatch(*join, user="user2").returncode != 0
    cluster.wait_for(lambda: "user2" not in cluster.reservations()["cal-lab"]["Users"])


def test_a_transfer_moves_the_cost_and_the_say(cluster):
    configure(cluster, "[Partition h4d]", "[User approver]\nMonthlyBudget=100\n[Partition h4d]")
    buy(cluster, "lab", f"--window={next_month(cluster):%FT%T}/+1d")
    assert "monthly budget" in scalendar(cluster, "transfer", "lab", "approver", status=1)
    scalendar(cluster, "transfer", "lab", "user2")
    assert [row["user"] for row in as_json(cluster, "report", "--by=user")] == ["user2"]
    assert "belongs to user2" in scalendar(cluster, "cancel", "lab", status=1)

    job = cluster.sbatch("--reservation=cal-lab", "--time=10", user="user2")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")


@pytest.mark.sandbox("--slurm", "PrivateData=cloud,jobs,reservations,usage")
def test_private_data_hides_other_peoples_bookings(cluster):
    job = book(cluster, name="secret")
    for command in (["list", "--all"], ["list", "-uuser1", "--ical"], ["timeline", "--json"],
                    ["report", "--by=booking,user"]):
        text = scalendar(cluster, *command, user="user2")
        assert "secret" not in text and "user1" not in text and "245" not in text
    assert "(private)" in scalendar(cluster, "timeline", user="user2")
    for command in ("show", "wait", "cancel"):
        assert "no booking" in scalendar(cluster, command, job, user="user2", status=1)

    scalendar(cluster, "share", "secret", "user2")
    assert cluster.booking("secret", user="user2")["jobs"] == []
    assert cluster.booking("secret")["jobs"] == [job]


# Reports

@pytest.mark.sandbox("--set", "Currency=EUR", "--set", "BudgetTimeZone=Asia/Tokyo")
def test_money_moves_from_cancellable_to_spent_in_the_month_it_falls_in(cluster):
    first = next_month(cluster)
    start = first - timedelta(hours=9 + 6)
    booking = buy(cluster, "lab", f"--window={start:%FT%T}/+1d", nodes=2)
    months = [f"{start:%Y-%m}", f"{first:%Y-%m}"]

    def amounts(*options):
        return [(row["month"], row["cancellable"], row["committed"], round(row["spent"], -1))
                for row in as_json(cluster, "report", *options)]

    assert amounts() == [(months[0], 120, 0, 0), (months[1], 360, 0, 0)]
    assert amounts(f"--since={months[1]}") == amounts()[1:]
    assert amounts(f"--until={months[0]}") == amounts()[:1]
    assert "480.00 EUR" in scalendar(cluster, "report")

    configure(cluster, "Price=10.00", "Price=99.00")
    cluster.advance_to(booking["cancel_by"], minutes=1)
    assert amounts() == [(months[0], 0, 120, 0), (months[1], 0, 360, 0)]

    cluster.advance_to(booking["end"], minutes=1)
    assert amounts() == [(months[0], 0, 0, 120), (months[1], 0, 0, 360)]


def test_a_report_tells_used_from_idle_hours(cluster):
    job = book(cluster, "--time=6:00:00", nodes=2, script="sleep infinity")
    booking = open_window(cluster)
    cluster.wait_for(lambda: metrics(cluster)['idle_paid_nodes{partition="h4d"}'] == 0)
    cluster.advance("5h")
    cluster.run("scancel", job)
    cluster.wait_for(lambda: metrics(cluster)['idle_paid_nodes{partition="h4d"}'] == 2)
    cluster.advance_to(parse_time(booking["end"]), minutes=1)
    cluster.wait_for_booking("lab", "ENDED")
    [row] = as_json(cluster, "report", "--by=booking")
    assert row["used_node_hours"] == pytest.approx(10, abs=0.2)
    assert row["used_node_hours"] + row["idle_node_hours"] == pytest.approx(48, abs=0.02)


def test_csv_is_safe_in_a_spreadsheet(cluster):
    account = '=cmd("a",b)'
    book(cluster, f"--account={account}")
    rows = list(csv.DictReader(io.StringIO(scalendar(cluster, "report", "--by=account", "--csv"))))
    assert [(row["account"], row["total"], row["currency"]) for row in rows] == [
        (f"'{account}", "245.00", "USD")]
    assert "--by takes" in scalendar(cluster, "report", "--by=colour", status=1)
