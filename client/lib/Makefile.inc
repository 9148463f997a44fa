lib_LTLIBRARIES += libibherald-client.la
pkginclude_HEADERS = include/ibherald/client.h
noinst_LTLIBRARIES += libclient.la
libclient_la_SOURCES = \
	%D%/bus.c %D%/bus.h \
	%D%/candidates.c %D%/candidates.h \
	%D%/client.c \
	%D%/connection.c %D%/connection.h \
	%D%/cut_off.c %D%/cut_off.h \
	%D%/event.c %D%/event.h \
	%D%/fetch.c %D%/fetch.h \
	%D%/grace.c %D%/grace.h \
	%D%/http_exchange.c %D%/http_exchange.h \
	%D%/last_error.c %D%/last_error.h \
	%D%/local_links.c %D%/local_links.h \
	%D%/nats_connection.c %D%/nats_connection.h \
	%D%/nats_login.c %D%/nats_login.h \
	%D%/options.c %D%/options.h \
	%D%/own_ports.c %D%/own_ports.h \
	%D%/peer_state.c %D%/peer_state.h \
	%D%/peers.c %D%/peers.h \
	%D%/pollfd.c %D%/pollfd.h \
	%D%/port_cache.c %D%/port_cache.h \
	%D%/relay_choice.c %D%/relay_choice.h \
	%D%/relay_requests.c %D%/relay_requests.h \
	%D%/relay_state.c %D%/relay_state.h \
	%D%/relay_stream.c %D%/relay_stream.h \
	%D%/server_address.c %D%/server_address.h \
	%D%/servers.c %D%/servers.h \
	%D%/session.c %D%/session.h \
	%D%/subnet.h \
	%D%/watchlist.c %D%/watchlist.h
libclient_la_LIBADD = $(ANL_LIBS)
libibherald_client_la_SOURCES =
libibherald_client_la_LIBADD = libclient.la libcommon.la $(OPENSSL_LIBS)
libibherald_client_la_LDFLAGS = $(AM_LDFLAGS) -shared -version-info 3:0:2 \
	-Wl,--version-script=$(srcdir)/%D%/client.map
EXTRA_libibherald_client_la_DEPENDENCIES = %D%/client.map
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
pkgconfig_DATA = %D%/ibherald-client.pc
EXTRA_DIST += %D%/client.map

# Each function has the library's man page under its own name.
FUNCTIONS = sed -n 's/^[[:space:]]*\(ibherald_.*\);$$/\1/p' $(srcdir)/%D%/client.map

install-data-hook:
	for name in $$($(FUNCTIONS)); do \
		echo '.so man3/libibherald-client.3' >"$(DESTDIR)$(mandir)/man3/$$name.3" || exit; \
	done

uninstall-hook:
	for name in $$($(FUNCTIONS)); do rm -f "$(DESTDIR)$(mandir)/man3/$$name.3"; done
