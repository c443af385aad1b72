libmuster_a_SOURCES += \
	runtime/topology/bind.c \
	runtime/topology/cores.c \
	runtime/topology/cores.h \
	runtime/topology/cpuset.c \
	runtime/topology/cpuset.h \
	runtime/topology/deal.c \
	runtime/topology/deal.h \
	runtime/topology/gpus.c \
	runtime/topology/gpus.h \
	runtime/topology/hardware.c \
	runtime/topology/hardware.h \
	runtime/topology/layout.c \
	runtime/topology/layout.h \
	runtime/topology/machine.c \
	runtime/topology/machine.h \
	runtime/topology/map.c \
	runtime/topology/place.c \
	runtime/topology/place.h \
	runtime/topology/quota.c \
	runtime/topology/quota.h \
	runtime/topology/request.c \
	runtime/topology/request.h \
	runtime/topology/request_text.c \
	runtime/topology/site.c \
	runtime/topology/site.h \
	runtime/topology/slot_list.c \
	runtime/topology/slot_list.h \
	runtime/topology/visibility.c \
	runtime/topology/visibility.h
check_PROGRAMS += tests/unit/test_place
