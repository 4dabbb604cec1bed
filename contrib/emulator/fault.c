/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "fault.h"
#include "future.h"
#include "slice.h"

#include <string.h>

void faults_init(struct faults *faults)
{
	*faults = (struct faults){
		.strings = g_string_chunk_new(64),
		.provision = NEVER,
		.assured = NEVER,
		.bulk_limit = NEVER,
		.denied = g_ptr_array_new(),
		.mishaps = g_array_new(FALSE, FALSE, sizeof(struct mishap)),
	};
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		faults->quotas[metric] = -1;
}

void faults_release(struct faults *faults)
{
	g_array_unref(faults->mishaps);
	g_ptr_array_unref(faults->denied);
	g_string_chunk_free(faults->strings);
}

bool fault_hits_vm(const char *pattern, const char *name)
{
	return pattern && g_pattern_match_simple(pattern, name);
}

bool fault_denies(const struct faults *faults, const char *permission)
{
	for (unsigned i = 0; i < faults->denied->len; i++)
		if (g_pattern_match_simple(faults->denied->pdata[i], permission))
			return true;
	return false;
}

enum mishap_type fault_next_mishap(struct faults *faults, const char *method)
{
	for (unsigned i = 0; i < faults->mishaps->len; i++) {
		struct mishap *mishap = &g_array_index(faults->mishaps, struct mishap, i);
		enum mishap_type type = mishap->type;

		if (!g_pattern_match_simple(mishap->method, method))
			continue;
		if (!--mishap->remaining)
			g_array_remove_index(faults->mishaps, i);
		return type;
	}
	return MISHAP_NONE;
}

int64_t count_parse(const char *text)
{
	gint64 count;

	return text && g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, &count, NULL) ? count : -1;
}

/* A line, read against its fault's usage. What was left out is NULL or -1. */
struct arguments {
	struct emulator *emu;
	struct faults *faults;
	int variant;
	const struct zone *zone;
	int64_t length_ms, count;
	const char *words[3];
	char *complaint;
};

static const char *keep(const struct arguments *args, const char *text, const char *absent)
{
	return text ? g_string_chunk_insert_const(args->faults->strings, text) : absent;
}

static void no_capacity(struct arguments *args)
{
	for (int i = 0; i < ZONE_COUNT; i++) {
		struct shortage *shortage = &args->faults->shortages[i];

		if (args->zone && args->zone != &zones[i])
			continue;
		if (args->variant) {
			shortage->at_insert = true;
		} else {
			shortage->delay_ms = MAX(args->length_ms, 0);
			shortage->until_ms = args->length_ms < 0 ? NEVER : 0;
		}
	}
}

static void late_provisioning(struct arguments *args)
{
	args->faults->late_ms = args->length_ms;
}

static void short_provisioning(struct arguments *args)
{
	args->faults->provision = MAX(args->count, 0);
}

static void force_status(struct arguments *args)
{
	/* Interned, because a request keeps its last status when the fault has gone. */
	args->faults->status = g_intern_string(args->words[0]);
	args->faults->status_of = keep(args, args->words[1], NULL);
}

static void assured(struct arguments *args)
{
	args->faults->assured = args->count;
}

static void wrong_affinity(struct arguments *args)
{
	args->faults->affinity = args->variant;
}

static void end_vm(struct arguments *args)
{
	struct vm *vm = vm_named(args->emu, args->words[0]);

	if (vm)
		(args->variant ? vm_delete : vm_stop)(args->emu, vm);
	else
		args->complaint = g_strdup_printf("no such VM: %s", args->words[0]);
}

static void slow_vm(struct arguments *args)
{
	args->faults->slow_vm_ms = args->length_ms;
	args->faults->slow_vm = keep(args, args->words[0], "*");
}

static void never_boot(struct arguments *args)
{
	args->faults->never_boot = keep(args, args->words[0], "*");
}

static void partial_bulk_insert(struct arguments *args)
{
	args->faults->bulk_limit = args->count;
}

static void slow_operations(struct arguments *args)
{
	args->faults->slow_operations_ms = args->length_ms;
}

static void quota(struct arguments *args)
{
	enum metric metric = metric_find(args->words[0]);

	if (metric < METRIC_COUNT)
		args->faults->quotas[metric] = args->count;
	else
		args->complaint = g_strdup_printf("unknown metric: %s", args->words[0]);
}

static void deny(struct arguments *args)
{
	g_ptr_array_add(args->faults->denied, (char *)keep(args, args->words[0], NULL));
}

static void add_mishap(struct arguments *args)
{
	struct mishap mishap = { args->variant, args->count < 0 ? 1 : args->count,
				 keep(args, args->words[0], "*") };

	if (mishap.remaining)
		g_array_append_val(args->faults->mishaps, mishap);
}

static void lose_insert_reply(struct arguments *args)
{
	args->words[0] = "futureReservations.insert";
	add_mishap(args);
}

static void delay_call(struct arguments *args)
{
	args->faults->delay_ms = args->length_ms;
	add_mishap(args);
}

static void outage(struct arguments *args)
{
	args->faults->outage_until_ms =
		args->length_ms < 0 ? NEVER : args->emu->now_ms + args->length_ms;
}

static void expire_tokens(struct arguments *args)
{
	g_hash_table_remove_all(args->emu->access_tokens);
	args->emu->tokens_expired_ms = args->emu->now_ms;
}

static void token_outage(struct arguments *args)
{
	args->faults->token_outage = true;
}

static void share_reservation(struct arguments *args)
{
	const struct machine *machine = find_machine(args->words[2]);

	if (!machine || is_our_project(args->emu, args->words[0])) {
		args->complaint = g_strdup("that needs another project, and a known machine type");
		return;
	}

	struct shape shape = { machine->tpu ? NULL : machine, machine->tpu,
			       args->count * (machine->tpu ? machine->accelerators : 1) };
	reservation_share(args->emu, args->words[0], args->zone, args->words[1], &shape,
			  args->emu->now_ms + args->length_ms);
}

static void set_switch(struct arguments *args)
{
	args->complaint = switch_set(args->emu, args->words[0], args->words[1]);
}

static void clear(struct arguments *args)
{
	faults_release(args->faults);
	faults_init(args->faults);
}

static const struct fault {
	const char *name;
	const char *usage; /* ZONE, LENGTH and N are parsed; the rest are words */
	void (*apply)(struct arguments *args);
	int variant;
} catalog[] = {
	{ "no-capacity", "[ZONE] [LENGTH]", no_capacity, false },
	{ "no-capacity-at-insert", "[ZONE]", no_capacity, true },
	{ "late-provisioning", "LENGTH", late_provisioning, 0 },
	{ "partial-provisioning", "N", short_provisioning, 0 },
	{ "failed-provisioning", "", short_provisioning, 0 },
	{ "status", "STATUS [NAME]", force_status, 0 },
	{ "assured", "N", assured, 0 },
	{ "wrong-affinity", "", wrong_affinity, AFFINITY_WRONG },
	{ "ignore-affinity", "", wrong_affinity, AFFINITY_IGNORED },
	{ "kill-vm", "NODE", end_vm, true },
	{ "stop-vm", "NODE", end_vm, false },
	{ "slow-vm", "LENGTH [NODE]", slow_vm, 0 },
	{ "never-boot", "[NODE]", never_boot, 0 },
	{ "partial-bulk-insert", "N", partial_bulk_insert, 0 },
	{ "slow-operations", "LENGTH", slow_operations, 0 },
	{ "quota", "METRIC N", quota, 0 },
	{ "deny", "PERMISSION", deny, 0 },
	{ "lose-insert-reply", "[N]", lose_insert_reply, MISHAP_DROP },
	{ "rate-limit", "[N] [METHOD]", add_mishap, MISHAP_RATE_LIMIT },
	{ "too-many-requests", "[N] [METHOD]", add_mishap, MISHAP_TOO_MANY },
	{ "error-before", "[N] [METHOD]", add_mishap, MISHAP_ERROR_BEFORE },
	{ "error-after", "[N] [METHOD]", add_mishap, MISHAP_ERROR_AFTER },
	{ "lose-reply", "[N] [METHOD]", add_mishap, MISHAP_DROP },
	{ "delay-call", "LENGTH [METHOD]", delay_call, MISHAP_DELAY },
	{ "hang", "[N] [METHOD]", add_mishap, MISHAP_HANG },
	{ "truncated", "[N] [METHOD]", add_mishap, MISHAP_TRUNCATE },
	{ "malformed", "[N] [METHOD]", add_mishap, MISHAP_MALFORM },
	{ "outage", "[LENGTH]", outage, 0 },
	{ "expire-tokens", "", expire_tokens, 0 },
	{ "token-outage", "", token_outage, 0 },
	{ "share-reservation", "OWNER NAME ZONE MACHINE_TYPE N LENGTH", share_reservation, 0 },
	{ "switch", "NAME VALUE", set_switch, 0 },
	{ "clear", "", clear, 0 },
};

static bool take(struct arguments *args, const char *form, const char *word)
{
	if (g_str_has_prefix(form, "ZONE"))
		return (args->zone = zone_find(word));
	if (g_str_has_prefix(form, "LENGTH"))
		return (args->length_ms = length_in_ms(word)) >= 0;
	if (form[0] == 'N' && !g_ascii_isalpha(form[1]))
		return (args->count = count_parse(word)) >= 0;

	const char **slot = args->words;
	while (*slot)
		slot++;
	return (*slot = word);
}

static bool read_arguments(struct arguments *args, const char *usage, char **words)
{
	g_auto(GStrv) forms = g_strsplit(usage, " ", -1);

	for (char **form = forms; *form; form++) {
		bool optional = **form == '[';

		if (*words && take(args, *form + optional, *words))
			words++;
		else if (!optional)
			return false;
	}
	return !*words;
}

static char *apply(struct emulator *emu, const struct fault *fault, char **words)
{
	struct arguments args = { .emu = emu,
				  .faults = &emu->faults,
				  .variant = fault->variant,
				  .length_ms = -1,
				  .count = -1 };

	if (!read_arguments(&args, fault->usage, words))
		return g_strchomp(g_strdup_printf("usage: %s %s", fault->name, fault->usage));
	fault->apply(&args);
	futures_review(emu);
	slices_wake(emu);
	return args.complaint;
}

char *emulator_fault(struct emulator *emu, int64_t now_ms, const char *line)
{
	g_auto(GStrv) words = NULL;

	emulator_advance(emu, now_ms);
	if (!line || !g_utf8_validate(line, -1, NULL) ||
	    !g_shell_parse_argv(line, NULL, &words, NULL))
		return g_strdup("usage: NAME [ARG...]");
	for (size_t i = 0; i < G_N_ELEMENTS(catalog); i++)
		if (!strcmp(catalog[i].name, words[0]))
			return apply(emu, &catalog[i], words + 1);
	return g_strdup_printf("unknown fault: %s", words[0]);
}
