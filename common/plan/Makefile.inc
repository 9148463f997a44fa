# This needs libcsv, so neither the client library nor the plugin has it.
libplan_la_LIBADD = $(CSV_LIBS)
libplan_la_SOURCES = \
	%D%/cabling.c %D%/cabling.h \
	%D%/compare.c \
	%D%/compare_guids.c %D%/compare_guids.h \
	%D%/compare_names.c %D%/compare_names.h \
	%D%/comparison.c %D%/comparison.h \
	%D%/fabric_nodes.c %D%/fabric_nodes.h \
	%D%/headings.c %D%/headings.h \
	%D%/ibnetdiscover.c %D%/ibnetdiscover.h \
	%D%/parse.c \
	%D%/plan.h \
	%D%/plan_file.c %D%/plan_file.h \
	%D%/planned.c %D%/planned.h \
	%D%/port_label.c %D%/port_label.h \
	%D%/scan.c %D%/scan.h \
	%D%/table.c %D%/table.h \
	%D%/table_row.c %D%/table_row.h
