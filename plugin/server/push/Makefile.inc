ibherald_server_SOURCES += \
	%D%/delivery.c %D%/delivery.h \
	%D%/push.c %D%/push.h \
	%D%/sink.h \
	%D%/sink_socket.c \
	%D%/sink_webhook.c \
	%D%/subscribers.c %D%/subscribers.h

if NATS
ibherald_server_SOURCES += \
	%D%/nats_link.c %D%/nats_link.h \
	%D%/nats_tls.c %D%/nats_tls.h \
	%D%/relay.c %D%/relay.h \
	%D%/relay_lines.c %D%/relay_lines.h \
	%D%/relay_store.c %D%/relay_store.h \
	%D%/sink_nats.c
endif
