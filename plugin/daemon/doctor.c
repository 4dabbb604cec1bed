// SPDX-License-Identifier: GPL-3.0-or-later
/* The course of an examination, and its checks of money and of Google. */
#include <inttypes.h>
#include <json.h>

#include "daemon/doctor_exam.h"
#include "gce/probe.h"

#define CLOCK_SKEW_MOST 30

#define TRY_AGAIN "try again when it answers"

static struct finding *current(const struct exam *exam)
{
	return &g_array_index(exam->findings, struct finding, exam->findings->len - 1);
}

void exam_check(struct exam *exam, const char *format, ...)
{
	struct finding finding = { 0 };
	va_list arguments;

	va_start(arguments, format);
	finding.check = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_array_append_val(exam->findings, finding);
}

void exam_problem(struct exam *exam, const char *fix, const char *format, ...)
{
	struct finding *finding = current(exam);
	va_list arguments;

	if (finding->problem)
		return;
	va_start(arguments, format);
	finding->problem = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	finding->fix = g_strdup(fix);
}

static void finding_clear(void *item)
{
	struct finding *finding = item;

	g_free(finding->check);
	g_free(finding->problem);
	g_free(finding->fix);
}

static struct exam *exam_create(const struct daemon *daemon)
{
	struct exam *exam = g_new0(struct exam, 1);

	exam->config = daemon->config;
	exam->nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	exam->findings = g_array_new(false, false, sizeof(struct finding));
	g_array_set_clear_func(exam->findings, finding_clear);
	return exam;
}

static void exam_destroy(struct exam *exam)
{
	g_array_unref(exam->findings);
	g_hash_table_unref(exam->nodes_by_name);
	free_node_reply(exam->nodes);
	slurm_free_partition_info_msg(exam->partitions);
	slurm_free_ctl_conf(exam->slurm);
	g_free(exam);
}

static bool read_slurm(struct exam *exam)
{
	int error = CALL(slurm_load_ctl_conf(0, &exam->slurm) ||
			 slurm_load_partitions(0, &exam->partitions, SHOW_OURS) ||
			 slurm_load_node(0, &exam->nodes, SHOW_OURS));

	exam_check(exam, "slurmctld");
	if (error) {
		exam_problem(exam, TRY_AGAIN, "slurmctld cannot be read: %s",
			     slurm_strerror(error));
		current(exam)->is_unsure = true;
		return false;
	}
	slurm_populate_node_partitions(exam->nodes, exam->partitions);
	FOR_EACH(node, exam->nodes->node_array, exam->nodes->record_count)
		if (node->name)
			g_hash_table_insert(exam->nodes_by_name, node->name, node);
	return true;
}

/* The client's own messages end with their fix. */
static void note_google(struct exam *exam, enum gce_result result, const char *detail)
{
	if (result == GCE_OK)
		return;
	exam_problem(exam, gce_is_transient(result) ? TRY_AGAIN : "", "%s", detail);
	current(exam)->is_unsure = gce_is_transient(result);
}

static void note_trial(const struct gce_trial *trial, void *exam)
{
	exam_check(exam, "Google: %s", trial->subject);
	note_google(exam, trial->result, trial->detail);
}

/* Any other answer shows that Google has let us in, and should stop no purchase. */
static void note_denial(const struct gce_trial *trial, void *exam)
{
	if (trial->result == GCE_DENIED || gce_is_transient(trial->result))
		note_trial(trial, exam);
}

static int most_cpus(const struct exam *exam, const struct pool *pool)
{
	g_auto(GStrv) names = cluster_expand(pool->nodes);
	int most = 0;

	for (char **name = names; name && *name; name++) {
		const node_info_t *node = g_hash_table_lookup(exam->nodes_by_name, *name);

		most = MAX(most, node ? node->cpus : 0);
	}
	return most;
}

static void examine_template(struct exam *exam, struct gce *gce, const struct partition *partition,
			     const struct pool *pool, int nodes)
{
	struct text why = { 0 };
	const struct machine *machine = machine_find(partition->machine);
	/* More than the machine has is a finding about the nodes. */
	int cpus = MIN(most_cpus(exam, pool), machine->cpus);
	enum gce_result result = gce_check_pool(gce, machine, pool, nodes, cpus, &why);

	exam_check(exam, "partition %s in %s: template and quota", partition->name, pool->zone);
	note_google(exam, result, why.s);
}

static void examine_clock(struct exam *exam, const struct gce *gce)
{
	int64_t skew = gce_counters(gce)->clock_skew;

	exam_check(exam, "clock");
	if (imaxabs(skew) > CLOCK_SKEW_MOST)
		exam_problem(exam, "synchronize it, with chrony for example",
			     "the controller's clock is %s %s Google's",
			     length_text(imaxabs(skew)).s, skew > 0 ? "ahead of" : "behind");
}

/* False, with the first problem that was found, if there was any. */
static bool is_well(const struct exam *exam, enum diagnosis *diagnosis, struct text *why)
{
	FOR_EACH(finding, (struct finding *)exam->findings->data, exam->findings->len) {
		if (finding->problem) {
			*diagnosis = finding->is_unsure ? DOCTOR_UNSURE : DOCTOR_ILL;
			return fail(why, "%s%s%s", finding->problem, *finding->fix ? ": " : "",
				    finding->fix);
		}
	}
	return true;
}

enum diagnosis doctor_check_pool(struct daemon *daemon, const char *partition,
				 const struct pool *pool, int nodes, struct text *why)
{
	struct exam *exam = exam_create(daemon);
	const struct partition *configured = config_partition(&exam->config, partition);
	enum diagnosis diagnosis = DOCTOR_WELL;

	if (!configured) {
		exam_check(exam, "calendar.conf");
		exam_problem(exam, "put it back", "calendar.conf has no partition %s", partition);
	} else if (read_slurm(exam)) {
		examine_settings(exam);
		examine_partition(exam, configured->name);
		examine_nodes(exam, configured->name, machine_find(configured->machine), pool);
		task_release_turn();
		examine_safeguards(exam);
		task_take_turn();
	}
	if (is_well(exam, &diagnosis, why))
		gce_probe_pool(daemon->gce, machine_find(configured->machine), pool, note_denial,
			       exam);
	if (is_well(exam, &diagnosis, why)) {
		examine_template(exam, daemon->gce, configured, pool, nodes);
		examine_clock(exam, daemon->gce);
		is_well(exam, &diagnosis, why);
	}
	exam_destroy(exam);
	return diagnosis;
}

static void examine_money(struct exam *exam)
{
	const struct config *config = &exam->config;

	exam_check(exam, "caps");
	if (config->max_booking_cost == NO_CAP || config->monthly_budget == NO_CAP)
		exam_problem(exam, "set MaxBookingCost and MonthlyBudget in calendar.conf",
			     "without caps, jobs are quoted but nothing is bought");
	exam_check(exam, "prices");
	if (!config->pool_count)
		exam_problem(exam, "add a [Partition] and its [Zone] to calendar.conf",
			     "no partition is configured");
	FOR_EACH(pool, config->pools, config->pool_count)
		if (!pool->price)
			exam_problem(exam, "set its Price in calendar.conf",
				     "partition %s has no price in %s, so nothing is bought there",
				     config->partitions[pool->partition].name, pool->zone);
}

static void examine_cluster(struct exam *exam)
{
	const struct config *config = &exam->config;

	examine_settings(exam);
	examine_other_nodes(exam);
	examine_accounts(exam);
	FOR_EACH(partition, config->partitions, config->partition_count) {
		examine_partition(exam, partition->name);
		FOR_EACH(pool, config->pools, config->pool_count)
			if (pool_is_in(config, pool, partition))
				examine_nodes(exam, partition->name,
					      machine_find(partition->machine), pool);
	}
	task_release_turn();
	examine_safeguards(exam);
	examine_other_files(exam);
	task_take_turn();
}

static void examine_credentials(struct exam *exam)
{
	struct text why = { 0 };

	exam_check(exam, "credentials");
	if (!gce_check_credentials(&exam->config, &why))
		exam_problem(exam, "", "%s", why.s);
}

/* Quotas are held against the largest booking that each pool could take. */
static void examine_google(struct exam *exam, struct gce *gce, bool makes_every_call)
{
	const struct config *config = &exam->config;

	gce_probe_permissions(gce, note_trial, exam);
	FOR_EACH(pool, config->pools, config->pool_count) {
		const struct partition *partition = &config->partitions[pool->partition];
		g_auto(GStrv) names = cluster_expand(pool->nodes);
		int nodes = names ? g_strv_length(names) : 1;

		examine_template(exam, gce, partition, pool,
				 MIN(nodes, machine_find(partition->machine)->most_nodes));
	}
	if (makes_every_call)
		gce_probe_calls(gce, note_trial, exam);
	examine_clock(exam, gce);
}

static json_object *finding_json(const struct finding *finding)
{
	json_object *object = json_object_new_object();

	json_object_object_add(object, "check", json_object_new_string(finding->check));
	json_object_object_add(object, "ok", json_object_new_boolean(!finding->problem));
	json_object_object_add(object, "problem", json_object_new_string(finding->problem ?: ""));
	json_object_object_add(object, "fix", json_object_new_string(finding->fix ?: ""));
	return object;
}

json_object *doctor_report(struct daemon *daemon, bool cloud)
{
	json_object *report = json_object_new_object(), *findings = json_object_new_array();
	struct exam *exam = exam_create(daemon);

	if (read_slurm(exam))
		examine_cluster(exam);
	examine_money(exam);
	examine_credentials(exam);
	examine_google(exam, daemon->gce, cloud);
	FOR_EACH(finding, (struct finding *)exam->findings->data, exam->findings->len)
		json_object_array_add(findings, finding_json(finding));
	json_object_object_add(report, "findings", findings);
	exam_destroy(exam);
	return report;
}
