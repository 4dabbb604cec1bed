# SPDX-License-Identifier: GPL-3.0-or-later
"""Living beside a site's own power saving, as under Cluster Toolkit, and contrib's scripts."""

import json

import pytest

from booked import book, open_window, shut_down_slurmctld, write_program
from sandbox import ROOT, TOP

SCRATCH = f"{ROOT}/scratch"
CONTRIB = TOP / "contrib" / "cluster-toolkit"

site_resume = pytest.mark.sandbox(
    "--set", f"SiteResumeProgram={SCRATCH}/site-resume",
    "--slurm", "NodeName=burst-[1-2] Port=[16998-16999] State=CLOUD",
    "--slurm", "PartitionName=burst Nodes=burst-[1-2]")


def record_resumes(cluster):
    """Installs the site's program. Returns a function that gives each call's list and file."""
    write_program(cluster, "site-resume",
                  f'echo "$1" "$(tr -d "\\n" <"$SLURM_RESUME_FILE")" >>{SCRATCH}/resumed')
    calls = cluster.path("resumed")
    calls.touch()
    calls.chmod(0o666)
    return lambda: [line.split(" ", 1) for line in calls.read_text().splitlines()]


def resume_program(cluster):
    [line] = (line for line in cluster.output("scontrol", "show", "config").splitlines()
              if line.startswith("ResumeProgram"))
    return line.split()[-1]


@site_resume
def test_a_user_who_calls_the_resume_program_gains_nothing(cluster):
    write_program(cluster, "site-resume", "id -un")
    book(cluster)
    assert cluster.output(resume_program(cluster), "h4d-[1-2],burst-1", user="user2") == "user2"
    assert cluster.run("scontrol", "update", "NodeName=h4d-1", "State=POWER_UP", user="user2",
                       check=False).returncode
    assert cluster.ledger()["instances"] == []


@site_resume
@pytest.mark.promise
def test_the_sites_program_gets_its_own_nodes_and_none_of_ours(cluster):
    resumes = record_resumes(cluster)
    cluster.run("scontrol", "update", "NodeName=burst-1,h4d-[1-2]", "State=POWER_UP")
    [(nodes, file)] = cluster.wait_for(resumes)
    assert nodes == "burst-1"
    assert "burst-1" in file and "h4d" not in file
    assert cluster.live_instances() == []

    job = cluster.sbatch("-pburst", "-wburst-2")
    nodes, file = cluster.wait_for(resumes, lambda calls: len(calls) == 2)[1]
    assert nodes == "burst-2"
    assert [entry["job_id"] for entry in json.loads(file)["jobs"]] == [job]


@site_resume
@pytest.mark.promise
def test_nodes_are_passed_on_without_the_daemon_and_with_a_broken_configuration(cluster):
    resumes = record_resumes(cluster)
    cluster.sim("stop", "slurmcald")
    conf = cluster.path(cluster.CALENDAR_CONF)
    conf.write_text("Misspelt=1\n" + conf.read_text())
    cluster.path("request").write_text(json.dumps({
        "all_nodes_resume": "burst-1,h4d-1",
        "jobs": [{"job_id": 1, "nodes_resume": "h4d-1"},
                 {"job_id": 2, "nodes_resume": "burst-1"}]}))

    for nodes in "h4d-[1-4]", "burst-1,h4d-1":
        cluster.run(resume_program(cluster), nodes, env={"SLURM_RESUME_FILE": "request"})
    [(nodes, file)] = resumes()
    assert nodes == "burst-1"
    assert json.loads(file) == {
        "all_nodes_resume": "burst-1", "jobs": [{"job_id": 2, "nodes_resume": "burst-1"}]}


def test_a_node_that_nothing_would_resume_is_an_error(cluster):
    result = cluster.run(resume_program(cluster), "burst-1,h4d-1", check=False)
    assert result.returncode == 1
    assert "cannot resume burst-1: " in result.stderr


def delete_on_suspend(cluster):
    """Gives Slurm a SuspendProgram that deletes the nodes' VMs, as the Toolkit's does."""
    url = f"{cluster.env['SIM_ENDPOINT']}/projects/demo-project/zones/us-central1-b/instances"
    program = write_program(cluster, "site-suspend", f"""
        exec </dev/null &>>{SCRATCH}/suspended
        export PATH=/usr/bin
        for node in $(scontrol show hostnames "$1"); do
            curl -sX DELETE -H "Authorization: Bearer {cluster.env['SIM_TOKEN']}" {url}/$node
        done""")
    conf = cluster.path(f"{ROOT}/etc/slurm.conf")
    conf.write_text(conf.read_text().replace("SuspendProgram=/bin/true",
                                             f"SuspendProgram={program}"))
    cluster.run("scontrol", "reconfigure")


@pytest.mark.promise
def test_a_vm_that_the_sites_suspend_program_deletes_is_replaced(cluster):
    delete_on_suspend(cluster)
    job = book(cluster)
    booking = open_window(cluster)
    node = cluster.wait_for_job(job, "COMPLETED")["NodeList"]

    cluster.run("scontrol", "update", f"NodeName={node}", "State=POWER_DOWN")
    cluster.wait_for(lambda: cluster.ledger()["instances"][0]["deleted"], what="the deletion")
    assert '"delete"' in cluster.wait_for(cluster.path("suspended").read_text)
    job = cluster.sbatch("--reservation=cal-lab")
    assert cluster.wait_for_job(job, "COMPLETED")["NodeList"] == node
    first, second = cluster.ledger()["instances"]
    assert second["reservation"] == first["reservation"]

    cluster.advance_to(booking["end"], minutes=1)
    cluster.wait_for_booking("lab", "ENDED")
    cluster.wait_for(lambda: not cluster.live_instances(), what="the VM to go")


def test_a_booking_starts_though_slurmctld_restarts_as_its_vms_come_up(cluster):
    job = book(cluster, nodes=2, script="srun hostname")
    cluster.advance_to(cluster.booking("lab")["start"], seconds=1)
    cluster.wait_for(cluster.live_instances)
    shut_down_slurmctld(cluster)
    cluster.sim("restart", "slurmctld")
    cluster.wait_for_job(job, "COMPLETED")
    assert len(set(cluster.job_output(job).split())) == 2


@pytest.mark.sandbox("--slurm", "SlurmctldPort=6817-6830")
def test_the_daemon_keeps_off_the_ports_that_the_toolkit_gives_slurmctld(cluster):
    cluster.run("scalendar", "doctor")


def run_with_stand_ins(cluster, script, *arguments, **stand_ins):
    """Runs one of contrib's scripts. Returns its result and its calls to systemd."""
    for name in "systemctl", "systemd-run":
        stand_ins[name] = f'echo {name} "$@" >>{SCRATCH}/calls'
    for name, text in stand_ins.items():
        write_program(cluster, f"bin/{name}", text)
    cluster.path("calls").write_text("")
    result = cluster.run("bash", "-s", *arguments, input=(CONTRIB / script).read_text(),
                         env={"PATH": f"{SCRATCH}/bin:/usr/bin"}, check=False)
    return result, cluster.path("calls").read_text().splitlines()


def test_the_blueprints_configuration_follows_the_toolkits_newest_template(cluster):
    conf = cluster.path("calendar.conf")
    conf.write_text((CONTRIB / "calendar.conf").read_text())
    for suffix, reloads in ("20270101", 1), ("20270101", 0), ("20270202", 1):
        name = f"calendar-compute-h4da-{suffix}"
        result, calls = run_with_stand_ins(
            cluster, "refresh-templates", "calendar.conf",
            gcloud=f'[[ $* = *--project=my-project*^calendar-compute-h4da-* ]] && echo {name}')
        assert (result.returncode, len(calls)) == (0, reloads)
        assert f"\nTemplate={name}\n" in conf.read_text()
    cluster.run("slurmcald", "--check-config", env={"SLURM_CONF": f"{SCRATCH}/slurm.conf"})


def test_the_startup_script_runs_slurmd_under_the_vms_name(cluster):
    metadata = 'case ${*: -1} in */name) echo h4d-3 ;; %s *) exit 22 ;; esac'
    result, calls = run_with_stand_ins(
        cluster, "node-startup", curl=metadata % "*/slurm-conf-server) echo controller ;;")
    assert result.returncode == 0
    assert calls[0] == "systemctl restart munge"
    assert calls[1].endswith("slurmd -D -b -N h4d-3 --conf-server controller")

    result, calls = run_with_stand_ins(cluster, "node-startup", curl=metadata % "")
    assert (result.returncode, calls) == (1, [])
    assert "has no slurm-conf-server" in result.stderr
