# SPDX-License-Identifier: GPL-3.0-or-later
"""Finding and buying without a job: avail, quote, book, wait and cancel."""

import shlex
from datetime import timedelta

import pytest

from booked import approve, open_window
from cluster import parse_time, slurm_time
from commands import as_json, buy, order, scalendar


def advice_calls(cluster):
    return sum("calendarMode" in exchange["path"] for exchange in cluster.exchanges())


@pytest.mark.sandbox("--nodes", "16", "--set", "MaxBookingCost=400000",
                     "--set", "MonthlyBudget=400000", "--set", "ApprovalThreshold=")
def test_the_line_that_avail_prints_buys_what_it_offers(cluster):
    cluster.fault("no-capacity", "us-central1-b")
    search = ["avail", "-pa3ultra", "--gpus=128", "--time=2w", f"--begin={cluster.in_days(10)}"]
    text = scalendar(cluster, *search)
    assert "319,594.24 USD" in text and "Not in us-central1-b: " in text
    [offer] = as_json(cluster, *search)["offers"]
    assert offer["sbatch"] in text and cluster.purchases() == []

    booking = approve(cluster, cluster.sbatch(*shlex.split(offer["sbatch"])[1:]))
    assert all(booking[key] == offer[key] for key in ("zone", "nodes", "start", "end", "cost"))
    assert as_json(cluster, *search)["offers"][0]["start"] == booking["end"]


def test_avail_keeps_to_the_range_of_dates(cluster):
    cluster.fault("no-capacity", "us-central1-b", "3d")
    search = ["avail", "-pa3ultra", "-N2", "--time=2d"]
    begin = parse_time(cluster.in_days(10))

    def starts(*options):
        offers = as_json(cluster, *search, *options)["offers"]
        return {offer["zone"][-1]: parse_time(offer["start"]) - begin for offer in offers}

    def at(**offset):
        return slurm_time(begin + timedelta(**offset))

    assert starts(f"--begin={at()}") == {"b": timedelta(3), "c": timedelta()}
    assert starts(f"--begin={at()}", f"--begin-by={at(days=1)}") == {"c": timedelta()}
    assert starts(f"--begin={at()}", f"--deadline={at(days=4)}") == {"c": timedelta()}
    assert starts(f"--end-after={at(days=9, minutes=30)}", "--zone=us-central1-c") == {
        "c": timedelta(7)}
    assert "Google sells starts from" in scalendar(cluster, *search, "--deadline=tomorrow",
                                                   status=1)
    assert "no nodes" in scalendar(cluster, *search, "--zone=us-east4-a", status=1)
    assert "--time" in scalendar(cluster, "avail", "-pa3ultra", "-N2", status=1)


def test_avail_suggests_less_when_nothing_fits(cluster):
    buy(cluster, days=13, nodes=2)
    begin = cluster.in_days(10)
    search = ["avail", "-ph4d", "-N4", "--time=4d", f"--begin={begin}", f"--begin-by={begin}"]
    answer = as_json(cluster, *search, status=1)
    assert answer["offers"] == [] and "other bookings" in answer["refusals"][0]["reason"]
    assert [(each["nodes"], (parse_time(each["end"]) - parse_time(each["start"])).days)
            for each in answer["suggestions"]] == [(2, 4), (4, 2)]
    assert "fewer nodes or a shorter run" in scalendar(cluster, *search, status=1)


def test_browsing_cannot_use_up_the_api_quota(cluster):
    search = ["avail", "-pa3ultra", "-N1", f"--begin={cluster.in_days(5)}"]
    scalendar(cluster, *search, "--time=1d")
    calls = advice_calls(cluster)
    scalendar(cluster, *search, "--time=1d", user="user2")
    assert advice_calls(cluster) == calls

    flood = cluster.run("sh", "-c", 'for n in $(seq 2 60); do scalendar "$@" --time=${n}d; done',
                        "sh", *search, user="user1", check=False)
    assert "to spare the project's API quota" in flood.stdout
    assert advice_calls(cluster) <= calls * 25
    scalendar(cluster, *search, "--time=70d", user="user2")
    buy(cluster)
    scalendar(cluster, *search, "--time=71d")


@pytest.mark.promise
def test_nothing_is_bought_without_consent(cluster):
    wish = ["-ph4d", "-N2", f"--begin={cluster.in_days(5)}", "--time=2d"]
    assert as_json(cluster, "quote", *wish, "--max-cost=5000")["cost"] == 970
    assert "add --max-cost=970" in scalendar(cluster, "book", *wish, status=1)
    assert "above your ceiling" in scalendar(cluster, "book", *wish, "--max-cost=969.99", status=1)
    assert "12.000" in scalendar(cluster, "book", *wish, "--max-cost=12.000", status=1)
    assert "inside a job" in scalendar(cluster, "book", *wish, "--max-cost=5000", status=1,
                                       env={"SLURM_JOB_ID": "7"})
    assert "earliest start" in scalendar(cluster, "book", *wish, "--begin=tomorrow",
                                         "--max-cost=5000", status=1)
    assert "calendar partition" in scalendar(cluster, "book", *wish, "-pcpu", status=1)
    assert "final at once" in scalendar(cluster, "quote", *wish, "--begin=now+90hours")
    assert cluster.purchases() == cluster.bookings() == []


def test_amounts_are_read_as_people_write_them(cluster):
    for number, amount in enumerate(["12000", "12,000", "$12000.00", "12k"]):
        scalendar(cluster, *order(cluster, f"lab{number}", f"--max-cost={amount}"))
        assert "ceiling of 12,000.00 USD" in cluster.booking(f"lab{number}")["history"][0]["text"]


@pytest.mark.promise
def test_the_same_order_many_times_is_one_purchase(cluster):
    unnamed = [word for word in order(cluster) if word != "lab"]
    for process in [cluster.start("scalendar", *unnamed, user="user1") for _ in range(10)]:
        process.communicate(timeout=60)
    assert "nothing more is bought" in scalendar(cluster, *unnamed)
    assert len(cluster.purchases()) == len(cluster.bookings()) == 1


def test_book_fails_when_google_has_no_capacity(cluster):
    cluster.fault("no-capacity")
    assert "lab is REFUSED" in scalendar(cluster, *order(cluster), status=1)
    assert "lab is REFUSED" in scalendar(cluster, "wait", "lab", status=1)
    assert as_json(cluster, "report") == []


def test_wait_outlasts_a_restart(cluster):
    booking = buy(cluster)
    assert "timed out" in scalendar(cluster, "wait", "lab", "--timeout=0:01", status=4)
    assert scalendar(cluster, "wait", "lab", "--for=booked", "--quiet") == ""

    waiting = cluster.start("scalendar", "wait", "lab", user="user1")
    assert "lab is BOOKED" in waiting.stderr.readline()
    cluster.sim("restart", "slurmcald")
    cluster.advance_to(booking["start"], seconds=1)
    assert waiting.wait(timeout=60) == 0
    assert "lab is ACTIVE" in waiting.stderr.read()


def test_cancel_keeps_to_googles_rules(cluster):
    buy(cluster, "free")
    buy(cluster, "late")
    cluster.fault("deny", "compute.futureReservations.cancel")
    assert "futureReservations.cancel" in scalendar(cluster, "cancel", "free", status=1)
    cluster.fault("clear")
    assert "not billed" in scalendar(cluster, "cancel", "free")
    assert "already CANCELLED" in scalendar(cluster, "cancel", "free", status=1)
    cluster.advance("25h")
    assert "billed" in scalendar(cluster, "cancel", "late", status=1)
    assert [purchase["status"] for purchase in cluster.purchases()] == ["CANCELLED", "PROCURING"]


def test_the_adjoining_window_takes_over_pending_jobs(cluster):
    first = buy(cluster, "lab", "-pa3ultra", "--zone=us-central1-c", nodes=2)
    extend = ["book", "--after=lab", "--time=2d", "--max-cost=6k"]
    assert "only its owner" in scalendar(cluster, *extend, user="user2", status=1)
    assert "leave --zone out" in scalendar(cluster, *extend, "--zone=us-central1-b", status=1)
    scalendar(cluster, *extend)
    second = approve(cluster, "lab-2")
    assert (second["start"], second["zone"], second["nodes"]) == (first["end"], first["zone"], 2)
    assert "nothing more is bought" in scalendar(cluster, *extend)
    assert "already follows" in scalendar(cluster, *extend, "--name=other", status=1)
    assert len(cluster.purchases()) == 2

    job = cluster.sbatch("--reservation=cal-lab", "--hold", "--time=10",
                         script='echo "$SLURM_JOB_RESERVATION"')
    open_window(cluster)
    open_window(cluster, "lab-2")
    cluster.run("scontrol", "release", job, user="user1")
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job) == "cal-lab-2\n"
