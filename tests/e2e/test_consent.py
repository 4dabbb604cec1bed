# SPDX-License-Identifier: GPL-3.0-or-later
"""Nothing is bought without consent, or that could not be used."""

import re
from datetime import timedelta

import pytest

from booked import approve, book, purchase, refusal
from stages import edit

pytestmark = pytest.mark.promise


def without_ceiling(options):
    return [option for option in options if not option.startswith("--calendar-max-cost")]


def assert_nothing_was_bought(cluster):
    """A later purchase shows that the daemon has dealt with all that came before it."""
    book(cluster, name="witness", user="user2")
    assert [booking["name"] for booking in cluster.bookings("--all")] == ["witness"]
    assert len(cluster.purchases()) == 1


def test_a_quote_names_the_option_that_buys(cluster):
    options = without_ceiling(purchase(cluster, "-pa3ultra", nodes=2))
    quote = cluster.try_sbatch(*options)
    assert quote.returncode
    for part in ("2 x a3-ultragpu-8g", "1d 30m", "2,908.64 USD", "cancelled free until"):
        assert part in quote.stderr
    low = cluster.try_sbatch(*options, "--calendar-max-cost=2908.63")
    assert low.returncode and "above your ceiling" in low.stderr
    assert cluster.purchases() == []
    cluster.sbatch(*options, re.search(r"--calendar-max-cost=\d+", quote.stderr)[0])
    assert approve(cluster)["cost"] == 2908.64


def test_only_sbatch_with_a_real_job_buys(cluster):
    options = purchase(cluster)
    assert "Quote" in cluster.try_sbatch(*options, "--test-only").stderr
    for command in ("srun", "salloc"):
        result = cluster.run(command, *options, "true", user="user1", check=False)
        assert result.returncode and "never buy" in result.stderr
    mixed = cluster.run("sbatch", *options, ":", "-pcpu", "--wrap=true", user="user1", check=False)
    assert mixed.returncode and "heterogeneous" in mixed.stderr
    outer = cluster.sbatch(script=f"sbatch {' '.join(options)} --wrap=true")
    cluster.wait_for_job(outer, "FAILED")
    assert "inside a job never buys" in cluster.job_output(outer)
    assert_nothing_was_bought(cluster)


def test_a_broken_limit_is_refused_with_its_rule_and_what_would_pass(cluster):
    for options, words in [
        (["--begin=now+80hours"], ["87 hours", "--begin="]),
        (["--begin=now+61days"], ["60 days", "--begin="]),
        (["--time=91-00:00:00"], ["90 days", "--time=89-23:30:00"]),
        (["--time=UNLIMITED"], ["finite --time"]),
        ([f"--calendar-window={cluster.in_days(5)}/+23h"], ["1 to 90 days", "/+1-00:00:00"]),
        (["-pa3ultra", "-N81"], ["-N80"]),
        (["-N5"], ["-N4 at most"]),
        (["-N2-4"], ["exact size"]),
        (["-ph4d,cpu"], ["list of partitions"]),
        (["-pcpu"], ["calendar partition", "h4d"]),
        (["--calendar-zone=us-east4-a"], ["us-central1-b"]),
        (["--calendar-share-with=partner"], ["ShareProjects"]),
        (["--calendar-max-cost=5.000"], ["thousands or decimals"]),
        (["--calendar-name=a b\x1b[0m"], ['"a b?[0m" is not']),
        (["-pa3ultra", "-N4", "--time=30-0", "--calendar-max-cost=1M"], ["100,000.00 USD at most"]),
    ]:
        result = cluster.try_sbatch(*purchase(cluster, *options))
        assert result.returncode and all(word in result.stderr for word in words), options
    assert_nothing_was_bought(cluster)


@pytest.mark.parametrize("need", ["--gres=gpu:9", "--mem=9T", "--ntasks=500"])
def test_a_job_that_cannot_fit_the_nodes_buys_nothing(cluster, need):
    assert "us-central1-c" in refusal(cluster, "-pa3ultra", need, nodes=2)
    cluster.wait_for(lambda: "cal-lab" not in cluster.reservations())


def test_too_few_free_nodes_buy_nothing(cluster):
    cluster.run("scontrol", "create", "reservation", "reservationname=repairs", "users=root",
                "nodes=h4d-[1-2]", f"starttime={cluster.in_days(5.5)}", "duration=60")
    cluster.run("scontrol", "update", "node=h4d-3", "state=drain", "reason=suspect")
    assert "only 1 of its 4 Slurm nodes are free" in refusal(cluster, nodes=2)


def test_a_template_of_another_machine_type_buys_nothing(cluster):
    edit(cluster, "calendar.conf", "Template=h4d", "Template=a3ultra")
    cluster.sim("restart", "slurmcald")
    assert "machineType" in refusal(cluster)


def test_no_capacity_is_refused_with_the_nearest_window(cluster):
    cluster.fault("no-capacity", "3d")
    window = re.search(r"nearest on offer: (\S+) in us-central1-b", refusal(cluster))[1]
    assert "nearest on offer" in cluster.job(cluster.booking("lab")["jobs"][0])["AdminComment"]
    book(cluster, f"--calendar-window={window}")


@pytest.mark.sandbox("--set", "MonthlyBudget=")
def test_without_caps_it_only_quotes(cluster):
    result = cluster.try_sbatch(*purchase(cluster))
    assert result.returncode and "245.00 USD" in result.stderr and "only quotes" in result.stderr


@pytest.mark.sandbox("--set", "MonthlyBudget=500")
def test_hours_count_in_the_month_that_they_fall_in(cluster):
    turn = (cluster.now() + timedelta(days=45)).replace(day=1, hour=0, minute=0, second=0)
    window = f"--calendar-window={(turn - timedelta(days=2)).isoformat()}/+4d"
    book(cluster, window, "--begin=now")
    assert cluster.booking("lab")["cost"] == 960
    cluster.sbatch(*purchase(cluster, f"--calendar-window={turn.isoformat()}/+1d", "--begin=now",
                             name="more"))
    assert "20.00 USD left" in cluster.wait_for_booking("more", "REFUSED")["reason"]
    assert len(cluster.purchases()) == 1
