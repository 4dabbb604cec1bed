// SPDX-License-Identifier: GPL-3.0-or-later
/* What comes from Google: key files, and the replies to each of the client's calls. */
#include "gce/credentials.h"
#include "gce/fleet.h"
#include "gce/probe.h"

#include "fuzz.h"

#define ZONE "us-east5-b"

static json_object *load_key(const char *bytes, size_t size)
{
	g_autofree char *path = g_strdup(scratch_path("key.json"));
	struct text why = { 0 };

	scratch_write("key.json", bytes, (ssize_t)size);

	json_object *key = keyfile_load(path, DEFAULT_UNIVERSE, &why);

	if (!key) {
		assert_message(&why);
		g_assert_true(has_prefix(why.s, path));
	}
	return key;
}

void fuzz_keyfile(char *input, size_t size)
{
	g_autoptr(json_object) key = load_key(input, size);
	g_autofree char *wide =
		g_convert(input, (gssize)size, "UTF-16", "UTF-8", NULL, &size, NULL);

	if (key && wide && *input && input[1]) {
		g_autoptr(json_object) again = load_key(wide, size);

		g_assert_nonnull(again);
		g_assert_cmpstr(jpath_print(key), ==, jpath_print(again));
	}
}

static void check_request(const struct gce_request *request, void *unused G_GNUC_UNUSED)
{
	g_assert_true(request->share && request->description);
}

static void check_trial(const struct gce_trial *trial, void *unused G_GNUC_UNUSED)
{
	g_assert_true(*trial->subject && (trial->result == GCE_OK || *trial->detail));
}

static enum gce_result advise(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	const struct gce_wish wish = { fleet->machine, fleet->count, NOW, NOW + HOUR, DAY, ZONE };
	struct gce_offer offer;
	enum gce_result result = gce_advise(gce, &wish, &offer, why);

	g_assert_true(result != GCE_OK || (same(offer.zone, ZONE) && offer.start < offer.end));
	return result;
}

static enum gce_result get(struct gce *gce, struct text *why)
{
	struct gce_request *request;
	enum gce_result result = gce_request_get(gce, "demo", ZONE, "fr", &request, why);

	g_assert_true((result == GCE_OK) == (request != NULL));
	if (request)
		check_request(request, NULL);
	gce_request_free(request);
	return result;
}

static enum gce_result list_vms(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	g_autoptr(GArray) vms = g_array_new(false, false, sizeof(struct vm));
	enum gce_result result = fleet_list(gce, fleet, vms, why);

	g_assert_true(result == GCE_OK || !vms->len);
	return result;
}

static enum gce_result call(struct gce *gce, char which, const struct fleet *fleet,
			    struct text *why)
{
	int nodes;

	switch (which) {
	case 'a':
		return advise(gce, fleet, why);
	case 'g':
		return get(gce, why);
	case 'i':
		return gce_request_insert(gce, "demo", ZONE, "id", "{}", why);
	case 'l':
		return gce_request_list(gce, check_request, NULL, why);
	case 'u':
		return gce_reservation_usable(gce, "demo", ZONE, "r", fleet->machine, &nodes, why);
	case 't':
		return gce_check_pool(gce, fleet->machine, world_config()->pools, fleet->count, 1,
				      why);
	case 'L':
		return list_vms(gce, fleet, why);
	case 'C':
		return fleet_create(gce, fleet, fleet->nodes, fleet->count, why);
	case 'D':
		return fleet_delete(gce, fleet, fleet->nodes, fleet->count, why);
	case 'R':
		return fleet_remove(gce, fleet, why);
	case 'p':
		gce_probe_permissions(gce, check_trial, NULL);
		return GCE_OK;
	case 'P':
		gce_probe_calls(gce, check_trial, NULL);
		return GCE_OK;
	default:
		return gce_request_cancel(gce, "demo", ZONE, "fr", why);
	}
}

/* The first line is a letter for the call and a digit for the machine. The rest are replies. */
void fuzz_google(char *input, size_t size)
{
	static const char *const types[] = { "a3-ultragpu-8g", "h4d-standard-192",
					     "ct6e-standard-4t", "v5litepod-batch" };
	static char *const nodes[] = { "n-1", "n-2", "n-3", "n-4" };

	if (size < 3)
		return;

	const struct fleet fleet = { .booking = 0xab,
				     .machine = machine_find(types[input[1] & 3]),
				     .zone = ZONE,
				     .template = "t",
				     .runtime_version = "v2",
				     .reservation_project = "demo",
				     .reservation = "r",
				     .nodes = nodes,
				     .count = COUNT_OF(nodes) };
	struct gce *gce = gce_create(world_config());
	struct text why = { 0 };

	world.replies = input + 3;
	if (call(gce, *input, &fleet, &why) != GCE_OK)
		assert_message(&why);
	gce_destroy(gce);
}
