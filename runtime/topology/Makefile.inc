libmuster_a_SOURCES += \
	runtime/topology/cores.c \
	runtime/topology/cores.h \
	runtime/topology/layout.c \
	runtime/topology/layout.h \
	runtime/topology/machine.c \
	runtime/topology/machine.h \
	runtime/topology/place.c \
	runtime/topology/place.h \
	runtime/topology/quota.c \
	runtime/topology/quota.h
