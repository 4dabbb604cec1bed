slurm-calendar(7) "slurm-calendar" "Slurm Commands"

; SPDX-License-Identifier: GPL-3.0-or-later

# NAME

slurm-calendar - book Google Compute Engine machines with sbatch

# SYNOPSIS

*sbatch* *-p* _PARTITION_ *-N* _COUNT_ *--time*=_TIME_ [*--begin*=_TIME_]
\[*--calendar-name*=_NAME_] [*--calendar-max-cost*=_AMOUNT_] _SCRIPT_

*sbatch*|*srun*|*salloc* *--reservation*=cal-_NAME_ ...

# DESCRIPTION

A job in a calendar partition runs in a _booking_: machines that Google reserves
for a fixed window, and bills in full whether they are used or not. A job that
names a live booking, or fits one of your own, joins it. Otherwise *sbatch*
prints a quote, and buys only if it is given *--calendar-max-cost*.

*srun*, *salloc*, *scrontab*, heterogeneous jobs, *--test-only* and submissions
from inside a job never buy. *scancel*(1) does not stop the bill; *scalendar
cancel* can, until the time that the quote gives.

An answer names the zone of its times. That is yours if you give a --calendar
option, or set TZ and do not use *--export-file*, and otherwise the controller's.

# OPTIONS

These work on the command line and in #SBATCH lines, and a job does not pass
them on to those that it submits. _AMOUNT_ and _LENGTH_ are as in
*scalendar*(1).

*--calendar-max-cost*=_AMOUNT_
	Consent to buy, at an estimated cost of up to this amount. The estimate
	leaves out disks and network.

*--calendar-name*=_NAME_
	The booking to join, or to buy if none of that name is live. It has up
	to 40 letters, digits, dots, dashes and underscores, begins with a letter,
	and is put in lower case. The default is "job" and the job's id.

*--calendar-window*=_START_/_END_, *--calendar-window*=_START_/+_LENGTH_
	Exactly this window, whatever the job's own limit. Times are in RFC 3339
	or Slurm's spelling, and without an offset in your time zone.

*--calendar-zone*=_ZONE_,...
	Only these of the partition's zones. Of those that offer the earliest
	start, the cheapest is taken.

*--calendar-share-with*=_PROJECT_,...
	Shares the reservation with other Google Cloud projects, where the site
	allows them. The booking then runs only the VMs that its jobs need.

# WHAT SLURM'S OPTIONS BUY

*-p*, *--partition*
	The machine type. A list of partitions is refused.

*-N*, *--nodes*; *-G*, *--gpus*
	The size, which must be exact: a range, *--ntasks* alone and *--nodelist*
	are refused.

*-t*, *--time*
	The length. The window adds time to boot and to end, 30 minutes by
	default, and lasts at least 24 hours.

*-b*, *--begin*
	The earliest start; without it, the soonest that Google allows. The
	start may slip by the site's slack, an hour by default. A job that joins
	a booking waits for it too, so a script should give a date, not now+_N_.

*--deadline*
	The latest end. The earliest window that ends by then is taken.

*--time-min*
	The time that must remain for the job to start: by default ten minutes,
	or its limit if that is less. Its limit is cut to what remains.

*--reservation*=cal-_NAME_
	Joins that booking, and never buys.

*-a*, *--array*
	Buys one task's nodes, which the tasks share.

*-H*, *--hold*; *-d*, *--dependency*
	These delay the job, and not the purchase.

# OUTPUT ENVIRONMENT

*SLURM_CALENDAR_NAME*
	The booking's name.

*SLURM_CALENDAR_RESERVATION*
	Its Slurm reservation, cal-_NAME_.

*SLURM_CALENDAR_END*
	When the booking, or the job's deadline, ends the job at the latest, in
	seconds since 1970.

# EXAMPLES

Buy 16 nodes for 13 days, and queue a second job in the same booking:

```
sbatch -p a3ultra -N16 --begin=2027-03-01T09:00 --time=13-00:00:00 \\
    --calendar-name=pretrain --calendar-max-cost=300k train.sh
sbatch --reservation=cal-pretrain -N1 evaluate.sh
```

Buy the first two days on offer that end by April:

```
sbatch -p a3ultra --gpus=32 --time=2-00:00:00 --deadline=2027-04-01 \\
    --calendar-name=tune --calendar-max-cost=12k tune.sh
```

# SEE ALSO

*sbatch*(1), *scalendar*(1), *calendar.conf*(5), *slurmcald*(8)
