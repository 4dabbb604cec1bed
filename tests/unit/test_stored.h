// SPDX-License-Identifier: GPL-3.0-or-later
/* The booking in the fixtures of format 1. Every field has a value of its own. */
#pragma once

#include "test_core.h"

static const struct booking format_1 = {
	.id = 0xfedcba9876543210,
	.state = BOOKING_ACTIVE,
	.name = "pre.train-2",
	.reason = "it's \"100%\"; --",
	.owner = 4000000001,
	.user = "zo\xc3\xab",
	.account = "r&d [x]",
	.job = 4711,
	.created = 1800000001,
	.partition = "gpu",
	.machine = "a3-ultragpu-8g",
	.nodes = 16,
	.earliest = 1803891600,
	.latest = 1803895200,
	.length = 1209600,
	.zones = "us-central1-b,us-central1-c",
	.share = "friend,s3ns:ally",
	.ceiling = 320000500000,
	.follows = 0x8000000000000001,
	.approver = "carol",
	.zone = "us-central1-c",
	.node_list = "c-[1-15,17]",
	.template = "projects/demo/global/instanceTemplates/t",
	.start = 1803892200,
	.end = 1805101800,
	.price = 59360000,
	.cost = 319119360000,
	.sent = 1800000002,
	.project = "demo",
	.cloud_name = "slurm-calendar-fedcba9876543210",
	.request_id = "0b6e7f0e-3c1d-4c5e-9a47-6f1d2e8b9c30",
	.body = "{\"reservationMode\":\"CALENDAR\"}",
	.cloud_status = "FULFILLED",
	.reservation = "made-by-google",
	.cancel_by = 1801300199,
	.is_adopted = 2,
	.is_borrowed = 3,
	.guests = "1002,1003",
	.guest_accounts = "physics,biology",
	.is_kept = 4,
	.cancel_asked = 1800000003,
	.is_deleted = 5,
	.jobs = "4712,4713",
	.used = 86400,
	.is_settled = 6,
};

/* Holds the fields in the list, or all for NULL, against the fixtures' booking. */
static inline void check_format_1(const struct booking *booking, const char *names)
{
	CHECK(booking && booking->id == format_1.id, "the id");
	FOR_EACH(field, booking_fields, booking_field_count) {
		const void *found = (const char *)booking + field->offset;
		const void *wanted = (const char *)&format_1 + field->offset;

		if (!names || list_has(names, field->name))
			CHECK(field->is_string
				      ? same(*(char *const *)found, *(char *const *)wanted)
				      : *(const int64_t *)found == *(const int64_t *)wanted,
			      "%s", field->name);
	}
}
