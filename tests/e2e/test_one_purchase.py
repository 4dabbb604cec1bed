# SPDX-License-Identifier: GPL-3.0-or-later
"""One intent is one purchase, however often it is submitted and whatever fails on the way."""

import pytest

from booked import approve, book, open_window, purchase

pytestmark = pytest.mark.promise


def unnamed(options):
    return [option for option in options if not option.startswith("--calendar-name")]


@pytest.mark.parametrize("spell", [list, unnamed])
def test_fifty_equal_submissions_at_once_buy_once(cluster, spell):
    command = " ".join(["sbatch", "-Q", *spell(purchase(cluster)), "--wrap=true"])
    cluster.run("bash", "-c", f"for i in $(seq 50); do {command} & done; wait", user="user1")
    [booking] = cluster.wait_for(cluster.bookings, lambda all: all and len(all[0]["jobs"]) == 50)
    approve(cluster, booking["name"])
    assert len(cluster.purchases()) == 1


def test_an_array_buys_one_tasks_nodes(cluster):
    job = book(cluster, "--array=1-3", "--exclusive")
    open_window(cluster)
    for task in (1, 2, 3):
        cluster.wait_for_job(f"{job}_{task}", "COMPLETED")
    [bought] = cluster.purchases()
    assert bought["body"]["specificSkuProperties"]["totalCount"] == "1"


def test_a_requeue_a_resubmission_and_the_script_on_day_two_all_join(cluster):
    options = unnamed(purchase(cluster, "--time=3-00:00:00", "--open-mode=append"))
    script = "\n".join([*(f"#SBATCH {option}" for option in options), "echo ran",
                        '[ -e again ] || { touch again; sbatch --parsable "$0" >child; }'])
    job = cluster.sbatch(script=script)
    name = approve(cluster, job)["name"]
    assert name == f"job{job}"
    open_window(cluster, name)
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for_job(int(cluster.path("child").read_text()), "COMPLETED")

    cluster.run("scontrol", "requeue", job, user="user1")
    cluster.wait_for_job(job, "PENDING")
    cluster.advance("1d")
    cluster.wait_for(lambda: cluster.job_output(job).count("ran") == 2)
    cluster.wait_for_job(cluster.sbatch(script=script), "COMPLETED")
    assert len(cluster.purchases()) == 1


@pytest.mark.parametrize("spell", [list, unnamed])
def test_a_cancelled_job_with_a_corrected_date_does_not_buy_again(cluster, spell):
    job = cluster.sbatch(*spell(purchase(cluster)))
    name = approve(cluster, job)["name"]
    cluster.run("scancel", job, user="user1")
    again = cluster.try_sbatch(*spell(purchase(cluster, f"--begin={cluster.in_days(9)}")))
    assert f"scalendar cancel {name}" in again.stderr
    cluster.wait_for(lambda: cluster.output("squeue", "-h") == "")
    assert len(cluster.purchases()) == 1


@pytest.mark.parametrize("fault", ["lose-insert-reply", "error-after 1 futureReservations.insert",
                                   "error-before 2 futureReservations.insert",
                                   "malformed 1 futureReservations.insert",
                                   "delay-call 1s futureReservations.insert"])
def test_an_insert_with_an_unknown_outcome_buys_once(cluster, fault):
    cluster.fault(*fault.split())
    book(cluster, "-pa3ultra")
    assert [bought["zone"] for bought in cluster.purchases()] == ["us-central1-b"]


def test_a_daemon_killed_during_the_insert_finds_its_purchase(cluster):
    cluster.fault("hang", "1", "futureReservations.insert")
    job = cluster.sbatch(*purchase(cluster))
    cluster.wait_for(cluster.purchases)
    cluster.sim("restart", "slurmcald")
    approve(cluster)
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert len(cluster.purchases()) == 1
