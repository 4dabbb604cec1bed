// SPDX-License-Identifier: GPL-3.0-or-later
/* Credentials files, in whatever encoding an editor or a shell left them, and signing with them. */
#include "gce/credentials.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <string.h>
#include <sys/stat.h>

#define FILE_LIMIT (256 * 1024)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

struct keyfile {
	const char *path;
	const char *text;
	json_object *key;
};

/* JSON begins with ASCII, so the zero bytes tell UTF-16 even without a byte order mark. */
static const char *encoding_of(const char *bytes, size_t size)
{
	if (size < 2)
		return "UTF-8";
	if (!memcmp(bytes, "\xff\xfe", 2) || (bytes[0] && !bytes[1]))
		return "UTF-16LE";
	if (!memcmp(bytes, "\xfe\xff", 2) || (!bytes[0] && bytes[1]))
		return "UTF-16BE";
	return "UTF-8";
}

static char *read_bytes(const char *path, gsize *size, struct text *why)
{
	g_autoptr(GError) error = NULL;
	struct stat status;
	char *bytes = NULL;

	if (stat(path, &status))
		fail(why, "%s: %s", path, strerror(errno));
	else if (!S_ISREG(status.st_mode) || status.st_size > FILE_LIMIT)
		fail(why, "%s: not a credentials file, which is a small JSON file", path);
	else if (!g_file_get_contents(path, &bytes, size, &error))
		fail(why, "%s: %s", path, error->message);
	return bytes;
}

static char *read_text(const char *path, gsize *size, struct text *why)
{
	g_autofree char *bytes = read_bytes(path, size, why);
	const char *encoding;
	char *text;

	if (!bytes)
		return NULL;
	encoding = encoding_of(bytes, *size);
	if (same(encoding, "UTF-8"))
		text = g_steal_pointer(&bytes);
	else
		text = g_convert(bytes, *size, "UTF-8", encoding, NULL, size, NULL);
	if (!text)
		fail(why, "%s:1: it begins as %s but is not; save it as UTF-8", path, encoding);
	else if (has_prefix(text, "\xef\xbb\xbf"))
		memset(text, ' ', 3);
	return text;
}

static bool fault(const struct keyfile *file, const char *field, const char *cause,
		  struct text *why)
{
	const char *place = strstr(file->text, word("\"%s\"", field).s);
	int line = 1;

	for (const char *byte = file->text; place && byte < place; byte++)
		line += *byte == '\n';
	return fail(why, "%s:%d: \"%s\" %s", file->path, line, field, cause);
}

static bool require(const struct keyfile *file, const char *fields, struct text *why)
{
	FOR_EACH_ITEM(field, fields)
		if (jpath_is(file->key, field.word.s, ""))
			return fault(file, field.word.s, "is missing or empty", why);
	return true;
}

static EVP_PKEY *private_key(json_object *key)
{
	g_autoptr(BIO) pem = BIO_new_mem_buf(jpath_text(key, "private_key"), -1);
	/* The empty passphrase keeps OpenSSL from asking the terminal for one. */
	EVP_PKEY *secret = PEM_read_bio_PrivateKey(pem, NULL, NULL, "");

	ERR_clear_error();
	if (secret && EVP_PKEY_base_id(secret) != EVP_PKEY_RSA)
		g_clear_pointer(&secret, EVP_PKEY_free);
	return secret;
}

static bool check_account(const struct keyfile *file, struct text *why)
{
	g_autoptr(EVP_PKEY) secret = private_key(file->key);

	return require(file, "client_email private_key", why) &&
	       (secret || fault(file, "private_key",
				"is not an unencrypted RSA key in PEM form; get a new key", why));
}

static bool check_user(const struct keyfile *file, struct text *why)
{
	const char *project = jpath_text(file->key, "quota_project_id");

	if (!same(keyfile_universe(file->key), DEFAULT_UNIVERSE))
		return fault(file, "type", "authorized_user works only in " DEFAULT_UNIVERSE, why);
	if (*project && !project_is_valid(project))
		return fault(file, "quota_project_id", "is not a project's ID", why);
	return require(file, "client_id client_secret refresh_token", why);
}

static bool check(const struct keyfile *file, const char *universe, struct text *why)
{
	if (!same(keyfile_universe(file->key), universe)) {
		fault(file, "universe_domain", "is", why);
		text_add(why, " %s, but calendar.conf is for %s",
			 shown(keyfile_universe(file->key)).s, universe);
		return false;
	}
	if (jpath_is(file->key, "type", "service_account"))
		return check_account(file, why);
	if (jpath_is(file->key, "type", "authorized_user"))
		return check_user(file, why);
	return fault(file, "type",
		     "must be service_account or authorized_user; for others set TokenCommand",
		     why);
}

json_object *keyfile_load(const char *path, const char *universe, struct text *why)
{
	gsize size = 0;
	g_autofree char *text = read_text(path, &size, why);
	struct keyfile file = { .path = path, .text = text };
	const char *cause;
	int line;

	if (!text)
		return NULL;
	file.key = jpath_parse(text, size, &cause, &line);
	if (!file.key)
		fail(why, "%s:%d: not a credentials file in JSON: %s", path, line, cause);
	else if (!check(&file, universe, why))
		json_object_put(g_steal_pointer(&file.key));
	return file.key;
}

static const char *text_or(json_object *key, const char *field, const char *otherwise)
{
	return jpath_is(key, field, "") ? otherwise : jpath_text(key, field);
}

const char *keyfile_universe(json_object *key)
{
	return text_or(key, "universe_domain", DEFAULT_UNIVERSE);
}

const char *keyfile_token_uri(json_object *key)
{
	return text_or(key, "token_uri", GOOGLE_TOKEN_URI);
}

static void append_base64url(GString *jwt, const void *bytes, size_t size)
{
	g_autofree char *text = g_base64_encode(bytes, size);

	g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
	g_string_append_len(jwt, text, strcspn(text, "="));
}

static void append_part(GString *jwt, json_object *part)
{
	const char *text = jpath_print(part);

	append_base64url(jwt, text, strlen(text));
	g_string_append_c(jwt, '.');
}

char *keyfile_sign(json_object *key, json_object *claims)
{
	g_autoptr(json_object) header = json_object_new_object();
	g_autoptr(EVP_MD_CTX) digest = EVP_MD_CTX_new();
	g_autoptr(EVP_PKEY) secret = private_key(key);
	unsigned char signature[OPENSSL_RSA_MAX_MODULUS_BITS / 8];
	size_t size = sizeof(signature);
	GString *jwt = g_string_new("");
	bool is_signed;

	jpath_set_text(header, "alg", "RS256");
	jpath_set_text(header, "typ", "JWT");
	if (!jpath_is(key, "private_key_id", ""))
		jpath_set_text(header, "kid", jpath_text(key, "private_key_id"));
	append_part(jwt, header);
	append_part(jwt, claims);
	is_signed = EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, secret) == 1 &&
		    EVP_DigestSign(digest, signature, &size, (void *)jwt->str, jwt->len - 1) == 1;
	if (is_signed)
		append_base64url(jwt, signature, size);
	return g_string_free(jwt, !is_signed);
}
