bin_PROGRAMS += musterd
musterd_SOURCES = \
	runtime/daemon/daemon.h \
	runtime/daemon/instance.c \
	runtime/daemon/main.c \
	runtime/daemon/reader.c
