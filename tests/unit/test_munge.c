// SPDX-License-Identifier: GPL-3.0-or-later
#include "test_munge.h"

#include <glib.h>
#include <munge.h>
#include <string.h>

struct munged munged;

munge_err_t munge_encode(char **credential, munge_ctx_t context G_GNUC_UNUSED, const void *payload,
			 int length)
{
	*credential = g_strdelimit(strndup(payload, length), "\n", '\t');
	g_strlcpy(munged.sealed, *credential, sizeof(munged.sealed));
	return EMUNGE_SUCCESS;
}

munge_err_t munge_decode(const char *credential, munge_ctx_t context G_GNUC_UNUSED, void **payload,
			 int *length, uid_t *uid, gid_t *gid G_GNUC_UNUSED)
{
	*length = (int)strlen(credential);
	*payload = *length ? g_strdelimit(strdup(credential), "\t", '\n') : NULL;
	*uid = munged.sender;
	return *credential == '?' ? EMUNGE_CRED_REPLAYED : EMUNGE_SUCCESS;
}
