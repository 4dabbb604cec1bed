calendar.conf(5) "slurm-calendar" "Slurm Configuration File"

; SPDX-License-Identifier: GPL-3.0-or-later

# NAME

calendar.conf - the configuration of slurm-calendar

# DESCRIPTION

The file lies beside slurm.conf, or beside *$SLURM_CONF* if that is set. The
controller needs it. Calendar nodes read it to know that they are such, and
login nodes for *DaemonHost* and *DaemonPort*. Whoever can write it on the
controller can spend money.

Each line is _Key_=_Value_ or a section's heading. Keys may be in any letter
case, and values in quotes. A "#" or ";" at the start of a line or after a blank
begins a comment, except between quotes. A key that is unknown, repeated or
empty is an error. Global keys come before the first section.

*slurmcald --check-config* checks the file, and a reload of *slurmcald*(8) puts
it in force. A _PATH_ is absolute, and a _LIST_ is separated by commas. _AMOUNT_
and _LENGTH_ are as in *scalendar*(1).

# GOOGLE

*Project*=_ID_
	The project that buys, and runs the VMs. Required.

*CredentialsFile*=_PATH_
	A service account's key, or an authorized_user file. With neither this
	nor *TokenCommand*, *$GOOGLE_APPLICATION_CREDENTIALS* is used, or else the
	metadata server.

*TokenCommand*=_COMMAND_
	A shell command that prints an access token. It excludes
	*CredentialsFile*.

*CAFile*=_PATH_
	The certificate authorities to trust in place of the system's.

*UniverseDomain*=_DOMAIN_
	The default is googleapis.com.

*Endpoint*=_URL_; *TpuEndpoint*=_URL_
	The defaults are https://compute._DOMAIN_/compute/v1 and
	https://tpu._DOMAIN_/v2alpha1. Plain HTTP is allowed only to loopback.

*ShareProjects*=_LIST_
	The projects that a user may share a reservation with. By default, none.

# MONEY

Until the first two are both set, jobs are quoted and nothing is bought. The
next three do not apply unless they are set.

*MaxBookingCost*=_AMOUNT_
	The most that one booking may cost.

*MonthlyBudget*=_AMOUNT_
	The most that all bookings' hours in one month may cost.

*UserBudget*=_AMOUNT_; *AccountBudget*=_AMOUNT_
	The same for each user, and for each Slurm account.

*ApprovalThreshold*=_AMOUNT_
	A booking that costs more waits for an approver.

*Currency*=_CODE_
	The three letters that amounts are shown with; USD by default. Nothing
	is converted.

*BudgetTimeZone*=_ZONE_
	Where months begin, such as America/Los_Angeles; UTC by default.

# PEOPLE

The first three are lists of users and @groups.

*Administrators*=_LIST_
	Who may change any booking, besides root and SlurmUser.

*Approvers*=_LIST_
	Who may approve bookings; by default, the administrators.

*Buyers*=_LIST_; *BuyerAccounts*=_LIST_
	Who may buy, and the Slurm accounts under which anyone may. If neither
	is set, everyone may buy. An account counts only where Slurm enforces
	associations.

# TIME

*StartSlack*=_LENGTH_
	How much later than *--begin* a booking may start, if the job has no
	*--deadline*. The default is 1h, and the most 7d.

*BootAllowance*=_LENGTH_
	Added to a job's time for its VMs to boot. After this long, jobs are
	released onto the nodes that are up. From 1m to 6h; 20m by default.

*EndMargin*=_LENGTH_
	How long before the window's end jobs must end. The VMs are deleted
	halfway through it. From 2m to 6h; 10m by default.

# THE DAEMON

A change to the first three needs a restart.

*StateDir*=_PATH_
	A local folder that belongs to SlurmUser. The default is
	/var/lib/slurm-calendar.

*DaemonPort*=_PORT_
	Where *scalendar* and *sbatch* reach the daemon; 6871 by default.

*MetricsAddress*=_HOST_:_PORT_|*none*
	Where Prometheus can read /metrics; 127.0.0.1:9821 by default.

*DaemonHost*=_HOST_
	The address that clients use. By default they try each SlurmctldHost.

*SiteResumeProgram*=_PATH_
	The ResumeProgram of the cloud nodes that are in no [Zone].

*NoticeProgram*=_PATH_
	Run for each notice, with a line of JSON on its standard input.

# SECTIONS

## [Partition NAME]

Makes that Slurm partition a calendar partition. It needs at least one [Zone]
below it. There may be 64.

*MachineType*=_TYPE_
	Required. With GPUs: a4-highgpu-8g, a3-ultragpu-8g, a3-megagpu-8g,
	a3-highgpu-8g, a3-edgegpu-8g. H4D: h4d-standard-192, h4d-highmem-192,
	h4d-highmem-192-lssd. With TPUs: ct6e-standard-1t, ct6e-standard-4t,
	ct6e-standard-8t, ct5p-hightpu-4t, tpu7x-standard-4t. TPU v5e:
	v5litepod-1, v5litepod-4, v5litepod-8, v5litepod-batch.

*Template*=_TEMPLATE_
	The instance template: a global one's name, a link, or a path from
	projects/, global/ or regions/ on. Only v5e can do without one.

*RuntimeVersion*=_VERSION_
	The TPU software. Required for v5e, and used by nothing else.

*Price*=_NUMBER_
	What one node costs for one hour, such as 59.36. Quotes, caps and reports
	all rest on it. Nothing is bought where there is no price.

## [Zone NAME]

The nodes in that zone of the partition above. There may be 128 in all.

*Nodes*=_HOSTLIST_
	Required. Each is a State=CLOUD node of the partition in slurm.conf, and
	gives its name to its VM. Their number bounds what can be booked at once.

*Template*=_TEMPLATE_; *Price*=_NUMBER_
	In place of the partition's.

## [User NAME], [Account NAME]

There may be 256 in all.

*MonthlyBudget*=_AMOUNT_
	In place of *UserBudget* or *AccountBudget*.

# EXAMPLE

```
Project=my-project
MaxBookingCost=100k
MonthlyBudget=400k
Buyers=@researchers

[Partition a3ultra]
MachineType=a3-ultragpu-8g
Template=a3ultra
Price=59.36

[Zone us-central1-b]
Nodes=a3b-[1-16]

[User alice]
MonthlyBudget=40k
```

# SEE ALSO

*scalendar*(1), *slurm.conf*(5), *slurm-calendar*(7), *slurmcald*(8)
