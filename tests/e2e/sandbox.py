# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a contrib/sandbox alive and reaches into it from outside."""

import os
import subprocess
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SANDBOX = TOP / "contrib" / "sandbox"
ROOT = "/run/sandbox"


def only_child(pid):
    [child] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


class Sandbox:
    """A sandbox whose command prints its environment, then waits for the end of its input."""

    def __init__(self, *options):
        self._started = []
        with tempfile.TemporaryFile("w+") as errors:
            self._process = subprocess.Popen(
                [SANDBOX, *map(str, options), "sh", "-c", "env | grep -c ''; env; exec cat"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True,
                env={"PATH": "/usr/sbin:/usr/bin", "TZ": "UTC", "LANG": "C.UTF-8",
                     **{k: v for k, v in os.environ.items() if k.startswith("SLURM_CALENDAR_")}})
            count = self._process.stdout.readline()
            if not count:
                self._process.communicate()
                errors.seek(0)
                raise RuntimeError(f"the sandbox did not start:\n{errors.read()}")
        lines = (self._process.stdout.readline().rstrip("\n") for _ in range(int(count)))
        self.env = dict(line.split("=", 1) for line in lines)
        self._init = only_child(only_child(self._process.pid))

    def close(self):
        self._process.communicate(timeout=60)
        for process in self._started:
            with process:
                process.kill()

    def path(self, name):
        """A file inside as a Path that works outside. A relative name is in the scratch folder."""
        return Path(f"/proc/{self._init}/root" + os.path.join(ROOT, "scratch", name))

    def start(self, *command, user=None, env=None):
        """Starts a command, as root unless told, and returns its Popen, with three text pipes."""
        variables = [f"{name}={value}" for name, value in {**self.env, **(env or {})}.items()]
        process = subprocess.Popen(
            ["nsenter", f"--target={self._init}", "--mount", "--net", "--pid", "--uts", "--ipc",
             "--root", "--wd", "env", "-i", *variables, *(["sim", "as", user] if user else []),
             *map(str, command)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self._started = [*(p for p in self._started if p.returncode is None), process]
        return process

    def run(self, *command, user=None, env=None, input="", check=True, timeout=90):
        """Runs a command to its end. Unless check is false, it must succeed."""
        __tracebackhide__ = True
        process = self.start(*command, user=user, env=env)
        stdout, stderr = process.communicate(input, timeout)
        if check and process.returncode != 0:
            raise AssertionError(f"{command} exited with {process.returncode}:\n{stdout}{stderr}")
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def output(self, *command, **how):
        """The standard output of a command that must succeed, stripped."""
        __tracebackhide__ = True
        return self.run(*command, **how).stdout.strip()

    def logs(self):
        """Every log by name: the daemons', the nodes' and "mail"."""
        files = sorted(self.path(f"{ROOT}/log").glob("*.log"))
        return {file.stem: file.read_text(errors="replace") for file in files}
