bin_PROGRAMS += musterd
musterd_SOURCES = \
	runtime/daemon/control.c \
	runtime/daemon/control.h \
	runtime/daemon/daemon.h \
	runtime/daemon/errands.c \
	runtime/daemon/errands.h \
	runtime/daemon/first_nodes.c \
	runtime/daemon/first_nodes.h \
	runtime/daemon/instance.c \
	runtime/daemon/main.c \
	runtime/daemon/membership.c \
	runtime/daemon/membership.h \
	runtime/daemon/node.c \
	runtime/daemon/premises.c \
	runtime/daemon/premises.h \
	runtime/daemon/reader.c \
	runtime/daemon/relay.c

libmuster_a_SOURCES += \
	runtime/daemon/setup.c \
	runtime/daemon/setup.h
