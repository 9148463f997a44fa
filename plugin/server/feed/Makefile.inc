ibherald_server_SOURCES += \
	%D%/dispatch.c %D%/dispatch.h \
	%D%/feed.c %D%/feed.h \
	%D%/held_routes.c %D%/held_routes.h \
	%D%/history.c %D%/history.h \
	%D%/item.c %D%/item.h \
	%D%/journal_jobs.c %D%/journal_jobs.h \
	%D%/notes.c %D%/notes.h \
	%D%/pending_list.c %D%/pending_list.h \
	%D%/replay.c %D%/replay.h \
	%D%/traffic_table.c %D%/traffic_table.h
