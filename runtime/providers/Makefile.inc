libmuster_a_SOURCES += \
	runtime/providers/allocation.c \
	runtime/providers/allocation.h \
	runtime/providers/burst.c \
	runtime/providers/burst.h \
	runtime/providers/burst_command.c \
	runtime/providers/burst_flux.c \
	runtime/providers/burst_kinds.h \
	runtime/providers/burst_kubernetes.c \
	runtime/providers/burst_slurm.c \
	runtime/providers/burst_ssh.c \
	runtime/providers/carriers.c \
	runtime/providers/carriers.h \
	runtime/providers/complaint.c \
	runtime/providers/complaint.h \
	runtime/providers/errand.c \
	runtime/providers/errand.h \
	runtime/providers/flux.c \
	runtime/providers/host_names.c \
	runtime/providers/host_names.h \
	runtime/providers/processes.c \
	runtime/providers/processes.h \
	runtime/providers/schedulers.h \
	runtime/providers/slot_files.c \
	runtime/providers/slurm.c \
	runtime/providers/starter.c \
	runtime/providers/starter.h
check_PROGRAMS += tests/unit/test_allocation
check_PROGRAMS += tests/unit/test_burst
check_PROGRAMS += tests/unit/test_starter
EXTRA_DIST += tests/unit/provider_fixture.h
