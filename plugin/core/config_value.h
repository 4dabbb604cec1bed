// SPDX-License-Identifier: GPL-3.0-or-later
/* The kinds of value in calendar.conf. Each reader checks one and stores it in a field. */
#pragma once

#include "core/config.h"

struct config_value {
	const struct config *config; /* as read so far */
	char *string;		     /* trimmed and unquoted; a reader may change it */
	void *field;
	size_t size; /* of the field */
};

typedef bool config_reader(const struct config_value *value, struct text *why);

config_reader read_text, read_word, read_list, read_path, read_host, read_address, read_port,
	read_url, read_project, read_projects, read_currency, read_time_zone, read_amount,
	read_price, read_slack, read_boot_allowance, read_end_margin, read_machine, read_template,
	read_nodes;

/* How many names a host list such as "a[1-4,7],b1" holds; 0 if it is not one. */
int host_list_size(const char *list);
