# SPDX-License-Identifier: GPL-3.0-or-later
"""Looking at bookings: tables, JSON, the chart, the calendar, help and completion."""

import re
from datetime import timedelta
from zoneinfo import ZoneInfo

from booked import book
from cluster import parse_time
from commands import add_past_bookings, as_json, buy, scalendar
from sandbox import ROOT, TOP


def test_a_booking_is_found_by_name_job_reservation_or_id(cluster):
    job = book(cluster, nodes=2)
    joined = cluster.sbatch("--reservation=cal-lab", "--time=10")
    booking = as_json(cluster, "show", joined)
    assert {key: booking[key] for key in ("name", "state", "user", "partition", "nodes", "zone",
                                          "cost", "jobs", "reason")} == {
        "name": "lab", "state": "BOOKED", "user": "user1", "partition": "h4d", "nodes": 2,
        "zone": "us-central1-b", "cost": 490, "jobs": [job, joined], "reason": ""}
    assert booking["cloud_status"] == cluster.purchases()[0]["status"]
    assert booking["history"][0]["actor"] == "user1"
    for key in ("start", "end", "cancel_by"):
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", booking[key])
    for key in ("lab", "LAB", "cal-lab", job, booking["id"]):
        assert as_json(cluster, "show", key)["id"] == booking["id"]
    assert "no booking has the name or job '999'" in scalendar(cluster, "show", 999, status=1)

    scalendar(cluster, "cancel", "lab")
    newer = buy(cluster)
    assert as_json(cluster, "show", "lab")["id"] == newer["id"] != booking["id"]
    assert as_json(cluster, "show", job)["state"] == "CANCELLED"


def test_the_list_is_ones_own_unless_asked(cluster):
    buy(cluster, "mine")
    buy(cluster, "theirs", "-pa3ultra", user="user2", days=6)

    def names(*options, user="user1"):
        return scalendar(cluster, "-nP", "--format=name", *options, user=user).split()

    assert names() == ["mine"]
    assert names("--all") == names(user="root") == names("-u", "user1,user2") == ["mine", "theirs"]
    assert names("-uuser2") == names("-a", "-pa3ultra") == ["theirs"]
    assert names("--me", user="root") == names("--state=active") == []
    assert "the states are" in scalendar(cluster, "--state=up", status=1)
    assert "no column 'price'" in scalendar(cluster, "-o", "price", status=2)
    assert scalendar(cluster, "list", "-P", "-o", "name,nodes,cost") == (
        "NAME|NODES|COST\nmine|1|240.00\n")


def test_times_are_local_and_the_deadline_is_everywhere(cluster):
    booking = buy(cluster)
    tokyo = {"TZ": "Asia/Tokyo"}

    def local(key):
        return parse_time(booking[key]).astimezone(ZoneInfo("Asia/Tokyo")).strftime("%F %R JST")

    for command in (["list"], ["show", "lab"]):
        assert local("start") in scalendar(cluster, *command, env=tokyo)
    for command in (["list"], ["show", "lab"], ["timeline"], ["keep", "lab"]):
        assert local("cancel_by") in scalendar(cluster, *command, env=tokyo)

    day = (cluster.now() + timedelta(20)).date()
    quote = as_json(cluster, "quote", "other", "-ph4d", "-N1", f"--window={day}T09:00/+1d",
                    env=tokyo)
    assert quote["start"] == f"{day}T00:00:00Z"

    cluster.advance("2d")
    assert scalendar(cluster, "-n", "-o", "cancel_by").strip() == "final"


def test_colour_is_for_terminals_only(cluster):
    buy(cluster)

    def on_terminal(**env):
        return cluster.output("script", "--quiet", "--return", "--command=scalendar", "/dev/null",
                              env={"TERM": "xterm", **env})

    assert "\x1b[36mBOOKED" in on_terminal()
    assert "\x1b" not in on_terminal(NO_COLOR="1") + scalendar(cluster, env={"TERM": "xterm"})


def test_the_timeline_draws_bookings_and_free_nodes(cluster):
    day = (cluster.now() + timedelta(7)).date()
    buy(cluster, "lab", f"--window={day}T00:00/+7d", nodes=3)
    buy(cluster, "far", days=40)
    lines = scalendar(cluster, "timeline", "-ph4d").splitlines()
    assert lines[1] == "h4d in us-central1-b, 4 nodes"
    assert lines[2][22:78] == " " * 14 + "#" * 14 + " " * 28
    assert lines[3][22:] == "4".ljust(14, ".") + "1".ljust(14, ".") + "4".ljust(28, ".")
    assert "1 later" in lines[4]
    assert "far" in scalendar(cluster, "timeline", "--weeks=8")
    assert "there are: a3ultra" in scalendar(cluster, "timeline", "-pcpu", status=1)


def test_the_calendar_keeps_text_as_text(cluster):
    booking = buy(cluster)
    scalendar(cluster, "book", "big", "-pa3ultra", "-N4", "--time=10d", "--max-cost=60k",
              f"--begin={cluster.in_days(9)}")
    reason = "no; a,b\\c\r\nEND:VEVENT \x1b[2J " + "é" * 60
    scalendar(cluster, "deny", "big", f"--reason={reason}", user="approver")

    cluster.run("sh", "-c", "scalendar list --ical >feed.ics")
    raw = cluster.path("feed.ics").read_bytes()
    assert all(len(line) <= 75 and line.decode().isprintable() for line in raw.split(b"\r\n"))
    lines = raw.decode().replace("\r\n ", "").split("\r\n")
    assert lines.count("BEGIN:VEVENT") == lines.count("END:VEVENT") == 4
    for key, name in (("start", "DTSTART"), ("end", "DTEND"), ("cancel_by", "DTSTART")):
        assert f"{name}:{re.sub('[-:]', '', booking[key])}" in lines
    assert any(r"no\; a\,b\\c  END:VEVENT ?[2J " + "é" * 60 in line for line in lines)
    assert "STATUS:CANCELLED" in lines
    assert "\x1b" not in scalendar(cluster, "show", "big") + cluster.log("mail")


def test_bad_usage_says_what_to_do(cluster):
    for arguments, cause in [
        (["frobnicate"], "no command 'frobnicate'"),
        (["--frobnicate"], "unrecognized option"),
        (["show"], "needs NAME|JOBID"),
        (["cancel", "a", "b"], "does not expect 'b'"),
        (["cancel", "a", "--final"], "no option --final"),
        (["book", "a", "--name=b"], "not both"),
        (["report", "--csv", "--json"], "not both"),
        (["wait", "a", "--for=ever"], "booked, active or ended"),
        (["timeline", "--weeks=0"], "from 1 to 30"),
    ]:
        assert cause in scalendar(cluster, *arguments, status=2), arguments
    full = cluster.run("sh", "-c", "scalendar >/dev/full", check=False)
    assert full.returncode == 1 and "cannot write" in full.stderr


def test_every_command_and_option_has_help_and_a_place_in_the_manual(cluster):
    manual = (TOP / "doc" / "scalendar.1.scd").read_text()
    commands = re.findall(r"^  (\w+)  +[A-Z]", scalendar(cluster, "--help"), re.MULTILINE)
    assert {"list", "book", "reconcile"} < set(commands)
    for command in commands:
        assert f"\n*{command}*" in manual
        for option in re.findall(r"^ .... (--[\w-]+)", scalendar(cluster, command, "-h"), re.M):
            assert f"*{option}*" in manual, option


def test_bash_completes_commands_options_and_names(cluster):
    buy(cluster)
    script = (TOP / "contrib" / "bash-completion" / "scalendar").read_text()

    def complete(*words):
        return cluster.output(
            "bash", "-c", script + 'COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _scalendar; '
            'echo "${COMPREPLY[*]}"', "scalendar", *words, user="user1").split()

    assert complete("re") == ["report", "reconcile"]
    assert complete("book", "--m") == ["--max-cost"]
    assert complete("cancel", "") == ["lab"]
    assert complete("approve", "") == []
    assert complete("avail", "--partition", "=", "h") == ["h4d"]


def test_replies_are_bounded_however_long_the_past(cluster):
    buy(cluster)
    cluster.sim("stop", "slurmcald")
    add_past_bookings(cluster, 100000)
    cluster.sim("start", "slurmcald")

    recent = cluster.run("scalendar", "-nP", "-o", "name")
    assert recent.stdout.split() == [*(f"old{n}" for n in range(200, 0, -1)), "lab"]
    assert "left out" in recent.stderr
    assert len(cluster.bookings("--since=2020-01-01")) == 2001
    assert as_json(cluster, "show", "old100000")["state"] == "ENDED"
    assert as_json(cluster, "report", "--by=user", "--since=2020-01")[0]["spent"] == 24_000_000
    assert "over 10000 rows" in scalendar(cluster, "report", "--by=booking", status=1)


def test_a_list_of_several_users_reaches_past_the_bookings_of_others(cluster):
    buy(cluster)
    add_past_bookings(cluster, 300)
    cluster.run("/usr/bin/python3", "-c", "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
                "db.execute(sys.argv[2]); db.commit()", f"{ROOT}/state/slurmcald/bookings.db",
                "UPDATE bookings SET user = 'user2' WHERE name = 'old250'", user="slurm")
    assert [it["name"] for it in as_json(cluster, "list", "-uuser2,approver")] == ["old250"]
