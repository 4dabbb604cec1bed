# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2034
# Where things are inside a sandbox. Each has its own /run and its own network, so these paths
# and ports are the same in all of them.

root=/run/sandbox
prefix=$root/usr
etc=$root/etc
logs=$root/log

project=demo-project
emulator_port=8080
slurmctld_port=6817
first_slurmd_port=17000

die() {
	echo "${program:-sandbox}: $*" >&2
	exit 1
}

# Replaces this shell with COMMAND, run as ACCOUNT.
become() {
	local account=$1
	shift
	HOME=$root/home/$account USER=$account LOGNAME=$account \
		exec setpriv --reuid "$account" --regid "$account" --init-groups -- "$@"
}

# Slurm's release as a number, such as 2205.
slurm_release() {
	slurmd -V | sed -E 's/^[^ ]+ ([0-9]+)\.([0-9]+).*/\1\2/'
}
