# SPDX-License-Identifier: GPL-3.0-or-later
"""What the plugins cost every job on the cluster."""

import re

from bench import LIBSLURM, STATE, Bench, report
from daemon import NODES, fill
from sandbox import ROOT


def instructions(bench, env):
    log = bench.run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                    "sbatch", "--hold", "--wrap=true", user="user1", env=env).stderr
    return int(re.search(r"Collected : (\d+)", log)[1])


def measure_sbatch():
    """callgrind counts each byte that calloc() clears. Mapped buffers need no clearing."""
    heaps = ({}, {"MALLOC_MMAP_THRESHOLD_": "131072"})
    with Bench(4, jumps=False) as bench:
        def compare(label, env):
            report(label, "; ".join(f"{instructions(bench, heap | env) / count - 1:.2%} more"
                                    for heap, count in zip(heaps, plain)))

        del bench.env["TZ"]
        with bench.plugstack(""):
            plain = [instructions(bench, heap) for heap in heaps]
        report("no plugin: as it runs; with buffers mapped", f"{plain[0]:,}; {plain[1]:,}")
        with bench.plugstack(f"required {bench.compile('options', '-shared', '-fPIC')}\n"):
            compare("Slurm's own limit: five bare options", {})
        compare("our plugin", {})
        for zone in ("UTC", "Asia/Tokyo", "America/New_York"):
            compare(f"with TZ={zone}", {"TZ": zone})


def measure_job_submit():
    with Bench(NODES, jumps=False) as bench:
        hook = bench.compile("hook", *LIBSLURM)
        for before, live in ((0, 100), (100, 1000)):
            fill(bench, before, live)
            report(f"medians with {live} live bookings, in microseconds",
                   "in a burst; 1 ms apart; 1 s apart; after a change of bookings")
            lines = bench.output(hook, f"{ROOT}/usr/lib/slurm/job_submit_calendar.so",
                                 bench.output("id", "-u", "user1"), f"{STATE}/snapshot",
                                 user="slurm", timeout=300).splitlines()
            for line in lines:
                report(*line.split("\t"))
        report("slurmctld's own mean for those submissions",
               re.search(r"REQUEST_SUBMIT_BATCH_JOB.*ave_time:(\d+)", bench.output("sdiag"))[1])
