# SPDX-License-Identifier: GPL-3.0-or-later
"""Steps that take a test to the part of a booking's life that it is about."""


def purchase(cluster, *options, name="lab", nodes=1):
    """The options that buy an H4D booking five days on. Later ones override earlier ones."""
    return ["-ph4d", f"-N{nodes}", f"--begin={cluster.in_days(5)}", "--time=1-00:00:00",
            f"--calendar-name={name}", "--calendar-max-cost=5000", *options]


def approve(cluster, name="lab"):
    """Lets the minute pass in which Google approves a request, and returns the booking."""
    cluster.wait_for(lambda: cluster.booking(name), lambda it: it and it["cloud_status"],
                     f"Google to have the request for {name}")
    cluster.advance("2m")
    return cluster.wait_for_booking(name, "BOOKED")


def book(cluster, *options, name="lab", nodes=1, **how):
    """Buys a booking, and returns the id of the job that did."""
    job = cluster.sbatch(*purchase(cluster, *options, name=name, nodes=nodes), **how)
    approve(cluster, name)
    return job


def open_window(cluster, name="lab"):
    """Moves on to the booking's start, and returns the booking once it is active."""
    cluster.advance_to(cluster.booking(name)["start"], seconds=1)
    return cluster.wait_for_booking(name, "ACTIVE")


def refusal(cluster, *options, name="lab", nodes=1, **how):
    """Submits a purchase that the daemon must refuse, and returns its reason."""
    job = cluster.sbatch(*purchase(cluster, *options, name=name, nodes=nodes), **how)
    cluster.wait_for_job(job, "CANCELLED")
    assert cluster.purchases() == []
    return cluster.wait_for_booking(name, "REFUSED")["reason"]


def shut_down_slurmctld(cluster):
    """Unlike "sim stop", lets it save its state."""
    cluster.run("scontrol", "shutdown", "slurmctld")
    cluster.wait_for(lambda: not cluster.path("/run/sandbox/state/slurmctld/pid").exists(),
                     what="slurmctld to exit")


def write_program(cluster, name, script):
    """Makes a bash script in the scratch folder, and returns its path inside the sandbox."""
    file = cluster.path(name)
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/bash\n{script}\n")
    file.chmod(0o755)
    return f"/run/sandbox/scratch/{name}"
