// SPDX-License-Identifier: GPL-3.0-or-later
/* The access token in use. One task renews it, early, and the others share the outcome. */
#include "gce/client.h"

#include "core/task.h"

#define RENEW_EARLY ((time_t)225) /* as Google's own libraries do */

static bool lasts(const struct token_cache *cache, time_t margin)
{
	time_t age = clock_now() - cache->fetched;

	return *cache->token.value && age >= 0 && age + margin < cache->token.lifetime;
}

static void fetch(struct gce *gce)
{
	struct token_cache *cache = &gce->cache;
	struct text why = { 0 };
	struct token token;
	unsigned reloads;
	time_t asked;
	bool fetched;

	cache->is_fetching = true;
	do {
		reloads = cache->reloads;
		asked = clock_now();
		fetched = credentials_fetch(gce->config, &token, &why);
	} while (reloads != cache->reloads);
	if (fetched) {
		cache->token = token;
		cache->fetched = asked;
	}
	fail(&cache->failure, "no access token: %s", fetched ? "the new one is void" : why.s);
	cache->is_fetching = false;
	cache->fetches++;
	task_notify();
}

bool token_get(struct gce *gce, struct token *token, struct text *why)
{
	struct token_cache *cache = &gce->cache;
	unsigned fetches = cache->fetches;

	if (!cache->is_fetching && !lasts(cache, earlier(RENEW_EARLY, cache->token.lifetime / 2)))
		fetch(gce);
	while (fetches == cache->fetches && !lasts(cache, 0) && cache->is_fetching)
		task_wait(clock_ms() + 1000);
	if (!lasts(cache, 0))
		return fail(why, "%s", cache->failure.s);
	*token = cache->token;
	return true;
}

void token_reject(struct gce *gce, const struct token *token)
{
	if (same(gce->cache.token.value, token->value))
		*gce->cache.token.value = '\0';
}

void gce_forget_token(struct gce *gce)
{
	*gce->cache.token.value = '\0';
	gce->cache.reloads++;
}
