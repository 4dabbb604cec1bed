/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What all methods share: lists, masks, operations, faults and credentials. */
#include "test_emulator.h"

#include <openssl/pem.h>
#include <string.h>

#define LIST ZONE "futureReservations"
#define ALL "aggregated/futureReservations"
#define SCOPE "'scope':'https://www.googleapis.com/auth/cloud-platform'"
#define AUDIENCE "'aud':'https://oauth2.googleapis.com/token'"

static void buy_many(int count)
{
	for (int i = 0; i < count; i++) {
		g_autofree char *patch = g_strdup_printf(
			"{'name':'f%04d','reservationName':'r%d','description':'%s'}", i, i,
			i % 2 ? "odd one" : "even");

		assert_int_equal(buy(patch), 200);
	}
}

/* -1 if the filter is refused. */
static int count_matches(const char *filter)
{
	g_autofree char *escaped = g_uri_escape_string(filter, NULL, FALSE);
	g_autofree char *path = g_strconcat(LIST "?filter=", escaped, NULL);

	return get(path) == 200 ? (int)doc_length(world.reply, "items") : -1;
}

TEST(filters_compare_or_match_but_not_both)
{
	static const struct {
		const char *filter;
		int count;
	} cases[] = {
		{ "description=even", 3 },
		{ "description = \"odd one\"", 2 },
		{ "description:*", 5 },
		{ "labels.none:*", 0 },
		{ "name != f0000 AND name <= f0002", 2 },
		{ "(name > f0002) (description = even)", 1 },
		{ "description=even AND name=f0000 OR name=f0001", 1 },
		{ "name eq f000(1|2)", 2 },
		{ "name eq f000", 0 },
		{ "(name ne '.*1') (description eq \"odd.*\")", 1 },
		{ "(name eq f.*) (description = even)", -1 },
		{ "name eq [", -1 },
		{ "(name = a", -1 },
		{ "name = \"a", -1 },
		{ "name", -1 },
	};

	buy_many(5);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		if (count_matches(cases[i].filter) != cases[i].count)
			fail_msg("%s: %s", cases[i].filter, world.response.body);
}

TEST(pages_cover_a_long_list_once)
{
	g_autofree char *token = g_strdup("");
	size_t seen = 0, pages = 0;

	buy_many(1001);
	for (; strcmp(token, "absent") != 0; pages++) {
		g_autofree char *path = g_strconcat(LIST "?pageToken=", token, NULL);
		g_autofree char *first = g_strdup_printf("f%04zu", seen);

		assert_string_equal(field_of(path, "items.0.name"), first);
		seen += doc_length(world.reply, "items");
		g_free(token);
		token = g_strdup(field("nextPageToken"));
	}
	assert_int_equal(seen, 1001);
	assert_int_equal(pages, 3);
	assert_int_equal(get(LIST "?maxResults=501"), 400);
	assert_int_equal(get(LIST "?pageToken=ffffff"), 400);
	fault("switch page-size 2");
	assert_string_equal(field_of(LIST "?orderBy=creationTimestamp+desc", "items.1.name"),
			    "f0999");
	assert_length("items", 2);
}

TEST(a_mask_keeps_only_what_it_names)
{
	buy_many(2);
	get(ALL "?maxResults=1&fields=items.zones.futureReservations(name,timeWindow/endTime)");
	assert_string_equal(doc_print(doc_get(world.reply, "items.zones/us-central1-a")),
			    "{\"futureReservations\":[{\"name\":\"f0000\","
			    "\"timeWindow\":{\"endTime\":\"2027-01-13T00:00:00Z\"}}]}");
	assert_field("nextPageToken", "absent");
	assert_int_equal(get(ALL "?fields=items(name"), 400);
}

TEST(an_unreachable_zone_is_missing_from_lists_only)
{
	buy(NULL);
	assert_string_equal(field_of(ALL, "items.zones/us-east4-a.warning.code"),
			    "NO_RESULTS_ON_PAGE");
	fault("switch unreachable-zone us-central1-a");
	assert_int_equal(get(ALL), 503);
	assert_int_equal(get(LIST), 503);
	assert_string_equal(field_of(ALL "?returnPartialSuccess=True", "unreachables.0"),
			    "zones/us-central1-a");
	assert_field("items.zones/us-central1-a.futureReservations", "absent");
	assert_int_equal(get(FUTURE), 200);
	fault("switch unreachable-zone default");
	assert_int_equal(get(ALL), 200);
}

TEST(operations_block_a_wait_and_expire)
{
	fault("switch operations-kept 1h");
	buy(NULL);

	g_autofree char *path = g_strconcat(strstr(field("selfLink"), "/compute/"), "/wait", NULL);
	struct emulator_request wait = { .method = "POST", .target = path };
	assert_true(emulator_would_block(world.emu, world.now_ms, &wait));
	pass_until(emulator_next_event_ms(world.emu));
	assert_false(emulator_would_block(world.emu, world.now_ms, &wait));
	call("POST", path, NULL);
	assert_field("status", "DONE");
	pass(HOUR);
	assert_int_equal(call("POST", path, NULL), 404);
}

TEST(a_batch_answers_each_part)
{
	buy(NULL);
	call("POST", "/batch/compute/v1",
	     "--b\nContent-ID: <1>\n\n"
	     "GET /compute/v1/projects/demo-project/" FUTURE "?fields=name HTTP/1.1\nA: b\n\n\n"
	     "--b\nContent-ID: <2>\n\n"
	     "GET /compute/v1/projects/demo-project/" RESERVATION " HTTP/1.1\n\n\n--b--\n");
	assert_true(g_pattern_match_simple(
		"*<response-1>* 200 *{\"name\":\"fr\"}*<response-2>* 404 *", world.response.body));
	assert_int_equal(call("POST", "/batch/compute/v1", "--b\nnonsense\n--b--"), 400);
}

TEST(replies_can_carry_numbers_and_novelties)
{
	fault("switch project-numbers on");
	fault("switch new-fields on");
	fault("switch new-enums on");
	fault("switch sparse-replies on");
	buy("{'description':'projects/demo-project/x'}");
	assert_string_equal(finish(), "");
	pass(MINUTE);
	assert_status("AWAITING_PLACEMENT");
	assert_field(
		"zone",
		"https://www.googleapis.com/compute/v1/projects/314159265358/zones/us-central1-a");
	assert_field("description", "projects/demo-project/x");
	assert_field("reservationMode", "absent");
	assert_non_null(doc_get(world.reply, "resourceMetadata"));
}

TEST(a_mishap_comes_before_or_after_the_effect)
{
	static const struct {
		const char *name;
		int status;
		enum emulator_delivery delivery;
		bool bought;
	} cases[] = {
		{ "rate-limit", 403, EMULATOR_DELIVER, false },
		{ "too-many-requests", 429, EMULATOR_DELIVER, false },
		{ "error-before", 503, EMULATOR_DELIVER, false },
		{ "error-after", 500, EMULATOR_DELIVER, true },
		{ "lose-reply", 200, EMULATOR_DROP, true },
		{ "hang", 200, EMULATOR_HANG, true },
		{ "truncated", 200, EMULATOR_TRUNCATE, true },
		{ "malformed", 200, EMULATOR_DELIVER, true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *line = g_strconcat(cases[i].name, " *.insert", NULL);

		world_restart(NULL, 1);
		fault(line);
		assert_int_equal(get(FUTURE), 404);
		assert_int_equal(buy(NULL), cases[i].status);
		assert_int_equal(world.response.delivery, cases[i].delivery);
		assert_int_equal(!world.reply, !strcmp(cases[i].name, "malformed"));
		assert_int_equal(buy(NULL), cases[i].bought ? 409 : 200);
	}
}

TEST(a_delayed_call_buys_after_a_get_found_nothing)
{
	fault("delay-call 1m futureReservations.insert");
	buy(NULL);
	assert_int_equal(world.response.delivery, EMULATOR_DROP);
	assert_int_equal(get(FUTURE), 404);
	pass(MINUTE);
	assert_int_equal(get(FUTURE), 200);
	assert_string_equal(field_of("/sim/ledger", "calls"), "3");
}

TEST(outages_end_and_denials_name_the_permission)
{
	fault("outage 3h");
	assert_int_equal(get(LIST), 503);
	pass(3 * HOUR);
	fault("deny compute.reservations.create");
	assert_int_equal(get(LIST), 200);
	assert_int_equal(buy(NULL), 403);
	assert_non_null(strstr(field("error.message"), "compute.reservations.create"));
	assert_string_equal(field_of("/sim/ledger", "calls"), "3");
}

TEST(bad_faults_are_refused)
{
	static const char *const lines[] = {
		"",
		"nonsense",
		"assured",
		"assured -1",
		"clear now",
		"no-capacity mars",
		"kill-vm nobody",
		"late-provisioning 5",
		"quota AIR 1",
		"switch refusal x",
		"switch x on",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		assert_int_equal(call("POST", "/sim/fault", lines[i]), 400);
	assert_int_equal(call("POST", "/sim/fault", "no-capacity us-east4-a 2d\n"), 200);
}

static char *first_reply(uint32_t seed)
{
	world_restart(NULL, seed);
	buy(NULL);
	return g_strdup(world.response.body);
}

TEST(a_seed_decides_everything)
{
	g_autofree char *first = first_reply(7);
	g_autofree char *again = first_reply(7);
	g_autofree char *other = first_reply(8);

	assert_string_equal(first, again);
	assert_string_not_equal(first, other);
}

static int get_with(const char *token, const char *path)
{
	g_autofree char *header = g_strconcat("Bearer ", token, NULL);

	world.authorization = header;
	get(path);
	world.authorization = NULL;
	return world.response.status;
}

TEST(metadata_tokens_last_an_hour)
{
	const char *path = "/computeMetadata/v1/instance/service-accounts/default/token";

	assert_int_equal(get(path), 403);
	world.metadata_flavor = "Google";

	g_autofree char *first = g_strdup(field_of(path, "access_token"));
	assert_int_equal(get_with(first, LIST), 200);
	pass(HOUR);
	assert_int_equal(get_with(first, LIST), 401);

	g_autofree char *second = g_strdup(field_of(path, "access_token"));
	fault("expire-tokens");
	assert_int_equal(get_with(second, LIST), 401);
	assert_int_equal(get(LIST), 401);
	fault("token-outage");
	assert_int_equal(get(path), 503);
}

static void append_base64url(GString *text, const void *bytes, size_t length)
{
	g_autofree char *encoded = g_base64_encode(bytes, length);

	g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_');
	g_string_append_len(text, encoded, strcspn(encoded, "="));
}

/* A JWT from a@test with these further claims, under the key of the signer. */
static char *sign(const char *signer, const char *claims)
{
	const char *header = "{\"alg\":\"RS256\"}";
	g_autofree char *path = g_strconcat("/sim/key?email=", signer, NULL);
	g_autofree char *payload =
		g_strdup_printf("{'iss':'a@test','iat':%" PRId64 ",'exp':%" PRId64 ",%s}",
				EPOCH_MS / SECOND, (EPOCH_MS + HOUR) / SECOND, claims);
	BIO *pem = BIO_new_mem_buf(field_of(path, "private_key"), -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, NULL);
	EVP_MD_CTX *digest = EVP_MD_CTX_new();
	GString *jwt = g_string_new("");
	unsigned char signature[256];
	size_t length = sizeof(signature);

	append_base64url(jwt, header, strlen(header));
	g_string_append_c(jwt, '.');
	append_base64url(jwt, g_strdelimit(payload, "'", '"'), strlen(payload));
	assert_true(EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, key));
	assert_true(
		EVP_DigestSign(digest, signature, &length, (unsigned char *)jwt->str, jwt->len));
	g_string_append_c(jwt, '.');
	append_base64url(jwt, signature, length);
	EVP_MD_CTX_free(digest);
	EVP_PKEY_free(key);
	BIO_free(pem);
	return g_string_free(jwt, FALSE);
}

static int exchange(const char *signer, const char *claims)
{
	g_autofree char *jwt = sign(signer, claims);
	g_autofree char *form = g_strconcat(
		"grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=", jwt,
		NULL);

	return call("POST", "/token", form);
}

TEST(a_key_buys_a_token_only_with_a_sound_jwt)
{
	assert_int_equal(exchange("a@test", SCOPE "," AUDIENCE), 200);
	assert_int_equal(get_with(field("access_token"), LIST), 200);
	assert_int_equal(exchange("b@test", SCOPE "," AUDIENCE), 400);
	assert_field("error", "invalid_grant");
	assert_int_equal(exchange("a@test", SCOPE), 400);
	assert_int_equal(exchange("a@test", AUDIENCE), 400);
	pass(HOUR);
	assert_int_equal(exchange("a@test", SCOPE "," AUDIENCE), 400);
}

TEST(another_universe_takes_self_signed_jwts_only)
{
	const char *path = "/compute/v1/projects/s3ns%3Ademo/zones/u-france-east1-a";

	world_restart("s3ns:demo", 1);

	g_autofree char *jwt = sign("a@test", SCOPE ",'sub':'a@test'");
	assert_field("universe_domain", "s3nsapis.fr");

	g_autofree char *addressed = sign("a@test", SCOPE ",'sub':'a@test'," AUDIENCE);
	assert_int_equal(get_with(jwt, path), 200);
	assert_int_equal(get_with(addressed, path), 401);
	assert_int_equal(exchange("a@test", SCOPE "," AUDIENCE), 400);
	pass(SECOND);
	fault("expire-tokens");
	assert_int_equal(get_with(jwt, path), 401);
}

TEST(a_refresh_token_must_be_encoded)
{
	g_autoptr(GString) form = g_string_new("grant_type=refresh_token");
	g_autoptr(GString) raw = g_string_new(form->str);

	get("/sim/refresh-token");
	json_object_object_foreach(world.reply, key, value) {
		g_string_append_printf(raw, "&%s=%s", key, json_object_get_string(value));
		g_string_append_printf(form, "&%s=", key);
		g_string_append_uri_escaped(form, json_object_get_string(value), NULL, FALSE);
	}
	assert_int_equal(call("POST", "/token", raw->str), 400);
	assert_int_equal(call("POST", "/token", form->str), 200);
	assert_int_equal(get_with(field("access_token"), LIST), 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(filters_compare_or_match_but_not_both),
		CASE(pages_cover_a_long_list_once),
		CASE(a_mask_keeps_only_what_it_names),
		CASE(an_unreachable_zone_is_missing_from_lists_only),
		CASE(operations_block_a_wait_and_expire),
		CASE(a_batch_answers_each_part),
		CASE(replies_can_carry_numbers_and_novelties),
		CASE(a_mishap_comes_before_or_after_the_effect),
		CASE(a_delayed_call_buys_after_a_get_found_nothing),
		CASE(outages_end_and_denials_name_the_permission),
		CASE(bad_faults_are_refused),
		CASE(a_seed_decides_everything),
		CASE(metadata_tokens_last_an_hour),
		CASE(a_key_buys_a_token_only_with_a_sound_jwt),
		CASE(another_universe_takes_self_signed_jwts_only),
		CASE(a_refresh_token_must_be_encoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
