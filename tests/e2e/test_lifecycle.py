# SPDX-License-Identifier: GPL-3.0-or-later
"""From sbatch to a job on its own reservation, and on to the booking's end."""

from datetime import timedelta

import pytest

from booked import approve, book, open_window, purchase
from cluster import parse_time, slurm_time

WARNED = "trap 'echo warned' USR1; echo started; while :; do sleep 1 & wait; done"


def wait_for_output(cluster, job, text):
    cluster.wait_for(lambda: cluster.job_output(job), lambda output: text in output)


def wait_for_status(cluster, job, text):
    cluster.wait_for(lambda: cluster.job(job)["AdminComment"], lambda comment: text in comment)


@pytest.mark.promise
@pytest.mark.parametrize("partition, machine, hosts, cost", [
    ("a3ultra", "a3-ultragpu-8g", ["a3b-1", "a3b-2"], 2908.64),
    ("h4d", "h4d-standard-192", ["h4d-1", "h4d-2"], 490),
])
def test_a_job_buys_its_window_runs_in_it_and_leaves_nothing(cluster, partition, machine, hosts,
                                                             cost):
    begin = cluster.in_days(5)
    job = book(cluster, f"-p{partition}", f"--begin={begin}", "--signal=B:USR1@600", nodes=2,
               script=f"srun hostname | sort; {WARNED}")
    booking = cluster.booking(job)
    [bought] = cluster.purchases()
    assert bought["body"]["specificSkuProperties"] == {
        "totalCount": "2", "instanceProperties": {"machineType": machine}}
    assert (booking["cost"], booking["jobs"]) == (cost, [job])
    assert parse_time(booking["start"]) == parse_time(begin)
    wait_for_status(cluster, job, "waiting for its window")
    assert cluster.output("squeue", "--start", "-ho%S") == begin

    open_window(cluster)
    wait_for_output(cluster, job, "started")
    assert cluster.job_output(job).split()[:2] == hosts
    assert {(vm["reservation"], vm["provisioning_model"]) for vm in cluster.live_instances()} == {
        (bought["body"]["reservationName"], "RESERVATION_BOUND")}
    running = cluster.job(job)
    assert running["TimeLimit"] == "1-00:00:00"

    cluster.advance_to(running["EndTime"], minutes=-9)
    wait_for_output(cluster, job, "warned")
    cluster.advance_to(running["EndTime"], minutes=1)
    cluster.wait_for_job(job, "TIMEOUT")
    cluster.advance_to(booking["end"], minutes=-4)
    cluster.wait_for_booking("lab", "ENDED")
    assert cluster.now() < parse_time(booking["end"])
    assert cluster.live_instances() == []
    cluster.wait_for(lambda: "cal-lab" not in cluster.reservations())
    node = cluster.node(hosts[0])
    assert "POWER" in node["State"] and "DRAIN" not in node["State"] and not node.get("Comment")


def test_a_flexible_window_lands_in_the_zone_that_has_it_first(cluster):
    cluster.fault("no-capacity", "us-central1-b")
    cluster.fault("no-capacity", "us-central1-c", "2d")
    begin = cluster.in_days(5)
    job = book(cluster, "-pa3ultra", f"--begin={begin}", f"--deadline={cluster.in_days(12)}",
               script="hostname")
    booking = cluster.booking("lab")
    assert [bought["zone"] for bought in cluster.purchases()] == ["us-central1-c"]
    assert parse_time(booking["start"]) == parse_time(begin) + timedelta(days=2)
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job).split() == ["a3c-1"]


def test_a_zone_that_refuses_the_insert_gives_way_to_the_next(cluster):
    cluster.fault("no-capacity-at-insert", "us-central1-b")
    book(cluster, "-pa3ultra")
    assert [bought["zone"] for bought in cluster.purchases()] == ["us-central1-c"]
    assert cluster.reservations()["cal-lab"]["Nodes"] == "a3c-1"


def test_an_exact_window_is_read_in_the_submitters_zone(cluster):
    start = cluster.in_days(6)
    book(cluster, f"--calendar-window={start}/+2d", "--begin=now", env={"TZ": "Asia/Tokyo"})
    booking = cluster.booking("lab")
    assert parse_time(booking["start"]) == parse_time(start) - timedelta(hours=9)
    assert parse_time(booking["end"]) - parse_time(booking["start"]) == timedelta(days=2)


@pytest.mark.promise
def test_a_late_start_shortens_the_job_and_nothing_starts_before_it(cluster):
    cluster.fault("late-provisioning", "3h")
    job = book(cluster, f"--deadline={cluster.in_days(6.1)}", script=WARNED)
    booking = cluster.booking("lab")
    cluster.advance_to(booking["start"], hours=2)
    wait_for_status(cluster, job, "waiting for Google to deliver")
    assert cluster.ledger()["instances"] == []
    cluster.advance("1h")
    running = cluster.wait_for_job(job, "RUNNING")
    assert running["TimeLimit"].startswith("21:")
    assert parse_time(running["EndTime"]) <= parse_time(booking["end"]) - timedelta(minutes=10)


@pytest.mark.promise
def test_jobs_join_until_the_end_and_those_left_are_cancelled_with_the_reason(cluster):
    book(cluster)
    booking = open_window(cluster)
    for command in (["srun", "-Q", "--reservation=cal-lab"], ["salloc", "-Q", "-ph4d", "srun"]):
        assert cluster.output(*command, "hostname", user="user1") == "h4d-1"

    cluster.advance_to(booking["end"], hours=-2)
    result = cluster.try_sbatch("--reservation=cal-lab", "--exclusive", "--time=10:00:00",
                                script=WARNED)
    assert "limit is cut to the 1h" in result.stderr
    last = int(result.stdout)
    cluster.wait_for_job(last, "RUNNING")
    held = cluster.sbatch("--calendar-name=LAB", "--hold")
    wait_for_status(cluster, held, "released into booking lab")

    cluster.advance_to(booking["end"], minutes=-20, seconds=-15)
    assert "remains of booking lab" in cluster.wait_for_job(held, "CANCELLED")["AdminComment"]
    cluster.advance("1m")
    late = cluster.try_sbatch("--reservation=cal-lab")
    assert late.returncode and "--time-min" in late.stderr
    cluster.advance_to(booking["end"], minutes=-4)
    cluster.wait_for_booking("lab", "ENDED")
    cluster.wait_for(lambda: cluster.output("squeue", "-h") == "")
    assert cluster.live_instances() == [] and len(cluster.purchases()) == 1


@pytest.mark.sandbox("--nodes", "2")
def test_adjoining_bookings_hand_their_nodes_over(cluster):
    book(cluster, nodes=2)
    first = cluster.booking("lab")
    window = f"--calendar-window={first['end']}/+1d"
    job = book(cluster, window, name="next", nodes=2, script="echo $SLURM_CALENDAR_NAME")
    open_window(cluster)
    open_window(cluster, "next")
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.job_output(job).split() == ["next"]
    assert {vm["reservation"] for vm in cluster.live_instances()} == {
        cluster.purchases()[1]["body"]["reservationName"]}


@pytest.mark.sandbox("--set", "ShareProjects=partner")
def test_a_shared_reservation_runs_only_the_vms_that_its_jobs_need(cluster):
    job = book(cluster, "--calendar-share-with=Partner", "--hold", nodes=3)
    assert list(cluster.purchases()[0]["body"]["shareSettings"]["projectMap"]) == ["partner"]
    open_window(cluster)
    small = cluster.sbatch("--reservation=cal-lab")
    cluster.wait_for_job(small, "COMPLETED")
    assert len(cluster.ledger()["instances"]) == 1
    cluster.wait_for(lambda: cluster.booking("lab")["status"], lambda it: "open" in it)
    cluster.wait_for(lambda: cluster.advance("6m") or cluster.live_instances() == [])
    cluster.run("scontrol", "release", job, user="user1")
    cluster.wait_for_job(job, "COMPLETED")
    assert len(cluster.live_instances()) == 3


@pytest.mark.promise
def test_without_the_daemon_calendar_jobs_wait_and_others_run(cluster):
    cluster.sim("stop", "slurmcald")
    job = cluster.sbatch(*purchase(cluster))
    cluster.wait_for_job(cluster.sbatch(), "COMPLETED")
    assert cluster.purchases() == []
    cluster.sim("start", "slurmcald")
    booking = approve(cluster)

    cluster.sim("stop", "slurmcald")
    joined = cluster.sbatch("--reservation=cal-lab")
    cluster.advance_to(booking["start"], hours=1)
    cluster.wait_for_job(cluster.sbatch(), "COMPLETED")
    assert {cluster.job(each)["JobState"] for each in (job, joined)} == {"PENDING"}
    cluster.sim("start", "slurmcald")
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for_job(joined, "COMPLETED")
    assert len(cluster.purchases()) == 1


@pytest.mark.promise
def test_no_job_starts_on_a_vm_with_the_wrong_affinity(cluster):
    job = book(cluster)
    cluster.fault("wrong-affinity")
    cluster.advance_to(cluster.booking("lab")["start"])
    cluster.wait_for(lambda: sum(vm["deleted"] for vm in cluster.ledger()["instances"]) >= 2)
    assert cluster.job(job)["JobState"] == "PENDING"
    assert "not bound to the booking's reservation" in cluster.output("scalendar", "show", "lab")
    cluster.fault("clear")
    cluster.wait_for_job(job, "COMPLETED")
    [vm] = cluster.live_instances()
    assert vm["reservation"] == cluster.purchases()[0]["body"]["reservationName"]


@pytest.mark.promise
def test_scontrol_gets_no_user_onto_nodes_early_or_into_anothers_booking(cluster):
    job = book(cluster)
    stranger = cluster.sbatch("--hold", user="user2")

    def update(job, user, *changes):
        return cluster.run("scontrol", "update", f"job={job}", *changes, user=user, check=False)

    for change in ("reservation=cal-lab", "reservation=", "AdminComment=x"):
        assert update(job, "user1", change).returncode, change
    for change in ("starttime=now", "TimeLimit=5", "partition=cpu"):
        update(job, "user1", change)
    cluster.run("scontrol", "release", job, user="user1", check=False)
    cluster.wait_for_job(cluster.sbatch(), "COMPLETED")
    assert cluster.job(job)["JobState"] == "PENDING" and cluster.ledger()["instances"] == []

    open_window(cluster)
    for changes in (["partition=h4d"], ["reservation=cal-lab"], ["reservation=calendar-h4d"]):
        assert update(stranger, "user2", *changes).returncode, changes
    for options in (["--reservation=cal-lab"], ["--calendar-name=lab"], ["-ph4d", "-wh4d-1"],
                    ["-ph4d", "--reservation=calendar-h4d"], ["-ph4d,cpu"]):
        assert cluster.try_sbatch(*options, user="user2").returncode, options
    assert cluster.booking("lab")["jobs"] == [job]


def test_cancelling_frees_the_name_the_nodes_and_the_jobs(cluster):
    job = book(cluster, nodes=4)
    cluster.run("scalendar", "cancel", "lab", user="user1")
    assert "CANCELLED" in cluster.wait_for_job(job, "CANCELLED")["AdminComment"]
    book(cluster, f"--begin={slurm_time(cluster.now() + timedelta(days=5, hours=3))}", nodes=4)
    assert [bought["status"] == "CANCELLED" for bought in cluster.purchases()] == [True, False]
