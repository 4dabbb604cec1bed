# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2154
# The emulator, and what an administrator would have made in the project beforehand.

tls_port=8443

# Where slurmcald finds Google.
google_origin() {
	if $tls; then echo https://127.0.0.1:$tls_port; else echo "http://127.0.0.1:$emulator_port"; fi
}

# The certificate takes the place of the system's authorities, so it is verified the usual way.
make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
		-subj /CN=gce-emulator -addext subjectAltName=IP:127.0.0.1 \
		-keyout "$etc/tls.key" -out "$etc/tls.crt" 2>>"$logs/emulator.log" ||
		fail_to_start emulator "has no certificate"
	cover /etc/ssl/certs/ca-certificates.crt <"$etc/tls.crt"
}

run_emulator() {
	local options=(--port "$emulator_port" --project "$project" --token "$SIM_TOKEN"
		--vm-program "$root/lib/vm" --latency "$latency_ms")
	[ -z "$record_file" ] || options+=(--record "$record_file")
	! $tls || options+=(--tls-port "$tls_port" --tls-cert "$etc/tls.crt" --tls-key "$etc/tls.key")
	exec gce-emulator "${options[@]}"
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
