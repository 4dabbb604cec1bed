// SPDX-License-Identifier: GPL-3.0-or-later
/* calendar.conf. The structure holds no pointers, so that it can be copied and published. */
#pragma once

#include "core/machines.h"
#include "core/money.h"

#define NAME_SIZE 64
#define PATH_SIZE 512
#define LIST_SIZE 1024

/* A partition's nodes in one zone. */
struct pool {
	int partition; /* an index into the configuration's */
	char zone[NAME_SIZE];
	char nodes[PATH_SIZE]; /* a Slurm host list */
	int size;	       /* of that list */
	char template[256];    /* a name, or a path from projects/, global/ or regions/ on */
	money_t price;	       /* of a node for an hour; 0 if none is set */
};

struct partition {
	char name[NAME_SIZE];
	char machine[NAME_SIZE];	 /* always known to machine_find() */
	char runtime_version[NAME_SIZE]; /* of a queued TPU */
	char template[256];		 /* this and the price are the defaults of its pools */
	money_t price;
};

/* A [User] or [Account] section. */
struct allowance {
	bool is_account;
	char name[NAME_SIZE];
	money_t monthly;
};

#define NO_CAP ((money_t)-1)

struct config {
	char project[NAME_SIZE];
	char universe[128];
	char endpoint[256], tpu_endpoint[256]; /* with the API's version, and no slash after it */
	char credentials_file[PATH_SIZE], token_command[PATH_SIZE], ca_file[PATH_SIZE];

	char state_dir[96];    /* short enough for a socket's address */
	char daemon_host[256]; /* "" for the SlurmctldHosts */
	int daemon_port;
	char metrics_address[128]; /* HOST:PORT, or "" for none */
	char site_resume_program[PATH_SIZE], notice_program[PATH_SIZE];

	/* Each is NO_CAP unless set. Nothing is bought without the first two. */
	money_t max_booking_cost, monthly_budget;
	money_t user_budget, account_budget, approval_threshold;
	char currency[8];
	char budget_zone[NAME_SIZE]; /* the time zone of months */

	/* Lists of users and @groups. With no buyers and no buying accounts, anyone may buy. */
	char administrators[LIST_SIZE], approvers[LIST_SIZE], buyers[LIST_SIZE];
	char buyer_accounts[LIST_SIZE];
	char share_projects[4 * LIST_SIZE];

	time_t start_slack, boot_allowance, end_margin;

	int partition_count, pool_count, allowance_count;
	struct partition partitions[64];
	struct pool pools[128];
	struct allowance allowances[256];
};

/* calendar.conf beside $SLURM_CONF, or else beside Slurm's built-in slurm.conf. */
void config_path(char path[PATH_SIZE]);

/*
 * On failure the message has the file, line and cause of the first error, errno is ENOENT if
 * there is no file, and the structure holds all that could be understood.
 */
bool config_load(const char *path, struct config *config, struct text *why);

/* These return NULL for what is not configured. */
const struct partition *config_partition(const struct config *config, const char *name);
const struct pool *config_pool(const struct config *config, const char *partition,
			       const char *zone);

static inline bool pool_is_in(const struct config *config, const struct pool *pool,
			      const struct partition *partition)
{
	return &config->partitions[pool->partition] == partition;
}

/* A user's or an account's monthly budget, or NO_CAP. */
money_t config_allowance(const struct config *config, bool is_account, const char *name);

/* An amount with its currency: 319,119.36 USD */
struct word config_money(const struct config *config, money_t amount);

/* money_parse() and price_parse(), with the configured currency allowed, and another refused. */
bool config_parse_money(const struct config *config, const char *string, money_t *amount,
			struct text *why);
bool config_parse_price(const struct config *config, const char *string, money_t *price,
			struct text *why);

static inline bool config_can_buy(const struct config *config)
{
	return config->max_booking_cost != NO_CAP && config->monthly_budget != NO_CAP;
}
