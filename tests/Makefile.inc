check_PROGRAMS += \
	tests/unit/test_buffer \
	tests/unit/test_expand \
	tests/unit/test_idset \
	tests/unit/test_link \
	tests/unit/test_strlist \
	tests/unit/test_suggest \
	tests/unit/test_system \
	tests/unit/test_units \
	tests/unit/test_wire

# The benchmark's own programs link nothing, so that they add as little as possible to what they measure.
bench_programs = tests/bench/floor tests/bench/stopwatch tests/bench/third
EXTRA_PROGRAMS += $(bench_programs)
tests_bench_floor_LDADD =
tests_bench_stopwatch_LDADD =
tests_bench_third_LDADD =
CLEANFILES += $(bench_programs)

.PHONY: bench
bench: all $(bench_programs)
	@cd $(top_srcdir) && python3 -B -m tests.bench '$(abs_top_builddir)' $(BENCH)

EXTRA_DIST += docs examples packaging pytest.ini quickstart \
	tests/__init__.py tests/bench tests/mpis.py tests/system tests/unit/unit.h
