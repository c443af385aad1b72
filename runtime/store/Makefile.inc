libmuster_a_SOURCES += \
	runtime/store/accounts.c \
	runtime/store/arrival.c \
	runtime/store/arrival.h \
	runtime/store/attempts.c \
	runtime/store/chronicle.c \
	runtime/store/database.c \
	runtime/store/database.h \
	runtime/store/folder.c \
	runtime/store/folder.h \
	runtime/store/format.c \
	runtime/store/journal.c \
	runtime/store/journal.h \
	runtime/store/logs.c \
	runtime/store/origin.c \
	runtime/store/owner.c \
	runtime/store/owner.h \
	runtime/store/read.c \
	runtime/store/recorder.c \
	runtime/store/recorder.h \
	runtime/store/store.h \
	runtime/store/tenant.c \
	runtime/store/tenant.h \
	runtime/store/write.c

check_PROGRAMS += tests/unit/test_journal tests/unit/test_recorder tests/unit/test_recorder_faults
tests_unit_test_recorder_SOURCES = tests/unit/test_recorder.c tests/unit/recorder_rig.c tests/unit/recorder_rig.h
tests_unit_test_recorder_faults_SOURCES = tests/unit/test_recorder_faults.c tests/unit/recorder_rig.c \
	tests/unit/recorder_rig.h
