// SPDX-License-Identifier: GPL-3.0-or-later
#include "daemon/commands/advice.h"

#define KEPT_MS 60000

/* So many questions at once, and then one at each interval. */
struct ration {
	int burst;
	int64_t interval_ms;
};

static const struct ration user_ration = { 40, 6000 }, cluster_ration = { 100, 2000 };

struct entry {
	struct daemon *daemon;
	struct question question;
	struct answer answer;
	int64_t answered_ms; /* 0 until then */
};

/* The quota is the project's, and so all this is the process's. */
static GHashTable *entries;    /* by key_of() */
static GHashTable *user_debts; /* by uid */
static int64_t cluster_debt;

/* A debt is the time by which the questions asked so far will have been paid for. */
static int64_t with_one_more(const struct ration *ration, int64_t debt, int64_t now_ms)
{
	int64_t most = now_ms + ration->burst * ration->interval_ms;

	debt = CLAMP(debt, now_ms, most) + ration->interval_ms;
	return debt <= most ? debt : 0;
}

static bool take_ration(uid_t uid)
{
	int64_t *user_debt = g_hash_table_lookup(user_debts, GUINT_TO_POINTER(uid));
	int64_t now_ms = clock_ms(), user, cluster;

	if (!user_debt) {
		user_debt = g_new0(int64_t, 1);
		g_hash_table_insert(user_debts, GUINT_TO_POINTER(uid), user_debt);
	}
	user = with_one_more(&user_ration, *user_debt, now_ms);
	cluster = with_one_more(&cluster_ration, cluster_debt, now_ms);
	if (!user || !cluster)
		return false;
	*user_debt = user;
	cluster_debt = cluster;
	return true;
}

static char *key_of(const struct question *question)
{
	return g_strdup_printf("%s %s %d %ld %ld %ld", question->zone, question->machine->type,
			       question->nodes, question->earliest, question->latest,
			       question->length);
}

static void ask_google(void *argument)
{
	struct entry *entry = argument;
	const struct question *question = &entry->question;
	const struct gce_wish wish = {
		.machine = question->machine,
		.nodes = question->nodes,
		.earliest = question->earliest,
		.latest = question->latest,
		.length = question->length,
		.zones = question->zone,
	};

	entry->answer.result =
		gce_advise(entry->daemon->gce, &wish, &entry->answer.offer, &entry->answer.why);
	entry->answered_ms = clock_ms();
	task_notify();
}

static gboolean is_stale(gpointer key G_GNUC_UNUSED, gpointer value, gpointer unused G_GNUC_UNUSED)
{
	const struct entry *entry = value;

	return entry->answered_ms && llabs(clock_ms() - entry->answered_ms) > KEPT_MS;
}

/* NULL if it would be a question too many. */
static const struct entry *find_or_ask(struct daemon *daemon, uid_t uid,
				       const struct question *question)
{
	g_autofree char *key = key_of(question);
	struct entry *entry;

	if (!entries) {
		entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		user_debts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	}
	g_hash_table_foreach_remove(entries, is_stale, NULL);
	entry = g_hash_table_lookup(entries, key);
	if (entry || !take_ration(uid))
		return entry;
	entry = g_new(struct entry, 1);
	*entry = (struct entry){ .daemon = daemon, .question = *question };
	g_hash_table_insert(entries, g_steal_pointer(&key), entry);
	task_start(ask_google, entry);
	return entry;
}

void advice_prefetch(struct daemon *daemon, uid_t uid, const struct question *question)
{
	find_or_ask(daemon, uid, question);
}

void advice_get(struct daemon *daemon, uid_t uid, const struct question *question,
		struct answer *answer)
{
	const struct entry *entry;

	while ((entry = find_or_ask(daemon, uid, question)) && !entry->answered_ms)
		task_wait(clock_ms() + KEPT_MS);
	if (entry) {
		*answer = entry->answer;
	} else {
		answer->result = GCE_BUSY;
		fail(&answer->why,
		     "not asked, to spare the project's API quota; try again in a minute");
	}
}
