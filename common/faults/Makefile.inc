libcommon_la_SOURCES += \
	%D%/cable_causes.c %D%/cable_causes.h \
	%D%/causes.c %D%/causes.h \
	%D%/coverage.c %D%/coverage.h \
	%D%/engine_runs.c %D%/engine_runs.h \
	%D%/fault.c %D%/fault.h \
	%D%/fault_record.c %D%/fault_record.h \
	%D%/fault_set.c %D%/fault_set.h \
	%D%/fault_text.c %D%/fault_text.h \
	%D%/incidents.c %D%/incidents.h \
	%D%/subject_state.c %D%/subject_state.h \
	%D%/totals.c %D%/totals.h
