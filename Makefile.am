ACLOCAL_AMFLAGS = -I build-aux
AM_CPPFLAGS = -include config.h -I$(srcdir) -I$(srcdir)/include \
	-DSYSCONFDIR='"$(sysconfdir)"' $(JANSSON_CFLAGS) $(OPENSSL_CFLAGS) \
	$(UMAD_CFLAGS) $(MAD_CFLAGS) $(EVENT_CFLAGS) $(CURL_CFLAGS) $(NATS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-ffunction-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro -Wl,-z,now

CLEANFILES =

noinst_LTLIBRARIES = libcommon.la libcrypto-config.la
libcommon_la_SOURCES = \
	common/util/array.c common/util/array.h \
	common/util/backoff.c common/util/backoff.h \
	common/util/base.h \
	common/util/bucket.h \
	common/util/buffer.c common/util/buffer.h \
	common/util/index.c common/util/index.h \
	common/util/json.c common/util/json.h \
	common/util/monitor.c common/util/monitor.h \
	common/util/net.c common/util/net.h \
	common/util/quantity.c common/util/quantity.h \
	common/util/query.c common/util/query.h \
	common/util/text.c common/util/text.h \
	common/util/timestamp.c common/util/timestamp.h \
	common/util/worker.c common/util/worker.h \
	common/model/address.c common/model/address.h \
	common/model/apply.c common/model/apply.h \
	common/model/event.c common/model/event.h \
	common/model/event_json.c common/model/event_json.h \
	common/model/event_text.c common/model/event_text.h \
	common/model/filter.c common/model/filter.h \
	common/model/json.c common/model/json.h \
	common/model/notice.c common/model/notice.h \
	common/model/ports.c common/model/ports.h \
	common/model/status.c common/model/status.h \
	common/model/store.c common/model/store.h \
	common/model/terms.c common/model/terms.h \
	common/journal/segments.c common/journal/segments.h \
	common/config/config.c common/config/config.h \
	common/config/ini.c common/config/ini.h \
	common/config/keys.c common/config/keys.h
libcommon_la_LIBADD = $(JANSSON_LIBS)
libcrypto_config_la_SOURCES = common/config/crypto.c common/config/crypto.h
libcrypto_config_la_LIBADD = $(OPENSSL_LIBS)

# The subscriber's library and the command.

lib_LTLIBRARIES = libibherald-client.la
pkginclude_HEADERS = include/ibherald/client.h
libibherald_client_la_SOURCES = \
	client/lib/client.c \
	client/lib/event.c client/lib/event.h \
	client/lib/exchange.c client/lib/exchange.h \
	client/lib/failure.c client/lib/failure.h \
	client/lib/fetch.c client/lib/fetch.h \
	client/lib/known.c client/lib/known.h \
	client/lib/options.c client/lib/options.h \
	client/lib/peers.c client/lib/peers.h \
	client/lib/servers.c client/lib/servers.h \
	client/lib/session.c client/lib/session.h \
	client/lib/watchlist.c client/lib/watchlist.h
libibherald_client_la_LIBADD = libcommon.la $(OPENSSL_LIBS)
libibherald_client_la_LDFLAGS = $(AM_LDFLAGS) -version-info 1:0:0 \
	-Wl,--version-script=$(srcdir)/client/lib/client.map
EXTRA_libibherald_client_la_DEPENDENCIES = client/lib/client.map
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = client/lib/ibherald-client.pc

bin_PROGRAMS = ibherald
ibherald_SOURCES = \
	client/cmd/check.c \
	client/cmd/commands.h \
	client/cmd/connect.c client/cmd/connect.h \
	client/cmd/die.c client/cmd/die.h \
	client/cmd/exec.c client/cmd/exec.h \
	client/cmd/hostlist.c client/cmd/hostlist.h \
	client/cmd/log.c \
	client/cmd/main.c \
	client/cmd/options.c client/cmd/options.h \
	client/cmd/past.c client/cmd/past.h \
	client/cmd/ports.c \
	client/cmd/print.c client/cmd/print.h \
	client/cmd/status.c \
	client/cmd/story.c client/cmd/story.h \
	client/cmd/times.c client/cmd/times.h \
	client/cmd/watch.c \
	client/cmd/why.c
ibherald_LDADD = libibherald-client.la libcrypto-config.la libcommon.la

if PLUGIN
noinst_LTLIBRARIES += libtracker.la libtap.la libplugin.la libwire.la libprober.la
libtracker_la_SOURCES = \
	plugin/tracker/announce.c plugin/tracker/cables.c \
	plugin/tracker/graph.c plugin/tracker/hosts.c plugin/tracker/model.h \
	plugin/tracker/notices.c plugin/tracker/observation.h \
	plugin/tracker/probes.c plugin/tracker/saved.c \
	plugin/tracker/silence.c plugin/tracker/status.c \
	plugin/tracker/sweep.c plugin/tracker/tracker.c \
	plugin/tracker/tracker.h
libtap_la_SOURCES = \
	plugin/tap/tables.c plugin/tap/tables.h plugin/tap/tap.c \
	plugin/tap/tap.h
libtap_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CFLAGS)
libplugin_la_SOURCES = \
	plugin/tap/queue.c plugin/tap/queue.h plugin/core/core.c \
	plugin/core/core.h  \
	plugin/core/events.c plugin/core/helper.c plugin/core/helper.h \
	plugin/core/logger.c plugin/core/logger.h plugin/core/parts.h \
	plugin/core/reload.c plugin/core/reload.h plugin/core/service.c \
	plugin/core/settings.c  plugin/journal/journal.c \
	plugin/journal/journal.h plugin/journal/state.c \
	plugin/journal/store.c plugin/journal/store.h
libwire_la_SOURCES = \
	plugin/wire/channel.c plugin/wire/channel.h plugin/wire/child.c \
	plugin/wire/child.h plugin/wire/messages.h
libprober_la_SOURCES = \
	plugin/prober/datagram.c plugin/prober/datagram.h \
	plugin/prober/device.c plugin/prober/device.h plugin/prober/window.c \
	plugin/prober/window.h
libprober_la_LIBADD = $(UMAD_LIBS) $(MAD_LIBS)

# OpenSM's own symbols are bound when it loads the plugin (-z now), so that a
# missing one cannot end it later. A thread that is stuck on a disk may outlive
# dlclose(), hence -z nodelete.
lib_LTLIBRARIES += libibherald.la
libibherald_la_SOURCES =
libibherald_la_LIBADD = libtap.la libplugin.la libtracker.la libwire.la \
	libcommon.la -ldl
libibherald_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete \
	-export-symbols-regex '^osm_event_plugin$$'

# The plugin looks for these in a folder beside itself.
helperdir = $(libdir)/ibherald
helper_PROGRAMS = ibherald-prober ibherald-server
ibherald_prober_SOURCES = plugin/prober/main.c
ibherald_prober_LDADD = libprober.la libwire.la libcommon.la
ibherald_server_SOURCES = \
	plugin/server/confine.c plugin/server/conn.c \
	plugin/server/dispatch.c plugin/server/history.c \
	plugin/server/history.h plugin/server/http.c plugin/server/item.c \
	plugin/server/item.h plugin/server/listener.c plugin/server/main.c \
	plugin/server/metrics.c  \
	plugin/server/push.c plugin/server/push.h plugin/server/replay.c \
	plugin/server/replay.h plugin/server/report.c \
	plugin/server/request.c plugin/server/request.h \
	plugin/server/server.h plugin/server/settings.c plugin/server/sink.h \
	plugin/server/sink_socket.c plugin/server/sink_webhook.c \
	plugin/server/stream.c plugin/server/stream.h \
	plugin/server/subscribers.c
ibherald_server_LDADD = libwire.la libcrypto-config.la libcommon.la \
	$(EVENT_LIBS) $(CURL_LIBS) $(NATS_LIBS)
if NATS
ibherald_server_SOURCES += plugin/server/sink_nats.c
endif
endif

dist_man_MANS = docs/man/ibherald.1 docs/man/libibherald-client.3
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = conf/completion/ibherald
# Installed under these same paths, so that the manual's links hold.
nobase_dist_doc_DATA = README.md conf/event.schema.json conf/ibherald.conf \
	conf/prometheus-rules.yml contrib/examples/feed-kernel-module \
	contrib/examples/rdma-writer.c contrib/examples/subscriber.py \
	contrib/slurm/ibherald-slurm contrib/slurm/ibherald-slurm.service \
	docs/architecture.md docs/client.md docs/configuration.md docs/events.md \
	docs/guarantees.md docs/host-probe.md docs/http.md docs/install.md \
	docs/integrations.md docs/investigating.md docs/journal.md \
	docs/performance.md docs/subscribers.md docs/time-to-notice.png
EXTRA_DIST = LICENSE .ci .clang-format .clang-tidy .flake8 client/lib/client.map \
	contrib/build contrib/demo contrib/install-packages contrib/packaging \
	contrib/simulation tests/bench tests/benchmark tests/fabric tests/fuzz/run \
	tests/fuzz/seeds tests/lint tests/pytest.ini tests/run

# Each function has the library's man page under its own name.
FUNCTIONS = sed -n 's/^[[:space:]]*\(ibherald_.*\);$$/\1/p' $(srcdir)/client/lib/client.map

install-data-hook:
	for name in $$($(FUNCTIONS)); do \
		echo '.so man3/libibherald-client.3' >"$(DESTDIR)$(mandir)/man3/$$name.3" || exit; \
	done

uninstall-hook:
	for name in $$($(FUNCTIONS)); do rm -f "$(DESTDIR)$(mandir)/man3/$$name.3"; done

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

include tests/Makefile.inc
