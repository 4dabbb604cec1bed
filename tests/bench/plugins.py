# SPDX-License-Identifier: GPL-3.0-or-later
"""What the plugins cost every job on the cluster."""

import re
import statistics

from bench import LIBSLURM, Bench, report
from daemon import NODES, fill
from sandbox import ROOT


def instructions(bench, env):
    """callgrind counts each byte that calloc() clears, and how many those are depends on the
    heap's layout. Scripts of different sizes give different layouts."""
    counts = []
    for size in range(1_000, 129_000, 8_000):
        log = bench.run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                        "sbatch", "--hold", user="user1", env=env,
                        input="#!/bin/sh\ntrue" + " " * size).stderr
        counts.append(int(re.search(r"Collected : (\d+)", log)[1]))
    return statistics.mean(counts)


def measure_sbatch():
    with Bench(4, jumps=False) as bench:
        del bench.env["TZ"]
        bare = bench.compile("options", "-shared", "-fPIC")
        for label, env in (("sbatch", {}), ("with TZ set", {"TZ": "America/New_York"})):
            with bench.plugstack(""):
                plain = instructions(bench, env)
            with bench.plugstack(f"required {bare}\n"):
                least = instructions(bench, env)
            report(f"{label}: instructions without a plugin", f"{plain:,.0f}")
            report("more with five bare options, and with our plugin",
                   f"{least / plain - 1:.2%}, {instructions(bench, env) / plain - 1:.2%}")


def measure_job_submit():
    with Bench(NODES, jumps=False) as bench:
        fill(bench, 0, 1000)
        lines = bench.output(bench.compile("hook", *LIBSLURM),
                             f"{ROOT}/usr/lib/slurm/job_submit_calendar.so",
                             bench.output("id", "-u", "user1"), user="slurm").splitlines()
        for line in lines:
            report(*line.split("\t"))
