ACLOCAL_AMFLAGS = -I build-aux
AM_CPPFLAGS = -include config.h -I$(srcdir) -I$(srcdir)/include \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLIBDIR='"$(libdir)"' $(JANSSON_CFLAGS) $(OPENSSL_CFLAGS) \
	$(UMAD_CFLAGS) $(MAD_CFLAGS) $(EVENT_CFLAGS) $(CURL_CFLAGS) $(NATS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wmissing-prototypes \
	-ffunction-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro -Wl,-z,now

# Each folder has a fragment, which adds to these. In one, %D% stands for its folder.
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = LICENSE VERSION .ci .clang-format .clang-tidy .eslintrc.json .flake8 client/python \
	plugin/server/embed plugin/server/www
# These are installed under the same paths, so that the manual's links hold.
nobase_dist_doc_DATA = README.md CHANGELOG.md
.PHONY: enable tools

include common/Makefile.inc
include client/lib/Makefile.inc
include client/cmd/Makefile.inc
include client/verbs/Makefile.inc
if ENGINE
include plugin/Makefile.inc
endif
include conf/Makefile.inc
include contrib/Makefile.inc
include docs/Makefile.inc
include tests/Makefile.inc

# rpmbuild -tb needs the spec with its version in it.
dist-hook: ibherald.spec
	cp ibherald.spec $(distdir)
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
