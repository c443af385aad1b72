libmuster_a_SOURCES += \
	runtime/meter/cgroup.c \
	runtime/meter/cgroup.h \
	runtime/meter/family.c \
	runtime/meter/gatherers.c \
	runtime/meter/guard.c \
	runtime/meter/internal.h \
	runtime/meter/kernel_file.c \
	runtime/meter/kernel_file.h \
	runtime/meter/meter.c \
	runtime/meter/meter.h \
	runtime/meter/process.c \
	runtime/meter/reap.c \
	runtime/meter/rebind.c \
	runtime/meter/room.c \
	runtime/meter/room.h \
	runtime/meter/sharing.c \
	runtime/meter/tally.c

check_PROGRAMS += tests/unit/test_meter
tests_unit_test_meter_SOURCES = tests/unit/test_meter.c tests/unit/meter_rig.c tests/unit/meter_rig.h
EXTRA_tests_unit_test_meter_DEPENDENCIES = tests/unit/meter_subject

# Its use of memory must be known, so it has no sanitizers and no libraries.
EXTRA_PROGRAMS += tests/unit/meter_subject
tests_unit_meter_subject_CFLAGS = -std=c11 -pthread -Wall -Wextra $(WERROR)
tests_unit_meter_subject_LDADD =
CLEANFILES += tests/unit/meter_subject
