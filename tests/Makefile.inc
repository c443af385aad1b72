check_PROGRAMS += \
	tests/unit/test_buffer \
	tests/unit/test_expand \
	tests/unit/test_idset \
	tests/unit/test_link \
	tests/unit/test_strlist \
	tests/unit/test_suggest \
	tests/unit/test_system \
	tests/unit/test_printable \
	tests/unit/test_units \
	tests/unit/test_wire

# The benchmark's own programs link nothing, so that they add as little as possible to what they measure.
bench_programs = \
	tests/bench/census tests/bench/floor tests/bench/nap tests/bench/stopwatch tests/bench/third
EXTRA_PROGRAMS += $(bench_programs)
tests_bench_census_LDADD =
tests_bench_floor_LDADD =
tests_bench_nap_LDADD =
tests_bench_stopwatch_LDADD =
tests_bench_third_LDADD =
CLEANFILES += $(bench_programs)

# These two hold the real controller.
stage_programs = tests/bench/ceiling tests/bench/fence
EXTRA_PROGRAMS += $(stage_programs)
STAGE = tests/bench/fleet.c tests/bench/fleet.h tests/bench/stage.c tests/bench/stage.h
tests_bench_ceiling_SOURCES = tests/bench/ceiling.c $(STAGE)
tests_bench_fence_SOURCES = tests/bench/fence.c $(STAGE)
tests_bench_fence_LDFLAGS = $(AM_LDFLAGS) \
	-Wl,--wrap=stream_receive,--wrap=channel_send,--wrap=tls_read,--wrap=tls_write
CLEANFILES += $(stage_programs)

.PHONY: bench
bench: all $(bench_programs) $(stage_programs)
	@cd $(top_srcdir) && python3 -B -m tests.bench '$(abs_top_builddir)' $(BENCH)

EXTRA_DIST += docs examples pytest.ini quickstart \
	tests/__init__.py tests/bench tests/mpis.py tests/system tests/unit/unit.h
