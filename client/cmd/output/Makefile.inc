ibherald_SOURCES += \
	%D%/check_text.c %D%/check_text.h \
	%D%/print.c %D%/print.h \
	%D%/report_incidents.c %D%/report_incidents.h \
	%D%/why_text.c %D%/why_text.h
