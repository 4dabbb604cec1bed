# SPDX-License-Identifier: GPL-3.0-or-later
"""scalendar, as the tests of its commands run it."""

import json

from booked import approve
from sandbox import ROOT

METRICS_URL = "http://127.0.0.1:9821/metrics"

FILL_STORE = """
import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1])
start = f"{int(time.time()) - 2 * 86400} - 600 * n"
changed = {"serial": "NULL", "id": "n", "name": "'old' || n", "state": "'ENDED'", "is_settled": "1",
           "created": start, "start": start, "end": f"{start} + 86400", "reason": "?2"}
columns = [row[1] for row in db.execute("PRAGMA table_info(bookings)")]
values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
db.execute("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ?1)"
           f" INSERT INTO bookings SELECT {values} FROM c, bookings",
           (int(sys.argv[2]), sys.argv[3]))
db.commit()
"""


def scalendar(cluster, *arguments, user="user1", status=0, **how):
    """Runs a command that must exit with that status, and returns all that it printed."""
    __tracebackhide__ = True
    result = cluster.run("scalendar", *arguments, user=user, check=False, **how)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def as_json(cluster, *arguments, **how):
    __tracebackhide__ = True
    return json.loads(scalendar(cluster, *arguments, "--json", **how))


def order(cluster, name="lab", *options, days=5, nodes=1, length="1d"):
    """The arguments that buy H4D nodes at 10 an hour. Later options override earlier ones."""
    return ["book", name, "-ph4d", f"-N{nodes}", f"--window={cluster.in_days(days)}/+{length}",
            "--max-cost=100k", *options]


def buy(cluster, name="lab", *options, user="user1", **shape):
    """Buys a booking without a job, and returns it once it is BOOKED."""
    scalendar(cluster, *order(cluster, name, *options, **shape), user=user)
    return approve(cluster, name)


def add_past_bookings(cluster, count, reason=""):
    """Copies the store's one booking into many that ended, ten minutes apart up to yesterday."""
    cluster.run("/usr/bin/python3", "-c", FILL_STORE, f"{ROOT}/state/slurmcald/bookings.db", count,
                reason, user="slurm")


def metrics_page(cluster):
    return cluster.run("curl", "--silent", "--show-error", "--fail", METRICS_URL).stdout


def metrics(cluster):
    samples = (line.split() for line in metrics_page(cluster).splitlines() if line[0] != "#")
    return {name.removeprefix("slurm_calendar_"): float(value) for name, value in samples}


def configure(cluster, old, new):
    """Replaces text in calendar.conf, and waits until that is in force."""
    reloads = cluster.log("slurmcald").count("reloaded")
    file = cluster.path(cluster.CALENDAR_CONF)
    file.write_text(file.read_text().replace(old, new))
    cluster.sim("reload")
    cluster.wait_for(lambda: cluster.log("slurmcald").count("reloaded") > reloads)
