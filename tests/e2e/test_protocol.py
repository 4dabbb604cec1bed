# SPDX-License-Identifier: GPL-3.0-or-later
"""The daemon's port: whom it lets in, its limits, and whom the client believes."""

import ctypes
import json
import re
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from booked import book
from commands import add_past_bookings
from sandbox import ROOT

ADDRESS = ("127.0.0.1", 6871)
NONCE = "00000000000000ab"
CLONE_NEWNET = 0x40000000
MAPPED_MOST = 1 << 30  # the threads' unused stacks count too
RESIDENT_KIB_MOST = 128 << 10
CPU_SECONDS_MOST = 10


@pytest.fixture
def cluster(cluster):
    """The daemon has little memory and CPU time, and dies if it wants more."""
    pid = cluster.path(f"{ROOT}/pid/slurmcald").read_text().strip()
    cluster.run("prlimit", f"--pid={pid}", f"--data={MAPPED_MOST}", f"--cpu={CPU_SECONDS_MOST}",
                user="slurm")
    yield cluster
    if cluster.path(f"{ROOT}/pid/slurmcald").exists():
        status = cluster.output("cat", f"/proc/{pid}/status")
        assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < RESIDENT_KIB_MOST


def sandbox_sockets(cluster, count):
    """Sockets of the sandbox's network, which a thread enters for the purpose."""
    def create():
        with open(cluster.path("/").parent / "ns" / "net") as network:
            assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
        return [socket.socket() for _ in range(count)]

    with ThreadPoolExecutor(1) as thread:
        sockets = thread.submit(create).result()
    for each in sockets:
        each.settimeout(30)
    return sockets


def connect(cluster, count=1):
    sockets = sandbox_sockets(cluster, count)
    for each in sockets:
        each.connect(ADDRESS)
    return sockets


def seal(cluster, request, *options, user="user1"):
    body = request if isinstance(request, str) else json.dumps(request)
    return cluster.output("munge", *options, user=user,
                          input=f"calendar-1 request {NONCE}\n{body}") + "\n"


def read_lines(connection):
    with connection, connection.makefile() as stream:
        first = stream.readline()
        return [first] if first.startswith("!") else [first, *stream]


def send(cluster, line):
    [connection] = connect(cluster)
    connection.sendall(line.encode())
    return read_lines(connection)


def unseal(cluster, line, user="user1"):
    return cluster.run("unmunge", "--metadata=/dev/null", user=user, input=line).stdout


def ask_text(cluster, request, user="user1"):
    parts = [unseal(cluster, line, user).split("\n", 1)
             for line in send(cluster, seal(cluster, request, user=user))]
    assert [header for header, _ in parts] == [
        f"calendar-1 reply {NONCE} {number}" for number in range(len(parts))]
    return "".join(body for _, body in parts)


def ask(cluster, request, user="user1"):
    return json.loads(ask_text(cluster, request, user))


@pytest.mark.promise
def test_only_a_fresh_whole_credential_is_let_in(cluster):
    switch_off = {"command": "buying", "setting": "off"}

    def is_refused(line, cause):
        [reply] = send(cluster, line)
        return reply.startswith("!") and re.search(cause, reply, re.IGNORECASE)

    assert is_refused(json.dumps(switch_off) + "\n", "munge")
    assert is_refused("\n", "munge")

    line = seal(cluster, switch_off, user="root")
    middle = len(line) * 3 // 4
    assert is_refused(line[:middle] + "AB"[line[middle] == "A"] + line[middle + 1:], "munge")

    cluster.run("sh", "-c", "mkdir -m 755 /run/other && mungekey --keyfile=/run/other/key")
    cluster.start("munged", "--foreground", "--force", "--key-file=/run/other/key",
                  "--socket=/run/other/socket", "--pid-file=/run/other/pid",
                  "--seed-file=/run/other/seed")
    cluster.wait_for(cluster.path("/run/other/socket").exists)
    assert is_refused(seal(cluster, switch_off, "--socket=/run/other/socket", user="root"), "munge")

    assert is_refused(cluster.output("munge", input=json.dumps(switch_off)) + "\n", "no request")
    assert is_refused(cluster.output("munge", "--no-input") + "\n", "no message")

    cluster.advance("10m")
    assert is_refused(line, "expired")
    assert cluster.output("scalendar", "buying") == "buying is on"

    line = seal(cluster, switch_off, user="root")
    [reply, _] = send(cluster, line)
    assert cluster.output("scalendar", "buying").startswith("buying is off")
    cluster.run("scalendar", "buying", "on")
    assert is_refused(line, "replayed")
    assert is_refused(reply, "munge|no request")
    assert cluster.output("scalendar", "buying") == "buying is on"


@pytest.mark.promise
def test_a_user_is_who_munge_says(cluster):
    book(cluster)
    claims = {"uid": 0, "user": "user1", "is_administrator": True}
    reply = ask(cluster, {"command": "cancel", "booking": "lab", **claims}, user="user2")
    assert "only its owner" in reply["error"]
    for command in ("adopt", "reconcile", "backup", "doctor"):
        assert "only an administrator" in ask(cluster, {"command": command, **claims})["error"]
    assert cluster.booking("lab")["state"] == "BOOKED"


def test_only_the_asker_can_open_the_reply(cluster):
    [line, _] = send(cluster, seal(cluster, {"command": "list"}))
    stolen = cluster.run("unmunge", user="user2", input=line, check=False)
    assert stolen.returncode != 0 and "bookings" not in stolen.stdout
    assert "bookings" in unseal(cluster, line)


def test_a_malformed_request_gets_its_cause(cluster):
    for request, cause in [
        ("", "one JSON object"),
        ("[]", "one JSON object"),
        ('{"command": "list"', "one JSON object"),
        ('{"command": "list"} {}', "one JSON object"),
        ('{"command": "list", "user": ["a"]}', "nested"),
        ("[" * 10000, "nested"),
        ({}, "no command"),
        ({"command": "\x1b[2J"}, "no command '?[2J'"),
        ({"command": "show"}, "no booking"),
        ({"command": "show", "booking": None}, "no booking"),
        ({"command": "show", "booking": "a\0b"}, "NUL"),
        ({"command": "show", "booking": "a" * 5000}, "longer than 4096"),
        ({"command": "list", **{f"k{n}": n for n in range(40)}}, "at most 32"),
        ({"command": "list", "tz": "nonsense"}, "time zone"),
        ({"command": "quote", "partition": "h4d", "nodes": 1e30}, "--nodes"),
        ({"command": "verdict", "ticket": "xyz"}, "hexadecimal"),
    ]:
        assert cause in ask(cluster, request)["error"], request
    assert ask_text(cluster, {"command": "verdict", "ticket": "0123456789abcdef"}) == "{}"


def test_an_endless_line_is_cut_off(cluster):
    assert send(cluster, "x" * (32 << 10)) == ["!the request is too long\n"]


def test_silent_clients_hold_up_nobody(cluster):
    with ExitStack() as stack:
        silent = [stack.enter_context(each) for each in connect(cluster, 600)]
        silent[-1].sendall(b"MUNGE:")
        book(cluster)
        assert read_lines(silent[0]) == ["!there are too many connections\n"]
        assert read_lines(silent[-1]) == ["!the request took too long to arrive\n"]


def test_one_user_cannot_take_every_place(cluster):
    book(cluster)
    watch = json.dumps({"command": "watch", "booking": "lab", "seen": "BOOKED"})
    lines = cluster.output("sh", "-c", 'for _ in $(seq 65); do munge -s "$0"; done',
                           f"calendar-1 request {NONCE}\n{watch}", user="user1").splitlines()
    with ExitStack() as stack:
        watchers = [stack.enter_context(each) for each in connect(cluster, 65)]
        for connection, line in zip(watchers, lines):
            connection.sendall(f"{line}\n".encode())
        [surplus], _, _ = select.select(watchers, [], [], 30)
        assert read_lines(surplus) == ["!you have too many requests under way\n"]
        refused = cluster.run("scalendar", user="user1", check=False)
        assert refused.returncode == 3 and "too many requests" in refused.stderr
        cluster.run("scalendar", "cancel", "lab")
    cluster.wait_for(lambda: cluster.run("scalendar", user="user1", check=False).returncode == 0)


def test_long_and_unread_replies_are_refused_and_hold_up_nobody(cluster):
    book(cluster)
    add_past_bookings(cluster, 2000, reason="x" * 9000)
    assert send(cluster, seal(cluster, {"command": "list", "since": "2020-01-01"})) == [
        "!the reply would be too long: ask for less\n"]

    [unread] = connect(cluster)
    with unread:
        unread.sendall(seal(cluster, {"command": "list", "since": cluster.in_days(-8)}).encode())
        assert unread.recv(6) == b"MUNGE:"
        assert send(cluster, seal(cluster, {"command": "ping"})) == [
            "!you have too many replies waiting to be read\n"]
        book(cluster, name="other", user="user2")
    cluster.wait_for(lambda: cluster.run("scalendar", user="user1", check=False).returncode == 0)


def test_the_client_believes_only_slurm_and_only_this_once(cluster):
    cluster.sim("stop", "slurmcald")
    down = cluster.run("scalendar", check=False)
    assert down.returncode == 3 and "cannot reach slurmcald" in down.stderr

    def answered(listener, sender, headers):
        client = cluster.start("scalendar", "buying", user="user1")
        connection, _ = listener.accept()
        with connection, connection.makefile("rw") as stream:
            nonce = unseal(cluster, stream.readline()).split()[2]
            for header, body in zip(headers, ['{"message": "believed"}', ""]):
                payload = f"calendar-1 reply {header.format(nonce)}\n{body}"
                stream.write(cluster.output("munge", user=sender, input=payload) + "\n")
        return "".join(client.communicate(timeout=30))

    with sandbox_sockets(cluster, 1)[0] as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(ADDRESS)
        listener.listen()
        assert answered(listener, "slurm", ["{} 0", "{} 1"]) == "believed\n"
        assert "neither SlurmUser nor root" in answered(listener, "user2", ["{} 0", "{} 1"])
        assert "does not belong" in answered(listener, "slurm", [f"{NONCE} 0", f"{NONCE} 1"])
        assert "does not belong" in answered(listener, "slurm", ["{} 0", "{} 2"])
        assert "closed the connection" in answered(listener, "slurm", ["{} 0"])


@pytest.mark.sandbox("--set", "DaemonPort=7000")
def test_the_daemon_outlives_munged(cluster):
    cluster.sim("stop", "munged")
    result = cluster.run("scalendar", check=False)
    assert result.returncode == 3 and "munge" in result.stderr
    cluster.sim("start", "munged")
    assert cluster.bookings() == []
