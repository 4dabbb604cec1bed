# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash disable=SC2034
# The command line of contrib/sandbox.

pool_size=4
latency_ms=0
calendar_settings=()
slurm_lines=()
record_file=
accounting=false
configless=false
installed=false
lua=false
slurmrestd=false
tls=false
command=()

usage() {
	cat <<EOF
Usage: sandbox [OPTION...] [COMMAND...]
Runs COMMAND, or a shell, in a private Slurm cluster that buys from an emulated Compute Engine.

  --nodes N        put N nodes in each pool (default $pool_size)
  --set KEY=VALUE  set a global key of calendar.conf; KEY= removes it
  --slurm LINE     add a line to slurm.conf, in place of one that sets the same thing
  --latency MS     delay each of Google's answers
  --record FILE    write every exchange with Google to FILE
  --tls            make slurmcald reach Google over HTTPS
  --accounting     run slurmdbd, with associations, limits and QOS enforced
  --configless     give the nodes no files but those that slurmctld sends
  --lua            run job_submit/lua before our plugin
  --slurmrestd     run slurmrestd, at \$SIM_SLURMRESTD
  --installed      use the Debian packages on this machine, and gce-emulator from PATH

Inside, "sim help" tells how to move time, act as a user and break things.
EOF
}

# Dies unless VALUE matches PATTERN, which is described to the user as WANTED.
require() {
	local option=$1 value=$2 pattern=$3 wanted=$4
	[[ $value =~ ^($pattern)$ ]] || die "$option takes $wanted, not '$value'"
}

parse_valued_option() {
	case $1 in
	--nodes)
		require "$@" '[1-9][0-9]{0,2}' "a number from 1 to 999"
		pool_size=$2
		;;
	--latency)
		require "$@" '[0-9]+' milliseconds
		latency_ms=$2
		;;
	--set)
		require "$@" '[[:alnum:]]+=.*' KEY=VALUE
		calendar_settings+=("$2")
		;;
	--slurm)
		require "$@" '[[:alnum:]]+[= ].*' "a line of slurm.conf"
		slurm_lines+=("$2")
		;;
	--record)
		require "$@" '.+' "a file"
		record_file=$(realpath -m -- "$2")
		;;
	*) die "no option $1; try --help" ;;
	esac
}

parse_options() {
	while [[ ${1:-} = -* ]]; do
		case $1 in
		-h | --help) usage && exit ;;
		--) shift && break ;;
		--accounting | --configless | --installed | --lua | --slurmrestd | --tls)
			declare -g "${1#--}=true"
			;;
		--*=*) parse_valued_option "${1%%=*}" "${1#*=}" ;;
		*) parse_valued_option "$1" "${2:-}" && shift ;;
		esac
		shift
	done
	command=("$@")
}
