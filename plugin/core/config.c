// SPDX-License-Identifier: GPL-3.0-or-later
/* Reads calendar.conf: its lines, sections and keys, and what must hold between them. */
#include "core/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/config_value.h"

#define LINE_SIZE (5 * LIST_SIZE)
#define LINES_MOST 10000
#define UTF8_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define DOLLAR_CURRENCIES "USD,AUD,CAD,HKD,NZD,SGD,TWD"

enum section {
	IN_GLOBAL,
	IN_PARTITION,
	IN_ZONE,
	IN_ALLOWANCE,
	IN_UNKNOWN
};

static const char *const places[] = {
	[IN_GLOBAL] = "above the first section",
	[IN_PARTITION] = "in a [Partition NAME] section",
	[IN_ZONE] = "in a [Zone NAME] section",
	[IN_ALLOWANCE] = "in a [User NAME] or [Account NAME] section",
};

#define KEY(section, type, name, member, read) \
	{ \
		section, name, offsetof(struct type, member), sizeof(((struct type *)0)->member), \
			read \
	}
#define GLOBAL(name, member, read) KEY(IN_GLOBAL, config, name, member, read)

static const struct key {
	enum section section;
	const char *name;
	size_t offset, size;
	config_reader *read;
} keys[] = {
	GLOBAL("Project", project, read_project),
	GLOBAL("UniverseDomain", universe, read_host),
	GLOBAL("Endpoint", endpoint, read_url),
	GLOBAL("TpuEndpoint", tpu_endpoint, read_url),
	GLOBAL("CredentialsFile", credentials_file, read_path),
	GLOBAL("TokenCommand", token_command, read_text),
	GLOBAL("CAFile", ca_file, read_path),
	GLOBAL("StateDir", state_dir, read_path),
	GLOBAL("DaemonHost", daemon_host, read_host),
	GLOBAL("DaemonPort", daemon_port, read_port),
	GLOBAL("MetricsAddress", metrics_address, read_address),
	GLOBAL("SiteResumeProgram", site_resume_program, read_path),
	GLOBAL("NoticeProgram", notice_program, read_path),
	GLOBAL("MaxBookingCost", max_booking_cost, read_amount),
	GLOBAL("MonthlyBudget", monthly_budget, read_amount),
	GLOBAL("UserBudget", user_budget, read_amount),
	GLOBAL("AccountBudget", account_budget, read_amount),
	GLOBAL("ApprovalThreshold", approval_threshold, read_amount),
	GLOBAL("Currency", currency, read_currency),
	GLOBAL("BudgetTimeZone", budget_zone, read_time_zone),
	GLOBAL("Administrators", administrators, read_list),
	GLOBAL("Approvers", approvers, read_list),
	GLOBAL("Buyers", buyers, read_list),
	GLOBAL("BuyerAccounts", buyer_accounts, read_list),
	GLOBAL("ShareProjects", share_projects, read_projects),
	GLOBAL("StartSlack", start_slack, read_slack),
	GLOBAL("BootAllowance", boot_allowance, read_boot_allowance),
	GLOBAL("EndMargin", end_margin, read_end_margin),
	KEY(IN_PARTITION, partition, "MachineType", machine, read_machine),
	KEY(IN_PARTITION, partition, "Template", template, read_template),
	KEY(IN_PARTITION, partition, "RuntimeVersion", runtime_version, read_word),
	KEY(IN_PARTITION, partition, "Price", price, read_price),
	KEY(IN_ZONE, pool, "Nodes", nodes, read_nodes),
	KEY(IN_ZONE, pool, "Template", template, read_template),
	KEY(IN_ZONE, pool, "Price", price, read_price),
	KEY(IN_ALLOWANCE, allowance, "MonthlyBudget", monthly, read_amount),
};

struct parser {
	struct config *config;
	const char *path;
	struct text *why;
	bool has_failed;

	int line;
	enum section section;
	void *record;			     /* that the section's keys go into */
	int key_lines[COUNT_OF(keys)];	     /* where each was set in this section */
	struct word amounts[COUNT_OF(keys)]; /* global ones, until Currency has had its turn */
	int partition_lines[COUNT_OF(((struct config *)0)->partitions)];
	int pool_lines[COUNT_OF(((struct config *)0)->pools)];
};

/* Only the first error is told: later ones often follow from it. */
static void complain(struct parser *parser, int line, const char *cause)
{
	if (!parser->has_failed)
		fail(parser->why, "%s%s: %s", parser->path, line ? word(":%d", line).s : "", cause);
	parser->has_failed = true;
}

#define APPEND(config, array, count, why) \
	((size_t)(config)->count < COUNT_OF((config)->array) \
		 ? &(config)->array[(config)->count++] \
		 : (fail(why, "there may be %zu such sections at most", \
			 COUNT_OF((config)->array)), \
		    NULL))

static bool open_partition(struct parser *parser, const char *name, struct text *why)
{
	struct config *config = parser->config;
	struct partition *partition;

	if (config_partition(config, name))
		return fail(why, "partition %s has a section already", name);
	if (!(partition = APPEND(config, partitions, partition_count, why)))
		return false;
	COPY(partition->name, name);
	parser->partition_lines[config->partition_count - 1] = parser->line;
	parser->section = IN_PARTITION;
	parser->record = partition;
	return true;
}

static bool open_zone(struct parser *parser, char *zone, struct text *why)
{
	struct config *config = parser->config;
	struct pool *pool;

	make_lower(zone);
	if (!config->partition_count)
		return fail(why, "a [Zone] belongs below its [Partition NAME]");
	if (!zone_is_valid(zone))
		return fail(why, "\"%s\" is not a zone, like us-central1-b", zone);
	if (config_pool(config, config->partitions[config->partition_count - 1].name, zone))
		return fail(why, "this partition has a section for %s already", zone);
	if (!(pool = APPEND(config, pools, pool_count, why)))
		return false;
	pool->partition = config->partition_count - 1;
	COPY(pool->zone, zone);
	parser->pool_lines[config->pool_count - 1] = parser->line;
	parser->section = IN_ZONE;
	parser->record = pool;
	return true;
}

static const struct allowance *find_allowance(const struct config *config, bool is_account,
					      const char *name)
{
	FOR_EACH(allowance, config->allowances, config->allowance_count)
		if (allowance->is_account == is_account && strcasecmp(allowance->name, name) == 0)
			return allowance;
	return NULL;
}

static bool open_allowance(struct parser *parser, bool is_account, const char *name,
			   struct text *why)
{
	struct allowance *allowance;

	if (find_allowance(parser->config, is_account, name))
		return fail(why, "%s has a section already", name);
	if (!(allowance = APPEND(parser->config, allowances, allowance_count, why)))
		return false;
	*allowance = (struct allowance){ .is_account = is_account, .monthly = NO_CAP };
	COPY(allowance->name, name);
	parser->section = IN_ALLOWANCE;
	parser->record = allowance;
	return true;
}

static void read_value(struct parser *parser, const struct key *key, char *string)
{
	struct config_value value = { parser->config, string, (char *)parser->record + key->offset,
				      key->size };
	struct text cause, problem;

	if (!key->read(&value, &cause)) {
		fail(&problem, "%s: %s", key->name, cause.s);
		complain(parser, parser->key_lines[key - keys], problem.s);
	}
}

static void close_globals(struct parser *parser)
{
	FOR_EACH(key, keys, parser->section == IN_GLOBAL ? COUNT_OF(keys) : 0)
		if (*parser->amounts[key - keys].s)
			read_value(parser, key, parser->amounts[key - keys].s);
}

static bool read_section(struct parser *parser, const char *line, struct text *why)
{
	char kind[16], name[NAME_SIZE];
	int end = 0;

	close_globals(parser);
	parser->section = IN_UNKNOWN;
	memset(parser->key_lines, 0, sizeof(parser->key_lines));
	sscanf(line, "[ %15[A-Za-z]%*[ \t=\"]%63[A-Za-z0-9._@-]%*[] \t\"]%n", kind, name, &end);
	if (end && !line[end] && line[end - 1] == ']') {
		make_lower(kind);
		if (same(kind, "partition"))
			return open_partition(parser, name, why);
		if (same(kind, "zone"))
			return open_zone(parser, name, why);
		if (same(kind, "user") || same(kind, "account"))
			return open_allowance(parser, same(kind, "account"), name, why);
	}
	return fail(why,
		    "%s is not a section: write [Partition NAME], [Zone NAME], [User NAME] or "
		    "[Account NAME]",
		    shown(line).s);
}

static const struct key *find_key(enum section section, const char *name, struct text *why)
{
	const struct key *elsewhere = NULL;

	FOR_EACH(key, keys, COUNT_OF(keys)) {
		if (strcasecmp(key->name, name) != 0)
			continue;
		if (key->section == section)
			return key;
		elsewhere = elsewhere ? elsewhere : key;
	}
	if (elsewhere)
		fail(why, "%s belongs %s", elsewhere->name, places[elsewhere->section]);
	else
		fail(why, "there is no key \"%s\": see calendar.conf(5)", shown(name).s);
	return NULL;
}

static char *trim(char *string)
{
	copy_trimmed(string, strlen(string) + 1, string);
	return string;
}

static char *unquote(char *string)
{
	if (!*string || !strchr("\"'", *string))
		return string;

	char *closing = strchr(string + 1, *string);

	if (!closing || closing[1])
		return string;
	*closing = '\0';
	return trim(string + 1);
}

static bool read_setting(struct parser *parser, char *line, struct text *why)
{
	char *equals = strchr(line, '=');

	if (!equals)
		return fail(why, "\"%s\" is neither Key=Value nor a [section]", shown(line).s);
	*equals = '\0';

	const struct key *key = find_key(parser->section, trim(line), why);

	if (!key)
		return false;
	if (parser->key_lines[key - keys])
		return fail(why, "%s is set already, on line %d: keep one", key->name,
			    parser->key_lines[key - keys]);
	parser->key_lines[key - keys] = parser->line;

	char *value = unquote(trim(equals + 1));

	if (!*value)
		return fail(why, "%s has no value: give one, or remove the line", key->name);
	if (key->section == IN_GLOBAL && key->read == read_amount)
		parser->amounts[key - keys] = shown(value);
	else
		read_value(parser, key, value);
	return !*parser->config->credentials_file || !*parser->config->token_command ||
	       fail(why, "CredentialsFile and TokenCommand are both set: keep one");
}

/* A comment begins a word, and so does a quotation, in which there is none. */
static char *find_comment(char *line)
{
	char *c = line;

	for (char before = ' '; *c; before = *c++) {
		if (strchr("#;", *c) && strchr(" \t]", before))
			break;
		if (strchr("\"'", *c) && strchr(" \t=", before))
			c = strchr(c + 1, *c) ?: c;
	}
	return c;
}

/* Takes away a comment, and what editors and web pages add that cannot be seen. */
static char *clean(char *line)
{
	if (has_prefix(line, UTF8_MARK))
		line += strlen(UTF8_MARK);
	for (char *space; (space = strstr(line, NO_BREAK_SPACE));)
		memset(space, ' ', strlen(NO_BREAK_SPACE));
	*find_comment(line) = '\0';
	return trim(line);
}

/* Reads a line that ends in LF, CRLF or CR. False at the end of the file, or of its sense. */
static bool next_line(struct parser *parser, FILE *file, char line[LINE_SIZE])
{
	size_t length = 0;
	int c;

	parser->line++;
	while ((c = getc(file)) > 0 && c != '\n' && c != '\r' && length < LINE_SIZE - 1)
		line[length++] = (char)c;
	line[length] = '\0';
	if (c == '\r' && (c = getc(file)) != '\n') {
		ungetc(c, file);
		c = '\n';
	}
	if (ferror(file))
		complain(parser, 0, strerror(errno));
	else if (c == '\0')
		complain(parser, parser->line,
			 "this is UTF-16 or not text: save the file as UTF-8");
	else if (c != '\n' && c != EOF)
		complain(parser, parser->line,
			 word("the line is over %d characters", LINE_SIZE - 1).s);
	else if (parser->line > LINES_MOST)
		complain(parser, parser->line, word("the file is over %d lines", LINES_MOST).s);
	else
		return c != EOF || length;
	return false;
}

static void read_lines(struct parser *parser, FILE *file)
{
	char buffer[LINE_SIZE] = "";
	struct text cause;

	while (next_line(parser, file, buffer)) {
		char *line = clean(buffer);

		if (*line && !(*line == '[' ? read_section(parser, line, &cause)
					    : read_setting(parser, line, &cause)))
			complain(parser, parser->line, cause.s);
	}
	close_globals(parser);
}

static void finish_partition(struct parser *parser, struct partition *partition, int line)
{
	struct config *config = parser->config;
	bool has_pool = false;

	if (!*partition->machine) {
		complain(parser, line, "this partition needs a MachineType");
		/* Its nodes are still ours to guard, but without a price nothing is bought. */
		COPY(partition->machine, "a3-highgpu-8g");
	}

	bool is_queued = machine_find(partition->machine)->queued;

	if (is_queued && !*partition->runtime_version)
		complain(parser, line, "a v5e partition needs a RuntimeVersion");
	FOR_EACH(pool, config->pools, config->pool_count) {
		if (!pool_is_in(config, pool, partition))
			continue;
		has_pool = true;
		pool->size = host_list_size(pool->nodes);
		pool->price = pool->price ? pool->price : partition->price;
		if (!*pool->template)
			COPY(pool->template, partition->template);
		if (!pool->size || (!*pool->template && !is_queued))
			complain(parser, parser->pool_lines[pool - config->pools],
				 pool->size ? "this zone, or its partition, needs a Template"
					    : "this zone needs its Nodes");
	}
	if (!has_pool)
		complain(parser, line, "this partition needs a [Zone NAME] section with its Nodes");
}

static void finish(struct parser *parser)
{
	struct config *config = parser->config;

	if (!*config->project)
		complain(parser, 0, "Project is not set: name the Google Cloud project that buys");
	if (!*config->endpoint)
		snprintf(config->endpoint, sizeof(config->endpoint),
			 "https://compute.%s/compute/v1", config->universe);
	if (!*config->tpu_endpoint)
		snprintf(config->tpu_endpoint, sizeof(config->tpu_endpoint),
			 "https://tpu.%s/v2alpha1", config->universe);
	for (int i = 0; i < config->partition_count; i++)
		finish_partition(parser, &config->partitions[i], parser->partition_lines[i]);
	if (parser->has_failed)
		config->max_booking_cost = NO_CAP;
}

static void set_defaults(struct config *config)
{
	memset(config, 0, sizeof(*config));
	COPY(config->universe, "googleapis.com");
	COPY(config->state_dir, "/var/lib/slurm-calendar");
	COPY(config->metrics_address, "127.0.0.1:9821");
	COPY(config->currency, "USD");
	COPY(config->budget_zone, "UTC");
	config->daemon_port = 6871; /* Cluster Toolkit gives slurmctld 6820 to 6830 */
	config->max_booking_cost = config->monthly_budget = config->approval_threshold = NO_CAP;
	config->user_budget = config->account_budget = NO_CAP;
	config->start_slack = HOUR;
	config->boot_allowance = 20 * MINUTE;
	config->end_margin = 10 * MINUTE;
}

bool config_load(const char *path, struct config *config, struct text *why)
{
	struct parser parser = { .config = config, .path = path, .why = why, .record = config };
	FILE *file = fopen(path, "re");
	int error = file ? EINVAL : errno;

	set_defaults(config);
	if (file) {
		read_lines(&parser, file);
		fclose(file);
	} else {
		complain(&parser, 0, strerror(error));
	}
	finish(&parser);
	errno = error;
	return !parser.has_failed;
}

void config_path(char path[PATH_SIZE])
{
	const char *slurm_conf = getenv("SLURM_CONF");

	if (!slurm_conf || !*slurm_conf)
		slurm_conf = SLURM_CONF_DIR "/slurm.conf";

	const char *slash = strrchr(slurm_conf, '/');

	snprintf(path, PATH_SIZE, "%.*scalendar.conf", slash ? (int)(slash + 1 - slurm_conf) : 0,
		 slurm_conf);
}

const struct partition *config_partition(const struct config *config, const char *name)
{
	FOR_EACH(partition, config->partitions, config->partition_count)
		if (same(partition->name, name))
			return partition;
	return NULL;
}

const struct pool *config_pool(const struct config *config, const char *partition, const char *zone)
{
	FOR_EACH(pool, config->pools, config->pool_count)
		if (same(pool->zone, zone) &&
		    same(config->partitions[pool->partition].name, partition))
			return pool;
	return NULL;
}

money_t config_allowance(const struct config *config, bool is_account, const char *name)
{
	const struct allowance *allowance = find_allowance(config, is_account, name);

	if (allowance && allowance->monthly != NO_CAP)
		return allowance->monthly;
	return is_account ? config->account_budget : config->user_budget;
}

struct word config_money(const struct config *config, money_t amount)
{
	return word("%s %s", money_text(amount).s, config->currency);
}

/* The amount without the configured currency's code. Another's stays, and spoils the number. */
static bool drop_currency(const struct config *config, const char *string, struct word *plain,
			  struct text *why)
{
	if (!COPY(plain->s, string))
		*plain = shown(string);

	char *code = strcasestr(plain->s, config->currency);

	if (code && (code == plain->s || !code[3]))
		memset(code, ' ', 3);
	return !strchr(plain->s, '$') || list_has(DOLLAR_CURRENCIES, config->currency) ||
	       fail(why, "amounts here are in %s, not dollars: leave out the $", config->currency);
}

bool config_parse_money(const struct config *config, const char *string, money_t *amount,
			struct text *why)
{
	struct word plain;

	return drop_currency(config, string, &plain, why) && money_parse(plain.s, amount, why);
}

bool config_parse_price(const struct config *config, const char *string, money_t *price,
			struct text *why)
{
	struct word plain;

	return drop_currency(config, string, &plain, why) && price_parse(plain.s, price, why);
}
