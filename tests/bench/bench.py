# SPDX-License-Identifier: GPL-3.0-or-later
"""A sandbox set up for measuring, and how figures are printed."""

import itertools
import os
import re
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from cluster import Cluster, parse_time
from sandbox import ROOT

# Slurm's scheduler has its defaults, but for the one setting that doc/performance.md advises.
OPTIONS = ("--latency", 50, "--slurm", "SchedulerParameters=batch_sched_delay=0",
           "--slurm", "MaxJobCount=200000", "--set", "MaxBookingCost=100M",
           "--set", "MonthlyBudget=100M", "--set", "ApprovalThreshold=")
LIBSLURM = ("-Wl,--no-as-needed", "-lslurm")
STATE = f"{ROOT}/state/slurmcald"
STAMP = "echo $EPOCHREALTIME"


def report(label, value):
    print(f"{os.getloadavg()[0]:5.1f}  {label:58} {value}", flush=True)


def seconds(value):
    return f"{value:.2f} s" if abs(value) >= 1 else f"{value * 1000:.0f} ms"


def report_times(label, times):
    report(label, f"median {seconds(statistics.median(times))}, worst {seconds(max(times))}, "
                  f"n={len(times)}")


def phases(count, period):
    """Pauses that spread trials evenly over the period of whatever polls."""
    return [period * (index + 0.5) / count for index in range(count)]


class Bench(Cluster):
    """libfaketime reads a file at each look at the clock, which would be most of what is timed.

    So the daemons and commands keep its offset for a second, or run without it if no jump is
    needed. The daemon's files are put on a disk, since the sandbox's own are in memory.
    """

    def __init__(self, nodes, *options, jumps=True):
        super().__init__(*OPTIONS, "--nodes", nodes, *options)
        self._serials = itertools.count(1)
        self.env.update({"FAKETIME_NO_CACHE": "0", "FAKETIME_CACHE_DURATION": "1"} if jumps
                        else {"LD_PRELOAD": ""})
        self.sim("restart", "munged")
        quick = f"{self.compile('clock', '-shared', '-fPIC')} {self.env['LD_PRELOAD']}"
        self.run("sim", "restart", "slurmctld", env={"LD_PRELOAD": quick} if jumps else {})
        self._disk = tempfile.TemporaryDirectory(dir="/var/tmp")
        self.sim("stop", "slurmcald")
        self.run("mount", "--bind", self._disk.name, STATE)
        self.run("chown", "slurm:", STATE)
        self.sim("start", "slurmcald")

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(*self.log("slurmcald").splitlines()[-20:], sep="\n")
        self.close()
        self._disk.cleanup()

    def clock(self):
        return time.time() + int(self.path(f"{ROOT}/clock").read_text())

    def sleep_until(self, moment):
        time.sleep(max(moment - self.clock(), 0))

    def advance(self, length):
        super().advance(length)
        time.sleep(2.1)  # until every process has read the new offset

    def order(self, nodes=1, days=4, begin=None):
        """A new name, and the options that buy it."""
        name = f"b{next(self._serials)}"
        return name, ["-ph4d", f"-N{nodes}", f"--begin={begin or self.in_days(days)}",
                      "--time=20:00:00", f"--calendar-name={name}", "--calendar-max-cost=1M"]

    def book(self, nodes, script=STAMP):
        """Returns a booking that Google has approved, and the job that bought it."""
        name, options = self.order(nodes)
        job = self.sbatch(*options, script=script)
        self.wait_for(lambda: self.booking(name), lambda it: it and it["cloud_status"])
        self.advance("3m")
        return self.wait_for_booking(name, "BOOKED"), job

    def activate(self, nodes):
        """Returns a booking whose nodes are open and idle."""
        booking, job = self.book(nodes)
        self.advance_to(booking["start"])
        self.wait_for_job(job, "COMPLETED")
        return booking

    def finish(self, booking):
        self.advance_to(booking["end"], minutes=-4)
        self.wait_for_booking(booking["name"], "ENDED", timeout=180)

    def vms(self, booking):
        return [vm for vm in self.ledger()["instances"]
                if vm["labels"]["slurm_calendar"] == booking["id"]]

    def stamp_of(self, job):
        """When a script that begins with STAMP began. Asking slurmctld would disturb it."""
        return float(self.wait_for(lambda: self.job_output(job), lambda text: "\n" in text,
                                   f"job {job} to run", 300).split()[0])

    def logged(self, pattern):
        """The times of the lines of slurmctld's log that match."""
        log = self.path(f"{ROOT}/log/slurmctld.log").read_text(errors="replace")
        return [parse_time(stamp).timestamp()
                for stamp in re.findall(rf"^\[(\S+)\] {pattern}", log, re.MULTILINE)]

    def timed(self, *command, **how):
        """When a command began and how long it took, without the way into the sandbox."""
        began, ended = map(float, self.output(
            "bash", "-c", f'{STAMP}; "$@" >/dev/null && {STAMP}', "-", *command, **how).split())
        return began, ended - began

    def duration(self, *command, **how):
        return self.timed(*command, **how)[1]

    def rpcs(self, name):
        """How many calls of that kind slurmctld has had."""
        found = re.search(rf"\s{name} +\( *\d+\) count:(\d+)", self.output("sdiag"))
        return int(found[1]) if found else 0

    def daemon_file(self, name):
        pid = self.path(f"{ROOT}/pid/slurmcald").read_text().strip()
        return self.path(f"/proc/{pid}/{name}").read_text()

    def daemon_mb(self, key="VmRSS"):
        return int(re.search(rf"{key}:\s*(\d+)", self.daemon_file("status"))[1]) * 1024 / 1e6

    def daemon_cpu(self):
        """Seconds of CPU time, in user and kernel mode."""
        ticks = self.daemon_file("stat").split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def daemon_share(self, length):
        """The part of a core that the daemon uses over the next so many seconds."""
        before = self.daemon_cpu()
        time.sleep(length)
        return (self.daemon_cpu() - before) / length

    @contextmanager
    def plugstack(self, replacement):
        file = self.path(f"{ROOT}/etc/plugstack.conf")
        text = file.read_text()
        file.write_text(replacement)
        yield
        file.write_text(text)

    def compile(self, name, *flags):
        """Builds one of the C files beside this one, and returns its path inside."""
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", self.path(name),
                        Path(__file__).with_name(f"{name}.c"), *flags, "-ldl"], check=True)
        self.path(name).chmod(0o755)
        return f"{ROOT}/scratch/{name}"
