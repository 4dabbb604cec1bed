// SPDX-License-Identifier: GPL-3.0-or-later
/* Runs each target on its seeds, with any compiler. A seed is a line, with \n and \t as in C. */
#include "fuzz.h"

int main(void)
{
	FOR_EACH(target, targets, target_count) {
		g_autofree char *text = fixture(word("../../fuzz/seeds/%s", target->name).s);
		g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

		for (char **line = lines; *line; line++) {
			g_autofree char *seed = g_strcompress(*line);

			fprintf(stderr, "seeds/%s:%td\n", target->name, line - lines + 1);
			target_run(target, seed, strlen(seed));
		}
	}
	return 0;
}
