# SPDX-License-Identifier: GPL-3.0-or-later
"""TPU bookings from sbatch to teardown: single hosts, slices and queued resources."""

import pytest

import stages
from stages import NAME

HOSTS = ["v6e-1", "v6e-2", "v6e-3", "v6e-4"]
HOST_MAKERS = ("/createInstances", "/queuedResources")


def book(cluster, nodes=4, **how):
    return stages.book(cluster, partition="v6e", nodes=nodes, days=1, **how)


def purchased(cluster):
    [purchase] = cluster.purchases()
    assert "deploymentType" not in purchase["body"]
    shape = purchase["body"]["aggregateReservation"]
    return (shape["vmFamily"].removeprefix("VM_FAMILY_CLOUD_TPU_"), shape.get("workloadType"),
            shape["reservedResources"][0]["accelerator"]["acceleratorCount"])


def test_a_single_host_is_a_plain_vm(cluster):
    stages.live_through(cluster, book(cluster, nodes=1), nodes=1)
    assert purchased(cluster) == ("LITE_POD_SLICE_CT6E", None, 4)
    assert not stages.calls(cluster, "POST", "/instanceGroupManagers")


@pytest.mark.parametrize("machine, family, topology, is_advised", [
    pytest.param("ct6e-standard-4t", "LITE_POD_SLICE_CT6E", "4x4", True, marks=pytest.mark.promise),
    ("ct5p-hightpu-4t", "POD_SLICE_CT5P", "2x2x4", True),
    ("tpu7x-standard-4t", "POD_SLICE_TPU7X", "2x2x4", False)])
def test_several_hosts_are_one_slice(cluster, machine, family, topology, is_advised):
    stages.use_machine(cluster, machine)
    stages.live_through(cluster, book(cluster), nodes=4)
    assert purchased(cluster) == (family, None, 16)
    assert bool(stages.calls(cluster, "POST", "/calendarMode")) == is_advised
    [policy] = stages.calls(cluster, "POST", "/resourcePolicies")
    assert policy["request"]["workloadPolicy"]["acceleratorTopology"] == topology
    [hosts] = stages.calls(cluster, "POST", "/createInstances")
    assert [host["name"] for host in hosts["request"]["instances"]] == HOSTS


@pytest.mark.parametrize("machine, nodes, workload, chips", [
    ("v5litepod-batch", 4, "BATCH", 16), ("v5litepod-8", 1, "SERVING", 8)])
def test_v5e_runs_through_a_queued_resource(cluster, machine, nodes, workload, chips):
    stages.use_machine(cluster, machine)
    stages.live_through(cluster, book(cluster, nodes), nodes)
    assert purchased(cluster) == ("LITE_POD_SLICE_CT5LP", workload, chips)
    [queued] = stages.calls(cluster, "POST", "/queuedResources")
    assert queued["request"]["tpu"]["nodeSpec"][0]["node"]["acceleratorType"] == (
        f"v5litepod-{chips}")


@pytest.mark.parametrize("machine, nodes", [
    ("ct6e-standard-4t", 1), ("ct6e-standard-4t", 4), ("v5litepod-batch", 4)])
def test_hosts_keep_the_templates_labels_and_metadata_but_not_its_scheduling(
        cluster, machine, nodes):
    properties = cluster.google("GET", "global/instanceTemplates/v6e")["properties"] | {
        "labels": {"site": "kept-label"},
        "metadata": {"items": [{"key": "startup-script", "value": "kept-script"}]},
        "scheduling": {"provisioningModel": "SPOT", "preemptible": True}}
    cluster.google("POST", "global/instanceTemplates", {"name": "spot", "properties": properties})
    stages.use_machine(cluster, machine)
    stages.edit(cluster, "calendar.conf", r"(Template=v6e\n)|(?=RuntimeVersion)", "Template=spot\n")
    cluster.sim("restart", "slurmcald")

    stages.run(cluster, book(cluster, nodes))
    if machine.startswith("v5litepod"):
        host = str(stages.calls(cluster, "GET", f"/nodes/{cluster.purchases()[0]['name']}")[-1])
    else:
        host = str(cluster.google("GET", "zones/us-east5-b/instances/v6e-1"))
    assert "kept-label" in host and "kept-script" in host
    stages.assert_all_ran_in_the_reservation(cluster)


def test_a_slice_waits_whole_for_its_quota(cluster):
    job = book(cluster)
    cluster.fault("quota", "INSTANCES", 3)
    stages.start(cluster)
    cluster.wait_for(lambda: cluster.log("slurmcald"), lambda log: "INSTANCES" in log)
    assert cluster.ledger()["instances"] == []
    cluster.fault("clear")
    cluster.advance("1m")
    stages.live_through(cluster, job, nodes=4)


def start_late(cluster):
    """The reservation lists its chips at the start, but they can run only two hours later."""
    cluster.fault("late-provisioning", "2h")
    job = book(cluster)
    cluster.advance_to(cluster.booking(NAME)["start"], hours=1)
    cluster.wait_for(lambda: str(cluster.mail()), lambda mail: "has not delivered" in mail)
    cluster.wait_for(lambda: stages.calls(cluster, "POST", HOST_MAKERS))
    return job


@pytest.mark.parametrize("machine", ["ct6e-standard-4t", "v5litepod-batch"])
def test_a_late_slice_runs_while_its_request_is_still_provisioning(cluster, machine):
    stages.use_machine(cluster, machine)
    cluster.fault("switch", "provisioning-overrun", "12h")
    job = start_late(cluster)
    cluster.advance("61m")
    cluster.wait_for_job(job, "COMPLETED")
    assert cluster.booking(NAME)["cloud_status"] == "PROVISIONING"


def test_a_slice_that_is_never_delivered_fails_and_leaves_nothing(cluster):
    job = start_late(cluster)
    cluster.fault("status", "FAILED")
    cluster.advance("1m")
    cluster.wait_for_booking(NAME, "FAILED")
    cluster.wait_for_job(job, "CANCELLED")
    cluster.wait_for(lambda: stages.leftovers(cluster), lambda left: left == [])


def test_no_job_starts_on_part_of_a_slice(cluster):
    book(cluster)
    job = cluster.sbatch(f"--reservation=cal-{NAME}", "-N1", "-t10")
    cluster.fault("never-boot", "v6e-3")
    stages.start(cluster)
    cluster.wait_for(lambda: cluster.node("v6e-4")["SlurmdStartTime"] != "None")

    def first_vms_are_gone():
        cluster.advance("3m")
        return all(vm["deleted"] for vm in cluster.ledger()["instances"][:4])

    cluster.wait_for(first_vms_are_gone)
    assert cluster.job(job)["JobState"] == "PENDING"


def test_googles_limits_are_those_of_tpus(cluster):
    def answer(**shape):
        options = stages.order(cluster, "v6e", **shape)[:-1]
        return cluster.try_sbatch(*options).stderr

    assert "ask for -N2 or -N4" in answer(nodes=3)
    assert "6 hours" in answer(days=0)
    assert "120" in answer(days=121)
    assert "--calendar-max-cost" in answer(days=119)
    assert "final" in answer(days=1).lower()
    assert cluster.purchases() == []


@pytest.mark.parametrize("machine", ["ct6e-standard-4t", "v5litepod-batch"])
def test_a_slice_that_loses_a_host_is_replaced_whole(cluster, machine):
    stages.use_machine(cluster, machine)
    stages.run(cluster, book(cluster))
    cluster.fault("kill-vm", cluster.live_instances()[2]["name"])

    def generations():
        cluster.advance("20s")
        return [vm["deleted"] for vm in cluster.ledger()["instances"]]

    cluster.wait_for(generations, lambda deleted: deleted == 4 * [True] + 4 * [False])
    job = cluster.sbatch(f"--reservation=cal-{NAME}", "-N4", "-t10", script=stages.PRINT_HOSTS)
    stages.live_through(cluster, job, nodes=4)


@pytest.mark.promise
@pytest.mark.parametrize("machine", ["ct6e-standard-4t", "v5litepod-batch"])
def test_no_job_runs_on_a_slice_outside_the_reservation(cluster, machine):
    stages.use_machine(cluster, machine)
    job = book(cluster)
    cluster.fault("wrong-affinity")
    stages.start(cluster)
    cluster.wait_for(lambda: any(vm["deleted"] for vm in cluster.ledger()["instances"]))
    assert cluster.job(job)["JobState"] == "PENDING"
    assert cluster.job_output(job) == ""


def crash_after(cluster, method, trigger):
    """Kills slurmcald once that call has taken effect, and before it has heard so."""
    def undelivered():
        return [exchange for exchange in cluster.exchanges() if not exchange["delivered"]]

    cluster.fault("hang", 1, method)
    trigger()
    cluster.wait_for(undelivered, what=method)
    cluster.sim("stop", "slurmcald")


MAKING = ["instanceTemplates.insert", "resourcePolicies.insert", "instanceGroupManagers.insert",
          "instanceGroupManagers.createInstances"]


@pytest.mark.parametrize("method", MAKING)
def test_a_slice_is_finished_after_a_crash(cluster, method):
    job = book(cluster)
    crash_after(cluster, method, lambda: stages.start(cluster))
    cluster.sim("start", "slurmcald")
    stages.live_through(cluster, job, nodes=4)


@pytest.mark.parametrize("method", MAKING)
def test_half_a_slice_is_removed_if_the_daemon_returns_after_the_end(cluster, method):
    book(cluster)
    end = cluster.booking(NAME)["end"]
    crash_after(cluster, method, lambda: stages.start(cluster))
    cluster.advance_to(end, hours=1)
    assert stages.leftovers(cluster)
    cluster.sim("start", "slurmcald")
    stages.end(cluster)


@pytest.mark.parametrize("method", ["instanceGroupManagers.delete", "resourcePolicies.delete",
                                    "instanceTemplates.delete"])
def test_removal_is_finished_after_a_crash(cluster, method):
    stages.run(cluster, book(cluster))
    crash_after(cluster, method, lambda: cluster.advance_to(cluster.booking(NAME)["end"]))
    cluster.sim("start", "slurmcald")
    stages.end(cluster)
