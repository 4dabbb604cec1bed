// SPDX-License-Identifier: GPL-3.0-or-later
/* Money, in millionths of the configured currency. */
#pragma once

#include <time.h>

#include "core/text.h"

typedef int64_t money_t;

#define MONEY_UNIT ((money_t)1000000)
#define MONEY_CENT (MONEY_UNIT / 100)
#define MONEY_MAX (1000000000000 * MONEY_UNIT)

/* 12000, 12,000, $12000.50, 12k, 1.5M. What could be read in two ways, as 12.000 can, is refused.
 */
bool money_parse(const char *string, money_t *amount, struct text *why);

/* An hourly price, where three decimals are no surprise. */
bool price_parse(const char *string, money_t *price, struct text *why);

/* What the nodes cost for that long, rounded up to a cent, and MONEY_MAX at most. */
money_t money_cost(money_t hourly_price, int nodes, time_t length);

struct word money_text(money_t amount);	  /* 319,119.36 */
struct word money_number(money_t amount); /* 319119.36, with more decimals if it has them */
