libmuster_a_SOURCES += \
	runtime/link/frame.c \
	runtime/link/frame.h \
	runtime/link/link.c \
	runtime/link/link.h \
	runtime/link/protocol.h
