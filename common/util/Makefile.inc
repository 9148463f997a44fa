libcommon_la_SOURCES += \
	%D%/array.c %D%/array.h \
	%D%/backoff.c %D%/backoff.h \
	%D%/base.h \
	%D%/bucket.h \
	%D%/buffer.c %D%/buffer.h \
	%D%/hostlist.c %D%/hostlist.h \
	%D%/hostlist_fold.c %D%/hostlist_fold.h \
	%D%/index.c %D%/index.h \
	%D%/json.c %D%/json.h \
	%D%/map.c %D%/map.h \
	%D%/monitor.c %D%/monitor.h \
	%D%/net.c %D%/net.h \
	%D%/quantity.c %D%/quantity.h \
	%D%/query.c %D%/query.h \
	%D%/text.c %D%/text.h \
	%D%/text_file.c %D%/text_file.h \
	%D%/timestamp.c %D%/timestamp.h \
	%D%/worker.c %D%/worker.h

libask_la_SOURCES += %D%/need.c %D%/need.h
