// SPDX-License-Identifier: GPL-3.0-or-later
/* Every command: what it takes, how it is printed, and its help. */
#include "cli/cli.h"

#define TABLE "noheader,parsable2"
#define SHAPE "partition,nodes,gpus,time,begin,deadline,zone"
#define PURCHASE SHAPE ",window,after,name,account,share-with,max-cost"

static enum status judge_pending(json_object *reply)
{
	return flag_of(reply, "pending") ? STATUS_PENDING : STATUS_OK;
}

static enum status judge_offers(json_object *reply)
{
	return length_of(member(reply, "offers")) ? STATUS_OK : STATUS_REFUSED;
}

static enum status judge_findings(json_object *reply)
{
	FOR_EACH_ELEMENT(finding, member(reply, "findings"))
		if (!flag_of(finding.object, "ok"))
			return STATUS_REFUSED;
	return STATUS_OK;
}

const struct command commands[] = {
	{
		.name = "list",
		.options = "all,me,user,account,partition,state,since,format,ical,csv," TABLE,
		.summary = "List bookings and what happens next (the default)",
		.examples = "\n"
			    "--all -p a3ultra\n"
			    "-nP --format=name,state,cost --since=2027-01-01\n"
			    "--ical > bookings.ics",
		.json_member = "bookings",
		.run = run_list,
		.print = print_list,
	},
	{
		.name = "show",
		.operands = "booking",
		.usage = "NAME|JOBID",
		.summary = "Show a booking with its jobs and history",
		.examples = "pretrain\n4711 --json",
		.json_member = "booking",
		.print = print_show,
	},
	{
		.name = "timeline",
		.options = "partition,weeks",
		.summary = "Draw the bookings and free nodes of the coming weeks",
		.examples = "-p a3ultra --weeks=8",
		.json_member = "pools",
		.print = print_timeline,
	},
	{
		.name = "avail",
		.options = SHAPE ",begin-by,end-after," TABLE,
		.summary = "Find the windows that Google has on offer",
		.examples =
			"-p a3ultra -N16 --time=14d\n"
			"-p a3ultra --gpus=64 --time=3d --begin=2027-03-01 --deadline=2027-03-20",
		.print = print_avail,
		.judge = judge_offers,
		.is_slow = true,
	},
	{
		.name = "quote",
		.operands = "name?",
		.usage = "[NAME]",
		.options = PURCHASE,
		.summary = "Price a booking without buying it",
		.examples = "-p a3ultra -N16 --begin=2027-03-01T09:00 --time=14d\n--after pretrain",
		.print = print_quote,
	},
	{
		.name = "book",
		.operands = "name?",
		.usage = "[NAME]",
		.options = PURCHASE,
		.summary = "Buy a booking without a job",
		.examples =
			"pretrain -p a3ultra -N16 --window=2027-03-01T09:00/+14d --max-cost=320k\n"
			"--after pretrain --time=2d --max-cost=47,000",
		.json_member = "booking",
		.print = print_outcome,
		.judge = judge_pending,
		.is_slow = true,
	},
	{
		.name = "wait",
		.operands = "booking",
		.usage = "NAME|JOBID",
		.options = "for,timeout,quiet",
		.summary = "Wait until a booking is active",
		.examples = "pretrain && srun --reservation=cal-pretrain --pty bash\n"
			    "pretrain --for=booked --timeout=10m",
		.json_member = "booking",
		.print = print_message,
		.run = run_wait,
	},
	{
		.name = "cancel",
		.operands = "booking",
		.usage = "NAME|JOBID",
		.summary = "Cancel a booking and its jobs, while Google allows it",
		.examples = "pretrain",
		.json_member = "booking",
		.print = print_outcome,
		.judge = judge_pending,
		.is_slow = true,
	},
	{
		.name = "keep",
		.operands = "booking",
		.usage = "NAME|JOBID",
		.summary = "Keep a booking from being cancelled when it has no jobs",
		.examples = "pretrain",
		.json_member = "booking",
		.print = print_outcome,
	},
	{
		.name = "share",
		.operands = "booking user?",
		.usage = "NAME|JOBID [USER,...]",
		.options = "user,account,remove",
		.summary = "Let other users or accounts run in a booking",
		.examples = "pretrain alice,bob\npretrain --account=vision\npretrain --remove bob",
		.json_member = "booking",
		.print = print_outcome,
	},
	{
		.name = "transfer",
		.operands = "booking to",
		.usage = "NAME|JOBID USER",
		.options = "account",
		.summary = "Give a booking, and its cost, to another user",
		.examples = "pretrain alice --account=vision",
		.json_member = "booking",
		.print = print_outcome,
	},
	{
		.name = "approve",
		.operands = "booking",
		.usage = "NAME|JOBID",
		.options = "final",
		.summary = "Buy a booking that waits for approval (approvers)",
		.examples = "pretrain",
		.json_member = "booking",
		.print = print_outcome,
		.judge = judge_pending,
		.is_slow = true,
	},
	{
		.name = "deny",
		.operands = "booking",
		.usage = "NAME|JOBID",
		.options = "reason",
		.summary = "Refuse a booking that waits for approval (approvers)",
		.examples = "pretrain --reason='Wait for the April budget'",
		.json_member = "booking",
		.print = print_outcome,
	},
	{
		.name = "report",
		.options = "by,since,until,user,account,partition,csv," TABLE,
		.summary = "Sum up money and node-hours",
		.examples = "\n--by=month,account --since=2027-01 --until=2027-03 --csv",
		.json_member = "rows",
		.print = print_report,
	},
	{
		.name = "delete",
		.operands = "booking?",
		.usage = "NAME|JOBID|--all",
		.options = "all",
		.summary = "Remove a finished request from Google, and keep its record",
		.examples = "pretrain\n--all",
		.json_member = "deleted",
		.print = print_deleted,
		.is_slow = true,
	},
	{
		.name = "adopt",
		.operands = "request",
		.usage = "REQUEST",
		.options = "partition,zone,name,user,account,project,nodes,window",
		.summary = "Make a booking of a request bought elsewhere (administrators)",
		.examples = "from-console --name=pretrain --user=alice\n"
			    "pool-1 --project=central -N4 -p a3ultra --zone=us-central1-b "
			    "--window=2027-03-01/+7d",
		.json_member = "booking",
		.print = print_outcome,
		.is_slow = true,
	},
	{
		.name = "buying",
		.operands = "setting?",
		.usage = "[on|off]",
		.summary = "Show whether buying is on, or switch it (administrators)",
		.examples = "off",
		.print = print_message,
	},
	{
		.name = "reconcile",
		.options = "dry-run," TABLE,
		.summary = "Read Google and Slurm anew, and act on it (administrators)",
		.examples = "--dry-run",
		.print = print_differences,
		.is_slow = true,
	},
	{
		.name = "backup",
		.operands = "file",
		.usage = "FILE",
		.summary = "Copy the store to a file on the daemon's host (administrators)",
		.examples = "/var/backups/slurm/bookings-$(date +%F).db",
		.print = print_message,
		.is_slow = true,
	},
	{
		.name = "doctor",
		.options = "cloud",
		.summary = "Check the installation before money is spent (administrators)",
		.examples = "--cloud",
		.print = print_findings,
		.judge = judge_findings,
		.is_slow = true,
	},
	{
		.name = "ping",
		.summary = "Check that the daemon is up and ready",
		.examples = "",
		.print = print_ping,
	},
};

const size_t command_count = COUNT_OF(commands);
