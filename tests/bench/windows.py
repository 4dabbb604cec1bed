# SPDX-License-Identifier: GPL-3.0-or-later
"""What happens while nodes are paid for: the start, a late start, a lost VM, and the guard."""

import statistics
import time

from bench import STAMP, Bench, phases, report, report_times, seconds
from cluster import parse_time

# A real VM takes minutes to boot, and so never registers before Slurm has powered its node up.
BOOT_MS = 3000
OPEN = "IDLE+CLOUD+RESERVED"


def open_window(bench, nodes, late_hours=0, lead=6.0, boot_phase=0.0, script=STAMP):
    """Returns the booking, its job, and the delays before the insert, the release and the run."""
    bench.fault("slow-vm", f"{BOOT_MS + int(1000 * boot_phase)}ms")
    bench.fault("late-provisioning", f"{late_hours}h")
    booking, job = bench.book(nodes, script)
    usable = parse_time(booking["start"]).timestamp() + late_hours * 3600
    bench.advance(f"{int(usable - lead - bench.clock())}s")
    running = bench.stamp_of(job)
    inserts = [vm["inserted_ms"] / 1000 for vm in bench.vms(booking)]
    registered = [at for at in bench.logged(r"Node h4d-\d+ now responding") if at > usable]
    assert len(inserts) == nodes and len(registered) >= nodes
    released = bench.logged(f".*setting reservation to cal-{booking['name']} ")[0]
    last = registered[nodes - 1]
    return booking, job, max(inserts) - usable, released - last, running - last


def starts(bench, nodes, trials):
    delays = []
    for phase in phases(trials, 1):
        booking, _, *delay = open_window(bench, nodes, boot_phase=phase)
        delays.append(delay)
        bench.finish(booking)
    to_insert, to_release, to_job = zip(*delays)
    report_times(f"{nodes} nodes: capacity usable to insert sent", to_insert)
    report_times(f"{nodes} nodes: last slurmd registered to job released", to_release)
    report_times(f"{nodes} nodes: last slurmd registered to job running", to_job)


def late_starts(bench, trials):
    delays = []
    for phase in phases(trials, 3):
        booking, _, to_insert, *_ = open_window(bench, 1, late_hours=3, lead=6 + phase)
        delays.append(to_insert)
        bench.finish(booking)
    report_times("3 hours late: capacity usable to insert sent", delays)


def lose(bench, booking, node, way):
    """The delay between the loss of a node's VM and the insert of the next."""
    lost = bench.clock()
    way(node)
    vms = bench.wait_for(lambda: [vm for vm in bench.vms(booking) if vm["name"] == node],
                         lambda found: len(found) > 1, f"a new VM for {node}")
    bench.wait_for(lambda: bench.node(node)["State"], lambda state: state == OPEN)
    return vms[1]["inserted_ms"] / 1000 - lost


def losses(bench, trials):
    ways = {
        "VM deleted": lambda node: bench.fault("kill-vm", node),
        "VM stopped": lambda node: bench.fault("stop-vm", node),
        "node not responding": lambda node: bench.run(
            "scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=Not responding"),
    }
    bench.fault("clear")
    bench.fault("slow-vm", f"{BOOT_MS}ms")
    booking = bench.activate(trials * len(ways))
    nodes = [vm["name"] for vm in bench.vms(booking)]
    for label, way in ways.items():
        delays = []
        for phase in phases(trials, 6):
            time.sleep(phase)
            delays.append(lose(bench, booking, nodes.pop(), way))
        report_times(f"{label} to replacement sent", delays)
    bench.finish(booking)


def all_starts(bench, trials):
    starts(bench, 1, trials)
    late_starts(bench, trials)
    losses(bench, trials)


def measure_start():
    with Bench(16) as bench:
        all_starts(bench, 5)


def guard(bench, job, nodes):
    step = ("srun", f"--jobid={job}", f"-N{nodes}", f"-n{nodes}", "true")
    kinds = ("REQUEST_JOB_INFO_SINGLE", "REQUEST_NODE_INFO_SINGLE")
    guarded, plain = [], []
    before = sum(map(bench.rpcs, kinds))
    for _ in range(5):
        guarded.append(bench.duration(*step, user="user1"))
        with bench.plugstack(""):
            plain.append(bench.duration(*step, user="user1"))
    calls = (sum(map(bench.rpcs, kinds)) - before) / len(guarded) / nodes
    report(f"a step on {nodes} nodes, with the guard and without",
           f"medians {seconds(statistics.median(guarded))} and "
           f"{seconds(statistics.median(plain))}; {calls:.1f} calls a node")


def measure_large():
    with Bench(256) as bench:
        starts(bench, 80, 3)
        starts(bench, 256, 3)
        _, job, *_ = open_window(bench, 256, script=f"{STAMP}; sleep infinity")
        guard(bench, job, 26)
        guard(bench, job, 256)


def measure_twenty():
    with Bench(20, "--record", Bench.RECORD) as bench:
        begin = bench.in_days(4)
        jobs = [bench.sbatch(*bench.order(begin=begin)[1], script=STAMP) for _ in range(20)]
        bench.wait_for(bench.purchases, lambda purchases: len(purchases) == 20)
        bench.advance("3m")
        bench.fault("slow-operations", "2s")
        bench.advance_to(begin, seconds=-8)
        start = parse_time(begin).timestamp()
        running = max(map(bench.stamp_of, jobs))
        calls = [call for call in bench.exchanges() if "/bulkInsert" in call["path"]]
        sent = sorted(call["time_ms"] / 1000 - start for call in calls)
        report("bulk inserts, each of which takes Google 2.2 s",
               f"{len(calls)} sent, {sum(call['status'] != 200 for call in calls)} refused")
        report("start to the 10th insert, the 20th, and the last job",
               ", ".join(map(seconds, (sent[9], sent[19], running - start))))
