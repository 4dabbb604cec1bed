/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Instance templates, global and regional. */
#pragma once

#include "call.h"

void template_insert(struct call *call);
/* Deletes a template or a policy, unless a managed group uses it. */
void unused_resource_delete(struct call *call);

/*
 * The properties of the template at link, which may be NULL, with the overrides merged over them.
 * The caller puts them. NULL if the call was refused.
 */
json_object *template_expand(struct call *call, const char *link, json_object *overrides);
