// SPDX-License-Identifier: GPL-3.0-or-later
/* A line of key=value pairs, as kept in Slurm's comments and Google's descriptions. */
#pragma once

#include <stdio.h>

#include "core/text.h"

/* Each writes " key=value", or nothing for "" or 0. Strings are percent-encoded. */
void fields_put(FILE *line, const char *key, const char *value);
void fields_put_number(FILE *line, const char *key, int64_t value);

/*
 * The line runs to a "]" or the end of the string. A missing key reads as "" or 0, so that
 * versions may add keys. False if the value is malformed or does not fit.
 */
#define FIELDS_GET(line, key, array) fields_get(line, key, array, sizeof(array))
bool fields_get(const char *line, const char *key, char *value, size_t size);
bool fields_get_number(const char *line, const char *key, int64_t most, int64_t *value);
