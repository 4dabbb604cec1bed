# SPDX-License-Identifier: GPL-3.0-or-later
"""The daemon and scalendar, with many bookings."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import windows
from bench import STATE, Bench, report, seconds
from gcloud_setup import gcloud_environment
from test_scalendar_admin import buy_in_console

NODES = 64
BATCH = 32
GCLOUD = os.environ.get("SLURM_CALENDAR_GCLOUD")
TRIALS = 5
PAST = "--since=2020-01"
FIRST_DAY = 20


def fill(bench, first, last):
    """Buys bookings of one node, each by its own job, in windows two days apart."""
    def buy(options):
        bench.run("sbatch", *options, "--wrap=true", user="user1")

    for start in range(first, last, BATCH):
        indexes = range(start, min(start + BATCH, last))
        wanted = len(bench.purchases()) + len(indexes)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(buy, [bench.order(days=FIRST_DAY + it // NODES * 2)[1]
                                for it in indexes]))
        bench.wait_for(lambda: len(bench.purchases()), lambda count: count >= wanted, timeout=300)


def await_procuring(bench):
    """Until then the daemon asks after each request. It takes about three minutes."""
    while bench.output("scalendar", "list", "--noheader", "--format=cloud_status").count("APPROV"):
        time.sleep(5)


def add_ended(bench, first, last):
    bench.sim("stop", "slurmcald")
    bench.run("/usr/bin/python3", "-", f"{STATE}/bookings.db", first, last, user="slurm",
              input=Path(__file__).with_name("ended.py").read_text())
    bench.sim("start", "slurmcald")


def measure_calls():
    """The clock moves in steps of five minutes, so anything more frequent shows as 288 a day."""
    with Bench(NODES) as bench:
        bench.env["FAKETIME_NO_CACHE"] = "1"
        bench.sim("restart", "slurmcald")
        fill(bench, 0, 100)
        bench.advance("3m")
        await_procuring(bench)
        before = bench.ledger()["calls"]
        report("calls to buy 100 bookings, until they are approved", before)
        for _ in range(288):
            bench.sim("advance", "5m")
            time.sleep(0.5)
        report("calls in the day that follows", bench.ledger()["calls"] - before)


def gcloud_list(bench):
    return bench.duration(GCLOUD, "compute", "future-reservations", "list",
                          env=gcloud_environment(bench, GCLOUD))


def compare_lists(bench):
    ours, theirs = [], []
    for _ in range(TRIALS):
        theirs.append(gcloud_list(bench))
        ours.append(bench.duration("scalendar", "list", "--state=booked"))
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    report("scalendar list of the live ones, and gcloud's list",
           f"{seconds(ours)} and {seconds(theirs)}: {theirs / ours:.0f} times faster")


def command_lines(bench, tag, ended):
    """One round of every command, as (label, user, arguments)."""
    shape = f"-ph4d -N1 --window={bench.in_days(55)}/+1d"
    large = f"-pa3ultra -N64 --window={bench.in_days(10 + 2 * tag)}/+1d --max-cost=1M"
    buy_in_console(bench, f"console{tag}")
    for line in ("ping", "list", "list --json", f"list {PAST}", "show b1", "show past1",
                 "timeline", "report", f"report {PAST}", "wait b1 --for=booked", f"quote {shape}",
                 "buying"):
        yield line.partition(" -p")[0], "user1", line
    yield "show of the oldest job", "user1", f"show {1_000_000 + ended}"
    yield "delete --all, with nothing to delete", "approver", "delete --all"
    for label, user, rest in (
            ("avail", "user1", f"-ph4d -N1 --time={24 + tag}h"),
            ("book", "user1", f"own{tag} {shape} --max-cost=1k"),
            ("keep", "user1", f"own{tag}"),
            ("share", "user1", f"own{tag} approver"),
            ("transfer", "root", f"b{2 + tag} user2"),
            (None, "user1", f"book no{tag} {large}"),
            ("deny", "approver", f"no{tag}"),
            (None, "user1", f"book yes{tag} {large}"),
            ("approve", "approver", f"yes{tag}"),
            ("cancel", "root", f"b{2 + tag}"),
            ("delete", "root", f"b{2 + tag}"),
            ("adopt", "root", f"console{tag}"),
            ("backup", "root", f"{STATE}/copy"),
            ("doctor", "root", ""),
            ("reconcile", "root", "")):
        yield label, user, f"{label or ''} {rest}"
    bench.path(f"{STATE}/copy").unlink()


def time_commands(bench, first_tag, ended):
    times = {}
    for tag in range(first_tag, first_tag + TRIALS):
        bench.sim("stop", "slurmcald")
        times.setdefault("the daemon's start, until it answers", []).append(
            bench.duration("sim", "start", "slurmcald"))
        time.sleep(2)
        for label, user, line in command_lines(bench, tag, ended):
            took = bench.duration("scalendar", *line.split(), user=user)
            times.setdefault(label, []).append(took)
    return {label: statistics.median(each) for label, each in times.items() if label}


def measure_commands():
    with Bench(NODES, "--set", "ApprovalThreshold=50k", jumps=False) as bench:
        columns = []
        for before, live in ((0, 100), (100, 1000)):
            began = time.monotonic()
            fill(bench, before, live)
            report(f"purchases up to {live}, eight at a time",
                   f"{(live - before) / (time.monotonic() - began):.0f} a second")
            await_procuring(bench)
            add_ended(bench, 100 * before, 100 * live)
            time.sleep(2)
            if GCLOUD and live == 1000:
                compare_lists(bench)
            columns.append(time_commands(bench, TRIALS * len(columns), 100 * live))
        report("medians with live and ended bookings:", "100 and 10,000; 1,000 and 100,000")
        for label in columns[0]:
            report(label, "; ".join(seconds(column[label]) for column in columns))


def measure_busy():
    with Bench(NODES) as bench:
        fill(bench, 0, 1)
        add_ended(bench, 0, 100_000)
        fill(bench, 1, 1000)
        bench.advance("2d")
        await_procuring(bench)
        time.sleep(30)  # for the notices of those two days
        for command in ("show 999999", "list", f"report {PAST}") * 4:
            bench.start("bash", "-c", f"while :; do scalendar {command} &>/dev/null; done",
                        user="user1")
        windows.starts(bench, 1, 3)


def measure_idle():
    with Bench(NODES, jumps=False) as bench:
        fill(bench, 0, 1)
        add_ended(bench, 0, 100_000)
        fill(bench, 1, 1000)
        await_procuring(bench)
        report("peak memory while buying 1,000 bookings", f"{bench.daemon_mb('VmHWM'):.1f} MB")
        time.sleep(60)
        share = bench.daemon_share(600)  # holds one sweep of Google's requests
        report("1,000 live and 100,000 ended: memory, and idle CPU",
               f"{bench.daemon_mb():.1f} MB, {share:.3%} of a core")
        for command in ("list", "report", "timeline"):
            bench.run("scalendar", command)
        report("memory after a list, a report and a timeline", f"{bench.daemon_mb():.1f} MB")
