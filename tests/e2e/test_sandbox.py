# SPDX-License-Identifier: GPL-3.0-or-later
"""The sandbox itself: what every other end-to-end test takes for granted."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from cluster import wait_for
from sandbox import ROOT, SANDBOX

CURL_BAD_CERTIFICATE = 60
DAY_S = 86400


def run_sandbox(*arguments, **how):
    return subprocess.run([SANDBOX, *arguments], capture_output=True, text=True, **how)


def start_waiting_sandbox():
    """Returns a running sandbox and the name of its network namespace."""
    process = subprocess.Popen([SANDBOX, "sh", "-c", "readlink /proc/self/ns/net; exec cat"],
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return process, process.stdout.readline().strip()


def processes_in(network):
    found = []
    for link in Path("/proc").glob("[0-9]*/ns/net"):
        try:
            if str(link.readlink()) == network:
                found.append(link.parts[2])
        except OSError:
            continue
    return found


def test_the_command_is_found_from_here_and_gives_the_exit_status(tmp_path):
    script = tmp_path / "script"
    script.write_text('#!/bin/sh\necho "$1 in $PWD"\nexit 7\n')
    script.chmod(0o755)
    result = run_sandbox("./script", "two words", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (7, f"two words in {ROOT}/scratch\n")


@pytest.mark.parametrize("options", ["--nodes 0", "--nodes", "--set Price", "--latency=x", "--no"])
def test_a_bad_option_is_named_and_nothing_runs(options):
    result = run_sandbox(*options.split(), "echo", "ran")
    assert (result.returncode, result.stdout) == (1, "")
    assert options.replace("=", " ").split()[0] in result.stderr


@pytest.mark.parametrize("end", [lambda it: it.stdin.close(), subprocess.Popen.kill],
                         ids=["exit", "kill"])
def test_nothing_is_left_behind(end):
    accounts = Path("/etc/passwd").read_text()
    process, network = start_waiting_sandbox()
    with process:
        assert len(processes_in(network)) > 5
        assert Path("/etc/passwd").read_text() == accounts
        end(process)
        wait_for(lambda: processes_in(network), lambda processes: not processes)
    assert not Path(ROOT).exists()


def test_the_network_is_loopback_alone(cluster):
    links = json.loads(cluster.output("ip", "-json", "link"))
    assert [link["ifname"] for link in links if "UP" in link["flags"]] == ["lo"]
    assert cluster.env["GCE_METADATA_HOST"].startswith("127.0.0.1:")


@pytest.mark.promise
def test_jobs_run_as_their_user_on_a_clock_that_moves(cluster):
    cluster.advance("2d24h")
    job = cluster.sbatch(script="id -un; srun hostname; date +%s", user="user2")
    cluster.wait_for_job(job, "COMPLETED")
    user, host, seconds = cluster.job_output(job).split()
    assert (user, host) == ("user2", "cpu-1")
    assert int(seconds) - time.time() == pytest.approx(3 * DAY_S, abs=120)


def test_mail_is_kept(cluster):
    job = cluster.sbatch("--mail-type=END", "--mail-user=someone@example.org")
    [message] = wait_for(cluster.mail)
    assert message["to"] == "someone@example.org"
    assert f"Job_id={job}" in message["subject"]


@pytest.mark.parametrize("daemon", ["munged", "slurmctld", "slurmcald"])
def test_a_daemon_stops_and_starts(cluster, daemon):
    def command_names():
        return cluster.run("sh", "-c", "cat /proc/[0-9]*/comm", check=False).stdout.split()

    cluster.sim("stop", daemon)
    assert daemon not in command_names()
    cluster.sim("start", daemon)
    assert daemon in command_names()
    assert cluster.output("srun", "hostname", user="user1") == "cpu-1"


@pytest.mark.sandbox("--nodes", 2, "--set", "monthlybudget=5", "--set", "ApprovalThreshold=",
                     "--slurm", "KillWait=9", "--slurm", "PartitionName=extra Nodes=cpu-1")
def test_options_change_the_configuration(cluster):
    calendar_conf = cluster.path(cluster.CALENDAR_CONF).read_text().lower()
    assert calendar_conf.count("monthlybudget") == calendar_conf.count("monthlybudget=5\n") == 1
    assert "approvalthreshold" not in calendar_conf

    shown = cluster.run("scontrol", "show", "config")
    assert "KillWait = 9 sec" in " ".join(shown.stdout.split())
    assert shown.stderr == ""
    nodes = cluster.output("sinfo", "--noheader", "--partition=a3ultra,extra", "--format=%R %N")
    assert sorted(nodes.splitlines()) == ["a3ultra a3b-[1-2],a3c-[1-2]", "extra cpu-1"]


def test_a_daemon_that_cannot_start_is_reported_with_its_log():
    result = run_sandbox("--set", "NoSuchKey=1", "true")
    assert result.returncode == 1
    assert "NoSuchKey" in result.stderr and "slurmcald exited" in result.stderr


def test_a_vm_takes_its_jobs_with_it(cluster):
    job = cluster.sbatch(script="exec 9>lock; flock 9; setsid sleep 1d & echo locked; wait")
    wait_for(lambda: cluster.job_output(job))
    assert cluster.run("flock", "--nonblock", "lock", "true", check=False).returncode == 1
    cluster.run("bash", "-c", f"kill -KILL -- -$(cat {ROOT}/pid/slurmd)")
    assert cluster.run("flock", "--timeout=30", "lock", "true", check=False).returncode == 0


def test_google_starts_with_templates_and_an_empty_ledger(cluster):
    template = cluster.google("GET", "global/instanceTemplates/a3ultra")
    assert template["properties"]["machineType"] == "a3-ultragpu-8g"
    assert cluster.purchases() == cluster.live_instances() == []


def test_sim_refuses_what_it_does_not_know(cluster):
    for words, complaint in {"advance 5": "not a length", "advance -1h": "not a length",
                             "as bob id": "no account", "stop sshd": "not slurmcald",
                             "log nothing": "no log", "fault nonsense": "sim: "}.items():
        result = cluster.run("sim", *words.split(), check=False)
        assert result.returncode == 1, words
        assert complaint in result.stderr


@pytest.mark.sandbox("--accounting")
def test_accounting_enforces_limits(cluster):
    assert cluster.output("srun", "printenv", "SLURM_JOB_ACCOUNT", user="user1") == "research"
    cluster.run("sacctmgr", "--immediate", "modify", "user", "user1", "set", "MaxSubmitJobs=0")
    refusal = wait_for(lambda: cluster.try_sbatch("--hold"), lambda result: result.returncode)
    assert "AssocMaxSubmitJobLimit" in refusal.stderr


@pytest.mark.sandbox("--configless", "--lua")
def test_configless_nodes_lack_calendar_conf_and_lua_sees_jobs(cluster):
    job = cluster.sbatch(script=f"srun cat {ROOT}/etc/plugstack.conf; ls {ROOT}/etc")
    assert cluster.wait_for_job(job, "COMPLETED")["Comment"] == "seen by job_submit.lua"
    assert "nodes=a3b-[1-4]," in cluster.job_output(job)
    assert "calendar.conf" not in cluster.job_output(job)


@pytest.mark.sandbox("--slurmrestd")
def test_slurmrestd_takes_a_job(cluster):
    answer = cluster.rest_submit({"partition": "cpu"}, script="id -un", user="user2")
    assert answer["errors"] == []
    assert cluster.wait_for_job(answer["job_id"], "COMPLETED")["UserId"].startswith("user2(")


@pytest.mark.sandbox("--tls")
def test_https_is_verified_against_the_system_authorities(cluster):
    [endpoint] = re.findall("(?m)^Endpoint=(.*)", cluster.path(cluster.CALENDAR_CONF).read_text())
    assert endpoint.startswith("https://")
    endpoint += "/projects/demo-project/aggregated/futureReservations"
    assert cluster.run("curl", endpoint, check=False).returncode == 0
    other_name = cluster.run("curl", endpoint.replace("127.0.0.1", "localhost"), check=False)
    assert other_name.returncode == CURL_BAD_CERTIFICATE


def test_exchanges_are_recorded_outside(tmp_path):
    assert run_sandbox("--record", "exchanges", "true", cwd=tmp_path).returncode == 0
    assert "instanceTemplates" in (tmp_path / "exchanges").read_text()
