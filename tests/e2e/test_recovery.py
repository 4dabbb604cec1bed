# SPDX-License-Identifier: GPL-3.0-or-later
"""What fails, or is done behind the daemon's back, is mended without an administrator."""

import random
import shutil

import pytest

from booked import approve, book, open_window, purchase, shut_down_slurmctld
from cluster import parse_time
from commands import metrics
from sandbox import ROOT

STATE = f"{ROOT}/state/slurmcald"
LASTING = "echo started; sleep infinity"


def vms_made(cluster):
    return sorted(vm["name"] for vm in cluster.ledger()["instances"])


def wait_for_status(cluster, text):
    cluster.wait_for(lambda: cluster.booking("lab")["status"], lambda status: text in status)


@pytest.mark.promise
@pytest.mark.parametrize("fault", ["kill-vm", "stop-vm"])
def test_a_lost_vm_is_replaced_and_its_job_requeued_within_the_deadline(cluster, fault):
    job = book(cluster, "--requeue", "--open-mode=append", nodes=2, script=LASTING)
    booking = open_window(cluster)
    cluster.wait_for(lambda: "started" in cluster.job_output(job))
    cluster.advance("5h")
    cluster.fault(fault, "h4d-2")
    cluster.wait_for_job(job, "PENDING")
    cluster.wait_for(lambda: cluster.node("h4d-2")["State"], lambda it: "IDLE" in it and
                     "DRAIN" not in it and vms_made(cluster) == ["h4d-1", "h4d-2", "h4d-2"])
    cluster.advance("3m")
    assert parse_time(cluster.wait_for_job(job, "RUNNING")["EndTime"]) < parse_time(booking["end"])
    cluster.wait_for(lambda: cluster.job_output(job).count("started") == 2)


@pytest.mark.parametrize("fault, running", [("never-boot", 2), ("slow-vm 2h", 1)])
def test_a_vm_that_never_registers_is_shown_as_such_and_replaced(cluster, fault, running):
    job = book(cluster, nodes=2)
    cluster.fault(*fault.split(), "h4d-2")
    cluster.advance_to(cluster.booking("lab")["start"])
    wait_for_status(cluster, f"{running}/2 VMs running, 1/2 slurmds registered")
    cluster.fault("clear")
    cluster.advance("21m")
    cluster.wait_for_job(job, "COMPLETED")
    assert vms_made(cluster) == ["h4d-1", "h4d-2", "h4d-2"]


@pytest.mark.promise
def test_a_registration_that_slurmctld_lost_in_a_crash_is_asked_for_again(cluster):
    job = book(cluster)
    cluster.fault("never-boot")
    cluster.advance_to(cluster.booking("lab")["start"])
    wait_for_status(cluster, "1/1 VMs running")
    cluster.wait_for(lambda: "POWERING_UP" in cluster.node("h4d-1")["State"])
    cluster.sim("stop", "slurmcald")
    shut_down_slurmctld(cluster)
    state = cluster.path(f"{ROOT}/state/slurmctld/node_state")
    before_registration = state.read_bytes()
    cluster.sim("start", "slurmctld")
    cluster.start(f"{ROOT}/lib/vm", "h4d-1")
    cluster.wait_for(lambda: "POWERING_UP" not in cluster.node("h4d-1")["State"])
    cluster.sim("stop", "slurmctld")
    state.write_bytes(before_registration)
    cluster.sim("start", "slurmctld")
    cluster.sim("start", "slurmcald")
    cluster.wait_for_job(job, "COMPLETED")
    assert vms_made(cluster) == ["h4d-1"]


def test_a_partial_insert_is_followed_by_one_for_the_rest(cluster):
    job = book(cluster, nodes=3)
    cluster.fault("partial-bulk-insert", "2")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert vms_made(cluster) == ["h4d-1", "h4d-2", "h4d-3"]


def test_what_fits_runs_on_partial_capacity_and_the_rest_when_it_comes(cluster):
    large = book(cluster, nodes=3)
    small = cluster.sbatch("--reservation=cal-lab", "-N2")
    cluster.fault("assured", "2")
    open_window(cluster)
    cluster.wait_for_job(small, "COMPLETED")
    assert "Google has capacity for 2" in cluster.job(large)["AdminComment"]
    cluster.wait_for(lambda: any("only 2 of 3" in mail["body"] for mail in cluster.mail()))
    cluster.fault("clear")
    cluster.advance("1m")
    cluster.wait_for_job(large, "COMPLETED")


def test_what_fits_runs_on_when_capacity_shrinks_in_the_window(cluster):
    book(cluster, nodes=2)
    open_window(cluster)
    cluster.fault("assured", "1")
    cluster.fault("kill-vm", "h4d-2")
    cluster.advance("2m")
    wait_for_status(cluster, "Google has capacity for 1")
    cluster.wait_for_job(cluster.sbatch("--reservation=cal-lab"), "COMPLETED")
    cluster.wait_for(lambda: any("only 1 of 2" in mail["body"] for mail in cluster.mail()))
    assert len(cluster.purchases()) == 1 and vms_made(cluster) == ["h4d-1", "h4d-2"]


def test_a_strangers_vm_with_a_nodes_name_is_reported_and_left(cluster):
    book(cluster, nodes=2)
    cluster.fault("never-boot", "h4d-1")
    cluster.google("POST", "zones/us-central1-b/instances", {
        "name": "h4d-1", "machineType": "zones/us-central1-b/machineTypes/h4d-standard-192",
        **{key: cluster.google("GET", "global/instanceTemplates/h4d")["properties"][key]
           for key in ("disks", "networkInterfaces")},
        "scheduling": {"onHostMaintenance": "TERMINATE"}})
    assert vms_made(cluster) == ["h4d-1"]
    cluster.advance_to(cluster.booking("lab")["start"])
    cluster.wait_for(lambda: any("h4d-1" in mail["body"] and "refused" in mail["body"]
                                 for mail in cluster.mail()))
    wait_for_status(cluster, "1/2 slurmds registered")
    cluster.advance_to(cluster.booking("lab")["end"], minutes=-4)
    cluster.wait_for_booking("lab", "ENDED")
    assert [vm["name"] for vm in cluster.live_instances()] == ["h4d-1"]


@pytest.mark.parametrize("fault, state", [("failed-provisioning", "FAILED"),
                                          ("status CANCELLED", "CANCELLED")])
def test_a_request_that_google_drops_is_reported_and_not_bought_again(cluster, fault, state):
    job = book(cluster)
    cluster.fault(*fault.split())
    cluster.advance_to(cluster.booking("lab")["start"])
    cluster.wait_for_booking("lab", state)
    assert state in cluster.wait_for_job(job, "CANCELLED")["AdminComment"]
    assert len(cluster.purchases()) == 1 and vms_made(cluster) == []


def test_a_quota_that_fails_at_the_start_is_told_once_and_waited_out(cluster):
    job = book(cluster)
    cluster.fault("quota", "INSTANCES", "0")
    cluster.advance_to(cluster.booking("lab")["start"])
    cluster.wait_for(lambda: cluster.log("slurmcald").count("cannot create VMs") >= 3)
    cluster.fault("clear")
    cluster.wait_for_job(job, "COMPLETED")
    told = [mail["to"] for mail in cluster.mail() if "refused to create VMs" in mail["body"]]
    assert sorted(told) == ["root", "user1"]


def test_an_outage_at_google_stops_neither_running_nor_joining_jobs(cluster):
    job = book(cluster, script=LASTING)
    open_window(cluster)
    cluster.wait_for_job(job, "RUNNING")
    cluster.fault("outage")
    cluster.advance("4h")
    wait_for_status(cluster, "retrying")
    assert cluster.job(job)["JobState"] == "RUNNING"
    cluster.run("scancel", job)
    cluster.wait_for_job(cluster.sbatch("--reservation=cal-lab"), "COMPLETED")
    assert vms_made(cluster) == ["h4d-1"]


def test_a_daemon_that_starts_in_an_outage_releases_jobs_onto_the_open_nodes(cluster):
    book(cluster)
    open_window(cluster)
    cluster.fault("outage")
    cluster.sim("restart", "slurmcald")
    cluster.wait_for_job(cluster.sbatch("--reservation=cal-lab"), "COMPLETED")
    assert vms_made(cluster) == ["h4d-1"]


@pytest.mark.parametrize("fault", ["rate-limit", "too-many-requests", "error-after", "truncated"])
def test_each_call_of_a_life_may_fail_once(cluster, fault):
    methods = ["advice.calendarMode", "futureReservations.insert", "futureReservations.get",
               "reservations.get", "instances.bulkInsert", "instances.list", "instances.delete"]
    for method in methods:
        cluster.fault(fault, "1", method)
    job = book(cluster, nodes=2)
    booking = open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    cluster.advance_to(booking["end"], minutes=-4)
    cluster.wait_for_booking("lab", "ENDED")
    assert metrics(cluster)["api_errors_total"] >= len(methods)
    assert len(cluster.purchases()) == 1
    assert vms_made(cluster) == ["h4d-1", "h4d-2"] and cluster.live_instances() == []


def test_a_hung_call_holds_up_no_other_booking(cluster):
    job = book(cluster)
    cluster.fault("hang", "1", "futureReservations.insert")
    cluster.sbatch(*purchase(cluster, f"--begin={cluster.in_days(20)}", name="hung"))
    cluster.wait_for(lambda: len(cluster.purchases()) == 2)
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for_booking("hung", "BOOKED")
    assert len(cluster.purchases()) == 2


def test_what_is_ours_in_slurm_is_repaired_and_what_is_not_is_left(cluster):
    book(cluster, nodes=3)
    open_window(cluster)
    cluster.wait_for(lambda: cluster.output("squeue", "-h") == "")
    for name in ("cal-lab", "calendar-h4d"):
        cluster.run("scontrol", "delete", f"reservation={name}")
    cluster.run("scontrol", "update", "node=h4d-1", "comment=scribble")
    cluster.run("scontrol", "update", "node=h4d-2", "state=power_down_force")
    cluster.run("scontrol", "update", "node=h4d-3", "state=drain", "reason=suspect")
    cluster.advance("15s")
    cluster.wait_for(lambda: {"cal-lab", "calendar-h4d"} <= set(cluster.reservations()))
    cluster.wait_for(lambda: vms_made(cluster).count("h4d-2") == 2)
    cluster.wait_for_job(cluster.sbatch("--reservation=cal-lab", "-N2"), "COMPLETED")
    assert cluster.node("h4d-3")["Reason"].startswith("suspect")


@pytest.mark.promise
@pytest.mark.parametrize("mishap", ["lost", "corrupt", "old"])
def test_bookings_are_rebuilt_when_the_store_is(cluster, mishap):
    store = cluster.path(f"{STATE}/bookings.db")
    cluster.run("scalendar", "backup", f"{STATE}/before.db")
    job = book(cluster, nodes=2)
    before = cluster.booking("lab")
    cluster.sim("stop", "slurmcald")
    for file in store.parent.glob("bookings.db-*"):
        file.unlink()
    if mishap == "lost":
        store.unlink()
    elif mishap == "corrupt":
        store.write_bytes(b"not a database" * 1000)
    else:
        shutil.copyfile(store.with_name("before.db"), store)
    cluster.sim("start", "slurmcald")
    after = cluster.wait_for_booking("lab", "BOOKED")
    for key in ("user", "partition", "nodes", "zone", "start", "end", "cost"):
        assert after[key] == before[key]
    again = cluster.sbatch(*purchase(cluster, nodes=2))
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for_job(again, "COMPLETED")
    assert len(cluster.purchases()) == 1


def test_a_second_daemon_refuses_the_store(cluster):
    second = cluster.run("slurmcald", user="slurm", check=False)
    assert second.returncode and "another slurmcald" in second.stderr
    book(cluster)


def test_the_daemon_moves_with_its_backup(cluster):
    job = book(cluster)
    history = cluster.booking("lab")["history"]
    cluster.run("install", "-d", "-o", "slurm", f"{STATE}-new")
    cluster.run("scalendar", "backup", f"{STATE}-new/bookings.db")
    cluster.sim("stop", "slurmcald")
    cluster.run("sed", "-i", "s|^StateDir=.*|&-new|", cluster.CALENDAR_CONF)
    shut_down_slurmctld(cluster)
    cluster.sim("start", "slurmctld")
    cluster.sim("start", "slurmcald")
    assert cluster.booking("lab")["history"][:len(history)] == history
    joined = cluster.sbatch("--reservation=cal-lab")
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    cluster.wait_for_job(joined, "COMPLETED")


def test_a_full_disk_stops_purchases_and_idles_no_node(cluster):
    cluster.sim("stop", "slurmcald")
    cluster.run("mount", "-t", "tmpfs", "-o", "size=4m,uid=slurm,mode=700", "tmpfs", STATE)
    cluster.sim("start", "slurmcald")
    job = book(cluster)
    cluster.run("sh", "-c", f"cat /dev/zero >{STATE}/filler", check=False)
    cluster.sbatch(*purchase(cluster, f"--begin={cluster.in_days(20)}", name="more"))
    cluster.wait_for(lambda: "disk is full" in cluster.log("slurmcald"))
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    assert len(cluster.purchases()) == 1
    cluster.path(f"{STATE}/filler").unlink()
    cluster.wait_for_booking("more", "REFUSED", "REQUESTING", "BOOKED")
    cluster.sim("restart", "slurmcald")
    assert cluster.booking("lab")["state"] == "ACTIVE"


def test_a_reload_keeps_the_old_configuration_if_the_new_is_bad_or_strands_a_booking(cluster):
    book(cluster)
    file = cluster.path(cluster.CALENDAR_CONF)
    good = file.read_text()
    for text, complaint in [("Prize=3\n" + good, 'calendar.conf:1: there is no key "Prize"'),
                            (good.replace("h4d-[1-", "h4d-[2-"), "booking lab needs node h4d-1"),
                            (good.replace("Price=10", "Price=20"), "reloaded")]:
        assert "245.00 USD" in cluster.try_sbatch(*purchase(cluster, name="more")[:-1]).stderr
        file.write_text(text)
        cluster.sim("reload")
        cluster.wait_for(lambda: complaint in cluster.log("slurmcald"))
    assert "490.00 USD" in cluster.try_sbatch(*purchase(cluster, name="more")[:-1]).stderr
    assert cluster.booking("lab")["cost"] == 245


def test_a_purchase_outlasts_munged_being_down(cluster):
    cluster.fault("hang", "1", "futureReservations.insert")
    job = cluster.sbatch(*purchase(cluster))
    cluster.wait_for(cluster.purchases)
    cluster.sim("stop", "munged")
    cluster.sim("stop", "slurmcald")
    cluster.sim("start", "--no-wait", "slurmcald")
    cluster.wait_for(lambda: cluster.log("slurmcald").count("has started") == 2)
    cluster.sim("start", "munged")
    approve(cluster)
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")


@pytest.mark.sandbox("--nodes", "8")
def test_a_storm_of_kills_buys_each_booking_once_and_leaves_nothing(cluster):
    """A killed slurmctld forgets its last seconds, so a job may be lost: a booking may not."""
    chance = random.Random(2027)
    begin = cluster.in_days(5)
    names = [f"storm{i}" for i in range(8)]

    def strike():
        cluster.sim("restart", chance.choice(["slurmcald", "slurmcald", "slurmctld"]))

    def submit(name):
        return cluster.try_sbatch(*purchase(cluster, f"--begin={begin}", name=name), "--quiet",
                                  script="echo $SLURM_CALENDAR_NAME >>ran")

    def bought():
        return [each["name"] for each in cluster.bookings() if each["cloud_status"]]

    def submit_missing(done, often=strike):
        for name in sorted(set(names) - set(done())):
            submit(name)
            often()
        return set(done()) == set(names)

    def ran():
        return cluster.path("ran").read_text().split() if cluster.path("ran").exists() else []

    submit_missing(bought)
    cluster.wait_for(lambda: submit_missing(bought, often=list))
    cluster.advance_to(begin)
    for _ in range(8):
        strike()
    cluster.wait_for(lambda: {each["state"] for each in cluster.bookings()} == {"ACTIVE"},
                     timeout=120)
    cluster.wait_for(lambda: submit_missing(ran, often=list))

    purchases = cluster.purchases()
    assert len(purchases) == len(names)
    assert sorted(vm["reservation"] for vm in cluster.live_instances()) == sorted(
        each["body"]["reservationName"] for each in purchases)
    cluster.advance_to(cluster.booking(names[0])["end"], minutes=-4)
    for _ in range(4):
        strike()
    for name in names:
        cluster.wait_for_booking(name, "ENDED")
    assert cluster.live_instances() == [] and len(cluster.purchases()) == len(names)
    cluster.wait_for(lambda: cluster.output("squeue", "-h") == "")
