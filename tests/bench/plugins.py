# SPDX-License-Identifier: GPL-3.0-or-later
"""What the plugins cost every job on the cluster."""

import re
import statistics

from bench import LIBSLURM, Bench, report
from daemon import NODES, fill
from sandbox import ROOT


def instructions(bench, env):
    log = bench.run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                    "sbatch", "--hold", "--wrap=true", user="user1", env=env).stderr
    return int(re.search(r"Collected : (\d+)", log)[1])


def measure_sbatch():
    with Bench(4, jumps=False) as bench:
        time_zone = bench.env.pop("TZ")
        for label, env in (("sbatch", {}), ("sbatch with TZ set", {"TZ": time_zone})):
            ours = statistics.median(instructions(bench, env) for _ in range(3))
            with bench.without_spank():
                plain = statistics.median(instructions(bench, env) for _ in range(3))
            report(f"{label}: instructions without the plugin, and with",
                   f"{plain:,} and {ours:,}: {ours / plain - 1:.2%} more")


def measure_job_submit():
    with Bench(NODES, jumps=False) as bench:
        fill(bench, 0, 1000)
        lines = bench.output(bench.compile("hook", *LIBSLURM),
                             f"{ROOT}/usr/lib/slurm/job_submit_calendar.so",
                             bench.output("id", "-u", "user1"), user="slurm").splitlines()
        for line in lines:
            report(*line.split("\t"))
