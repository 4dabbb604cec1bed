// SPDX-License-Identifier: GPL-3.0-or-later
/* Users and groups, by way of NSS. */
#include <grp.h>
#include <pwd.h>

#include "cluster/call.h"

#define ENTRY_SIZE 16384

struct user {
	struct passwd entry;
	char strings[ENTRY_SIZE];
};

static enum cluster_result lookup_result(int error, const void *found)
{
	if (found)
		return CLUSTER_OK;
	return !error || error == ENOENT || error == ESRCH ? CLUSTER_REFUSED : CLUSTER_UNREACHABLE;
}

static enum cluster_result find_user(uid_t uid, struct user *user)
{
	struct passwd *found = NULL;
	int error = BLOCKING(getpwuid_r(uid, &user->entry, user->strings, ENTRY_SIZE, &found));

	return lookup_result(error, found);
}

enum cluster_result cluster_user_name(uid_t uid, struct word *name)
{
	struct user user;
	enum cluster_result result = find_user(uid, &user);

	if (result == CLUSTER_OK)
		*name = word("%s", user.entry.pw_name);
	return result;
}

enum cluster_result cluster_user_id(const char *name, uid_t *uid)
{
	g_autofree char *copy = g_strdup(name);
	struct passwd *found = NULL;
	struct user user;
	int error = BLOCKING(getpwnam_r(copy, &user.entry, user.strings, ENTRY_SIZE, &found));

	if (found)
		*uid = found->pw_uid;
	return lookup_result(error, found);
}

/* A group's entry lists its members, and so has no bound on its size. */
static bool find_group(const char *name, gid_t *gid)
{
	struct group entry, *found = NULL;
	int error = ERANGE;

	for (size_t size = ENTRY_SIZE; error == ERANGE; size *= 4) {
		g_autofree char *strings = g_malloc(size);

		error = getgrnam_r(name, &entry, strings, size, &found);
	}
	if (found)
		*gid = entry.gr_gid;
	return found;
}

/* Directories often leave a group's members out of its entry, so ask for the user's groups. */
static bool is_member(const struct passwd *user, const char *group)
{
	g_autofree gid_t *groups = NULL;
	int count = 64;
	gid_t gid;

	if (!find_group(group, &gid))
		return false;
	do
		groups = g_renew(gid_t, groups, count);
	while (getgrouplist(user->pw_name, user->pw_gid, groups, &count) < 0);
	FOR_EACH(member, groups, count)
		if (*member == gid)
			return true;
	return false;
}

bool cluster_user_is_listed(uid_t uid, const char *list)
{
	g_autofree char *copy = copy_or_empty(list);
	struct user user;

	if (!*copy || find_user(uid, &user) != CLUSTER_OK)
		return false;
	FOR_EACH_ITEM(item, copy) {
		const char *name = item.word.s;

		if (name[0] == '@' ? BLOCKING(is_member(&user.entry, name + 1))
				   : same(name, user.entry.pw_name))
			return true;
	}
	return false;
}
