# SPDX-License-Identifier: GPL-3.0-or-later
AC_INIT([slurm-calendar], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux])
AC_CONFIG_HEADERS([build-config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

PKG_CHECK_MODULES([CURL], [libcurl >= 7.61])
PKG_CHECK_MODULES([EVENT], [libevent >= 2.1.8 libevent_pthreads])
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.56])
PKG_CHECK_MODULES([JSON], [json-c >= 0.13])
PKG_CHECK_MODULES([MUNGE], [munge])
PKG_CHECK_MODULES([CRYPTO], [libcrypto >= 1.1.1])
PKG_CHECK_MODULES([SMARTCOLS], [smartcols >= 2.32])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.26])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])

# The emulator and the unit tests are built by "make check" alone.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([make check needs cmocka])])
PKG_CHECK_MODULES([EVENT_TLS], [libevent_openssl openssl], [],
	[AC_MSG_NOTICE([make check needs libevent_openssl])])

AC_ARG_WITH([slurm],
	[AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed, if not under /usr])],
	[CPPFLAGS="$CPPFLAGS -isystem $withval/include"
	 LDFLAGS="$LDFLAGS -L$withval/lib -L$withval/lib64"
	 LDFLAGS="$LDFLAGS -Wl,-rpath,$withval/lib:$withval/lib64"])
AC_CHECK_HEADER([slurm/spank.h], [],
	[AC_MSG_ERROR([Slurm's headers are missing: install them, or give --with-slurm=PREFIX])])
AC_CHECK_LIB([slurm], [slurm_init], [AC_SUBST([SLURM_LIBS], [-lslurm])],
	[AC_MSG_ERROR([libslurm 22.05 or later is missing: install it, or give --with-slurm=PREFIX])])

AC_ARG_WITH([plugindir],
	[AS_HELP_STRING([--with-plugindir=DIR], [a folder in Slurm's PluginDir @<:@LIBDIR/slurm@:>@])],
	[], [with_plugindir='${libdir}/slurm'])
AC_SUBST([plugindir], [$with_plugindir])

AC_ARG_WITH([slurm-conf-dir],
	[AS_HELP_STRING([--with-slurm-conf-dir=DIR], [where slurm.conf is @<:@/etc/slurm@:>@])],
	[], [with_slurm_conf_dir=/etc/slurm])
AC_DEFINE_UNQUOTED([SLURM_CONF_DIR], ["$with_slurm_conf_dir"], [Where slurm.conf is.])

AC_PATH_PROG([SCDOC], [scdoc])
AS_IF([test -z "$SCDOC"], [AC_MSG_ERROR([scdoc is missing: it makes the man pages])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
