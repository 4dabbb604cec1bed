/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * The emulator's state.
 *
 * Each resource keeps the JSON that a get returns, and changes it as it changes. A deleted
 * resource leaves its collection but stays in memory, so that the ledger, the agenda and page
 * tokens can point at it without counting references.
 */
#pragma once

#include "catalog.h"
#include "doc.h"
#include "emulator.h"
#include "fault.h"
#include "quota.h"
#include "switch.h"
#include "times.h"

#define LINK_ROOT "https://www.googleapis.com/compute/v1/"
#define PROJECT_NUMBER "314159265358"
#define DEFAULT_ACCOUNT PROJECT_NUMBER "-compute@developer.gserviceaccount.com"
#define IMAGE_GB 10

/* How long Google takes to do anything. */
#define STEP_MS 200

enum kind {
	KIND_NONE,
	KIND_FUTURE,
	KIND_RESERVATION,
	KIND_INSTANCE,
	KIND_TEMPLATE,
	KIND_POLICY,
	KIND_GROUP,
	KIND_OPERATION,
	KIND_QUEUED,
	KIND_TPU_NODE,
	KIND_TPU_OPERATION,
	KIND_COUNT
};

struct kind_names {
	const char *collection;
	const char *item, *list, *aggregated_list; /* values of "kind" */
};

extern const struct kind_names kinds[KIND_COUNT];

/* The first member of every resource's own structure. */
struct resource {
	enum kind kind;
	unsigned serial; /* its index in emulator.resources */
	char *path;	 /* below the project: zones/ZONE/instances/NAME */
	const char *name;
	json_object *doc;
	int64_t created_ms;
	bool deleted;
	int64_t deleted_ms;
	void (*clear)(struct resource *resource);
};

struct emulator {
	struct emulator_config config;
	char *project;
	char *token;
	char *link; /* of the project */
	int64_t now_ms;
	GRand *random;

	GSequence *agenda;
	uint64_t events;

	GPtrArray *resources;		/* all there ever were */
	GTree *collections[KIND_COUNT]; /* those that exist, by path */
	GPtrArray *purchases;		/* struct future */
	GPtrArray *vms;			/* struct vm */
	GPtrArray *waiting_slices;	/* struct slice */
	json_object *delayed_calls;
	GHashTable *request_ids;   /* to struct operation */
	GHashTable *access_tokens; /* to the time of expiry */
	GHashTable *keys;	   /* a service account's address to its key */
	int64_t tokens_expired_ms; /* a JWT issued earlier is no longer good */
	int bulk_inserts;	   /* under way */
	int64_t usage[REGION_COUNT][METRIC_COUNT];
	int64_t calls;

	struct faults faults;
	int64_t switches[SWITCH_COUNT];
};

/* Calls action at that time, after all that was scheduled for it earlier. Nothing unschedules. */
typedef void action_fn(struct emulator *emu, void *subject);
void schedule(struct emulator *emu, int64_t at_ms, action_fn *action, void *subject);

uint64_t invent_id(struct emulator *emu);

/* A zeroed structure of that size with an empty document, in no collection yet. */
void *resource_new(struct emulator *emu, size_t size, enum kind kind, const char *scope,
		   const char *name);
/* Writes the fields that all of Compute Engine's resources have. */
void resource_describe(struct emulator *emu, struct resource *resource);
void resource_publish(struct emulator *emu, struct resource *resource);
/* All three of the above. */
void *resource_create(struct emulator *emu, size_t size, enum kind kind, const char *scope,
		      const char *name);
void resource_delete(struct emulator *emu, void *subject);
void resource_free(void *subject);

void *resource_at(const struct emulator *emu, enum kind kind, const char *path);
void *resource_find(const struct emulator *emu, enum kind kind, const char *scope,
		    const char *name);
/* By a full or partial URL, which may be NULL. */
void *resource_by_link(const struct emulator *emu, enum kind kind, const char *link);
/* Those whose path has the prefix, in order. The caller frees the array. */
GPtrArray *resources_under(const struct emulator *emu, enum kind kind, const char *prefix);

bool is_our_project(const struct emulator *emu, const char *project);
bool is_resource_name(const char *name);
/* What follows the last slash. Takes NULL. */
const char *link_leaf(const char *link);
