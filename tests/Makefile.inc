EXTRA_DIST += tests/bench tests/benchmark tests/campaign tests/fabric tests/fuzz/run \
	tests/fuzz/seeds tests/lint tests/pytest.ini tests/run tests/trial

if PLUGIN
# What the fabric tests and the benchmark run.
TOOLS = tests/tools/send-traps tests/tools/subscriber tests/tools/crowd tests/tools/nats-crowd \
	tests/tools/bare-reader tests/tools/tracker-scale tests/tools/host-probe \
	tests/tools/set-alias tests/tools/set-route tests/tools/route-scale tests/tools/audit-routes \
	tests/tools/find-roots tests/tools/world-prober tests/tools/run-engine tests/tools/round-times
EXTRA_PROGRAMS = $(TOOLS)
EXTRA_LTLIBRARIES = tests/tools/libbare.la tests/tools/libtake-notices.la \
	tests/tools/libtime-out-requests.la \
	tests/tools/libguard-ports.la tests/tools/libanswer-as-nvidia.la tests/tools/liblook-up-now.la
CLEANFILES += $(EXTRA_PROGRAMS) $(EXTRA_LTLIBRARIES)
tests_tools_host_probe_LDADD = libprober.la libproto.la libcommon.la
tests_tools_crowd_LDADD = libcommon.la
tests_tools_nats_crowd_LDADD = libibherald-client.la libcommon.la
tests_tools_nats_crowd_LDFLAGS = $(AM_LDFLAGS) -no-install
tests_tools_bare_reader_LDADD = libprober.la libproto.la libcommon.la
tests_tools_tracker_scale_SOURCES = tests/tools/tracker-scale.c $(WORLD)
tests_tools_tracker_scale_LDADD = libtracker.la libask.la libroutes.la libproto.la libcommon.la
tests_tools_route_scale_SOURCES = tests/tools/route-scale.c $(WORLD)
tests_tools_route_scale_LDADD = $(tests_tools_tracker_scale_LDADD)
tests_tools_world_prober_SOURCES = tests/tools/world-prober.c $(WORLD)
tests_tools_world_prober_LDADD = $(tests_tools_tracker_scale_LDADD)
tests_tools_run_engine_SOURCES = tests/tools/run-engine.c plugin/daemon/engine.c $(WORLD)
tests_tools_run_engine_LDADD = $(tests_tools_tracker_scale_LDADD)
tests_tools_round_times_SOURCES = tests/tools/round-times.c $(WORLD)
tests_tools_round_times_LDADD = $(tests_tools_tracker_scale_LDADD)
tests_tools_audit_routes_LDADD = libroutes.la libcommon.la
tests_tools_find_roots_LDADD = libroutes.la libcommon.la
tests_tools_libbare_la_SOURCES = tests/tools/bare-plugin.c
tests_tools_libbare_la_CPPFLAGS = $(libibherald_la_CPPFLAGS)
tests_tools_libbare_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_tools_libtime_out_requests_la_SOURCES = tests/tools/time-out-requests.c
tests_tools_libtime_out_requests_la_LIBADD = $(UMAD_LIBS) -ldl
tests_tools_libtime_out_requests_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_tools_libtake_notices_la_SOURCES = tests/tools/take-notices.c
tests_tools_libtake_notices_la_LIBADD = $(UMAD_LIBS) -ldl
tests_tools_libtake_notices_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_tools_libguard_ports_la_SOURCES = tests/tools/guard-ports.c
tests_tools_libguard_ports_la_LIBADD = $(UMAD_LIBS) $(MAD_LIBS) -ldl
tests_tools_libguard_ports_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_tools_libanswer_as_nvidia_la_SOURCES = tests/tools/answer-as-nvidia.c
tests_tools_libanswer_as_nvidia_la_LIBADD = $(UMAD_LIBS) $(MAD_LIBS) -ldl
tests_tools_libanswer_as_nvidia_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_tools_liblook_up_now_la_SOURCES = tests/tools/look-up-now.c
tests_tools_liblook_up_now_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
tests_tools_set_alias_LDADD = $(UMAD_LIBS) $(MAD_LIBS)
tests_tools_set_route_LDADD = $(UMAD_LIBS) $(MAD_LIBS)
tests_tools_send_traps_LDADD = libprober.la libproto.la libcommon.la

tests_tools_subscriber_LDADD = libibherald-client.la
tests_tools_subscriber_LDFLAGS = $(AM_LDFLAGS) -no-install

tools: $(TOOLS) $(EXTRA_LTLIBRARIES)

UNIT_LIBS = libengine.la libtracker.la libprober.la libproto.la libask.la libroutes.la libcommon.la
REQUEST = plugin/server/http/request.c plugin/server/api/parameters.c
WORLD = tests/unit/world.c tests/unit/world.h tests/unit/world_physical.c tests/unit/world_tables.c

if CMOCKA
check_PROGRAMS = tests/unit/test-tracker tests/unit/test-random tests/unit/test-takeover \
	tests/unit/test-hardware tests/unit/test-parsers tests/unit/test-plumbing tests/unit/test-model \
	tests/unit/test-device tests/unit/test-cables tests/unit/test-restraint tests/unit/test-trial \
	tests/unit/test-routes tests/unit/test-physical tests/unit/test-alone
TESTS = $(check_PROGRAMS)
tests_unit_test_tracker_SOURCES = tests/unit/test-tracker.c tests/unit/unit.h tests/unit/scenes.h $(WORLD)
tests_unit_test_tracker_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_hardware_SOURCES = tests/unit/test-hardware.c $(WORLD)
tests_unit_test_hardware_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_random_SOURCES = tests/unit/test-random.c $(WORLD)
tests_unit_test_random_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_takeover_SOURCES = tests/unit/test-takeover.c $(WORLD)
tests_unit_test_takeover_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_parsers_SOURCES = tests/unit/test-parsers.c $(REQUEST)
tests_unit_test_parsers_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_cables_SOURCES = tests/unit/test-cables.c $(WORLD)
tests_unit_test_cables_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_restraint_SOURCES = tests/unit/test-restraint.c $(WORLD)
tests_unit_test_restraint_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_trial_SOURCES = tests/unit/test-trial.c $(WORLD) \
	plugin/server/paging/alerts.c plugin/server/paging/cards.c plugin/server/paging/chat.c \
	plugin/server/paging/digest.c plugin/server/paging/chat_items.c plugin/server/paging/labels.c \
	plugin/server/paging/visible_faults.c
tests_unit_test_trial_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_routes_SOURCES = tests/unit/test-routes.c $(WORLD)
tests_unit_test_routes_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_physical_SOURCES = tests/unit/test-physical.c $(WORLD)
tests_unit_test_physical_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_alone_SOURCES = tests/unit/test-alone.c $(WORLD)
tests_unit_test_alone_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_device_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
tests_unit_test_model_LDADD = libcommon.la $(CMOCKA_LIBS)
tests_unit_test_plumbing_SOURCES = tests/unit/test-plumbing.c plugin/tap/outbox.c \
	plugin/server/feed/feed.c plugin/server/feed/history.c plugin/server/feed/item.c \
	plugin/server/feed/held_routes.c
tests_unit_test_plumbing_LDADD = $(UNIT_LIBS) $(CMOCKA_LIBS)
else
check-local:
	@echo "make check needs cmocka: install libcmocka-dev (Debian) or libcmocka-devel (RPM)"; exit 1
endif

# Needs CC=clang and -fsanitize=fuzzer-no-link in CFLAGS; see tests/fuzz/run.
EXTRA_PROGRAMS += tests/fuzz/fuzz
tests_fuzz_fuzz_SOURCES = tests/fuzz/fuzz.c $(REQUEST) $(WORLD) \
	$(libclient_la_SOURCES)
tests_fuzz_fuzz_CFLAGS = $(AM_CFLAGS)
tests_fuzz_fuzz_LDADD = $(UNIT_LIBS) $(OPENSSL_LIBS) $(ANL_LIBS)
tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer
endif
