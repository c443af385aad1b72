check_PROGRAMS += tests/simulation/simulation
tests_simulation_simulation_SOURCES = \
	launcher/inflow.c \
	tests/simulation/disk.c \
	tests/simulation/head.c \
	tests/simulation/hosts.c \
	tests/simulation/loop.c \
	tests/simulation/main.c \
	tests/simulation/network.c \
	tests/simulation/petitions.c \
	tests/simulation/plans.c \
	tests/simulation/run.c \
	tests/simulation/simulation.h \
	tests/simulation/truth.c \
	tests/simulation/users.c \
	tests/simulation/worker.c
tests_simulation_simulation_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=event_new,--wrap=event_free,--wrap=event_add,--wrap=event_del,--wrap=event_active \
	-Wl,--wrap=event_pending,--wrap=event_get_fd,--wrap=event_base_once,--wrap=now_ms,--wrap=token_create \
	-Wl,--wrap=journal_append,--wrap=journal_restart,--wrap=buffer_read_plain_file
