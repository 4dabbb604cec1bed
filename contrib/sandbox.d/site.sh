# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2154
# What real sites run beside slurmctld, each on request: accounting, job_submit/lua, slurmrestd.

database_port=3306
slurmdbd_port=6819
slurmrestd_port=6820

site_slurm_lines() {
	! $configless || echo "SlurmctldParameters=$slurmctld_parameters,enable_configless"
	! $lua || echo JobSubmitPlugins=lua,calendar
	! $slurmrestd || cat <<-EOF
		AuthAltTypes=auth/jwt
		AuthAltParameters=jwt_key=$etc/jwt.key
	EOF
	! $accounting || cat <<-EOF
		AccountingStorageType=accounting_storage/slurmdbd
		AccountingStorageHost=controller
		AccountingStoragePort=$slurmdbd_port
		AccountingStorageEnforce=associations,limits,qos
		AccountingStorageTRES=gres/gpu
	EOF
}

# Writes standard input to a file that only SlurmUser may read.
write_secret() {
	install -m 600 -o slurm -g slurm /dev/stdin "$1"
}

write_slurmdbd_conf() {
	write_secret "$etc/slurmdbd.conf" <<-EOF
		AuthType=auth/munge
		DbdHost=controller
		DbdPort=$slurmdbd_port
		SlurmUser=slurm
		PidFile=$root/state/slurmctld/slurmdbd.pid
		StorageType=accounting_storage/mysql
		StorageHost=127.0.0.1
		StoragePort=$database_port
		StorageUser=root
	EOF
}

write_job_submit_lua() {
	cat >"$etc/job_submit.lua" <<-EOF
		function slurm_job_submit(job, partitions, uid)
		  job.comment = job.comment or "seen by job_submit.lua"
		  return slurm.SUCCESS
		end

		function slurm_job_modify(change, job, partitions, uid)
		  return slurm.SUCCESS
		end
	EOF
}

write_site_configuration() {
	! $accounting || write_slurmdbd_conf
	! $lua || write_job_submit_lua
	! $slurmrestd || head -c 32 /dev/urandom | write_secret "$etc/jwt.key"
	! $slurmrestd || export SIM_SLURMRESTD=http://127.0.0.1:$slurmrestd_port
}

# slurmdbd tells the database the time, so the database may keep the real one.
run_mariadb() {
	local options=(--no-defaults --user=root --datadir="$root/state/mariadb" --tmpdir="$root/state"
		--innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0 --skip-name-resolve)
	unset LD_PRELOAD
	mariadb-install-db "${options[@]}" --skip-test-db --auth-root-authentication-method=normal
	# slurmdbd would make its database after a failed connection, and then reuse the handle,
	# on which MariaDB 11.8's client fails every query with error 5027.
	mkdir "$root/state/mariadb/slurm_acct_db"
	exec mariadbd "${options[@]}" --bind-address=127.0.0.1 --port=$database_port \
		--socket=/run/mariadb.socket --wait-timeout=31536000
}

mariadb_is_ready() {
	is_listening $database_port
}

run_slurmdbd() {
	become slurm slurmdbd -D
}

slurmdbd_is_ready() {
	is_listening $slurmdbd_port
}

# user1 and user2 share an account, so that a booking can be opened to it.
create_associations() {
	local step
	for step in "cluster sandbox" "account research,office" "user user1,user2 account=research" \
		"user approver account=office"; do
		# shellcheck disable=SC2086
		sacctmgr --immediate add $step &>>"$logs/slurmdbd.log" ||
			fail_to_start slurmdbd "refused to add $step"
	done
}

start_accounting() {
	launch mariadb
	await mariadb
	launch slurmdbd
	await slurmdbd
	create_associations
}

# slurmrestd refuses to run as root or as SlurmUser.
run_slurmrestd() {
	local api=slurmctld
	[ "$release" -ge 2311 ] || api=v0.0.38
	SLURM_JWT=daemon become daemon slurmrestd -a rest_auth/jwt -s $api 127.0.0.1:$slurmrestd_port
}

slurmrestd_is_ready() {
	is_listening $slurmrestd_port
}
