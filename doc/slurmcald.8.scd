slurmcald(8) "slurm-calendar" "Slurm Daemon"

; SPDX-License-Identifier: GPL-3.0-or-later

# NAME

slurmcald - buy and run calendar-mode reservations for Slurm jobs

# SYNOPSIS

*slurmcald*++
*slurmcald* *--check-config* [*-f* _FILE_]

# DESCRIPTION

*slurmcald* finds calendar jobs in Slurm's queue, buys their bookings from
Google Compute Engine, starts and verifies the VMs, releases the jobs onto
them, and clears all away at the end. It also answers *scalendar*(1), sends
notices and serves metrics.

It runs as SlurmUser, on the host of slurmctld, once for a cluster. It stays in
the foreground, logs to standard error, and reports readiness and liveness to
systemd. It waits for a slurmctld, munged or Google that does not answer. It
may be killed at any moment: a purchase is on disk before it is sent.

# OPTIONS

*--check-config*
	Checks *calendar.conf*(5) and the credentials that it names, prints what
	it understood, and exits. It calls no one; *scalendar doctor* does.

*-f*, *--file*=_FILE_
	Has *--check-config* check this file instead.

*-V*, *--version*
	Prints its version, and that of the Slurm which it was built for.

*-h*, *--help*
	Prints the options.

# SIGNALS

*SIGHUP*
	Reads calendar.conf again. The old one stays in force if the new one is
	wrong, lacks what a live booking needs, or changes *StateDir*,
	*DaemonPort* or *MetricsAddress*. After a start on a file that lacks what
	a live booking needs, the old one stays too, and nothing is bought.

*SIGTERM*, *SIGINT*
	Stops. Bookings, VMs and jobs stay as they are.

# EXIT STATUS

*0*
	It was stopped, or the configuration is valid.

*1*
	The configuration is wrong, or the daemon could not start.

*2*
	The command line was not understood.

# ENVIRONMENT

The unit takes these from /etc/default/slurmcald or /etc/sysconfig/slurmcald.

*SLURM_CONF*
	Where slurm.conf is, and so calendar.conf.

*GOOGLE_APPLICATION_CREDENTIALS*
	A key file, if calendar.conf names no credentials.

*GCE_METADATA_HOST*, *GCE_METADATA_ROOT*
	The metadata server, in place of metadata.google.internal.

*https_proxy*
	A proxy for calls to Google.

# FILES

These are in *StateDir*, by default /var/lib/slurm-calendar.

bookings.db
	The SQLite store. Copy it with *scalendar backup*.

lock
	Keeps a second daemon from the store.

snapshot
	The configuration in force and the live bookings, for job_submit.

doorbell
	The socket by which job_submit tells of a new job.

# SEE ALSO

*scalendar*(1), *calendar.conf*(5), *slurm-calendar*(7), *slurmctld*(8)
