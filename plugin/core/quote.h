// SPDX-License-Identifier: GPL-3.0-or-later
/* A purchase's shape, window and price: the rules that it must pass, and its wording. */
#pragma once

#include "core/admit.h"

/* Time for the checks and the insert, between accepting a request and Google's lead time. */
#define PURCHASE_TIME (2 * MINUTE)

/* Fills in the nodes, bounds of the start and length that the submission asks for, or explains. */
bool quote_shape(const struct market *market, const struct submission *submission,
		 const struct machine *machine, struct request *request, struct text *why);

/* Checks Google's rules and narrows the start to what they allow. Names what would pass. */
bool quote_check(const struct market *market, const struct submission *submission,
		 const struct machine *machine, struct request *request, struct text *why);

/* Writes the quote and judges the price: ADMIT_BUY, ADMIT_QUOTE or ADMIT_REFUSE. */
enum admission quote_price(const struct market *market, const struct submission *submission,
			   const struct request *request, struct text *message);

/* Whether the pool is among the zones, which are a list or "" for any, and has a price. */
bool pool_is_offered(const struct pool *pool, const char *zones);

/* "can be cancelled free until ...", or that it is final. */
struct word cancel_text(time_t cancel_by, time_t now, const struct local_zone *zone);

/* The first start that a request made now may have. */
time_t quote_soonest(const struct machine *machine, time_t now);

/* Over the pools that the request allows and that are large enough. */
struct prices {
	money_t lowest, highest;
	char zones[LIST_SIZE];
};

bool quote_prices(const struct config *config, const struct request *request, struct prices *prices,
		  struct text *why);

/* What a window holds besides the job's time. */
static inline time_t margins(const struct config *config)
{
	return config->boot_allowance + config->end_margin;
}

/* Messages name an option as the command in use spells it: --calendar-name, or --name. */
static inline const char *option_prefix(const struct submission *submission)
{
	return submission->origin == FROM_SCALENDAR ? "" : "calendar-";
}
