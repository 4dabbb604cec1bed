// SPDX-License-Identifier: GPL-3.0-or-later
/* What is done next about a node and its VM. */
#include "daemon/host.h"

#include "test_core.h"

#define CREATED (NOW - 5 * MINUTE)

static struct host host;
static struct cluster_node node;
static struct host_terms terms;

/* The facts are words such as "vm", for one that is running and verified, and "drained". */
static void observe(const char *facts)
{
	static struct word comment;
	struct mark mark = { 7, "b", NOW, NOW + DAY };

#define IS(fact) list_has(facts, fact)
	terms = (struct host_terms){ .booking = mark.booking,
				     .end = mark.end,
				     .boot_limit = IS("overdue") ? MINUTE : HOUR,
				     .now_ms = NOW * 1000,
				     .google_now = NOW };
	host = (struct host){
		.has_vm = IS("vm"),
		.vm.state = IS("stopped")   ? VM_STOPPED
			    : IS("leaving") ? VM_LEAVING
					    : VM_RUNNING,
		.vm.proof = IS("wrong")	     ? VM_WRONG
			    : IS("unproven") ? VM_UNPROVEN
					     : VM_VERIFIED,
		.vm.created = CREATED,
		.is_wanted = !IS("unwanted"),
		.is_awaited = IS("awaited"),
		.insert_after_ms = IS("backoff") ? terms.now_ms + 1 : 0,
	};
	mark.booking += IS("foreign-mark");
	mark.verified -= IS("old-mark") ? HOUR : 0;
	comment = IS("marked") ? mark_text(&mark) : word("the site's");
	node = (struct cluster_node){
		.comment = comment.s,
		.reason = IS("held")	 ? "bad cable"
			  : IS("silent") ? "Not responding"
					 : NODE_REASON,
		.powered_down = IS("off"),
		.powering_up = IS("coming"),
		.powering_down = IS("going"),
		.drained = IS("drained"),
		.down = IS("down"),
		.busy = IS("busy"),
		.slurmd_started = IS("slurmd")	     ? CREATED + MINUTE
				  : IS("old-slurmd") ? CREATED - 1
						     : 0,
	};
}

struct row {
	const char *facts;
	unsigned steps;
};

TEST(a_host_is_brought_up_kept_and_replaced)
{
	static const struct row rows[] = {
		{ "off", HOST_DRAIN | HOST_POWER_UP | HOST_CREATE },
		{ "off drained backoff", 0 },
		{ "coming drained awaited", 0 },
		{ "going drained", HOST_RESET },
		{ "vm coming drained old-slurmd", 0 },
		{ "vm coming drained slurmd", HOST_POWER_UP_DONE },
		{ "vm drained slurmd", HOST_OPEN },
		{ "vm drained slurmd unproven", 0 },
		{ "vm drained slurmd held", HOST_MARK },
		{ "vm slurmd marked", 0 },
		{ "vm marked overdue busy", 0 },
		{ "vm slurmd marked drained held", 0 },
		{ "vm slurmd marked old-mark", HOST_MARK },
		{ "vm drained slurmd wrong", HOST_DELETE },
		{ "vm coming drained overdue", HOST_DELETE },
		{ "vm slurmd marked stopped", HOST_DRAIN | HOST_UNMARK | HOST_DELETE },
		{ "vm slurmd marked down silent", HOST_DRAIN | HOST_UNMARK | HOST_DELETE },
		{ "vm leaving drained", 0 },
		{ "slurmd marked busy", HOST_DOWN | HOST_DRAIN | HOST_UNMARK | HOST_CREATE },
		{ "unwanted vm slurmd marked", HOST_DRAIN },
		{ "unwanted vm slurmd marked drained busy", 0 },
		{ "unwanted vm slurmd marked drained", HOST_DELETE },
		{ "unwanted drained", HOST_POWER_DOWN },
	};

	EACH(row, rows)
	{
		observe(row->facts);

		unsigned steps = host_plan(&host, &node, &terms);

		CHECK(steps == row->steps, "%s: %#x", row->facts, steps);
	}
}

TEST(a_node_is_given_back_as_it_was_found)
{
	static const struct row rows[] = {
		{ "marked busy", HOST_UNMARK | HOST_DOWN },
		{ "marked", HOST_UNMARK | HOST_POWER_DOWN },
		{ "vm going drained", 0 },
		{ "going drained", HOST_RESET },
		{ "off released", 0 },
		{ "off drained held released", 0 },
		{ "marked foreign-mark busy released", 0 },
	};
	bool is_released;

	EACH(row, rows)
	{
		observe(row->facts);

		unsigned steps =
			host_plan_release(&node, terms.booking, !host.has_vm, &is_released);

		CHECK(steps == row->steps && is_released == list_has(row->facts, "released"),
		      "%s: %#x", row->facts, steps);
	}
}

TEST(whatever_is_seen_only_a_verified_vm_is_opened_to_jobs)
{
	int opened = 0;

	for (int i = 0; i < 20000; i++) {
		struct text facts = { 0 };

		FOR_EACH_ITEM(fact,
			      "vm vm vm stopped leaving wrong unproven unwanted awaited overdue "
			      "marked foreign-mark old-mark held silent off coming going "
			      "drained down busy slurmd slurmd old-slurmd")
			if (random_between(0, 3) == 0)
				text_add(&facts, " %s", fact.word.s);
		observe(facts.s);

		unsigned steps = host_plan(&host, &node, &terms);

		CHECK(!(steps & HOST_CREATE) ||
			      (host.is_wanted && !host.has_vm && !host.is_awaited),
		      "%s", facts.s);
		CHECK(host.has_vm || node.drained || (steps & HOST_DRAIN), "%s", facts.s);
		if (!(steps & (HOST_OPEN | HOST_MARK)))
			continue;
		opened++;
		CHECK(host.has_vm && host.vm.state == VM_RUNNING && host.vm.proof == VM_VERIFIED,
		      "%s", facts.s);
	}
	assert_true(opened > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_host_is_brought_up_kept_and_replaced),
		cmocka_unit_test(a_node_is_given_back_as_it_was_found),
		cmocka_unit_test(whatever_is_seen_only_a_verified_vm_is_opened_to_jobs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
