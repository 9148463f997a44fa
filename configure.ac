AC_PREREQ([2.69])
AC_INIT([ibherald], m4_esyscmd_s([cat VERSION]))
AC_SUBST([CONFIGURE_DEPENDENCIES], ['$(top_srcdir)/VERSION'])
AC_CONFIG_SRCDIR([plugin/tap/tap.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])
AC_PROG_CC
AC_PROG_LN_S
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([install pkg-config, then run autoreconf again])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])
AC_CONFIG_HEADERS([config.h])

dnl NEED(VARIABLE, MODULES, DEBIAN PACKAGE, RPM PACKAGE)
AC_DEFUN([NEED], [PKG_CHECK_MODULES([$1], [$2], [],
	[AC_MSG_ERROR([$2 is missing: install $3 (Debian) or $4 (RPM)])])])

AC_ARG_ENABLE([plugin],
	[AS_HELP_STRING([--disable-plugin], [leave out the plugin, which needs OpenSM's headers; ibheraldd is built if its libraries are found])],
	[], [enable_plugin=yes])
AC_ARG_WITH([opensm],
	[AS_HELP_STRING([--with-opensm=PREFIX], [where the OpenSM that will load the plugin is installed @<:@/usr@:>@])],
	[], [with_opensm=/usr])
AC_ARG_WITH([nats],
	[AS_HELP_STRING([--without-nats], [leave out nats:// subscribers @<:@built if libnats is found@:>@])],
	[], [with_nats=auto])

NEED([JANSSON], [jansson >= 2.11], [libjansson-dev], [jansson-devel])
NEED([OPENSSL], [openssl >= 1.1.1], [libssl-dev], [openssl-devel])
dnl libcsv has no file for pkg-config. It stays out of LIBS, with which everything is linked.
AC_CHECK_HEADER([csv.h], [AC_CHECK_LIB([csv], [csv_parse], [CSV_LIBS=-lcsv])])
AS_IF([test -z "$CSV_LIBS"], [AC_MSG_ERROR([libcsv is missing: install libcsv-dev (Debian) or libcsv-devel (RPM, in EPEL)])])
AC_SUBST([CSV_LIBS])
dnl It is in a library of its own before glibc 2.34.
AC_CHECK_FUNC([getaddrinfo_a], [], [ANL_LIBS=-lanl])
AC_SUBST([ANL_LIBS])
dnl Not Requires.private, with which every user of the header would need those packages too.
AC_SUBST([CLIENT_STATIC_LIBS], ["`$PKG_CONFIG --static --libs jansson openssl` $ANL_LIBS -pthread"])

PKG_CHECK_MODULES([VERBS], [libibverbs librdmacm],
	[AC_CHECK_HEADER([infiniband/verbs.h], [with_verbs=yes], [with_verbs=no])], [with_verbs=no])
AS_IF([test "$with_verbs" = no], [AC_MSG_NOTICE([libibherald-verbs.so is left out: it needs librdmacm-dev (Debian) or rdma-core-devel (RPM)])])

with_engine=$enable_plugin
AS_IF([test "$enable_plugin" != yes], [
	PKG_CHECK_EXISTS([libibumad libibmad libevent_core >= 2.1 libcurl >= 7.61],
		[AC_CHECK_HEADER([infiniband/mad.h], [with_engine=yes])])
	AS_IF([test "$with_engine" != yes], [AC_MSG_NOTICE([ibheraldd is left out: it needs libibumad, libibmad, libevent and libcurl])])])

AS_IF([test "$with_engine" = yes], [
	NEED([UMAD], [libibumad], [libibumad-dev], [rdma-core-devel])
	NEED([MAD], [libibmad], [libibmad-dev], [rdma-core-devel])
	NEED([EVENT], [libevent_core >= 2.1], [libevent-dev], [libevent-devel])
	NEED([CURL], [libcurl >= 7.61], [libcurl4-openssl-dev], [libcurl-devel])
	AC_CHECK_HEADERS([linux/landlock.h])

	AS_IF([test "$with_nats" = yes], [NEED([NATS], [libnats >= 3.4], [libnats-dev], [cnats-devel])],
		[test "$with_nats" = auto], [PKG_CHECK_MODULES([NATS], [libnats >= 3.4], [with_nats=yes],
			[with_nats=no; AC_MSG_NOTICE([install libnats-dev for nats:// subscribers])])])
	AS_IF([test "$with_nats" = no], [AC_DEFINE([WITHOUT_NATS], [1], [The server cannot reach NATS.])])
])
AS_IF([test "$enable_plugin" = yes], [
	AS_IF([test "$with_opensm" = yes], [with_opensm=/usr])
	AC_MSG_CHECKING([for OpenSM's headers])
	opensm_include=$with_opensm/include/infiniband
	AS_IF([test -f "$opensm_include/opensm/osm_event_plugin.h"], [],
		[AC_MSG_ERROR([OpenSM's headers are not in $opensm_include: install libopensm-dev (Debian) or opensm-devel (RPM), or use --with-opensm=PREFIX or --disable-plugin])])
	opensm_version=`sed -n 's/^#define OSM_VERSION "\(.*\)"/\1/p' "$opensm_include/opensm/osm_version.h"`
	AC_MSG_RESULT([$opensm_version])
	opensm_conf=`sed -n 's/^#define HAVE_DEFAULT_OPENSM_CONFIG_FILE "\(.*\)"/\1/p' "$opensm_include/opensm/osm_config.h"`
	AC_SUBST([OPENSM_CONF], ["${opensm_conf:-/etc/opensm/opensm.conf}"])
	AC_SUBST([OPENSM_CFLAGS], ["-isystem $opensm_include"])
	AS_IF([grep -qw osm_event_plugin_t "$opensm_include/opensm/osm_event_plugin.h"], [], [
		enable_plugin=no
		plugin_notice="the plugin is left out: $opensm_version, like NVIDIA's subnet manager, has no osm_event_plugin_t; run ibheraldd beside it"])
])
AM_CONDITIONAL([ENGINE], [test "$with_engine" = yes])
AM_CONDITIONAL([PLUGIN], [test "$enable_plugin" = yes])
AM_CONDITIONAL([VERBS], [test "$with_verbs" = yes])
AM_CONDITIONAL([NATS], [test "$with_nats" = yes])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([CMOCKA], [test "$have_cmocka" = yes])

dnl There is no /usr/etc.
AS_IF([test "$prefix" = /usr], [
	test "$sysconfdir" = '${prefix}/etc' && sysconfdir=/etc])

AC_CONFIG_FILES([Makefile client/lib/ibherald-client.pc
	ibherald.spec:contrib/packaging/ibherald.spec.in])
AC_OUTPUT
AS_IF([test "$enable_plugin" = yes],
	[AC_MSG_NOTICE([this OpenSM reads $OPENSM_CONF; 'make enable' adds the plugin to it])])
AS_IF([test -n "$plugin_notice"], [AC_MSG_NOTICE([$plugin_notice])])
