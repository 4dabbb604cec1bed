# SPDX-License-Identifier: GPL-3.0-or-later
"""Usage: ended.py STORE FIRST LAST

Copies a booking and its history, as one that ended in each half hour of the past.
"""

import sqlite3
import sys
import time
from contextlib import closing

with closing(sqlite3.connect(sys.argv[1])) as store, store:
    store.row_factory = sqlite3.Row
    model = dict(store.execute("SELECT * FROM bookings").fetchone(), serial=None, state="ENDED",
                 cloud_status="FULFILLED", is_settled=1, cancel_by=0)
    events = store.execute("SELECT actor, text FROM events WHERE booking = ?",
                           [model["id"]]).fetchall() * 2
    for index in range(int(sys.argv[3]), int(sys.argv[2]), -1):
        end = int(time.time()) - index * 1800
        row = dict(model, id=index, name=f"past{index}", job=1_000_000 + index,
                   jobs=str(1_000_000 + index), created=end - 10 * 86400,
                   start=end - model["length"], end=end)
        store.execute(f"INSERT INTO bookings VALUES ({','.join('?' * len(row))})",
                      list(row.values()))
        store.executemany("INSERT INTO events (booking, time, actor, text, undelivered) "
                          "VALUES (?, ?, ?, ?, 0)", [(index, end, *event) for event in events])
