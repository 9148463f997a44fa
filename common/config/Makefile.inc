libcommon_la_SOURCES += \
	%D%/acceptances.c %D%/acceptances.h \
	%D%/config.c %D%/config.h \
	%D%/files.c %D%/files.h \
	%D%/ini.c %D%/ini.h \
	%D%/keys.c %D%/keys.h \
	%D%/limits.h \
	%D%/load.c %D%/load.h \
	%D%/name_map.c %D%/name_map.h \
	%D%/port_keys.c %D%/port_keys.h

libcrypto_config_la_SOURCES = %D%/crypto.c %D%/crypto.h
libcrypto_config_la_LIBADD = $(OPENSSL_LIBS)
