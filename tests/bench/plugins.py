# SPDX-License-Identifier: GPL-3.0-or-later
"""What the plugins cost every job on the cluster."""

import re

from bench import LIBSLURM, Bench, report
from daemon import NODES, fill
from sandbox import ROOT


def instructions(bench, env):
    log = bench.run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                    "sbatch", "--hold", "--wrap=true", user="user1", env=env).stderr
    return int(re.search(r"Collected : (\d+)", log)[1])


def measure_sbatch():
    """callgrind counts each byte that calloc() clears, and how many those are depends on the
    heap's layout. Mapped buffers need no clearing."""
    zone, mapped = {"TZ": "America/New_York"}, {"MALLOC_MMAP_THRESHOLD_": "131072"}
    with Bench(4, jumps=False) as bench:
        del bench.env["TZ"]
        bare = bench.compile("options", "-shared", "-fPIC")
        report("instructions without a plugin", "more with five bare options; with ours")
        for label, env in (("sbatch", {}), ("TZ set", zone), ("buffers mapped", mapped),
                           ("both", zone | mapped)):
            with bench.plugstack(""):
                plain = instructions(bench, env)
            with bench.plugstack(f"required {bare}\n"):
                least = instructions(bench, env)
            report(f"{label}: {plain:,}",
                   f"{least / plain - 1:.2%}; {instructions(bench, env) / plain - 1:.2%}")


def measure_job_submit():
    with Bench(NODES, jumps=False) as bench:
        fill(bench, 0, 1000)
        lines = bench.output(bench.compile("hook", *LIBSLURM),
                             f"{ROOT}/usr/lib/slurm/job_submit_calendar.so",
                             bench.output("id", "-u", "user1"), user="slurm").splitlines()
        for line in lines:
            report(*line.split("\t"))
