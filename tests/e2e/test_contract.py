# SPDX-License-Identifier: GPL-3.0-or-later
"""Witnesses that we did not write: Google's schemas, and the requests that gcloud makes."""

import json
from datetime import timedelta
from unittest.mock import ANY

import pytest

import contract
import stages
from cluster import parse_time

ZONE = "/compute/v1/projects/demo-project/zones/us-central1-b"
SOUND = {"method": "POST", "path": f"{ZONE}/futureReservations?requestId=1", "status": 200,
         "delivered": True, "response": {"status": "DONE"},
         "request": {"planningStatus": "SUBMITTED", "specificSkuProperties": {"totalCount": "2"}}}


@pytest.mark.parametrize("change, complaint", [
    ({"request": {"planingStatus": "SUBMITTED"}}, "request.planingStatus is not a field"),
    ({"request": {"timeWindow": {"starTime": ""}}}, "request.timeWindow.starTime is not a field"),
    ({"request": {"planningStatus": "SUBMITED"}}, "not in its enum"),
    ({"request": {"specificSkuProperties": {"totalCount": 2}}}, "not of type string"),
    ({"request": {"specificSkuProperties": {"totalCount": "two"}}}, "does not match"),
    ({"response": {"staus": "DONE"}}, "reply.staus is not a field"),
    ({"status": 404, "response": {"error": {"code": "404"}}}, "not of type integer"),
    ({"path": f"{ZONE}/futureReservation"}, "is not a method"),
    ({"method": "PUT"}, "is not a method"),
    ({"path": f"{ZONE}/futureReservations?requestID=1"}, "requestID is not a parameter"),
    ({"path": f"{ZONE}/futureReservations?fields=error(errors(cod)),name"}, "the mask names cod")])
def test_the_check_finds_what_the_schemas_forbid(reference, change, complaint):
    assert contract.breaches(reference, [SOUND]) == []
    [breach] = contract.breaches(reference, [{**SOUND, **change}])
    assert complaint in breach


def test_the_check_reads_what_the_daemon_really_sent(cluster, reference):
    stages.book(cluster)
    record = json.dumps(cluster.exchanges()).replace("specificReservationRequired", "specific")
    assert "compute.futureReservations.insert: request.specific is not a field" in (
        contract.breaches(reference, json.loads(record)))


def recorded(reference, name):
    return json.loads((reference / "wire" / f"{name}.json").read_text())["body"]


def sent(cluster, ending):
    return stages.calls(cluster, "POST", ending)[0]["request"]


def leaves(value, path=""):
    if not value or not isinstance(value, (dict, list)):
        return {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf: content for key, member in members
            for leaf, content in leaves(member, f"{path}.{key}".lstrip(".")).items()}


def differences(ours, theirs):
    """Our value wherever it is not gcloud's; None where we send nothing."""
    ours, theirs = leaves(ours), leaves(theirs)
    return {path: ours.get(path) for path in ours.keys() | theirs.keys()
            if ours.get(path) != theirs.get(path)}


def assert_same_purchase(cluster, reference, advice_name, insert_name):
    """Names and dates are the user's choice, so ours are put into gcloud's bodies."""
    start = parse_time(cluster.booking(stages.NAME)["start"])
    ours = sent(cluster, "/futureReservations")
    theirs = recorded(reference, insert_name)
    theirs["name"] = theirs["reservationName"] = ours["name"]
    theirs["timeWindow"] = {"startTime": f"{start:%FT%TZ}",
                            "endTime": f"{start + timedelta(days=2):%FT%TZ}"}
    theirs.pop("schedulingType", None)  # an option that one recording was given
    assert differences(ours, theirs).keys() == {"description"}

    theirs = recorded(reference, advice_name)
    theirs["futureResourcesSpecs"]["spec"]["timeRangeSpec"].update(
        startTimeNotEarlierThan=f"{start:%FT%TZ}", startTimeNotLaterThan=f"{start:%FT%TZ}",
        minDuration="172800s", maxDuration="172800s")
    assert differences(sent(cluster, "/calendarMode"), theirs) == {}


def book_window(cluster, *options, partition, nodes):
    return stages.book(cluster, f"--calendar-window={cluster.in_days(5)}/+48h", *options,
                       partition=partition, nodes=nodes, days=None)


def binding(cluster, where):
    """How our VMs' properties differ from gcloud's, as doc/google.md explains."""
    name = cluster.purchases()[0]["name"]
    return {f"{where}.labels.slurm_calendar": name.removeprefix("slurm-calendar-"),
            f"{where}.scheduling.preemptible": False,
            f"{where}.reservationAffinity.values.0": f"projects/demo-project/reservations/{name}"}


def test_gpus_are_bought_and_made_as_gcloud_does(cluster, reference):
    hosts = stages.run(cluster, book_window(cluster, partition="a3ultra", nodes=2))
    assert_same_purchase(cluster, reference, "advice-gpu", "fr-create-gpu")
    theirs = recorded(reference, "instance-bulk-create-template")
    theirs["perInstanceProperties"] = {host: {} for host in hosts}
    assert differences(sent(cluster, "/bulkInsert"), theirs) == {
        **binding(cluster, "instanceProperties"), "minCount": "1",
        "sourceInstanceTemplate": "projects/demo-project/global/instanceTemplates/a3ultra"}


@pytest.mark.sandbox("--nodes", 16)
def test_h4d_is_bought_as_gcloud_does(cluster, reference):
    stages.use_machine(cluster, "h4d-highmem-192-lssd", partition="h4d")
    book_window(cluster, partition="h4d", nodes=16)
    assert_same_purchase(cluster, reference, "advice-h4d", "fr-create-h4d")


@pytest.mark.sandbox("--set", "ShareProjects=project-one,project-two")
def test_a_shared_request_is_as_gclouds(cluster, reference):
    book_window(cluster, "--calendar-share-with=project-one,project-two", partition="a3ultra",
                nodes=2)
    assert_same_purchase(cluster, reference, "advice-gpu", "fr-create-shared")


def test_v5e_is_bought_as_gcloud_does(cluster, reference):
    stages.use_machine(cluster, "v5litepod-batch")
    book_window(cluster, partition="v6e", nodes=4)
    assert_same_purchase(cluster, reference, "advice-tpu-v5e-workload-type", "fr-create-tpu-v5e")


def test_a_slice_is_bought_and_made_as_gcloud_does(cluster, reference):
    stages.run(cluster, book_window(cluster, partition="v6e", nodes=4))
    assert_same_purchase(cluster, reference, "advice-tpu-v6e", "fr-create-tpu-v6e")
    name = cluster.purchases()[0]["name"]

    # The rest of a template is the site's choice, but for gcloud's default of restarting.
    theirs = recorded(reference, "tpu-slice-1-instance-template")["properties"]
    del theirs["scheduling"]["automaticRestart"]
    site = cluster.google("GET", "global/instanceTemplates/v6e")["properties"]
    properties = site | {"reservationAffinity": theirs["reservationAffinity"]}
    properties["scheduling"] = site.get("scheduling", {}) | theirs["scheduling"]
    ours = stages.calls(cluster, "POST", "/instanceTemplates")[-1]["request"]
    assert differences(ours, {"name": name, "properties": properties}) == {
        **binding(cluster, "properties"), "description": ANY}

    assert differences(sent(cluster, "/resourcePolicies"),
                       recorded(reference, "tpu-slice-2-workload-policy")) == {
        "name": name, "region": None, "description": ANY}
    assert differences(sent(cluster, "/instanceGroupManagers"),
                       recorded(reference, "tpu-slice-3-mig")) == {
        "name": name, "zone": None, "targetSize": 0,
        "instanceTemplate": f"projects/demo-project/global/instanceTemplates/{name}",
        "resourcePolicies.workloadPolicy":
            f"projects/demo-project/regions/us-east5/resourcePolicies/{name}"}


def test_the_doctors_trial_changes_nothing_and_reports_what_it_cannot_read(cluster):
    stages.book(cluster)
    before = cluster.ledger()
    assert before["purchases"][0]["name"] in cluster.output("scalendar", "doctor", "--cloud")
    assert cluster.ledger() | {"calls": 0} == before | {"calls": 0}

    cluster.fault("malformed", 100, "reservations.get")
    result = cluster.run("scalendar", "doctor", "--cloud", check=False)
    assert result.returncode != 0
    assert "not understood" in result.stdout


@pytest.mark.parametrize("permission", [
    "compute.advice.calendarMode", "compute.futureReservations.cancel",
    "compute.instances.delete", "compute.zoneOperations.get"])
def test_the_doctor_finds_a_missing_permission(cluster, permission):
    cluster.fault("deny", permission)
    report = json.loads(cluster.run("scalendar", "doctor", "--json", check=False).stdout)
    [finding] = [finding for finding in report["findings"] if not finding["ok"]]
    assert permission in finding["check"]
    assert "grant roles/" in finding["problem"]
