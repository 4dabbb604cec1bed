// SPDX-License-Identifier: GPL-3.0-or-later
/* Tokens: where they come from, when they are renewed, and that none is ever shown. */
#include "gce/probe.h"
#include "test_gce_fake.h"

#include <glib/gstdio.h>
#include <openssl/pem.h>
#include <string.h>

#define USER \
	"{\n'type':'authorized_user',\n'client_id':'me',\n'client_secret':'a&b',\n" \
	"'refresh_token':'1//refresh',\n'quota_project_id':'the-payer'\n}\n"
#define GRANT 200, "{'access_token':'granted','expires_in':3599}"

static char *key_path, *pem;

static enum gce_result call(void)
{
	return gce_request_delete(fake.gce, "demo", "us-east5-b", "fr", &fake.why);
}

static void assert_call_bears(const char *token)
{
	answer("DELETE *", DONE);
	assert_int_equal(call(), GCE_OK);
	assert_true(has_prefix(fake.headers, word("Authorization: Bearer %s", token).s));
}

static void save_key(const char *json, const char *encoding)
{
	g_autofree char *text = g_strdelimit(g_strdup(json), "'", '"');
	gsize size;
	g_autofree char *bytes = g_convert(text, -1, encoding, "UTF-8", NULL, &size, NULL);

	assert_true(g_file_set_contents(key_path, bytes, size, NULL));
	COPY(fake.config.credentials_file, key_path);
}

static void save_account(const char *universe)
{
	g_autofree char *json =
		g_strdup_printf("{'type':'service_account','client_email':'sa@demo',"
				"'universe_domain':'%s','private_key':'%s'}",
				universe, pem);

	save_key(json, "UTF-8");
}

static void assert_claims(const char *jwt, const char *expected)
{
	g_auto(GStrv) parts = g_strsplit(jwt, ".", 0);
	g_autofree char *claims = g_strconcat(parts[1], "==", NULL);
	gsize size;

	g_base64_decode_inplace(g_strdelimit(g_strdelimit(claims, "-", '+'), "_", '/'), &size);
	claims[size] = '\0';
	assert_json(claims, "", expected);
}

TEST(a_token_is_kept_and_renewed_early)
{
	assert_call_bears("secret-1");
	task_sleep(55 * MINUTE * 1000);
	assert_call_bears("secret-1");
	task_sleep(2 * MINUTE * 1000);
	assert_call_bears("secret-2");
	gce_forget_token(fake.gce);
	assert_call_bears("secret-3");
}

TEST(a_token_serves_to_its_end_if_renewal_fails)
{
	assert_call_bears("secret-1");
	fake.metadata_is_down = true;
	task_sleep(59 * MINUTE * 1000);
	assert_call_bears("secret-1");
	task_sleep(MINUTE * 1000);
	assert_int_equal(call(), GCE_BUSY);
	assert_says("no access token");
}

TEST(a_refused_token_is_replaced_once)
{
	answer("DELETE *", 401, ERROR(401, "authError"));
	assert_call_bears("secret-2");
	answer("DELETE *", 401, ERROR(401, "authError"));
	answer("DELETE *", 401, ERROR(401, "authError"));
	assert_int_equal(call(), GCE_BUSY);
}

static void call_in_task(void *begun)
{
	++*(int *)begun;
	assert_int_equal(call(), GCE_OK);
}

TEST(tasks_share_one_renewal)
{
	int begun = 0;

	fake.is_holding = true;
	for (int i = 0; i < 8; i++) {
		answer("DELETE *", DONE);
		task_start(call_in_task, &begun);
	}
	AWAIT(begun == 8);
	fake.is_holding = false;
	AWAIT(!fake.tasks);
	assert_int_equal(fake.tokens, 1);
}

TEST(a_service_accounts_claims_are_exchanged)
{
	save_account("googleapis.com");
	answer("POST https://oauth2.googleapis.com/token", GRANT);
	assert_call_bears("granted");
	assert_claims(
		strstr(fake.bodies->pdata[0], "&assertion="),
		"{'iss':'sa@demo','aud':'https://oauth2.googleapis.com/token','iat':1800000000,"
		"'exp':1800003600,'scope':'https://www.googleapis.com/auth/cloud-platform'}");
}

TEST(in_another_universe_the_claims_are_the_token)
{
	save_account("s3nsapis.fr");
	assert_int_equal(call(), GCE_BUSY);
	assert_says("is s3nsapis.fr, but calendar.conf is for googleapis.com");

	COPY(fake.config.universe, "s3nsapis.fr");
	assert_call_bears("ey");
	assert_claims(fake.headers,
		      "{'iss':'sa@demo','sub':'sa@demo','iat':1800000000,'exp':1800003600,"
		      "'scope':'https://www.googleapis.com/auth/cloud-platform'}");
}

TEST(a_users_credentials_are_found_through_the_environment)
{
	save_key(USER, "UTF-8");
	*fake.config.credentials_file = '\0';
	g_setenv("GOOGLE_APPLICATION_CREDENTIALS", key_path, true);
	answer("POST */token", GRANT);
	assert_call_bears("granted");
	assert_string_equal(fake.bodies->pdata[0],
			    "grant_type=refresh_token&client_id=me&"
			    "client_secret=a%26b&refresh_token=1%2F%2Frefresh");
	assert_non_null(strstr(fake.headers, "X-Goog-User-Project: the-payer"));
}

TEST(a_refusal_is_shown_without_the_secret)
{
	save_key(USER, "UTF-8");
	answer("POST */token", 400,
	       "{'error':'invalid_grant','error_description':'1//refresh is revoked'}");
	assert_int_equal(call(), GCE_BUSY);
	assert_says("invalid_grant: ********** is revoked");
}

TEST(a_key_file_is_read_however_it_was_saved)
{
	FOR_EACH_ITEM(encoding, "UTF-8 UTF-16LE UTF-16BE") {
		save_key(USER, encoding.word.s);
		assert_true(gce_check_credentials(&fake.config, &fake.why));
		save_key("\xef\xbb\xbf\r\n" USER "\r\n", encoding.word.s);
		assert_true(gce_check_credentials(&fake.config, &fake.why));
	}
}

TEST(a_bad_key_file_is_refused_with_its_line)
{
	static const char *const cases[][2] = {
		{ "", ":1: not a credentials file" },
		{ "{\n'type':'service_account'\n'private_key':'hush'}",
		  ":3: not a credentials file" },
		{ "{\n\n'type':'external_account'}", ":3: \"type\" must be" },
		{ "{'type':'service_account','private_key':'hush'}",
		  "\"client_email\" is missing" },
		{ "{'type':'service_account','client_email':'a',\n'private_key':'hush'}",
		  ":2: \"private_key\" is not" },
	};

	FOR_EACH(each, cases, COUNT_OF(cases)) {
		save_key((*each)[0], "UTF-8");
		assert_false(gce_check_credentials(&fake.config, &fake.why));
		assert_says(key_path);
		assert_says((*each)[1]);
		assert_null(strstr(fake.why.s, "hush"));
	}
}

TEST(a_command_prints_a_token_or_a_grant)
{
	COPY(fake.config.token_command, "printf 'plain\\r\\n'");
	assert_call_bears("plain\n");
	COPY(fake.config.token_command, "echo '{\"access_token\": \"wrapped\"}'");
	task_sleep(5 * MINUTE * 1000);
	assert_call_bears("wrapped\n");
}

TEST(a_command_that_gives_no_token_is_not_quoted)
{
	static const char *const commands[] = { "echo hush; exit 1", "echo hush; echo X-Other: 1",
						"yes hush", "true" };

	FOR_EACH(command, commands, COUNT_OF(commands)) {
		COPY(fake.config.token_command, *command);
		assert_int_equal(call(), GCE_BUSY);
		assert_says("TokenCommand");
		assert_null(strstr(fake.why.s, "hush"));
	}
}

static void note_failure(const struct gce_trial *trial, void *argument G_GNUC_UNUSED)
{
	if (trial->result != GCE_OK)
		text_add(&fake.why, "%s: %s.", trial->subject, trial->detail);
}

TEST(a_missing_permission_is_found_on_a_name_that_nothing_has)
{
#define NOBODY "/slurm-calendar-000000000000dead"
	answer("POST */calendarMode", 200,
	       "{'recommendations':[{'recommendationsPerSpec':{'spec':{}}}]}");
	answer("GET */futureReservations" NOBODY, NOT_FOUND);
	answer("GET */futureReservations?*", 200, "{}");
	answer("POST */futureReservations" NOBODY "/cancel", 403, ERROR(403, "forbidden"));
	answer("DELETE */futureReservations" NOBODY, NOT_FOUND);
	answer("GET */operations" NOBODY, NOT_FOUND);
	answer("GET */reservations" NOBODY, NOT_FOUND);
	answer("GET */instances?*", 200, "{}");
	answer("DELETE */instances" NOBODY, NOT_FOUND);
	fake.is_unordered = true;
	gce_probe_permissions(fake.gce, note_failure, NULL);
	assert_string_equal(fake.why.s,
			    "compute.futureReservations.cancel: Google answered 403: It is so; "
			    "grant roles/compute.futureReservationAdmin on project demo.");
}

static char *make_pem(void)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_RSA, NULL);
	BIO *memory = BIO_new(BIO_s_mem());
	EVP_PKEY *key = NULL;
	char text[4096] = "";

	EVP_PKEY_keygen_init(context);
	EVP_PKEY_keygen(context, &key);
	PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL);
	BIO_read(memory, text, sizeof(text) - 1);
	BIO_free(memory);
	EVP_PKEY_free(key);
	EVP_PKEY_CTX_free(context);
	return g_strescape(text, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FAKE(a_token_is_kept_and_renewed_early),
		WITH_FAKE(a_token_serves_to_its_end_if_renewal_fails),
		WITH_FAKE(a_refused_token_is_replaced_once),
		WITH_FAKE(tasks_share_one_renewal),
		WITH_FAKE(a_service_accounts_claims_are_exchanged),
		WITH_FAKE(in_another_universe_the_claims_are_the_token),
		WITH_FAKE(a_users_credentials_are_found_through_the_environment),
		WITH_FAKE(a_refusal_is_shown_without_the_secret),
		WITH_FAKE(a_key_file_is_read_however_it_was_saved),
		WITH_FAKE(a_bad_key_file_is_refused_with_its_line),
		WITH_FAKE(a_command_prints_a_token_or_a_grant),
		WITH_FAKE(a_command_that_gives_no_token_is_not_quoted),
		WITH_FAKE(a_missing_permission_is_found_on_a_name_that_nothing_has),
	};
	int failures;

	pem = make_pem();
	g_close(g_file_open_tmp(NULL, &key_path, NULL), NULL);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	g_unlink(key_path);
	return failures;
}
