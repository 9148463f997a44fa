# The plugin lists each file that goes into OpenSM, and links no library of ours.
# OpenSM's own symbols are bound when it is loaded (-z now), so that a missing
# one cannot end OpenSM later. A thread that is stuck on a disk may outlive
# dlclose(), hence -z nodelete.
lib_LTLIBRARIES += libibherald.la
libibherald_la_SOURCES = \
	%D%/callbacks.c %D%/callbacks.h \
	%D%/engine_supervisor.c %D%/engine_supervisor.h \
	%D%/layout.c %D%/layout.h \
	%D%/log.c %D%/log.h \
	%D%/opensm.h \
	%D%/outbox.c %D%/outbox.h \
	%D%/tables.c %D%/tables.h \
	%D%/tap.c
libibherald_la_SOURCES += plugin/proto/spawn.c plugin/proto/supervisor.c plugin/proto/sweep.c \
	common/util/backoff.c common/util/monitor.c common/util/text.c common/util/worker.c
libibherald_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CFLAGS)
libibherald_la_LIBADD = -ldl
libibherald_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete \
	-export-symbols-regex '^osm_event_plugin$$'

install-exec-hook:
	@echo "To load the plugin, run 'make enable', which adds it to $(OPENSM_CONF)."

enable:
	$(srcdir)/contrib/enable-plugin $(OPENSM_CONF)
