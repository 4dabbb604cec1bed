# SPDX-License-Identifier: GPL-3.0-or-later
ACLOCAL_AMFLAGS = -I build-aux

# Nothing newer than Rocky Linux 8's GLib may be used.
AM_CPPFLAGS = -include build-config.h -I$(srcdir)/plugin \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	$(CURL_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS) $(JSON_CFLAGS) $(MUNGE_CFLAGS) \
	$(CRYPTO_CFLAGS) $(SMARTCOLS_CFLAGS) $(SQLITE_CFLAGS) $(SYSTEMD_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes

bin_PROGRAMS =
sbin_PROGRAMS =
pkglibexec_PROGRAMS =
plugin_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
check_PROGRAMS =
TESTS =
CLEANFILES =
EXTRA_DIST = README.md

include plugin/Makemodule.am
include spank/Makemodule.am
include contrib/Makemodule.am
include contrib/emulator/Makemodule.am
include tests/Makemodule.am
include doc/Makemodule.am
