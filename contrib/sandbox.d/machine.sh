# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2034,SC2154
# The machine that the cluster sees: network, files, accounts, environment and clock.

declare -A uids=([slurm]=64030 [user1]=61001 [user2]=61002 [approver]=61003)

# Covers a file of the host with standard input, in this mount namespace only.
cover() {
	local copy=$root/covers/${1##*/}
	cat >"$copy"
	mount --bind "$copy" "$1"
}

make_folders() {
	mount -t tmpfs -o mode=755 tmpfs /run
	mkdir -p "$prefix" "$etc" /run/munge "$root"/{covers,dev,home,pid,plugins,spool}
	mkdir -m 1777 "$root/scratch" "$logs"
}

make_accounts() {
	local name passwd='root:x:0:0::/root:/bin/bash' group=root:x:0:
	for name in "${!uids[@]}"; do
		passwd+=$'\n'"$name:x:${uids[$name]}:${uids[$name]}::$root/home/$name:/bin/bash"
		group+=$'\n'"$name:x:${uids[$name]}:"
		install -d -o "${uids[$name]}" -g "${uids[$name]}" "$root/home/$name"
	done
	cover /etc/passwd <<-EOF
		$passwd
		daemon:x:1:1::/nonexistent:/usr/sbin/nologin
		nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin
	EOF
	printf '%s\n' "$group" daemon:x:1: nogroup:x:65534: | cover /etc/group
}

make_network() {
	ip link set lo up
	# getaddrinfo with AI_ADDRCONFIG, as Slurm calls it, does not count 127.0.0.1 as an address.
	ip address add 127.0.0.2/8 dev lo
	hostname controller
	{ echo localhost && echo controller && node_names; } | sed 's/^/127.0.0.1 /' | cover /etc/hosts
	printf '%s: files\n' passwd group hosts services protocols | cover /etc/nsswitch.conf
}

make_machine() {
	PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH
	make_folders
	make_accounts
	make_network
}

# Copies are readable by every account wherever the checkout is, and outlast a rebuild.
install_tools() {
	cp -r "$parts" "$root/lib"
	chmod -R a+rX "$root/lib"
	# Without libpmix, the PMIx plugins would fill every log with errors.
	ln -s /usr/lib/*/slurm-wlm/*.so "$root/plugins"
	rm -f "$root"/plugins/mpi_pmix*
}

unpack_product() {
	tar -C "$prefix" -xf "$1"
	plugin_dir=$prefix/lib/slurm
}

use_packages() {
	local plugins=(/usr/lib/*/slurm-wlm/job_submit_calendar.so)
	[ -e "${plugins[0]}" ] || die "--installed needs the package slurm-calendar"
	command -v gce-emulator >/dev/null || die "--installed needs gce-emulator in PATH"
	prefix=/usr
	plugin_dir=$root/plugins
}

# Nothing inherited may point a program at the host's cluster, credentials or proxy.
set_environment() {
	unset "${!SLURM_@}" "${!SBATCH_@}" "${!SALLOC_@}" "${!SRUN_@}" "${!SQUEUE_@}" "${!SINFO_@}" \
		"${!GOOGLE_@}" "${!GCE_@}" "${!CLOUDSDK_@}" "${!FAKETIME@}" NOTIFY_SOCKET TMPDIR \
		{http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY {SSL_CERT_FILE,CURL_CA_BUNDLE}
	export PATH=$root/lib/bin:$prefix/bin:$prefix/sbin:$PATH
	export HOME=$root/home/root MANPATH=$prefix/share/man:
	export SLURM_CONF=$etc/slurm.conf
	export GCE_METADATA_HOST=127.0.0.1:$emulator_port
	export SIM_ENDPOINT=http://127.0.0.1:$emulator_port/compute/v1 SIM_TOKEN=sandbox-token
	mkdir "$HOME"
}

# Every process adds the offset in one file to the wall clock, and rereads it at each call.
# libfaketime must do without its shared lock, which a killed process could leave taken. Its older
# releases have no switch for that, but give up on a read-only /dev/shm.
start_clock() {
	local libraries=(/usr/lib/*/faketime/libfaketimeMT.so.1)
	mount -t tmpfs -o ro tmpfs /dev/shm
	echo +0 >"$root/clock"
	LD_PRELOAD=${libraries[0]}:$(dirname "$(command -v gce-emulator)")/forklock.so
	export LD_PRELOAD FAKETIME_TIMESTAMP_FILE=$root/clock FAKETIME_NO_CACHE=1
	export FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_FORCE_MONOTONIC_FIX=0 FAKETIME_DISABLE_SHM=1
}
