# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2154
# The cluster's partitions, and the configuration files that describe them.

partitions=(a3ultra h4d v6e)
declare -A machine_types=([a3ultra]=a3-ultragpu-8g [h4d]=h4d-standard-192 [v6e]=ct6e-standard-4t)
declare -A prices=([a3ultra]=59.36 [h4d]=10.00 [v6e]=7.50)
declare -A shapes=(
	[a3ultra]="Sockets=2 CoresPerSocket=56 ThreadsPerCore=2 RealMemory=2952000 Gres=gpu:8"
	[h4d]="Sockets=2 CoresPerSocket=96 ThreadsPerCore=1 RealMemory=720000"
	[v6e]="Sockets=1 CoresPerSocket=90 ThreadsPerCore=2 RealMemory=720000"
)
declare -A pools=([a3ultra]="a3b a3c" [h4d]=h4d [v6e]=v6e)
declare -A zones=([a3b]=us-central1-b [a3c]=us-central1-c [h4d]=us-central1-b [v6e]=us-east5-b)

slurmctld_parameters=idle_on_node_suspend,power_save_interval=1

# Prints the hostlist of the calendar nodes in the named partitions.
nodes_of() {
	local partition pool list=
	for partition; do
		for pool in ${pools[$partition]}; do
			list+=",$pool-[1-$pool_size]"
		done
	done
	echo "${list#,}"
}

node_names() {
	local partition pool
	echo cpu-1
	for partition in "${partitions[@]}"; do
		for pool in ${pools[$partition]}; do
			seq -f "$pool-%g" "$pool_size"
		done
	done
}

# Copies standard input to standard output, with each argument in place of the line that sets the
# same thing. An argument with no value only removes.
override() {
	local line key lines
	lines=$(cat)
	for line; do
		case ${line,,} in
		nodename=* | partitionname=* | nodeset=* | downnodes=*) key="${line%% *} " ;;
		*=*) key=${line%%=*}= ;;
		*) key=$line ;;
		esac
		lines=$(awk -v key="${key,,}" 'index(tolower($0), key) != 1' <<<"$lines")
		[[ $line = "$key" && $line = *= ]] || lines+=$'\n'$line
	done
	echo "$lines"
}

slurm_settings() {
	cat <<-EOF
		ClusterName=sandbox
		SlurmctldHost=controller(127.0.0.1)
		SlurmctldPort=$slurmctld_port
		SlurmUser=slurm
		StateSaveLocation=$root/state/slurmctld
		SlurmctldPidFile=$root/state/slurmctld/pid
		SlurmctldLogFile=$logs/slurmctld.log
		SlurmdSpoolDir=$root/spool
		SlurmdPidFile=$root/spool/pid
		SlurmdLogFile=$logs/%n.log
		MailProg=$root/lib/mail
		PluginDir=$plugin_dir:$root/plugins
		JobSubmitPlugins=calendar
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		MpiDefault=none
		SelectType=select/cons_tres
		SelectTypeParameters=CR_Core
		GresTypes=gpu
		SlurmdParameters=config_overrides
		SlurmctldParameters=$slurmctld_parameters
		SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0,sched_min_interval=0
		ReturnToService=2
		KillWait=1
		MinJobAge=31536000
		SlurmdTimeout=0
		ResumeProgram=$prefix/libexec/slurm-calendar/resume
		ResumeRate=0
		ResumeTimeout=600
		SuspendProgram=/bin/true
		SuspendRate=0
		SuspendTime=31536000
		SuspendTimeout=1
		SuspendExcNodes=cpu-1
	EOF
	# Later releases show powered-down cloud nodes unasked.
	[ "$release" -ge 2302 ] || echo PrivateData=cloud
}

# All nodes share one network, so each slurmd has its own port.
slurm_nodes() {
	local partition pool port=$first_slurmd_port
	echo "NodeName=cpu-1 Port=$port CPUs=8 RealMemory=16000"
	echo "PartitionName=cpu Nodes=cpu-1 Default=YES"
	for partition in "${partitions[@]}"; do
		for pool in ${pools[$partition]}; do
			echo "NodeName=$pool-[1-$pool_size] Port=[$((port + 1))-$((port + pool_size))]" \
				"${shapes[$partition]} State=CLOUD"
			port=$((port + pool_size))
		done
		echo "PartitionName=$partition Nodes=$(nodes_of "$partition")" \
			"ReqResv=YES SuspendTime=INFINITE"
	done
}

calendar_settings() {
	cat <<-EOF
		Project=$project
		Endpoint=$(google_origin)/compute/v1
		TpuEndpoint=$(google_origin)/v2alpha1
		StateDir=$root/state/slurmcald
		MaxBookingCost=100000
		MonthlyBudget=200000
		ApprovalThreshold=50000
		Approvers=approver
	EOF
}

calendar_partitions() {
	local partition pool
	for partition in "${partitions[@]}"; do
		printf '\n[Partition %s]\nMachineType=%s\nTemplate=%s\nPrice=%s\n' "$partition" \
			"${machine_types[$partition]}" "$partition" "${prices[$partition]}"
		for pool in ${pools[$partition]}; do
			printf '[Zone %s]\nNodes=%s\n' "${zones[$pool]}" "$pool-[1-$pool_size]"
		done
	done
}

write_slurm_conf() {
	local site_lines
	mapfile -t site_lines < <(site_slurm_lines)
	{ slurm_settings && slurm_nodes; } |
		override "${site_lines[@]}" "${slurm_lines[@]}" >"$etc/slurm.conf"
}

write_calendar_conf() {
	calendar_settings | override "${calendar_settings[@]}" >"$etc/calendar.conf"
	calendar_partitions >>"$etc/calendar.conf"
}

# slurmctld does not send calendar.conf to configless nodes, so the guard is told its nodes here.
write_plugstack_conf() {
	local line="required $plugin_dir/spank_calendar.so"
	! $configless || line+=" nodes=$(nodes_of "${partitions[@]}")"
	echo "$line" >"$etc/plugstack.conf"
}

# Slurm wants a device file for each GPU, and any device will do.
write_gres_conf() {
	local index
	for index in {0..7}; do
		ln -s /dev/null "$root/dev/gpu$index"
	done
	echo "NodeName=$(nodes_of a3ultra) Name=gpu File=$root/dev/gpu[0-7]" >"$etc/gres.conf"
}

# Before "disabled" existed, the v1 plugin is the one that leaves the host's cgroups alone.
write_cgroup_conf() {
	local plugin=disabled
	[ "$release" -ge 2411 ] || plugin=cgroup/v1
	echo "CgroupPlugin=$plugin" >"$etc/cgroup.conf"
}

write_configuration() {
	release=$(slurm_release)
	install -d -o slurm -g slurm "$root"/state/{slurmctld,slurmcald}
	(umask 0 && touch "$logs"/{mail,slurmctld}.log)
	(umask 077 && head -c 128 /dev/urandom >"$etc/munge.key")
	write_slurm_conf
	write_calendar_conf
	write_plugstack_conf
	write_gres_conf
	write_cgroup_conf
}
