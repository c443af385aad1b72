libmuster_a_SOURCES += \
	runtime/model/allot.c \
	runtime/model/allot.h \
	runtime/model/attempt.c \
	runtime/model/attempt.h \
	runtime/model/check.c \
	runtime/model/events.c \
	runtime/model/expand.c \
	runtime/model/expand.h \
	runtime/model/fault.c \
	runtime/model/fault.h \
	runtime/model/forecast.c \
	runtime/model/forecast.h \
	runtime/model/items.c \
	runtime/model/items.h \
	runtime/model/ledger.c \
	runtime/model/ledger.h \
	runtime/model/listing.c \
	runtime/model/listing.h \
	runtime/model/model.c \
	runtime/model/model.h \
	runtime/model/numbering.c \
	runtime/model/numbering.h \
	runtime/model/report.c \
	runtime/model/schedule.c \
	runtime/model/schedule.h \
	runtime/model/sheet.c \
	runtime/model/sheet.h \
	runtime/model/spec.c \
	runtime/model/spec.h \
	runtime/model/start.c \
	runtime/model/start.h \
	runtime/model/state.h \
	runtime/model/status.c \
	runtime/model/status.h \
	runtime/model/step.c \
	runtime/model/step.h
check_PROGRAMS += tests/unit/test_model
check_PROGRAMS += tests/unit/test_model_random
