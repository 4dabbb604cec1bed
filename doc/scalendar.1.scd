scalendar(1) "slurm-calendar" "Slurm Commands"

; SPDX-License-Identifier: GPL-3.0-or-later

# NAME

scalendar - find, buy and manage Google Compute Engine capacity for Slurm jobs

# SYNOPSIS

*scalendar* [_COMMAND_] [_OPERAND_...] [_OPTION_...]

# DESCRIPTION

A _booking_ is one calendar-mode request at Google, with its Slurm reservation
cal-_NAME_ and its VMs. It is paid for in full, used or not, and takes any
number of jobs. *sbatch*(1) buys one for a job; *scalendar* buys one without a
job, and does everything else that is done to one.

*scalendar* asks *slurmcald*(8), which learns from munge who is asking. Where a
command takes _BOOKING_, give its name, its reservation's name, its id, or the
id of one of its jobs. Of several bookings with one name, the live one is meant,
or else the newest.

Only its owner or an administrator may change a booking. Administrators are
root, SlurmUser and the *Administrators* of *calendar.conf*(5).

# COMMANDS FOR LOOKING

*list*
	The default. Lists the bookings that you own or may use; administrators
	and approvers get everyone's. Finished bookings are included if their
	window ended in the last week, up to the newest 200, or with *--since* up
	to 2,000. A cost in parentheses is not billed. CANCEL_BY is the last
	moment to cancel free, or "final".

*show* _BOOKING_
	Shows one booking with its jobs, and every decision with who and when.

*timeline*
	Draws each zone's bookings and free Slurm nodes over the coming weeks.

*wait* _BOOKING_
	Waits until the booking is active, and reports progress on standard
	error. It outlasts a restart of the daemon, and exits with 1 if the
	booking can no longer get there.

*report*
	Sums up money and node-hours, from 11 months back to the end of all that
	is booked. Money is _cancellable_ while it can still be avoided,
	_committed_ once it cannot, and _spent_ when its hours have passed.

*ping*
	Succeeds once the daemon is up and has read Slurm's state.

# COMMANDS FOR BUYING

*avail*
	Asks Google for the first window in each of the partition's zones, given
	a size and *--time*. Shows its cost, its cancellation deadline and an
	sbatch line that buys it, and why other zones offer none. If none does,
	it suggests fewer nodes or a shorter run, and exits with 1. An offer holds
	nothing. Answers are kept for a minute, and new questions are rationed.

*quote* [_NAME_]
	Prices what *book* would buy with the same options. It never buys, and
	ignores *--max-cost*. Like *avail*, it says if a budget or a rule of the
	site would refuse you now.

*book* [_NAME_]
	Buys a booking under the rules of sbatch, and waits until Google has
	taken the request or the booking waits for approval. Without
	*--max-cost*, or inside a job, it buys nothing. Run again with the same
	name it buys nothing more, so that is what to do after exit status 3.
	The default name is _USER_-_PARTITION_-_MM_-_DD_.

*cancel* _BOOKING_
	Cancels the booking and its jobs. Google allows that until 30 days before
	the start, or for 24 hours after the request if it starts 96 hours after
	that or later. *scancel*(1) alone does not stop the bill. Nodes adopted
	from another project can be given back at any time, and their hours so far
	stay in reports.

*keep* _BOOKING_
	A booking that a job bought is cancelled an hour before its deadline if
	no job is left that can run. This prevents it.

*share* _BOOKING_ [_USER_,...]
	Lets up to 64 other users, and some accounts, run jobs in the booking.
	Accounts need Slurm's accounting.

*transfer* _BOOKING_ _USER_
	Gives a booking that has been bought to another user. Its cost moves to
	that user's budget and account, which must have room for it. Unless an
	administrator gives it, the user must be one who may buy.

*approve* _BOOKING_
	Asks Google again and buys a booking that is in NEEDS_APPROVAL, at no more
	than the cost shown. For approvers, and never for their own requests. If
	the name was another request's before, it needs the booking's id.

*deny* _BOOKING_
	Refuses such a booking, and cancels its jobs.

*delete* _BOOKING_|*--all*
	Removes an ended or cancelled request from Google's list, or 20 of them
	at a time. Its record stays. An adopted request is never deleted.

# COMMANDS FOR ADMINISTRATORS

*adopt* _REQUEST_
	Makes a booking of a calendar-mode request that was bought in the console
	or with gcloud. With *--project* and *--nodes* it takes a part of what
	another project shares. If that project's request cannot be read, name
	its reservation instead, and give *--partition*, *--zone* and *--window*.

*buying* [*on*|*off*]
	Off stops every purchase that has not been sent, until it is switched on.
	Anyone may ask how it stands.

*reconcile*
	Lists the differences between Google's requests and the store, and then
	has the daemon read Google and Slurm anew and act on what it finds.

*backup* _FILE_
	Has the daemon write a consistent copy of its store. It does so on its
	own host, as SlurmUser, and never over an existing file. Until the copy
	is whole, its name ends in .part-XXXXXX.

*doctor*
	Checks all that can be known before money is spent, says how to fix each
	finding, and exits with 1 if there is any.

# OPTIONS

*scalendar* _COMMAND_ *--help* lists those that a command takes.

## What to buy

*-p*, *--partition*=_NAME_
	The partition, which gives the machine type. It may be left out if only
	one is configured. Commands for looking take a list.

*-N*, *--nodes*=_COUNT_; *-G*, *--gpus*=_COUNT_
	The size, in nodes or in GPUs.

*-t*, *--time*=_LENGTH_
	The time that jobs get. The window adds time to boot and to end, and
	lasts at least 24 hours. So 14 and 48:00, which Slurm reads as minutes,
	are refused.

*-b*, *--begin*=_TIME_; *--deadline*=_TIME_
	The earliest start and the latest end. Without a deadline, a purchase
	starts within the site's slack of the begin time.

*--begin-by*=_TIME_; *--end-after*=_TIME_
	For *avail*: the latest start and the earliest end.

*--window*=_START_/_END_, *--window*=_START_/+_LENGTH_
	An exact window, in place of *--begin* and *--deadline*.

*--after*=_BOOKING_
	The window that starts as that booking ends, in its zone, and by default
	of its size and length. The name defaults to _NAME_-2, _NAME_-3 and so
	on. It has the first one's guests. Jobs still pending at the first one's
	end move to it; running jobs end, as the VMs do.

*--zone*=_ZONE_,...
	Narrows the partition's zones.

*--name*=_NAME_
	The booking's name.

*--share-with*=_PROJECT_,...
	Shares the reservation with other projects, where the site allows them.

*--max-cost*=_AMOUNT_
	Consent to spend up to this amount.

*--project*=_PROJECT_
	For *adopt*: the project that owns the request.

sbatch's spellings, such as *--calendar-max-cost*, work too.

## Whose, and when

*-a*, *--all*; *--me*
	Everyone's bookings, as far as PrivateData allows; or only your own.

*-u*, *--user*=_USER_,...; *-A*, *--account*=_ACCOUNT_,...
	Selects for *list* and *report*, and names the guests for *share*. For
	*book*, *transfer* and *adopt* it names the one that pays.

*-s*, *--state*=_STATE_,...
	Only bookings in these states.

*-S*, *--since*=_TIME_; *-E*, *--until*=_TIME_
	The span of a report, or the start of a list's. A day, or a budget month
	as _YYYY_-_MM_, is included whole.

*--by*=_GROUP_,...
	Groups a report by month (the default), account, user, partition or
	booking.

*--weeks*=_COUNT_
	How far the timeline looks: 4 by default, 30 at most.

## For single commands

*--for*=*booked*|*active*|*ended*; *--timeout*=_LENGTH_; *-Q*, *--quiet*
	What *wait* waits for, for how long at most, and without progress.

*--remove*
	Has *share* take the users or accounts off.

*--final*
	Has *approve* buy even though the right to cancel, which the requester
	was quoted, has gone.

*--reason*=_TEXT_
	What *deny* tells the requester.

*--dry-run*
	Has *reconcile* only list the differences.

*--cloud*
	Has *doctor* also make each call to Google that only reads, and report
	any reply that it does not understand.

## Output

*-o*, *--format*=_KEY_,...
	The columns of *list*: name, id, state, cloud_status, cloud_name, user,
	account, partition, machine_type, nodes, node_list, zone, start, end,
	cost, currency, owed, cancel_by, approver, jobs, status.

*-n*, *--noheader*
	Prints no heading, and no total.

*-P*, *--parsable2*
	Separates columns with "|". Values are as in JSON, with "/" for any "|".

*--csv*
	Prints a list or a report as RFC 4180. Text that a spreadsheet would take
	for a formula gets a leading apostrophe.

*--ical*
	Prints the list as iCalendar, with an event for each window and each
	cancellation deadline.

*--json*
	Prints JSON. Errors stay text, on standard error.

*-h*, *--help*; *-V*, *--version*
	Prints help or the version.

# VALUES

_TIME_
	RFC 3339 or Slurm's spelling: 2027-03-01T09:00, tomorrow, now+4days.
	Without an offset it is in your time zone.

_LENGTH_
	90m, 36h, 14d, 2w, 1d12h or 14-00:00:00. A bare number is minutes.

_AMOUNT_
	12000, 12,000, $12000.50, 12k or 1.5M, in the site's currency. One that
	can be read in two ways, such as 12.000, is refused.

_STATE_
	NEEDS_APPROVAL, REQUESTING, BOOKED, STARTING and ACTIVE are live. ENDED,
	CANCELLED, REFUSED (nothing was bought) and FAILED (Google did not
	deliver) are finished.

# JSON

*list* prints an array of bookings. *show*, and each command that changes one,
prints a single booking. Times are RFC 3339 in UTC, and what is not known is
null.

name, id, state, user, account, partition, machine_type, zone, node_list, approver
	Text. The id is never used again.

status, reason
	What the booking waits for; and why it is over, or "".

cloud_name, cloud_status
	The request's name and procurementStatus at Google.

start, end, cancel_by
	Times. cancel_by is null if it never could be cancelled. In
	NEEDS_APPROVAL it is what an approval would make it now.

nodes, cost, price, currency, owed
	The cost is an estimate at the price of a node-hour when it was bought,
	without disks and network. It counts only if owed is true.

jobs, kept, shared_accounts, shared_projects
	jobs holds the ids of its first jobs and of all that have not finished.

history, shared_users
	From *show* alone. Each event has a time, an actor and a text.

# EXIT STATUS

*0*
	Done.

*1*
	Refused or failed, with the reason on standard error. Also: no such
	booking, no offer, or a finding of the doctor.

*2*
	The command line was not understood.

*3*
	No answer from slurmcald. If the request was sent, it may have taken
	effect.

*4*
	Not decided yet: *wait* timed out, or Google had not answered *book*,
	*approve* or *cancel* within 30 seconds. The daemon keeps at it.

# ENVIRONMENT

*TZ*
	The zone in which times are read and shown.

*NO_COLOR*
	Turns off colour, which is used on terminals only.

*SLURM_CONF*
	Where slurm.conf is. A calendar.conf beside it is read for *DaemonHost*
	and *DaemonPort*; without one, port 6871 of each SlurmctldHost is tried.

# EXAMPLES

Find 16 nodes for two weeks, buy them, and use them once they are up:

```
scalendar avail -p a3ultra -N16 --time=14d
scalendar book pretrain -p a3ultra -N16 --time=14d \\
    --begin=2027-03-01T09:00 --max-cost=320k
scalendar wait pretrain && sbatch --reservation=cal-pretrain -N16 train.sh
```

Add two days:

```
scalendar book --after pretrain --time=2d --max-cost=47k
```

Give finance the first quarter:

```
scalendar report --by=month,account --since=2027-01 --until=2027-03 --csv
```

# SEE ALSO

*sbatch*(1), *squeue*(1), *calendar.conf*(5), *slurmcald*(8)
