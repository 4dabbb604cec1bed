/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "switch.h"
#include "model.h"

#include <string.h>

enum value_type {
	WORD,
	LENGTH,
	COUNT,
	ZONE
};

#define WORDS(...) \
	WORD, 0, (const char *const[]) \
	{ \
		__VA_ARGS__, NULL \
	}

static const struct setting {
	const char *name;
	enum value_type type;
	int64_t initial;
	const char *const *words;
} settings[SWITCH_COUNT] = {
	[SWITCH_REFUSAL] = { "refusal", WORDS("operation", "http", "http-503", "declined") },
	[SWITCH_VM_REFUSAL] = { "vm-refusal", WORDS("mixed", "http", "operation") },
	[SWITCH_LATE_CANCEL] = { "late-cancel", WORDS("http", "operation") },
	[SWITCH_REQUEST_ID] = { "request-id", WORDS("remembered", "forgotten", "unless-failed") },
	[SWITCH_ROUND_TIMES] = { "round-times", LENGTH, 0, NULL },
	[SWITCH_PROJECT_NUMBERS] = { "project-numbers", WORDS("off", "on") },
	[SWITCH_PROVISIONING_OVERRUN] = { "provisioning-overrun", LENGTH, 0, NULL },
	[SWITCH_EARLY_RESERVATION] = { "early-reservation",
				       WORDS("READY", "CREATING", "INACTIVE") },
	[SWITCH_VMS_END_EARLY] = { "vms-end-early", LENGTH, 0, NULL },
	[SWITCH_PAGE_SIZE] = { "page-size", COUNT, 500, NULL },
	[SWITCH_UNREACHABLE_ZONE] = { "unreachable-zone", ZONE, -1, NULL },
	[SWITCH_OPERATIONS_KEPT] = { "operations-kept", LENGTH, 14 * DAY, NULL },
	[SWITCH_WAIT_RETURNS_EARLY] = { "wait-returns-early", WORDS("off", "on") },
	[SWITCH_NEW_FIELDS] = { "new-fields", WORDS("off", "on") },
	[SWITCH_NEW_ENUMS] = { "new-enums", WORDS("off", "on") },
	[SWITCH_SPARSE_REPLIES] = { "sparse-replies", WORDS("off", "on") },
	[SWITCH_DESCRIPTION_LIMIT] = { "description-limit", COUNT, 2048, NULL },
};

void switches_init(int64_t *switches)
{
	for (int id = 0; id < SWITCH_COUNT; id++)
		switches[id] = settings[id].initial;
}

/* -1 if the setting has no such value. */
static int64_t parse_value(const struct setting *setting, const char *value)
{
	switch (setting->type) {
	case LENGTH:
		return length_in_ms(value);
	case COUNT:
		return count_parse(value);
	case ZONE:
		return zone_find(value) ? zone_find(value) - zones : -1;
	case WORD:
		break;
	}
	for (int i = 0; setting->words[i]; i++)
		if (!strcmp(setting->words[i], value))
			return i;
	return -1;
}

static char *complain(const struct setting *setting)
{
	static const char *const forms[] = { [LENGTH] = "LENGTH", [COUNT] = "N", [ZONE] = "ZONE" };
	g_autofree char *words = setting->words ? g_strjoinv("|", (char **)setting->words) : NULL;

	return g_strdup_printf("usage: switch %s %s|default", setting->name,
			       words ? words : forms[setting->type]);
}

char *switch_set(struct emulator *emu, const char *name, const char *value)
{
	bool reset = !strcmp(value, "default");

	for (int id = 0; id < SWITCH_COUNT; id++) {
		if (strcmp(settings[id].name, name) != 0)
			continue;

		int64_t number = reset ? settings[id].initial : parse_value(&settings[id], value);
		if (number < 0 && !reset)
			return complain(&settings[id]);
		emu->switches[id] = number;
		return NULL;
	}
	return g_strdup_printf("unknown switch: %s", name);
}

const char *switch_word(const struct emulator *emu, enum switch_id id)
{
	return settings[id].words[emu->switches[id]];
}

const struct zone *switch_unreachable_zone(const struct emulator *emu)
{
	int64_t index = emu->switches[SWITCH_UNREACHABLE_ZONE];

	return index < 0 ? NULL : &zones[index];
}

static void number_project(const struct emulator *emu, json_object *string)
{
	const char *text = json_object_get_string(string);
	int root = g_str_has_prefix(text, LINK_ROOT) ? strlen(LINK_ROOT) : 0;
	g_autofree char *named = g_strconcat("projects/", emu->project, "/", NULL);

	if (!g_str_has_prefix(text + root, named))
		return;

	g_autofree char *numbered = g_strdup_printf("%.*sprojects/" PROJECT_NUMBER "/%s", root,
						    text, text + root + strlen(named));
	json_object_set_string(string, numbered);
}

/* Passing states take names that no schema has; the states that matter keep theirs. */
static void rename_state(json_object *doc)
{
	if (doc_is(doc, "status.procurementStatus", "APPROVED"))
		doc_set_text(doc, "status.procurementStatus", "AWAITING_PLACEMENT");
	if (doc_is(doc, "status", "STOPPING"))
		doc_set_text(doc, "status", "PENDING_STOP");
	if (doc_is(doc, "status", "STAGING"))
		doc_set_text(doc, "status", "WARMING_UP");
}

static void disguise(const struct emulator *emu, json_object *doc)
{
	if (json_object_is_type(doc, json_type_string) && emu->switches[SWITCH_PROJECT_NUMBERS])
		number_project(emu, doc);
	if (json_object_is_type(doc, json_type_array))
		for (size_t i = 0; i < json_object_array_length(doc); i++)
			disguise(emu, json_object_array_get_idx(doc, i));
	if (!json_object_is_type(doc, json_type_object))
		return;
	json_object_object_foreach(doc, key, value) {
		if (strcmp(key, "description") != 0)
			disguise(emu, value);
	}
	if (emu->switches[SWITCH_NEW_ENUMS] && doc_get(doc, "selfLink"))
		rename_state(doc);
	if (emu->switches[SWITCH_NEW_FIELDS] &&
	    (doc_get(doc, "selfLink") || doc_get(doc, "location")))
		doc_set_text(doc, "resourceMetadata.apiVersions.0", "2027-01-01");
}

json_object *switches_disguise(const struct emulator *emu, json_object *reply)
{
	if (!emu->switches[SWITCH_PROJECT_NUMBERS] && !emu->switches[SWITCH_NEW_FIELDS] &&
	    !emu->switches[SWITCH_NEW_ENUMS])
		return json_object_get(reply);

	json_object *copy = doc_copy(reply);
	disguise(emu, copy);
	return copy;
}
