// SPDX-License-Identifier: GPL-3.0-or-later
/* Slurm's reservations: those of bookings, and those that jobs are parked in. */
#include "cluster/call.h"

typedef struct cluster_reservation reservation_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reservation_t, cluster_reservation_free)

void cluster_reservation_free(struct cluster_reservation *reservation)
{
	if (!reservation)
		return;
	g_free(reservation->name);
	g_free(reservation->nodes);
	g_free(reservation->users);
	g_free(reservation->accounts);
	g_free(reservation);
}

static reservation_t *duplicate(const reservation_t *original)
{
	reservation_t *copy = g_new(reservation_t, 1);

	*copy = *original;
	copy->name = copy_or_empty(original->name);
	copy->nodes = copy_or_empty(original->nodes);
	copy->users = copy_or_empty(original->users);
	copy->accounts = copy_or_empty(original->accounts);
	return copy;
}

enum cluster_result cluster_load_reservations(GHashTable *reservations, struct text *why)
{
	g_autoptr(reserve_info_msg_t) reply = NULL;
	int error = CALL(slurm_load_reservations(0, &reply));

	if (error)
		return call_result(error, why, "read Slurm's reservations");
	FOR_EACH(info, reply->reservation_array, reply->record_count) {
		reservation_t *reservation = duplicate(&(reservation_t){
			.name = info->name,
			.nodes = info->node_list,
			.users = info->users,
			.accounts = info->accounts,
			.start = info->start_time,
			.end = info->end_time,
			.overlaps = info->flags & RESERVE_FLAG_OVERLAP,
		});

		g_hash_table_replace(reservations, reservation->name, reservation);
	}
	return CLUSTER_OK;
}

static int send_creation(resv_desc_msg_t *creation)
{
	char *name = slurm_create_reservation(creation);
	int result = name ? SLURM_SUCCESS : SLURM_ERROR;

	free_reservation_name(name);
	return result;
}

enum cluster_result cluster_create_reservation(const struct cluster_reservation *wanted,
					       struct text *why)
{
	g_autoptr(reservation_t) own = duplicate(wanted);
	resv_desc_msg_t creation;

	slurm_init_resv_desc_msg(&creation);
	creation.name = own->name;
	creation.node_list = own->nodes;
	creation.users = *own->users ? own->users : NULL;
	creation.accounts = *own->accounts ? own->accounts : NULL;
	creation.start_time = later(own->start, clock_now());
	creation.end_time = own->end;
	creation.flags =
		own->overlaps ? RESERVE_FLAG_OVERLAP : RESERVE_FLAG_STATIC | RESERVE_FLAG_IGN_JOBS;
	return call_result(CALL(send_creation(&creation)), why, "create the reservation %s",
			   own->name);
}

static bool same_nodes(const char *a, const char *b)
{
	hostlist_ref hosts = slurm_hostlist_create(a);
	g_auto(GStrv) names = cluster_expand(b);
	bool is_same = hosts && names && slurm_hostlist_count(hosts) == (int)g_strv_length(names);

	for (char **name = names; is_same && *name; name++)
		is_same = slurm_hostlist_find(hosts, *name) >= 0;
	if (hosts)
		slurm_hostlist_destroy(hosts);
	return is_same;
}

/* No update takes OVERLAP away, and one that denies a user only edits a list that is there. */
static bool needs_replacing(const reservation_t *found, const reservation_t *wanted)
{
	return found->overlaps != wanted->overlaps ||
	       (wanted->users[0] == '-' && *found->users && !same(found->users, wanted->users));
}

enum cluster_result cluster_update_reservation(const struct cluster_reservation *found,
					       const struct cluster_reservation *wanted,
					       struct text *why)
{
	g_autoptr(reservation_t) own = duplicate(wanted);
	time_t now = clock_now();
	bool moves = found->start > now && found->start != own->start;
	resv_desc_msg_t update;

	if (needs_replacing(found, own)) {
		enum cluster_result result = cluster_delete_reservation(own->name, why);

		return result == CLUSTER_OK ? cluster_create_reservation(own, why) : result;
	}
	slurm_init_resv_desc_msg(&update);
	update.name = own->name;
	update.node_list = same_nodes(found->nodes, own->nodes) ? NULL : own->nodes;
	update.users = same(found->users, own->users) ? NULL : own->users;
	update.accounts = same(found->accounts, own->accounts) ? NULL : own->accounts;
	if (!update.node_list && !update.users && !update.accounts && !moves &&
	    found->end == own->end)
		return CLUSTER_OK;
	if (moves)
		update.start_time = later(own->start, now);
	update.end_time = own->end;
	return call_result(CALL(slurm_update_reservation(&update)), why,
			   "update the reservation %s", own->name);
}

enum cluster_result cluster_delete_reservation(const char *name, struct text *why)
{
	g_autofree char *copy = g_strdup(name);
	reservation_name_msg_t deletion = { .name = copy };
	int error = CALL(slurm_delete_reservation(&deletion));

	return call_result(error == ESLURM_RESERVATION_INVALID ? 0 : error, why,
			   "delete the reservation %s", copy);
}
