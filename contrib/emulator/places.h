/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What a project has without making it: itself, regions, zones, machine types and images. */
#pragma once

#include "call.h"

void project_get(struct call *call);
void region_get(struct call *call);
void zone_get(struct call *call);
void machine_type_get(struct call *call);
void image_get(struct call *call);
void autoscaler_list(struct call *call);
