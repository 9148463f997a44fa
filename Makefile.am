ACLOCAL_AMFLAGS = -I build-aux
AM_CPPFLAGS = -include config.h -I$(srcdir) -I$(srcdir)/include \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLIBDIR='"$(libdir)"' $(JANSSON_CFLAGS) $(OPENSSL_CFLAGS) \
	$(UMAD_CFLAGS) $(MAD_CFLAGS) $(EVENT_CFLAGS) $(CURL_CFLAGS) $(NATS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-ffunction-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro -Wl,-z,now

CLEANFILES =
.PHONY: enable tools

noinst_LTLIBRARIES = libcommon.la libcrypto-config.la
libcommon_la_SOURCES = \
	common/util/array.c common/util/array.h \
	common/util/backoff.c common/util/backoff.h \
	common/util/base.h \
	common/util/bucket.h \
	common/util/buffer.c common/util/buffer.h \
	common/util/fold.c common/util/fold.h \
	common/util/hostlist.c common/util/hostlist.h \
	common/util/index.c common/util/index.h \
	common/util/json.c common/util/json.h \
	common/util/map.c common/util/map.h \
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
	common/model/finding.c common/model/finding.h \
	common/model/guesses.c common/model/guesses.h \
	common/model/host.c common/model/host.h \
	common/model/host_set.c common/model/host_set.h \
	common/model/json.c common/model/json.h \
	common/model/kept_port.c common/model/kept_port.h \
	common/model/landmarks.c common/model/landmarks.h \
	common/model/links.c common/model/links.h \
	common/model/notice.c common/model/notice.h \
	common/model/open_faults.c common/model/open_faults.h \
	common/model/place.c common/model/place.h \
	common/model/ports.c common/model/ports.h \
	common/model/sight.c common/model/sight.h \
	common/model/silences.c common/model/silences.h \
	common/model/status.c common/model/status.h \
	common/model/store.c common/model/store.h \
	common/model/terms.c common/model/terms.h \
	common/faults/cable_causes.c common/faults/cable_causes.h \
	common/faults/causes.c common/faults/causes.h \
	common/faults/coverage.c common/faults/coverage.h \
	common/faults/fault.c common/faults/fault.h \
	common/faults/fault_set.c common/faults/fault_set.h \
	common/faults/fault_text.c common/faults/fault_text.h \
	common/faults/ledger.c common/faults/ledger.h \
	common/faults/standing.c common/faults/standing.h \
	common/faults/tally.c common/faults/tally.h \
	common/faults/watchers.c common/faults/watchers.h \
	common/journal/control.c common/journal/control.h \
	common/journal/decoder.c common/journal/decoder.h \
	common/journal/excerpt.c common/journal/excerpt.h \
	common/journal/glance.c common/journal/glance.h \
	common/journal/segments.c common/journal/segments.h \
	common/journal/state.c common/journal/state.h \
	common/journal/watched.c common/journal/watched.h \
	common/config/config.c common/config/config.h \
	common/config/files.c common/config/files.h \
	common/config/ini.c common/config/ini.h \
	common/config/keys.c common/config/keys.h \
	common/config/limits.h \
	common/config/load.c common/config/load.h \
	common/config/m_keys.c common/config/m_keys.h
libcommon_la_LIBADD = $(JANSSON_LIBS)
libcrypto_config_la_SOURCES = common/config/crypto.c common/config/crypto.h
libcrypto_config_la_LIBADD = $(OPENSSL_LIBS)

# The subscriber's library and the command.

lib_LTLIBRARIES = libibherald-client.la
pkginclude_HEADERS = include/ibherald/client.h
noinst_LTLIBRARIES += libclient.la
libclient_la_SOURCES = \
	client/lib/bell.c client/lib/bell.h \
	client/lib/candidates.c client/lib/candidates.h \
	client/lib/client.c \
	client/lib/cut.c client/lib/cut.h \
	client/lib/event.c client/lib/event.h \
	client/lib/exchange.c client/lib/exchange.h \
	client/lib/failure.c client/lib/failure.h \
	client/lib/fetch.c client/lib/fetch.h \
	client/lib/grace.c client/lib/grace.h \
	client/lib/known.c client/lib/known.h \
	client/lib/local.c client/lib/local.h \
	client/lib/options.c client/lib/options.h \
	client/lib/origin.c client/lib/origin.h \
	client/lib/own_ports.c client/lib/own_ports.h \
	client/lib/peers.c client/lib/peers.h \
	client/lib/servers.c client/lib/servers.h \
	client/lib/session.c client/lib/session.h \
	client/lib/subnet.h \
	client/lib/verdict.c client/lib/verdict.h \
	client/lib/watchlist.c client/lib/watchlist.h
libclient_la_LIBADD = $(ANL_LIBS)
libibherald_client_la_SOURCES =
libibherald_client_la_LIBADD = libclient.la libcommon.la $(OPENSSL_LIBS)
libibherald_client_la_LDFLAGS = $(AM_LDFLAGS) -shared -version-info 3:0:2 \
	-Wl,--version-script=$(srcdir)/client/lib/client.map
EXTRA_libibherald_client_la_DEPENDENCIES = client/lib/client.map
# The static library is one object in which only the public names are global, so
# that none of ours can clash with a program's.
archivedir = $(libdir)
archive_DATA = libibherald-client.a
CLEANFILES += libibherald-client.a libibherald-client.o
libibherald-client.a: libclient.la libcommon.la
	$(AM_V_GEN)$(CC) -r -nostdlib -fno-lto -o libibherald-client.o \
		-Wl,--whole-archive .libs/libclient.a -Wl,--no-whole-archive .libs/libcommon.a
	$(AM_V_at)$(OBJCOPY) -w --keep-global-symbol='ibherald_*' -R '.gnu.*lto_*' libibherald-client.o
	$(AM_V_at)rm -f $@ && $(AR) rcs $@ libibherald-client.o
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = client/lib/ibherald-client.pc

bin_PROGRAMS = ibherald
ibherald_SOURCES = \
	client/cmd/atlas.c client/cmd/atlas.h \
	client/cmd/bearing.c client/cmd/bearing.h \
	client/cmd/between.c client/cmd/between.h \
	client/cmd/cabling.c client/cmd/cabling.h \
	client/cmd/check.c \
	client/cmd/clues.c client/cmd/clues.h \
	client/cmd/commands.h \
	client/cmd/connect.c client/cmd/connect.h \
	client/cmd/control.c client/cmd/control.h \
	client/cmd/costs.c client/cmd/costs.h \
	client/cmd/culprits.c client/cmd/culprits.h \
	client/cmd/descendants.c client/cmd/descendants.h \
	client/cmd/die.c client/cmd/die.h \
	client/cmd/directed_route.c client/cmd/directed_route.h \
	client/cmd/doctor.c \
	client/cmd/doubts.c client/cmd/doubts.h \
	client/cmd/exec.c client/cmd/exec.h \
	client/cmd/explain.c client/cmd/explain.h \
	client/cmd/forget.c \
	client/cmd/gather.c client/cmd/gather.h \
	client/cmd/inquiry.c client/cmd/inquiry.h \
	client/cmd/job.c client/cmd/job.h \
	client/cmd/job_watch.c client/cmd/job_watch.h \
	client/cmd/lists.c \
	client/cmd/log.c \
	client/cmd/main.c \
	client/cmd/options.c client/cmd/options.h \
	client/cmd/past.c client/cmd/past.h \
	client/cmd/present.c client/cmd/present.h \
	client/cmd/print.c client/cmd/print.h \
	client/cmd/question.c client/cmd/question.h \
	client/cmd/rails.c client/cmd/rails.h \
	client/cmd/repeats.c client/cmd/repeats.h \
	client/cmd/report.c \
	client/cmd/run.c \
	client/cmd/silence.c \
	client/cmd/slurm.c client/cmd/slurm.h \
	client/cmd/source.c client/cmd/source.h \
	client/cmd/status.c \
	client/cmd/story.c client/cmd/story.h \
	client/cmd/targets.c client/cmd/targets.h \
	client/cmd/times.c client/cmd/times.h \
	client/cmd/verify.c \
	client/cmd/watch.c \
	client/cmd/why.c \
	client/cmd/why_text.c client/cmd/why_text.h \
	client/lib/grace.c
ibherald_CPPFLAGS = $(AM_CPPFLAGS)
ibherald_LDADD = libibherald-client.la libcrypto-config.la libcommon.la

if VERBS
# Both of rdma-core's libraries must be among its own, for dlvsym() to find the rest in them.
lib_LTLIBRARIES += libibherald-verbs.la
libibherald_verbs_la_SOURCES = \
	client/lib/grace.c \
	client/verbs/cm.c client/verbs/cm.h \
	client/verbs/herald.c client/verbs/herald.h \
	client/verbs/pairs.c client/verbs/pairs.h \
	client/verbs/patience.c client/verbs/patience.h \
	client/verbs/real.c client/verbs/real.h \
	client/verbs/verbs.c \
	client/verbs/watcher.c client/verbs/watcher.h \
	common/util/index.c \
	common/util/map.c \
	common/util/monitor.c \
	common/util/quantity.c \
	common/util/text.c \
	common/util/worker.c
libibherald_verbs_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CFLAGS)
libibherald_verbs_la_LIBADD = $(VERBS_LIBS) -ldl
libibherald_verbs_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/client/verbs/verbs.map
EXTRA_libibherald_verbs_la_DEPENDENCIES = client/verbs/verbs.map
# NCCL opens libibverbs.so by that name, which it finds here if this is on LD_LIBRARY_PATH.
verbsdir = $(libdir)/ibherald-verbs

install-exec-local:
	$(MKDIR_P) "$(DESTDIR)$(verbsdir)"
	rm -f "$(DESTDIR)$(verbsdir)/libibverbs.so"
	$(LN_S) ../libibherald-verbs.so "$(DESTDIR)$(verbsdir)/libibverbs.so"

uninstall-local:
	rm -f "$(DESTDIR)$(verbsdir)/libibverbs.so"
endif

if ENGINE
noinst_LTLIBRARIES += libproto.la libtracker.la libengine.la libprober.la
libproto_la_SOURCES = \
	plugin/proto/channel.c plugin/proto/channel.h \
	plugin/proto/child.c plugin/proto/child.h \
	plugin/proto/entry.c plugin/proto/entry.h \
	plugin/proto/messages.h \
	plugin/proto/probe.h \
	plugin/proto/spawn.c plugin/proto/spawn.h \
	plugin/proto/summary.h \
	plugin/proto/supervisor.c plugin/proto/supervisor.h \
	plugin/proto/sweep.c plugin/proto/sweep.h
libtracker_la_SOURCES = \
	plugin/tracker/aliases.c plugin/tracker/aliases.h \
	plugin/tracker/announce.c plugin/tracker/announce.h \
	plugin/tracker/announce_links.c plugin/tracker/announce_links.h \
	plugin/tracker/budget.c plugin/tracker/budget.h \
	plugin/tracker/explore.c plugin/tracker/explore.h \
	plugin/tracker/forget.c plugin/tracker/forget.h \
	plugin/tracker/graph.c plugin/tracker/graph.h \
	plugin/tracker/host_window.c plugin/tracker/host_window.h \
	plugin/tracker/keyring.c plugin/tracker/keyring.h \
	plugin/tracker/node.h \
	plugin/tracker/notices.c plugin/tracker/notices.h \
	plugin/tracker/output.h \
	plugin/tracker/publish.c plugin/tracker/publish.h \
	plugin/tracker/reach.c plugin/tracker/reach.h \
	plugin/tracker/reconcile.c plugin/tracker/reconcile.h \
	plugin/tracker/role.c plugin/tracker/role.h \
	plugin/tracker/saved.c plugin/tracker/saved.h \
	plugin/tracker/schedule.c plugin/tracker/schedule.h \
	plugin/tracker/sweeps.h \
	plugin/tracker/tracker.c plugin/tracker/tracker.h \
	plugin/tracker/verdict.c plugin/tracker/verdict.h \
	plugin/tracker/watch/answers.c plugin/tracker/watch/answers.h \
	plugin/tracker/watch/changes.c plugin/tracker/watch/changes.h \
	plugin/tracker/watch/counters.c plugin/tracker/watch/counters.h \
	plugin/tracker/watch/crashes.c plugin/tracker/watch/crashes.h \
	plugin/tracker/watch/errors.c plugin/tracker/watch/errors.h \
	plugin/tracker/watch/hosts.c plugin/tracker/watch/hosts.h \
	plugin/tracker/watch/links.c plugin/tracker/watch/links.h \
	plugin/tracker/watch/master.c plugin/tracker/watch/master.h \
	plugin/tracker/watch/outages.c plugin/tracker/watch/outages.h \
	plugin/tracker/watch/patrol.c plugin/tracker/watch/patrol.h \
	plugin/tracker/watch/rates.c plugin/tracker/watch/rates.h \
	plugin/tracker/watch/refusals.c plugin/tracker/watch/refusals.h \
	plugin/tracker/watch/routes.c plugin/tracker/watch/routes.h \
	plugin/tracker/watch/traps.c plugin/tracker/watch/traps.h
libengine_la_SOURCES = \
	plugin/engine/configure.c plugin/engine/configure.h \
	plugin/engine/heirloom.c plugin/engine/heirloom.h \
	plugin/engine/helper.c plugin/engine/helper.h \
	plugin/engine/logger.c plugin/engine/logger.h \
	plugin/engine/options.c plugin/engine/options.h \
	plugin/engine/outlets.c plugin/engine/outlets.h \
	plugin/engine/planner.c plugin/engine/planner.h \
	plugin/engine/prober.c plugin/engine/prober.h \
	plugin/engine/recorder.c plugin/engine/recorder.h \
	plugin/engine/reload.c plugin/engine/reload.h \
	plugin/engine/service.c plugin/engine/service.h \
	plugin/engine/settings.c plugin/engine/settings.h \
	plugin/engine/sm.c plugin/engine/sm.h \
	plugin/engine/journal/folder.c plugin/engine/journal/folder.h \
	plugin/engine/journal/journal.c plugin/engine/journal/journal.h \
	plugin/engine/journal/recovery.c plugin/engine/journal/recovery.h \
	plugin/engine/journal/thin.c plugin/engine/journal/thin.h
libprober_la_SOURCES = \
	plugin/prober/datagram.c plugin/prober/datagram.h \
	plugin/prober/device.c plugin/prober/device.h \
	plugin/prober/local_ports.c plugin/prober/local_ports.h \
	plugin/prober/subscription.c plugin/prober/subscription.h \
	plugin/prober/window.c plugin/prober/window.h
libprober_la_LIBADD = $(UMAD_LIBS) $(MAD_LIBS)

if PLUGIN
# The plugin lists each file that goes into OpenSM, and links no library of ours.
# OpenSM's own symbols are bound when it is loaded (-z now), so that a missing
# one cannot end OpenSM later. A thread that is stuck on a disk may outlive
# dlclose(), hence -z nodelete.
lib_LTLIBRARIES += libibherald.la
libibherald_la_SOURCES = \
	plugin/tap/keeper.c plugin/tap/keeper.h \
	plugin/tap/layout.c plugin/tap/layout.h \
	plugin/tap/log.c plugin/tap/log.h \
	plugin/tap/observer.c plugin/tap/observer.h \
	plugin/tap/opensm.h \
	plugin/tap/outbox.c plugin/tap/outbox.h \
	plugin/tap/tables.c plugin/tap/tables.h \
	plugin/tap/tap.c \
	plugin/proto/spawn.c \
	plugin/proto/supervisor.c \
	plugin/proto/sweep.c \
	common/util/backoff.c \
	common/util/monitor.c \
	common/util/text.c \
	common/util/worker.c
libibherald_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENSM_CFLAGS)
libibherald_la_LIBADD = -ldl
libibherald_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -Wl,-z,nodelete \
	-export-symbols-regex '^osm_event_plugin$$'

install-exec-hook:
	@echo "To load the plugin, run 'make enable', which adds it to $(OPENSM_CONF)."

enable:
	$(srcdir)/contrib/enable-plugin $(OPENSM_CONF)
endif

sbin_PROGRAMS = ibheraldd
ibheraldd_SOURCES = plugin/daemon/main.c
ibheraldd_LDADD = libprober.la libproto.la libcommon.la
unitdir = $(prefix)/lib/systemd/system
unit_DATA = ibheraldd.service
CLEANFILES += ibheraldd.service
ibheraldd.service: conf/ibheraldd.service.in Makefile
	$(AM_V_GEN)sed 's|@SBINDIR@|$(sbindir)|' $(srcdir)/conf/ibheraldd.service.in >$@

# The plugin looks for the engine in a folder beside itself, and the engine for
# the other two beside itself.
helperdir = $(libdir)/ibherald
helper_PROGRAMS = ibherald-engine ibherald-prober ibherald-server ibherald-doctor
ibherald_doctor_SOURCES = \
	plugin/doctor/diagnosis.c plugin/doctor/diagnosis.h \
	plugin/doctor/main.c \
	plugin/doctor/opensm.c plugin/doctor/opensm.h \
	plugin/doctor/tell.h \
	plugin/doctor/trial.c plugin/doctor/trial.h
ibherald_doctor_LDADD = libengine.la libtracker.la libprober.la libproto.la libcommon.la
ibherald_engine_SOURCES = plugin/engine/main.c
ibherald_engine_LDADD = libengine.la libtracker.la libproto.la libcommon.la
ibherald_prober_SOURCES = plugin/prober/main.c
ibherald_prober_LDADD = libprober.la libproto.la libcommon.la
ibherald_server_SOURCES = \
	plugin/server/audit.c plugin/server/audit.h \
	plugin/server/confine.c plugin/server/confine.h \
	plugin/server/main.c \
	plugin/server/news.c plugin/server/news.h \
	plugin/server/settings.c plugin/server/settings.h \
	plugin/server/api/listing.c plugin/server/api/listing.h \
	plugin/server/api/metrics.c plugin/server/api/metrics.h \
	plugin/server/api/page.c plugin/server/api/page.h \
	plugin/server/api/parameters.c plugin/server/api/parameters.h \
	plugin/server/api/record.c plugin/server/api/record.h \
	plugin/server/api/routes.c plugin/server/api/routes.h \
	plugin/server/api/search.c plugin/server/api/search.h \
	plugin/server/api/sources.h \
	plugin/server/api/status.c plugin/server/api/status.h \
	plugin/server/api/stream.c plugin/server/api/stream.h \
	plugin/server/feed/dispatch.c plugin/server/feed/dispatch.h \
	plugin/server/feed/feed.c plugin/server/feed/feed.h \
	plugin/server/feed/history.c plugin/server/feed/history.h \
	plugin/server/feed/item.c plugin/server/feed/item.h \
	plugin/server/feed/jobs.c plugin/server/feed/jobs.h \
	plugin/server/feed/replay.c plugin/server/feed/replay.h \
	plugin/server/feed/roster.c plugin/server/feed/roster.h \
	plugin/server/http/answer.c plugin/server/http/answer.h \
	plugin/server/http/conn.c plugin/server/http/conn.h \
	plugin/server/http/listener.c plugin/server/http/listener.h \
	plugin/server/http/rebinding.c plugin/server/http/rebinding.h \
	plugin/server/http/request.c plugin/server/http/request.h \
	plugin/server/http/transport.c plugin/server/http/transport.h \
	plugin/server/paging/alerts.c \
	plugin/server/paging/cards.c plugin/server/paging/cards.h \
	plugin/server/paging/chat.c \
	plugin/server/paging/digest.c plugin/server/paging/digest.h \
	plugin/server/paging/incidents.c plugin/server/paging/incidents.h \
	plugin/server/paging/labels.c plugin/server/paging/labels.h \
	plugin/server/paging/pager.h \
	plugin/server/paging/paging.c plugin/server/paging/paging.h \
	plugin/server/paging/scene.c plugin/server/paging/scene.h \
	plugin/server/push/delivery.c plugin/server/push/delivery.h \
	plugin/server/push/push.c plugin/server/push/push.h \
	plugin/server/push/sink.h \
	plugin/server/push/sink_socket.c \
	plugin/server/push/sink_webhook.c \
	plugin/server/push/subscribers.c plugin/server/push/subscribers.h
nodist_ibherald_server_SOURCES = page-files.c
CLEANFILES += page-files.c
page-files.c: plugin/server/embed $(PAGE_FILES)
	$(AM_V_GEN)(cd $(srcdir) && plugin/server/embed $(PAGE_FILES)) >$@.new && mv $@.new $@
ibherald_server_LDADD = libproto.la libcrypto-config.la libcommon.la \
	$(EVENT_LIBS) $(CURL_LIBS) $(NATS_LIBS)
if NATS
ibherald_server_SOURCES += plugin/server/push/nats_tls.c plugin/server/push/nats_tls.h \
	plugin/server/push/sink_nats.c
endif
endif

PAGE_FILES = \
	plugin/server/www/addresses.js plugin/server/www/answer.js plugin/server/www/cables.js \
	plugin/server/www/conditions.js plugin/server/www/details.js plugin/server/www/dom.js \
	plugin/server/www/fabric.js plugin/server/www/feed.js plugin/server/www/hostlist.js \
	plugin/server/www/icon.svg plugin/server/www/incidents.js plugin/server/www/index.html \
	plugin/server/www/main.js plugin/server/www/panel.js plugin/server/www/past.js \
	plugin/server/www/picture.js plugin/server/www/plot.js plugin/server/www/search.js \
	plugin/server/www/server.js plugin/server/www/asker.js plugin/server/www/style.css \
	plugin/server/www/tiers.js plugin/server/www/tiles.js plugin/server/www/timeline.js \
	plugin/server/www/words.js plugin/server/www/worst.js

dist_man_MANS = docs/man/ibherald.1 docs/man/ibheraldd.8 docs/man/libibherald-client.3
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = conf/completion/ibherald
# Installed under these same paths, so that the manual's links hold.
nobase_dist_doc_DATA = README.md CHANGELOG.md conf/event.schema.json conf/ibherald.conf \
	conf/grafana-dashboard.json conf/prometheus.yml conf/prometheus-rules.yml \
	contrib/examples/rdma-writer.c contrib/slurm/ibherald-slurm.service \
	docs/architecture.md docs/cables.md docs/client.md docs/configuration.md docs/events.md \
	docs/faults.md docs/guarantees.md docs/host-probe.md docs/http.md docs/install.md \
	docs/integrations.md docs/investigating.md docs/jobs.md docs/journal.md \
	docs/page.md docs/page.png docs/paging.md docs/performance.md docs/roles.md docs/subscribers.md
examplesdir = $(docdir)
nobase_dist_examples_SCRIPTS = contrib/examples/abort-worker.py \
	contrib/examples/feed-kernel-module contrib/examples/subscriber.py \
	contrib/slurm/ibherald-slurm
EXTRA_DIST = LICENSE .ci .clang-format .clang-tidy .eslintrc.json .flake8 client/lib/client.map \
	plugin/server/embed $(PAGE_FILES) \
	client/python client/verbs/verbs.map conf/ibheraldd.service.in \
	contrib/build contrib/demo contrib/enable-plugin contrib/install-packages contrib/packaging \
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
