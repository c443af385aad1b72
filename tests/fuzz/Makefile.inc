FUZZ_TARGETS = \
	launcher/hosts.c launcher/launch.c launcher/launch_foreign.c launcher/launch_map.c \
	launcher/launch_options.c launcher/launch_placement.c launcher/launch_shape.c launcher/options.c \
	launcher/rank_file.c launcher/resources.c launcher/shell_words.c launcher/word_file.c \
	tests/fuzz/frames.c \
	tests/fuzz/fuzz.c \
	tests/fuzz/fuzz.h \
	tests/fuzz/hosts.c \
	tests/fuzz/journal.c \
	tests/fuzz/launch.c \
	tests/fuzz/logs.c \
	tests/fuzz/pmi.c \
	tests/fuzz/seeds.c \
	tests/fuzz/settings.c \
	tests/fuzz/sheet.c \
	tests/fuzz/specimen.c \
	tests/fuzz/specimen.h \
	tests/fuzz/words.c \
	tests/fuzz/workflow.c
FUZZ_WRAPS = -Wl,--wrap=buffer_read_file,--wrap=buffer_read_plain_file,--wrap=getaddrinfo

check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_SOURCES = tests/fuzz/replay.c $(FUZZ_TARGETS)
tests_fuzz_replay_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_WRAPS)

# tests/fuzz/run builds this one, with clang.
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c $(FUZZ_TARGETS)
tests_fuzz_fuzzer_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_WRAPS) -fsanitize=fuzzer
CLEANFILES += tests/fuzz/fuzzer

EXTRA_DIST += tests/fuzz/run tests/soak
