# SPDX-License-Identifier: GPL-3.0-or-later
"""How fast jobs buy and join, beside what plain Slurm does for an ordinary job."""

import statistics
import time

import windows
from bench import LIBSLURM, STAMP, Bench, phases, report, report_times, seconds
from sandbox import ROOT

FLOOD = 10_000
CROWD = 100_000


def purchases(bench, trials):
    delays = []
    for _ in range(trials):
        began, _ = bench.timed("sbatch", *bench.order(days=55)[1], "--wrap=true", user="user1")
        bought = bench.wait_for(bench.purchases, lambda it: it and
                                it[-1]["inserted_ms"] / 1000 > began)
        delays.append(bought[-1]["inserted_ms"] / 1000 - began)
        time.sleep(1)
    report_times("sbatch to purchase sent", delays)


def batch_jobs(bench, places, trials):
    """Both wait for the same tick of Slurm's scheduler, so they are submitted together."""
    delays = {place: [] for place in places}
    submit = f'{STAMP}; sbatch --parsable "$@"'
    bench.path("stamp.sh").write_text(f"#!/bin/bash\n{STAMP}\n")
    for phase in phases(trials, 1):
        time.sleep(phase)
        clients = [bench.start("bash", "-c", submit, "-", place, "--time=10", "stamp.sh",
                               user="user1") for place in places]
        for place, (began, job) in zip(places, [it.communicate()[0].split() for it in clients]):
            delays[place].append(bench.stamp_of(job) - float(began))
    ordinary, booked = map(statistics.mean, delays.values())
    report("sbatch to running: ordinary, into a booking",
           f"means {seconds(ordinary)}, {seconds(booked)}: {seconds(booked - ordinary)} more, "
           f"n={trials}")
    report_times("Slurm's tick: an ordinary sbatch to running", delays[places[0]])


def interactive_jobs(bench, places, trials, user="user1"):
    for command in ("srun", "salloc"):
        for label, place in zip(("on an ordinary node", "into a booking"), places):
            delays = []
            for phase in phases(trials, 1):
                time.sleep(phase)
                began, running = map(float, bench.output(
                    "bash", "-c", f'{STAMP}; "$@"', "-", command, place, "--time=10",
                    "bash", "-c", STAMP, user=user).split())
                delays.append(running - began)
            report_times(f"{command} {label}", delays)


def all_submissions(bench):
    booking = bench.activate(1)
    places = ("--partition=cpu", f"--reservation=cal-{booking['name']}")
    batch_jobs(bench, places, 50)
    interactive_jobs(bench, places, 10)
    purchases(bench, 10)
    bench.finish(booking)


def measure_submit():
    with Bench(16) as bench:
        all_submissions(bench)


def flood(bench, program, reservation, count):
    """Submits jobs that must join, and returns the id of the last, and the time that it took."""
    took = bench.duration(program, "submit", count, "h4d", reservation, user="user1", timeout=900)
    return bench.sbatch(f"--reservation={reservation}", "--time=10"), took


def await_release(bench, job, reservation):
    """Jobs are released in order, so the last stands for all."""
    bench.wait_for(lambda: bench.job(job)["Reservation"], lambda name: name == reservation,
                   timeout=900)


def measure_flood():
    for count in (FLOOD // 10, FLOOD):
        for case in ("Slurm alone", "queued", "arriving"):
            with Bench(1) as bench:
                flood_case(bench, count, case)


def flood_case(bench, count, case):
    program = bench.compile("load", *LIBSLURM)
    booking = bench.activate(1)
    reservation = f"cal-{booking['name']}"
    bench.stamp_of(bench.sbatch(f"--reservation={reservation}", "--exclusive",
                                script=f"{STAMP}; sleep infinity"))
    if case != "arriving":
        bench.sim("stop", "slurmcald")
    began = bench.clock()
    last, submitting = flood(bench, program, reservation, count - 1)
    if case == "Slurm alone":
        took = bench.duration(program, "release", count, last, reservation, timeout=900)
        report(f"{count} jobs: Slurm's own submissions, and updates",
               f"{count / submitting:.0f} and {count / took:.0f} a second")
        return booking
    if case == "queued":
        began = bench.clock()
        bench.sim("start", "slurmcald")
    await_release(bench, last, reservation)
    took = bench.logged(f".*setting reservation to {reservation} ")[-1] - began
    queue = bench.output("squeue", "--noheader", "--states=pending", "--user=user1",
                         "--format=%v").split()
    assert queue == [reservation] * count
    report(f"{count} jobs {case}: released into the booking",
           f"{count / took:.0f} a second; daemon's peak {bench.daemon_mb('VmHWM'):.0f} MB")
    return booking


def queue_crowd(bench):
    """The scheduler rests meanwhile, or its passes would take most of the time."""
    file = bench.path(f"{ROOT}/etc/slurm.conf")
    text = file.read_text()
    file.write_text(text.replace("batch_sched_delay=0", "batch_sched_delay=3600"))
    bench.run("scontrol", "reconfigure")
    program = bench.compile("load", *LIBSLURM)
    for client in [bench.start(program, "submit", CROWD // 8, "busy", user="user2")
                   for _ in range(8)]:
        assert client.wait() == 0, client.stderr.read()
    file.write_text(text)
    bench.run("scontrol", "reconfigure")


def full_scans(bench):
    booking = bench.activate(1)
    scans = bench.rpcs("REQUEST_JOB_INFO")
    for _ in range(60):
        bench.sbatch("--partition=h4d", "--time=1")
        bench.advance("1m")
    report("full scans in an hour, with a job joining each minute",
           bench.rpcs("REQUEST_JOB_INFO") - scans)
    bench.finish(booking)


def crowds_owner(bench):
    """Slurm tells of a user's jobs all at once, so for this user each scan is a full one."""
    booking = bench.activate(1)
    report("the crowd's owner joins a booking:", "")
    bench.run("scalendar", "share", booking["name"], "--user=user2")
    interactive_jobs(bench, ("--partition=cpu", f"--reservation=cal-{booking['name']}"), 3, "user2")
    time.sleep(5)
    report("the daemon's CPU in the next two minutes", f"{bench.daemon_share(120):.2%} of a core")
    bench.finish(booking)


def measure_crowded():
    """The crowd is another user's, and waits in a low partition whose node is drained."""
    with Bench(256, "--slurm", "NodeName=localhost Port=16999",
               "--slurm", "PartitionName=busy Nodes=localhost PriorityTier=0") as bench:
        bench.run("scontrol", "update", "NodeName=localhost", "State=DRAIN", "Reason=busy")
        empty = bench.daemon_mb()
        queue_crowd(bench)
        before = bench.daemon_cpu()
        report("a full scan, by scalendar reconcile, and its CPU time",
               f"{seconds(bench.duration('scalendar', 'reconcile'))}, "
               f"{seconds(bench.daemon_cpu() - before)}")
        report("daemon's memory: before, at its peak, after",
               f"{empty:.0f}, {bench.daemon_mb('VmHWM'):.0f}, {bench.daemon_mb():.0f} MB")
        windows.all_starts(bench, 3)
        windows.starts(bench, 256, 1)
        all_submissions(bench)
        full_scans(bench)
        crowds_owner(bench)
        booking = flood_case(bench, FLOOD, "Slurm alone")
        bench.run("scancel", "--user=user1", timeout=900)
        bench.sim("start", "slurmcald")
        bench.finish(booking)
        flood_case(bench, FLOOD, "queued")
