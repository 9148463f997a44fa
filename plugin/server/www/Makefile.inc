PAGE_FILES = \
	%D%/addresses.js \
	%D%/answer.js \
	%D%/asker.js \
	%D%/cables.js \
	%D%/conditions.js \
	%D%/details.js \
	%D%/dom.js \
	%D%/fabric.js \
	%D%/feed.js \
	%D%/icon.svg \
	%D%/incidents.js \
	%D%/index.html \
	%D%/main.js \
	%D%/panel.js \
	%D%/picture.js \
	%D%/plot.js \
	%D%/results.js \
	%D%/route.js \
	%D%/server.js \
	%D%/style.css \
	%D%/tiers.js \
	%D%/tiles.js \
	%D%/timeline.js \
	%D%/traffic.js \
	%D%/verdict.js \
	%D%/words.js \
	%D%/worst.js

nodist_ibherald_server_SOURCES = page-files.c
CLEANFILES += page-files.c
page-files.c: plugin/server/embed $(PAGE_FILES)
	$(AM_V_GEN)(cd $(srcdir) && plugin/server/embed $(PAGE_FILES)) >$@.new && mv $@.new $@
