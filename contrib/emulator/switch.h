/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Switches: one for each thing that Google has not said, so that a client can be tried both ways.
 */
#pragma once

#include "catalog.h"

#include <json.h>

enum switch_id {
	SWITCH_REFUSAL,
	SWITCH_VM_REFUSAL,
	SWITCH_LATE_CANCEL,
	SWITCH_REQUEST_ID,
	SWITCH_ROUND_TIMES,
	SWITCH_PROJECT_NUMBERS,
	SWITCH_PROVISIONING_OVERRUN,
	SWITCH_EARLY_RESERVATION,
	SWITCH_VMS_END_EARLY,
	SWITCH_PAGE_SIZE,
	SWITCH_UNREACHABLE_ZONE,
	SWITCH_OPERATIONS_KEPT,
	SWITCH_WAIT_RETURNS_EARLY,
	SWITCH_NEW_FIELDS,
	SWITCH_NEW_ENUMS,
	SWITCH_SPARSE_REPLIES,
	SWITCH_DESCRIPTION_LIMIT,
	SWITCH_COUNT
};

/* The values of switches that choose among words, in the order of those words. */
enum refusal_route {
	REFUSAL_OPERATION,
	REFUSAL_HTTP_400,
	REFUSAL_HTTP_503,
	REFUSAL_DECLINED
};

enum vm_refusal_route {
	VM_REFUSAL_MIXED,
	VM_REFUSAL_HTTP,
	VM_REFUSAL_OPERATION
};

enum late_cancel_route {
	LATE_CANCEL_HTTP,
	LATE_CANCEL_OPERATION
};

enum request_id_memory {
	REQUEST_ID_REMEMBERED,
	REQUEST_ID_FORGOTTEN,
	REQUEST_ID_UNLESS_FAILED
};

struct emulator;

void switches_init(int64_t *switches);
/* Returns NULL, or a complaint for the caller to free. */
char *switch_set(struct emulator *emu, const char *name, const char *value);

const char *switch_word(const struct emulator *emu, enum switch_id id);
const struct zone *switch_unreachable_zone(const struct emulator *emu);

/* A reply as the switches make it look. The caller puts it. */
json_object *switches_disguise(const struct emulator *emu, json_object *reply);
