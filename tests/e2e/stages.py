# SPDX-License-Identifier: GPL-3.0-or-later
"""The stages of a booking's life, for tests that vary Google and not the job."""

import re
from urllib.parse import urlsplit

from sandbox import ROOT

NAME = "trial"
PRINT_HOSTS = "srun hostname | sort"
LEFTOVERS = ("policies", "groups", "queued_resources")

# The CPUs, memory and calendar.conf lines of machines that the sandbox has no partition for.
MACHINES = {
    "h4d-highmem-192-lssd": (192, 720000, ""),
    "ct5p-hightpu-4t": (208, 440000, ""),
    "tpu7x-standard-4t": (224, 940000, ""),
    "v5litepod-batch": (112, 190000, "RuntimeVersion=v2-alpha-tpuv5-lite\n"),
    "v5litepod-8": (224, 380000, "RuntimeVersion=v2-alpha-tpuv5-lite\n"),
}


def edit(cluster, name, pattern, replacement):
    file = cluster.path(f"{ROOT}/etc/{name}")
    text, count = re.subn(pattern, replacement, file.read_text())
    assert count, f"{name} has no {pattern}"
    file.write_text(text)


def use_machine(cluster, machine, partition="v6e"):
    """Gives a partition's nodes that machine type."""
    if machine not in MACHINES:
        return
    cpus, memory, lines = MACHINES[machine]
    if not lines:
        properties = cluster.google("GET", f"global/instanceTemplates/{partition}")["properties"]
        cluster.google("POST", "global/instanceTemplates",
                       {"name": machine, "properties": {**properties, "machineType": machine}})
        lines = f"Template={machine}\n"
    edit(cluster, "calendar.conf", rf"=.*\nTemplate={partition}\n", f"={machine}\n{lines}")
    edit(cluster, "slurm.conf", rf"(NodeName={partition}.*CoresPerSocket)=\d+(.*RealMemory)=\d+",
         rf"\1={cpus // 2}\2={memory}")
    cluster.sim("restart", "slurmctld")
    cluster.sim("restart", "slurmcald")


def order(cluster, partition="a3ultra", nodes=2, days=5):
    """The options of an sbatch that buys 24 hours, to begin in so many days unless None."""
    begin = [] if days is None else [f"--begin={cluster.in_days(days)}"]
    return [f"--partition={partition}", f"--nodes={nodes}", *begin, "--time=20:00:00",
            f"--calendar-name={NAME}", "--calendar-max-cost=20000"]


def book(cluster, *options, script=PRINT_HOSTS, **shape):
    """Submits a job that buys, and returns its id once Google has taken the request."""
    job = cluster.sbatch(*order(cluster, **shape), *options, script=script)
    cluster.wait_for(lambda: cluster.booking(NAME), lambda it: it and it["cloud_status"])
    cluster.advance("3m")
    cluster.wait_for_booking(NAME, "BOOKED")
    return job


def start(cluster):
    cluster.advance_to(cluster.booking(NAME)["start"])


def run(cluster, job):
    """Opens the window, and returns the hosts on which the job ran."""
    start(cluster)
    cluster.wait_for_job(job, "COMPLETED")
    return cluster.job_output(job).split()


def leftovers(cluster):
    ledger = cluster.ledger()
    return [*(vm["name"] for vm in ledger["instances"] if not vm["deleted"]),
            *(path for kind in LEFTOVERS for path in ledger[kind]),
            *(path for path in ledger["templates"] if "slurm-calendar-" in path)]


def end(cluster):
    """Closes the window, and sees that nothing of the booking is left at Google."""
    cluster.advance_to(cluster.booking(NAME)["end"], minutes=1)
    cluster.wait_for_booking(NAME, "ENDED")
    cluster.wait_for(lambda: leftovers(cluster), lambda left: left == [], "nothing to be left")


def assert_all_ran_in_the_reservation(cluster):
    [purchase] = cluster.purchases()
    assert {(vm["reservation"], vm["provisioning_model"]) for vm in cluster.ledger()["instances"]
            } == {(purchase["body"]["reservationName"], "RESERVATION_BOUND")}


def live_through(cluster, job, nodes=2):
    assert len(set(run(cluster, job))) == nodes
    end(cluster)
    assert_all_ran_in_the_reservation(cluster)


def calls(cluster, method, ending):
    """The exchanges so far whose path ends that way."""
    return [exchange for exchange in cluster.exchanges()
            if exchange["method"] == method and urlsplit(exchange["path"]).path.endswith(ending)]
