# SPDX-License-Identifier: GPL-3.0-or-later
"""What tests do to a sandbox and ask of it, in the terms of Slurm, bookings and Google."""

import json
import math
import re
import time
from datetime import datetime, timedelta, timezone

from sandbox import ROOT, Sandbox

# A key of "scontrol show", with what follows it up to the next key.
FIELD = re.compile(r"([A-Za-z][\w/:]*)=(.*?)(?= +[A-Za-z][\w/:]*=| *$)")
# Keys whose value is free text, which takes the rest of its line.
TEXT_FIELD = re.compile(r" *(AdminComment|SystemComment|Comment|Extra|Reason|Command)=(.*?) *")


def parse_time(text):
    """Reads RFC 3339 or Slurm's spelling. Sandboxes of tests keep UTC."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def slurm_time(moment):
    """Spells a time for --begin, --deadline and --calendar-window."""
    return moment.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


def parse_record(text):
    """The fields of one record of "scontrol show"."""
    fields = {}
    for line in text.splitlines():
        if whole_line := TEXT_FIELD.fullmatch(line):
            fields[whole_line[1]] = whole_line[2]
        else:
            fields.update(FIELD.findall(line))
    return fields


def wait_for(probe, accept=bool, what=None, timeout=60):
    """Calls probe until accept likes its value, and returns that value."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.05
    while not accept(value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or probe}; last saw {value!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.4)
    return value


class Cluster(Sandbox):
    CALENDAR_CONF = f"{ROOT}/etc/calendar.conf"
    RECORD = f"{ROOT}/log/google.jsonl"

    google_is_newer = False  # than the schemas, by a switch
    _first_asked = None

    wait_for = staticmethod(wait_for)

    def sim(self, *arguments):
        return self.output("sim", *arguments)

    def log(self, name):
        return self.logs()[name]

    def mail(self):
        """The messages sent so far, each with "to", "subject" and "body"."""
        return [json.loads(line) for line in self.log("mail").splitlines()]

    # Time

    def now(self):
        offset = int(self.path(f"{ROOT}/clock").read_text())
        return datetime.fromtimestamp(int(time.time()) + offset, timezone.utc)

    def in_days(self, days):
        """A full hour about so many days on, as Slurm spells it.

        Hours are counted from the first call, so that the turn of one does not change the answer.
        """
        self._first_asked = self._first_asked or self.now()
        hours = (self.now() - self._first_asked) // timedelta(hours=1)
        moment = self._first_asked + timedelta(days, hours=hours + 1)
        return slurm_time(moment.replace(minute=0, second=0))

    def advance(self, length):
        """Moves the clock by a timedelta, or by a length such as "87h"."""
        if isinstance(length, timedelta):
            length = f"{math.ceil(length.total_seconds())}s"
        self.sim("advance", length)

    def advance_to(self, moment, **offset):
        """Moves the clock to a datetime or a spelled time, plus an offset such as minutes=-5."""
        if isinstance(moment, str):
            moment = parse_time(moment)
        self.advance(max(moment + timedelta(**offset) - self.now(), timedelta()))

    # Slurm

    def try_sbatch(self, *options, script="true", user="user1", env=None):
        """Submits a bash script, and returns the CompletedProcess whatever came of it."""
        return self.run("sbatch", "--parsable", *options, input=f"#!/bin/bash\n{script}\n",
                        user=user, env=env, check=False)

    def sbatch(self, *options, **how):
        """Submits a script that must be accepted, and returns the job's id."""
        __tracebackhide__ = True
        result = self.try_sbatch(*options, **how)
        assert result.returncode == 0, result.stderr
        return int(result.stdout.split(";")[0])

    def rest_submit(self, job, script="true", user="user1"):
        """Submits through slurmrestd's newest API, and returns its answer. Needs --slurmrestd."""
        token = self.output("scontrol", "token", user=user).removeprefix("SLURM_JWT=")

        def call(path, *options):
            return json.loads(self.output(
                "curl", "--silent", "--show-error", "--header", f"X-SLURM-USER-NAME: {user}",
                "--header", f"X-SLURM-USER-TOKEN: {token}", *options,
                self.env["SIM_SLURMRESTD"] + path))

        path = max(path for path in call("/openapi/v3")["paths"] if "/job/submit" in path)
        environment = {"PATH": "/usr/bin"} if "v0.0.38" in path else ["PATH=/usr/bin"]
        job = {"current_working_directory": f"{ROOT}/scratch", "environment": environment, **job}
        return call(path, "--json", json.dumps({"job": job, "script": f"#!/bin/bash\n{script}\n"}))

    def job(self, job_id):
        """The fields of "scontrol show job". Name one task of an array, as in "7_2"."""
        return parse_record(self.output("scontrol", "show", "job", job_id))

    def job_output(self, job_id):
        file = self.path(f"slurm-{job_id}.out")
        return file.read_text() if file.exists() else ""

    def node(self, name):
        return parse_record(self.output("scontrol", "show", "node", name))

    def reservations(self):
        """Slurm's reservations by name."""
        records = map(parse_record, self.output("scontrol", "show", "reservation").split("\n\n"))
        return {record["ReservationName"]: record for record in records if record}

    def wait_for_job(self, job_id, *states, timeout=60):
        """Returns the job's fields once it is in one of the states."""
        __tracebackhide__ = True
        return wait_for(lambda: self.job(job_id), lambda job: job["JobState"] in states,
                        f"job {job_id} to be {' or '.join(states)}", timeout)

    # Bookings

    def booking(self, name, user=None):
        """The booking of that name or job, or None if scalendar shows none."""
        result = self.run("scalendar", "show", name, "--json", user=user, check=False)
        return json.loads(result.stdout) if result.returncode == 0 else None

    def bookings(self, *options, user=None):
        return json.loads(self.output("scalendar", "list", "--json", *options, user=user))

    def wait_for_booking(self, name, *states, timeout=60):
        """Returns the booking once it is in one of the states."""
        __tracebackhide__ = True
        return wait_for(lambda: self.booking(name), lambda it: it and it["state"] in states,
                        f"booking {name} to be {' or '.join(states)}", timeout)

    # Google

    def fault(self, *words):
        self.google_is_newer |= any(name in str(words) for name in ("new-fields", "new-enums"))
        self.sim("fault", *words)

    def exchanges(self):
        """Every request to Google so far, with its reply, as the emulator recorded them."""
        record = self.path(self.RECORD)
        lines = record.read_text(errors="replace").split("\n") if record.exists() else []
        return [json.loads(line) for line in lines[:-1]]

    def ledger(self):
        return json.loads(self.sim("ledger"))

    def purchases(self):
        return self.ledger()["purchases"]

    def live_instances(self):
        return [instance for instance in self.ledger()["instances"] if not instance["deleted"]]

    def google(self, method, path, body=None):
        """Calls the emulator as an outsider would. The path starts below the project."""
        data = [] if body is None else ["--json", json.dumps(body)]
        return json.loads(self.output(
            "curl", "--silent", "--show-error", "--request", method, *data,
            "--header", f"Authorization: Bearer {self.env['SIM_TOKEN']}",
            f"{self.env['SIM_ENDPOINT']}/projects/demo-project/{path}"))
