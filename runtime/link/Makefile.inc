libmuster_a_SOURCES += \
	runtime/link/application.c \
	runtime/link/application.h \
	runtime/link/beginning.c \
	runtime/link/beginning.h \
	runtime/link/contact.c \
	runtime/link/contact.h \
	runtime/link/frame.c \
	runtime/link/frame.h \
	runtime/link/history_wire.c \
	runtime/link/history_wire.h \
	runtime/link/link.c \
	runtime/link/link.h \
	runtime/link/local_socket.c \
	runtime/link/local_socket.h \
	runtime/link/logs.c \
	runtime/link/logs.h \
	runtime/link/protocol.c \
	runtime/link/protocol.h \
	runtime/link/queue.c \
	runtime/link/queue.h \
	runtime/link/records.h \
	runtime/link/roster.c \
	runtime/link/roster.h \
	runtime/link/submission.c \
	runtime/link/submission.h \
	runtime/link/usage.c \
	runtime/link/usage.h
