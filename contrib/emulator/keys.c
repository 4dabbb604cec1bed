/* SPDX-License-Identifier: GPL-3.0-or-later */
#include "keys.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <string.h>

#define SCOPE_ROOT "https://www.googleapis.com/auth/"

enum {
	KEY_BITS = 2048,
	MAX_LIFE_SECONDS = 3600,
	SKEW_SECONDS = 300
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)

static EVP_PKEY *key_of(struct emulator *emu, const char *email)
{
	EVP_PKEY *key = g_hash_table_lookup(emu->keys, email);

	if (key)
		return key;

	g_autoptr(EVP_PKEY_CTX) maker = EVP_PKEY_CTX_new_id(EVP_PKEY_RSA, NULL);
	if (maker && EVP_PKEY_keygen_init(maker) > 0 &&
	    EVP_PKEY_CTX_set_rsa_keygen_bits(maker, KEY_BITS) > 0 &&
	    EVP_PKEY_keygen(maker, &key) > 0)
		g_hash_table_insert(emu->keys, g_strdup(email), key);
	return key;
}

char *key_export(struct emulator *emu, const char *email)
{
	EVP_PKEY *key = key_of(emu, email);
	g_autoptr(BIO) pem = BIO_new(BIO_s_mem());
	char *text;

	if (!key || !pem || !PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL))
		return NULL;

	long length = BIO_get_mem_data(pem, &text);
	return g_strndup(text, length);
}

/* Base64url, with or without padding. The bytes are followed by a NUL. NULL if it is not that. */
static char *decode(const char *text, size_t *length)
{
	size_t size = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");

	if (size < 2 || text[size + strspn(text + size, "=")])
		return NULL;

	char *bytes = g_strdup_printf("%.*s%.*s", (int)size, text, (int)(-size % 4), "===");
	g_base64_decode_inplace(g_strdelimit(g_strdelimit(bytes, "-", '+'), "_", '/'), length);
	bytes[*length] = '\0';
	return bytes;
}

static json_object *decode_object(const char *text)
{
	size_t length;
	g_autofree char *json = decode(text, &length);

	return doc_parse(json);
}

static bool is_signed_by(EVP_PKEY *key, const char *jwt)
{
	const char *dot = strrchr(jwt, '.');
	size_t length;
	g_autofree char *signature = decode(dot + 1, &length);
	g_autoptr(EVP_MD_CTX) digest = EVP_MD_CTX_new();

	return key && signature && digest &&
	       EVP_DigestVerifyInit(digest, NULL, EVP_sha256(), NULL, key) == 1 &&
	       EVP_DigestVerify(digest, (unsigned char *)signature, length,
				(const unsigned char *)jwt, dot - jwt) == 1;
}

static bool is_current(json_object *claims, int64_t now_seconds)
{
	int64_t issued = doc_count(claims, "iat", -1), expires = doc_count(claims, "exp", -1);

	return issued <= now_seconds + SKEW_SECONDS && now_seconds < expires &&
	       expires - issued <= MAX_LIFE_SECONDS;
}

static bool covers_compute(const char *scope)
{
	g_auto(GStrv) scopes = g_strsplit(scope ? scope : "", " ", -1);

	return g_strv_contains((const char **)scopes, SCOPE_ROOT "cloud-platform") ||
	       g_strv_contains((const char **)scopes, SCOPE_ROOT "compute");
}

json_object *jwt_verify(const struct emulator *emu, const char *jwt)
{
	g_auto(GStrv) parts = g_strsplit(jwt ? jwt : "", ".", -1);

	if (!jwt || g_strv_length(parts) != 3)
		return NULL;

	g_autoptr(json_object) header = decode_object(parts[0]);
	g_autoptr(json_object) claims = decode_object(parts[1]);
	const char *issuer = doc_text(claims, "iss");
	bool valid = issuer && doc_is(header, "alg", "RS256") &&
		     is_current(claims, emu->now_ms / SECOND) &&
		     covers_compute(doc_text(claims, "scope")) &&
		     is_signed_by(g_hash_table_lookup(emu->keys, issuer), jwt);
	return valid ? g_steal_pointer(&claims) : NULL;
}
