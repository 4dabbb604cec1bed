# SPDX-License-Identifier: GPL-3.0-or-later
"""scalendar doctor, and the same checks before a purchase."""

import json

import pytest

from booked import book, open_window, refusal

ETC = "/run/sandbox/etc"
CLOCK = "/run/sandbox/clock"
H4D_PARTITION = "PartitionName=h4d Nodes=h4d-[1-4]"


def problems(cluster, *options):
    """What the doctor finds, by the name of the check."""
    result = cluster.run("scalendar", "doctor", "--json", *options, check=False)
    found = {finding["check"]: f"{finding['problem']}: {finding['fix']}"
             for finding in json.loads(result.stdout)["findings"] if not finding["ok"]}
    assert (result.returncode != 0) == bool(found)
    return found


def edit(cluster, name, old, new):
    file = cluster.path(f"{ETC}/{name}")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_sound_cluster_has_no_findings_and_buys_nothing(cluster):
    assert problems(cluster) == {}
    assert problems(cluster, "--cloud") == {}
    assert cluster.purchases() == []


@pytest.mark.sandbox(
    "--slurm", "JobSubmitPlugins=", "--slurm", "ResvOverRun=10", "--slurm", "KillWait=3600",
    "--slurm", "ResumeProgram=/bin/true", "--slurm", f"{H4D_PARTITION} ResumeTimeout=60",
    "--slurm", "NodeName=burst-1 Port=16999 State=CLOUD", "--set", "AccountBudget=5k")
def test_each_wrong_setting_of_slurm_is_named_with_its_fix(cluster):
    found = problems(cluster)
    for check, fix in {
        "JobSubmitPlugins": "add calendar to JobSubmitPlugins",
        "ResvOverRun": "ResvOverRun=0",
        "KillWait": "EndMargin",
        "ResumeProgram": "slurm-calendar/resume",
        "other cloud nodes": "SiteResumeProgram",
        "accounts": "AccountingStorageEnforce",
        "partition h4d: ReqResv": "ReqResv=YES",
        "partition h4d: SuspendTime": "SuspendTime=INFINITE",
        "partition h4d: ResumeTimeout": "ResumeTimeout=1200",
    }.items():
        assert fix in found.pop(check)
    assert found == {}


@pytest.mark.parametrize("old, new, problem", [
    ("CoresPerSocket=96", "CoresPerSocket=128", "has 256 CPUs, but h4d-standard-192 has 192"),
    ("RealMemory=720000", "RealMemory=737280", "more memory than Linux leaves of the 720 GB"),
    ("Gres=gpu:8", "Gres=gpu:4", "has 4 GPUs, but a3-ultragpu-8g has 8"),
    ("Nodes=cpu-1 ", "Nodes=cpu-1,h4d-2 ", "h4d-2 is also in partition cpu"),
    ("h4d Nodes=h4d-[1-4]", "h4d Nodes=h4d-[1-3]", "h4d-4 is not in partition h4d"),
])
def test_nodes_are_held_against_their_machine_type_and_partition(cluster, old, new, problem):
    edit(cluster, "slurm.conf", old, new)
    cluster.sim("restart", "slurmctld")
    assert problem in "\n".join(problems(cluster).values())


def test_a_template_that_hides_cpus_which_slurm_expects_is_found(cluster):
    properties = cluster.google("GET", "global/instanceTemplates/a3ultra")["properties"]
    cluster.google("POST", "global/instanceTemplates", {"name": "no-smt", "properties": {
        **properties, "advancedMachineFeatures": {"threadsPerCore": 1}}})
    edit(cluster, "calendar.conf", "Template=a3ultra", "Template=no-smt")
    cluster.sim("restart", "slurmcald")
    assert "leaves 112 CPUs where slurm.conf has 224" in "".join(problems(cluster).values())

    edit(cluster, "slurm.conf", "=56 ThreadsPerCore=2", "=56 ThreadsPerCore=1")
    cluster.sim("restart", "slurmctld")
    assert problems(cluster) == {}


def test_a_clock_that_differs_from_googles_is_found(cluster):
    cluster.path("clock").write_text(f"{int(cluster.path(CLOCK).read_text()) + 120:+d}\n")
    cluster.run("sim", "restart", "slurmcald",
                env={"FAKETIME_TIMESTAMP_FILE": "/run/sandbox/scratch/clock"})
    assert "ahead of Google's" in problems(cluster)["clock"]


def test_the_spank_plugin_is_looked_for_through_includes(cluster):
    plugstack = cluster.path(f"{ETC}/plugstack.conf")
    line = plugstack.read_text()
    plugstack.write_text(f"#{line}include stack.d/*.conf\n")
    assert "does not load spank_calendar.so" in problems(cluster)["spank_calendar.so"]

    cluster.path(f"{ETC}/stack.d").mkdir()
    cluster.path(f"{ETC}/stack.d/calendar.conf").write_text(line)
    assert problems(cluster) == {}


def test_a_plugin_built_for_another_slurm_is_found(cluster):
    plugin = "/run/sandbox/scratch/spank_calendar.so"
    cluster.run("cc", "-shared", "-Wl,-z,now", "-xc", "-", "-o", plugin,
                input="const unsigned plugin_version = 21 << 16 | 8 << 8 | 5;"
                      "void spank_context(void); void init(void) { spank_context(); }")
    cluster.path(f"{ETC}/plugstack.conf").write_text(f"optional {plugin}\n")
    assert "built for Slurm 21.08.5" in problems(cluster)["spank_calendar.so"]
    cluster.path(plugin).write_bytes(cluster.path(plugin).read_bytes()[:2000])
    assert "is not a plugin" in problems(cluster)["spank_calendar.so"]


def test_files_that_others_could_change_or_that_would_not_load_are_found(cluster):
    cluster.path(cluster.CALENDAR_CONF).chmod(0o666)
    cluster.path("/run/sandbox/state/slurmcald").chmod(0o777)
    found = problems(cluster)
    assert f"chmod go-w {cluster.CALENDAR_CONF}" in found["calendar.conf: mode"]
    assert "mode 777" in found["StateDir"]

    edit(cluster, "calendar.conf", "Project=", "Porject=")
    assert "calendar.conf:1" in problems(cluster)["calendar.conf"]


@pytest.mark.sandbox("--set", "MonthlyBudget=")
def test_a_site_without_caps_is_told_that_it_only_quotes(cluster):
    assert list(problems(cluster)) == ["caps"]


def test_a_missing_permission_and_a_small_quota_are_found(cluster):
    cluster.fault("deny", "compute.futureReservations.cancel")
    cluster.fault("quota", "CPUS", "200")
    found = problems(cluster)
    assert "roles/compute.futureReservationAdmin" in found.pop(
        "Google: compute.futureReservations.cancel")
    assert "quota" in found.pop("partition h4d in us-central1-b: template and quota")
    assert found == {}


def test_the_doctor_reports_a_silent_slurmctld(cluster):
    cluster.sim("stop", "slurmctld")
    assert list(problems(cluster)) == ["slurmctld"]


@pytest.mark.promise
@pytest.mark.sandbox("--slurm", f"{H4D_PARTITION} ReqResv=YES")
def test_a_finding_stops_a_purchase_in_that_partition_alone(cluster):
    assert "SuspendTime=INFINITE" in refusal(cluster)
    cluster.sbatch("-pa3ultra", "-N1", f"--begin={cluster.in_days(5)}", "--time=1-00:00:00",
                   "--calendar-name=gpus", "--calendar-max-cost=5000")
    cluster.wait_for(cluster.purchases)


@pytest.mark.promise
def test_nothing_is_bought_that_could_not_be_run_cancelled_or_guarded(cluster):
    for name in "instances.list", "futureReservations.cancel":
        cluster.fault("deny", f"compute.{name}")
        assert "grant roles/" in refusal(cluster)
        cluster.fault("clear")
    cluster.path(cluster.CALENDAR_CONF).chmod(0o666)
    assert "chmod go-w" in refusal(cluster)


def test_a_node_whose_name_no_vm_can_have_buys_nothing(cluster):
    for name in "slurm.conf", "calendar.conf":
        edit(cluster, name, "h4d-[", "h4d_[")
    cluster.sim("restart", "slurmctld")
    cluster.sim("restart", "slurmcald")
    assert "node h4d_1 has a name that Google would not give its VM" in refusal(cluster)


def test_a_permission_lost_since_the_purchase_is_reported_a_day_ahead(cluster):
    book(cluster)
    cluster.fault("deny", "compute.instances.*")
    cluster.advance_to(cluster.booking("lab")["start"], hours=-23)
    cluster.wait_for(lambda: str(cluster.mail()),
                     lambda mail: "may not be usable" in mail and "instanceAdmin" in mail)


def test_an_edit_that_would_strand_a_booking_does_not_come_in_by_a_restart(cluster):
    job = book(cluster)
    edit(cluster, "calendar.conf", "=demo-project", "=other-project")
    cluster.sim("restart", "slurmcald")
    assert "buying nothing: booking lab needs Project=demo-project" in cluster.log("slurmcald")
    assert "not the configuration in force" in problems(cluster)["calendar.conf"]
    open_window(cluster)
    cluster.wait_for_job(job, "COMPLETED")

    edit(cluster, "calendar.conf", "=other-project", "=demo-project")
    cluster.sim("reload")
    cluster.wait_for(lambda: problems(cluster), lambda found: found == {})
