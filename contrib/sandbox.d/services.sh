# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2154
# The sandbox's daemons. run_NAME becomes the daemon, in the foreground; NAME_is_ready tells
# whether it serves. Slurm's daemons write NAME.log themselves and repeat it on standard error,
# which is kept apart as NAME.console for the errors that come before the log is open.

start_timeout_s=60

is_listening() {
	[ -n "$(ss -Hltn "sport = $1")" ]
}

run_munged() {
	rm -f /run/munge/munge.socket.2
	exec munged --foreground --force --key-file="$etc/munge.key" --num-threads=4 \
		--pid-file=/run/munge/pid --seed-file=/run/munge/seed
}

munged_is_ready() {
	[ -S /run/munge/munge.socket.2 ] && munge --no-input
}

emulator_is_ready() {
	is_listening "$emulator_port"
}

run_slurmctld() {
	become slurm slurmctld -D -i &>"$logs/slurmctld.console"
}

slurmctld_is_ready() {
	is_listening "$slurmctld_port" && scontrol ping
}

run_slurmd() {
	exec "$root/lib/vm" cpu-1
}

slurmd_is_ready() {
	[ "$(sinfo --noheader --nodes=cpu-1 --format=%t)" = idle ]
}

run_slurmcald() {
	GLIBC_TUNABLES=glibc.malloc.tcache_count=0 become slurm slurmcald # as its unit does
}

slurmcald_is_ready() {
	scalendar ping
}

pid_of() {
	[ -e "$root/pid/$1" ] && echo "$(<"$root/pid/$1")"
}

is_running() {
	local pid
	pid=$(pid_of "$1") && [ -e "/proc/$pid" ]
}

# Starts a daemon as a child of process 1, in a process group of its own, out of the terminal's
# reach.
launch() {
	(
		set -m
		cd /
		"run_$1" </dev/null &>>"$logs/$1.log" &
		echo $! >"$root/pid/$1"
	)
}

fail_to_start() {
	local log=$1
	[ "$1" != slurmd ] || log=cpu-1
	find "$logs" -name "$log.*" -size +0 -exec tail -v -n 20 {} + >&2
	die "$1 $2"
}

# Counts real seconds, whatever happens to the clock.
uptime_s() {
	local uptime
	read -r uptime _ </proc/uptime
	echo "${uptime%.*}"
}

await() {
	local deadline=$(($(uptime_s) + start_timeout_s))
	until "$1_is_ready" &>/dev/null; do
		is_running "$1" || fail_to_start "$1" "exited while starting"
		[ "$(uptime_s)" -lt $deadline ] || fail_to_start "$1" "is not ready after $start_timeout_s s"
		sleep 0.02
	done
}

kill_service() {
	is_running "$1" || return 0
	kill -KILL -- "-$(pid_of "$1")"
	while is_running "$1"; do
		sleep 0.01
	done
	rm "$root/pid/$1"
}
