// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/money.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/times.h"

#define GROUP_MARKS ", _'"

/* A number as it was written. */
struct numeral {
	__int128 millionths;
	int whole_digits, decimals;
	char group_mark; /* the same throughout, or the last might be a decimal comma */
};

static bool is_digit(char c)
{
	return isdigit((unsigned char)c);
}

static bool take_whole(const char **at, struct numeral *numeral)
{
	const char *c = *at;

	for (; is_digit(*c) && numeral->whole_digits < 20; c++) {
		numeral->millionths = numeral->millionths * 10 + (*c - '0') * MONEY_UNIT;
		numeral->whole_digits++;
		if (!c[1] || !strchr(GROUP_MARKS, c[1]) || !is_digit(c[2]))
			continue;
		if (strspn(c + 2, "0123456789") != 3 || numeral->millionths == 0 ||
		    (numeral->group_mark ? numeral->group_mark != c[1] : numeral->whole_digits > 3))
			return false;
		numeral->group_mark = *++c;
	}
	*at = c;
	return true;
}

static bool numeral_parse(const char *at, struct numeral *numeral)
{
	money_t place = MONEY_UNIT;

	*numeral = (struct numeral){ 0 };
	at += strspn(at, " \t");
	at += *at == '$';
	at += strspn(at, " \t");
	if (!take_whole(&at, numeral))
		return false;
	if (*at == '.')
		for (at++; is_digit(*at) && (place /= 10); at++, numeral->decimals++)
			numeral->millionths += (*at - '0') * place;
	at += strspn(at, " \t");
	if (*at && strchr("kKmM", *at))
		numeral->millionths *= tolower((unsigned char)*at++) == 'k' ? 1000 : 1000000;
	return numeral->whole_digits + numeral->decimals > 0 && !at[strspn(at, " \t\r\n")];
}

bool money_parse(const char *string, money_t *amount, struct text *why)
{
	struct numeral numeral;

	if (!numeral_parse(string, &numeral))
		return fail(why, "\"%s\" is not an amount: write it like 12000, 12,000.50 or 12k",
			    shown(string).s);
	if (numeral.decimals == 3 && numeral.whole_digits <= 3 && numeral.millionths >= MONEY_UNIT)
		return fail(why,
			    "the point in \"%s\" could mark thousands or decimals: "
			    "write the amount in plain digits, like 12000",
			    shown(string).s);
	if (numeral.millionths >= MONEY_MAX)
		return fail(why, "\"%s\" is too large: amounts are below %s", shown(string).s,
			    money_text(MONEY_MAX).s);
	*amount = (money_t)numeral.millionths;
	return true;
}

bool price_parse(const char *string, money_t *price, struct text *why)
{
	struct numeral numeral;

	if (!numeral_parse(string, &numeral) || numeral.group_mark || numeral.millionths == 0 ||
	    numeral.millionths >= MONEY_MAX)
		return fail(why,
			    "\"%s\" is not a price: write what a node costs an hour, like 59.36",
			    shown(string).s);
	*price = (money_t)numeral.millionths;
	return true;
}

money_t money_cost(money_t hourly_price, int nodes, time_t length)
{
	__int128 per_cent = (__int128)HOUR * MONEY_CENT, product;

	if (__builtin_mul_overflow((__int128)hourly_price * nodes, length, &product) ||
	    product / HOUR >= MONEY_MAX)
		return MONEY_MAX;
	return (money_t)((product + per_cent - 1) / per_cent) * MONEY_CENT;
}

struct word money_text(money_t amount)
{
	int64_t cents = (imaxabs(amount) + MONEY_CENT / 2) / MONEY_CENT, whole = cents / 100;
	struct word tail = word(".%02d", (int)(cents % 100));

	for (; whole >= 1000; whole /= 1000)
		tail = word(",%03d%s", (int)(whole % 1000), tail.s);
	return word("%s%d%s", amount < 0 ? "-" : "", (int)whole, tail.s);
}

struct word money_number(money_t amount)
{
	struct word number = word("%s%jd.%06jd", amount < 0 ? "-" : "",
				  imaxabs(amount) / MONEY_UNIT, imaxabs(amount) % MONEY_UNIT);

	for (char *last = strchr(number.s, '\0') - 1; *last == '0' && last[-2] != '.'; last--)
		*last = '\0';
	return number;
}
