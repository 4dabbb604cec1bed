// SPDX-License-Identifier: GPL-3.0-or-later
/*
 * A TPU slice of several hosts is a managed group, made from a copy of the site's template and a
 * policy that gives the topology. All three bear the booking's cloud name, so whatever a crash
 * leaves can be found. The policy and the copy are made before the group and removed after it.
 */
#include "gce/kinds.h"

#include "core/booking.h"

#define STEP_PATIENCE (2 * MINUTE)

enum part {
	GROUP,
	POLICY,
	TEMPLATE,
	PARTS
};

struct slice {
	struct gce *gce;
	const struct fleet *fleet;
	struct word name, region;
	char project[NAME_SIZE];
};

static const char *const part_names[PARTS] = { "managed group", "workload policy", "template" };

static struct slice slice_of(struct gce *gce, const struct fleet *fleet)
{
	struct slice slice = { .gce = gce,
			       .fleet = fleet,
			       .name = booking_cloud_name(fleet->booking),
			       .region = zone_region(fleet->zone) };

	COPY(slice.project, gce->config->project);
	return slice;
}

/* Below the project. */
static struct word collection(const struct slice *slice, enum part part)
{
	if (part == GROUP)
		return word("zones/%s/instanceGroupManagers", slice->fleet->zone);
	if (part == POLICY)
		return word("regions/%s/resourcePolicies", slice->region.s);
	return word("global/instanceTemplates");
}

/* That of the part's collection if "name" is "". */
static char *url_of(const struct slice *slice, enum part part, const char *name)
{
	g_autofree char *project = COMPUTE_URL(slice->gce, "%s", slice->project);

	return g_strdup_printf("%s/%s%s%s", project, collection(slice, part).s, *name ? "/" : "",
			       name);
}

static void set_link(json_object *body, const char *path, const struct slice *slice, enum part part)
{
	g_autofree char *link = g_strdup_printf("projects/%s/%s/%s", slice->project,
						collection(slice, part).s, slice->name.s);

	jpath_set_text(body, path, link);
}

static enum gce_result insert(const struct slice *slice, enum part part, json_object *body,
			      struct text *why)
{
	g_autofree char *url = url_of(slice, part, "");
	struct call call = { .method = "POST", .url = url };

	jpath_set_text(body, "name", slice->name.s);
	call.body = jpath_print(body);
	return gce_while(ok_if(GCE_EXISTS, gce_operate(slice->gce, &call, STEP_PATIENCE, why)), why,
			 "creating the slice's %s", part_names[part]);
}

/* GCE_ABSENT if there was none. */
static enum gce_result discard(const struct slice *slice, enum part part, time_t patience,
			       struct text *why)
{
	g_autofree char *url = url_of(slice, part, slice->name.s);
	struct call call = { .method = "DELETE", .url = url };

	return gce_while(gce_operate(slice->gce, &call, patience, why), why,
			 "deleting the slice's %s", part_names[part]);
}

static enum gce_result get(const struct slice *slice, enum part part, json_object **resource,
			   struct text *why)
{
	g_autofree char *url = url_of(slice, part, slice->name.s);
	enum gce_result result = gce_get(slice->gce, url, resource, why);

	if (result == GCE_OK && !jpath_is(*resource, "name", slice->name.s))
		result = gce_unreadable(why, "it by name");
	return gce_while(result, why, "reading the slice's %s", part_names[part]);
}

/*
 * Keeps a part that was made from the same body, so that every try gets further than the last.
 * Its description tells, since Google does not echo bodies. A site may mend its template.
 */
static enum gce_result ensure(const struct slice *slice, enum part part, json_object *body,
			      struct text *why)
{
	g_autofree char *digest =
		g_compute_checksum_for_string(G_CHECKSUM_SHA256, jpath_print(body), -1);
	g_autoptr(json_object) existing = NULL;
	enum gce_result result = get(slice, part, &existing, why);

	if (result == GCE_OK && jpath_is(existing, "description", digest))
		return GCE_OK;
	if (result == GCE_OK)
		result = discard(slice, part, STEP_PATIENCE, why);
	jpath_set_text(body, "description", digest);
	return ok_if(GCE_ABSENT, result) == GCE_OK ? insert(slice, part, body, why) : result;
}

static enum gce_result make_template(const struct slice *slice, struct text *why)
{
	g_autoptr(json_object) body = json_object_new_object();
	json_object *properties = NULL;
	enum gce_result result = template_get(slice->gce, slice->fleet->template, &properties, why);

	if (result != GCE_OK)
		return result;
	instances_bind(jpath_set(body, "properties", properties), slice->fleet);
	return ensure(slice, TEMPLATE, body, why);
}

static enum gce_result make_policy(const struct slice *slice, struct text *why)
{
	g_autoptr(json_object) body = json_object_new_object();

	jpath_set_text(body, "workloadPolicy.type", "HIGH_THROUGHPUT");
	jpath_set_text(body, "workloadPolicy.acceleratorTopology",
		       machine_topology(slice->fleet->machine, slice->fleet->count).s);
	return ensure(slice, POLICY, body, why);
}

/* It starts empty, which is the only way to choose the names of its VMs. */
static enum gce_result make_group(const struct slice *slice, struct text *why)
{
	g_autoptr(json_object) body = json_object_new_object();

	set_link(body, "instanceTemplate", slice, TEMPLATE);
	set_link(body, "resourcePolicies.workloadPolicy", slice, POLICY);
	jpath_set(body, "targetSize", json_object_new_int(0));
	jpath_set_text(body, "targetSizePolicy.mode", "BULK");
	jpath_set_text(body, "instanceLifecyclePolicy.defaultActionOnFailure", "DO_NOTHING");
	return insert(slice, GROUP, body, why);
}

static enum gce_result make_hosts(const struct slice *slice, struct text *why)
{
	g_autofree char *url = url_of(slice, GROUP, word("%s/createInstances", slice->name.s).s);
	g_autoptr(json_object) body = json_object_new_object();
	struct call call = { .method = "POST", .url = url };

	FOR_EACH(node, slice->fleet->nodes, slice->fleet->count)
		jpath_set_text(jpath_append(body, "instances", json_object_new_object()), "name",
			       *node);
	call.body = jpath_print(body);
	return gce_while(gce_operate(slice->gce, &call, CREATE_PATIENCE, why), why,
			 "creating the slice's hosts");
}

static enum gce_result build(const struct slice *slice, struct text *why)
{
	enum gce_result result = make_template(slice, why);

	if (result == GCE_OK)
		result = make_policy(slice, why);
	if (result == GCE_OK)
		result = make_group(slice, why);
	return result == GCE_OK ? make_hosts(slice, why) : result;
}

/* A group waits for capacity where other calls fail. */
static enum gce_result report_waiting(json_object *bulk, struct text *why)
{
	fail(why, "the slice's managed group is waiting for its hosts");
	FOR_EACH_JSON(error, bulk, "lastProgressCheck.error.errors")
		text_add(why, ": %s", shown(jpath_text(error, "message")).s);
	return GCE_BUSY;
}

/* A group takes VMs only while it is empty, so one that has only some is replaced. */
static enum gce_result mend(const struct slice *slice, json_object *group, struct text *why)
{
	json_object *bulk = jpath_get(group, "status.bulkInstanceOperation");
	g_autoptr(GArray) vms = g_array_new(false, false, sizeof(struct vm));
	enum gce_result result = instances_list(slice->gce, slice->fleet, vms, why);

	if (result != GCE_OK || (int)vms->len == slice->fleet->count)
		return result;
	if (jpath_flag(bulk, "inProgress") || jpath_count(group, "currentActions.creating") > 0)
		return report_waiting(bulk, why);
	if (!vms->len && jpath_count(group, "targetSize") == 0)
		return make_hosts(slice, why);
	result = ok_if(GCE_ABSENT, discard(slice, GROUP, CREATE_PATIENCE, why));
	return result == GCE_OK ? build(slice, why) : result;
}

static enum gce_result create(struct gce *gce, const struct fleet *fleet, char *const *names,
			      int count, struct text *why)
{
	struct slice slice = slice_of(gce, fleet);
	g_autoptr(json_object) group = NULL;
	enum gce_result result = get(&slice, GROUP, &group, why);

	(void)names, (void)count;
	if (result == GCE_ABSENT)
		return build(&slice, why);
	return result == GCE_OK ? mend(&slice, group, why) : result;
}

/* GCE_ABSENT once the group is gone. It is not asked twice, which Google would refuse. */
static enum gce_result dissolve(const struct slice *slice, struct text *why)
{
	g_autoptr(json_object) group = NULL;
	enum gce_result result = get(slice, GROUP, &group, why);

	if (result != GCE_OK || jpath_count(group, "currentActions.deleting") > 0)
		return result;
	return discard(slice, GROUP, 0, why);
}

static enum gce_result delete_hosts(struct gce *gce, const struct fleet *fleet, char *const *names,
				    int count, struct text *why)
{
	struct slice slice = slice_of(gce, fleet);
	enum gce_result result = dissolve(&slice, why);

	/* Hosts can outlive the group if someone has taken them out of it. */
	return result == GCE_ABSENT ? plain_fleet.delete(gce, fleet, names, count, why) : result;
}

static enum gce_result remove_all(struct gce *gce, const struct fleet *fleet, struct text *why)
{
	struct slice slice = slice_of(gce, fleet);
	enum gce_result result = dissolve(&slice, why);

	if (result == GCE_OK) {
		fail(why, "the slice's managed group is being deleted");
		return GCE_BUSY;
	}
	if (result == GCE_ABSENT)
		result = instances_remove(gce, fleet, why);
	for (enum part part = POLICY; part < PARTS && result == GCE_OK; part++)
		result = ok_if(GCE_ABSENT, discard(&slice, part, STEP_PATIENCE, why));
	return result;
}

const struct fleet_kind slice_fleet = { instances_list, create, delete_hosts, remove_all };
