libmuster_a_SOURCES += \
	workflows/bounds.h \
	workflows/diagnostics.c \
	workflows/diagnostics.h \
	workflows/document.c \
	workflows/document.h \
	workflows/graph.c \
	workflows/graph.h \
	workflows/keys.c \
	workflows/keys.h \
	workflows/names.c \
	workflows/names.h \
	workflows/needs.c \
	workflows/needs.h \
	workflows/node.c \
	workflows/node.h \
	workflows/overrides.c \
	workflows/overrides.h \
	workflows/reader.h \
	workflows/source.c \
	workflows/source.h \
	workflows/step_keys.c \
	workflows/steps.c \
	workflows/steps.h \
	workflows/syntax.c \
	workflows/syntax.h \
	workflows/variables.c \
	workflows/variables.h \
	workflows/workflow.c \
	workflows/workflow.h

check_PROGRAMS += \
	tests/unit/test_document \
	tests/unit/test_workflow \
	tests/unit/test_workflow_errors \
	tests/unit/test_workflow_limits
EXTRA_DIST += tests/unit/workflow_fixture.h
