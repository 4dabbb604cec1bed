# SPDX-License-Identifier: GPL-3.0-or-later
"""The files in contrib/packaging that must keep step with the code."""

import re
import shutil
import socket

import pytest

from sandbox import ROOT, TOP

PACKAGING = TOP / "contrib" / "packaging"
EXAMPLE = (PACKAGING / "calendar.conf").read_text()


def test_the_example_configuration_shows_every_global_key_and_sets_none():
    keys = re.findall(r'GLOBAL\("(\w+)"', (TOP / "plugin" / "core" / "config.c").read_text())
    assert "MaxBookingCost" in keys
    assert [key for key in keys if f"\n#{key}=" not in EXAMPLE] == []
    assert all(line.startswith("#") for line in EXAMPLE.splitlines() if line)


def test_the_example_configuration_is_valid_when_uncommented(cluster):
    # CredentialsFile excludes TokenCommand, and neither example file exists.
    settings = re.sub(r"(?m)^#(?!CredentialsFile|CAFile)(?=[A-Z\[])", "", EXAMPLE)
    cluster.path("calendar.conf").write_text(settings)
    result = cluster.run("slurmcald", "--check-config", check=False,
                         env={"SLURM_CONF": f"{ROOT}/scratch/slurm.conf"})
    assert result.returncode == 0, result.stderr


def test_the_rpm_has_the_version_of_the_release():
    [version] = re.findall(r"AC_INIT\(.*?, \[(.*?)\]", (TOP / "configure.ac").read_text())
    spec = (PACKAGING / "slurm-calendar.spec").read_text()
    assert re.findall(r"(?m)^Version: +(.*)", spec) == [version]


def test_the_daemon_tells_systemd_that_it_is_ready_and_alive(cluster):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.settimeout(60)
        systemd.bind(str(cluster.path("notify")))
        cluster.path("notify").chmod(0o666)
        cluster.run("sim", "restart", "slurmcald",
                    env={"NOTIFY_SOCKET": f"{ROOT}/scratch/notify", "WATCHDOG_USEC": "3000000"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


def test_the_example_configuration_as_installed_disturbs_no_ordinary_job(cluster):
    cluster.sim("stop", "slurmcald")
    cluster.path(cluster.CALENDAR_CONF).write_text(EXAMPLE)
    cluster.sim("restart", "slurmctld")
    cluster.wait_for_job(cluster.sbatch(script="srun true"), "COMPLETED")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_with_the_unit(cluster):
    unit = f"{ROOT}/usr/lib/systemd/system/slurmcald.service"
    result = cluster.run("systemd-analyze", "verify", "--man=no", unit)
    assert "slurmcald" not in result.stdout + result.stderr
