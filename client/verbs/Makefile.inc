EXTRA_DIST += %D%/verbs.map

if VERBS
# Both of rdma-core's libraries must be among its own, for dlvsym() to find the rest in them.
lib_LTLIBRARIES += libibherald-verbs.la
libibherald_verbs_la_SOURCES = \
	%D%/client_library.c %D%/client_library.h \
	%D%/cm.c %D%/cm.h \
	%D%/queue_pairs.c %D%/queue_pairs.h \
	%D%/rdma_core.c %D%/rdma_core.h \
	%D%/retry_deadline.c %D%/retry_deadline.h \
	%D%/verbs.c \
	%D%/watcher.c %D%/watcher.h
libibherald_verbs_la_SOURCES += client/lib/grace.c common/util/index.c common/util/map.c \
	common/util/monitor.c common/util/quantity.c common/util/text.c common/util/worker.c
libibherald_verbs_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CFLAGS)
libibherald_verbs_la_LIBADD = $(VERBS_LIBS) -ldl
libibherald_verbs_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/%D%/verbs.map
EXTRA_libibherald_verbs_la_DEPENDENCIES = %D%/verbs.map
# NCCL opens libibverbs.so by that name, which it finds here if this is on LD_LIBRARY_PATH.
verbsdir = $(libdir)/ibherald-verbs

install-exec-local:
	$(MKDIR_P) "$(DESTDIR)$(verbsdir)"
	rm -f "$(DESTDIR)$(verbsdir)/libibverbs.so"
	$(LN_S) ../libibherald-verbs.so "$(DESTDIR)$(verbsdir)/libibverbs.so"

uninstall-local:
	rm -f "$(DESTDIR)$(verbsdir)/libibverbs.so"
endif
