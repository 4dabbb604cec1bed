/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Lists of any kind of resource. */
#pragma once

#include "call.h"

/*
 * The page of `all` that the call's filter, order, token and size ask for, with nextPageToken set
 * in the call's reply. The caller frees the array. NULL if the call was refused.
 */
GPtrArray *listing_page(struct call *call, GPtrArray *all);

void resource_list(struct call *call);
void resource_aggregated_list(struct call *call);
