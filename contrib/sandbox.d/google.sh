# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2154
# The emulator, and what an administrator would have made in the project beforehand.

run_emulator() {
	exec gce-emulator --port "$emulator_port" --project "$project" --token "$SIM_TOKEN" \
		--vm-program "$root/lib/vm" --latency "$latency_ms"
}

template_json() {
	cat <<-EOF
		{"name": "$1", "properties": {
		  "machineType": "${machine_types[$1]}",
		  "disks": [{"boot": true, "autoDelete": true, "initializeParams": {
		    "sourceImage": "projects/$project/global/images/slurm-node",
		    "diskType": "hyperdisk-balanced", "diskSizeGb": "100"}}],
		  "networkInterfaces": [{"network": "projects/$project/global/networks/default",
		    "nicType": "GVNIC"}]}}
	EOF
}

create_templates() {
	local partition answer
	for partition in "${partitions[@]}"; do
		answer=$(curl -q --silent --show-error --fail-with-body \
			--header "Authorization: Bearer $SIM_TOKEN" --json "$(template_json "$partition")" \
			"$SIM_ENDPOINT/projects/$project/global/instanceTemplates") ||
			die "the emulator refused the template $partition: $answer"
	done
}
