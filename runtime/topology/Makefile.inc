libmuster_a_SOURCES += \
	runtime/topology/layout.c \
	runtime/topology/layout.h \
	runtime/topology/machine.h
