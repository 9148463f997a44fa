libroutes_la_LIBADD = -lm
libroutes_la_SOURCES = \
	%D%/audit.c %D%/audit.h \
	%D%/congestion.c %D%/congestion.h \
	%D%/credits.c %D%/credits.h \
	%D%/route_files.c %D%/route_files.h \
	%D%/route_map.c %D%/route_map.h \
	%D%/route_record.h \
	%D%/route_tree.c %D%/route_tree.h \
	%D%/stalls.c %D%/stalls.h \
	%D%/ways.c %D%/ways.h
