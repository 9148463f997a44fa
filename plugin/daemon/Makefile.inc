sbin_PROGRAMS = ibheraldd
ibheraldd_SOURCES = %D%/engine.c %D%/engine.h %D%/main.c
ibheraldd_LDADD = libprober.la libproto.la libcommon.la
unitdir = $(prefix)/lib/systemd/system
unit_DATA = ibheraldd.service
CLEANFILES += ibheraldd.service
ibheraldd.service: conf/ibheraldd.service.in Makefile
	$(AM_V_GEN)sed 's|@SBINDIR@|$(sbindir)|' $(srcdir)/conf/ibheraldd.service.in >$@
