libmuster_a_SOURCES += \
	workflows/bounds.h \
	workflows/commands.c \
	workflows/commands.h \
	workflows/config.c \
	workflows/config.h \
	workflows/diagnostics.c \
	workflows/diagnostics.h \
	workflows/document.c \
	workflows/document.h \
	workflows/failures.c \
	workflows/failures.h \
	workflows/fingerprint.c \
	workflows/fingerprint.h \
	workflows/graph.c \
	workflows/graph.h \
	workflows/indices.c \
	workflows/indices.h \
	workflows/inherit.c \
	workflows/inherit.h \
	workflows/keys.c \
	workflows/keys.h \
	workflows/lists.c \
	workflows/lists.h \
	workflows/names.c \
	workflows/names.h \
	workflows/needs.c \
	workflows/needs.h \
	workflows/outline.c \
	workflows/outline.h \
	workflows/outputs.c \
	workflows/outputs.h \
	workflows/overrides.c \
	workflows/overrides.h \
	workflows/reader.c \
	workflows/reader.h \
	workflows/resources.c \
	workflows/resources.h \
	workflows/services.c \
	workflows/services.h \
	workflows/settings.c \
	workflows/settings.h \
	workflows/settings_bursts.c \
	workflows/settings_bursts.h \
	workflows/settings_tree.c \
	workflows/settings_tree.h \
	workflows/shape.c \
	workflows/shape.h \
	workflows/source.c \
	workflows/source.h \
	workflows/step_keys.c \
	workflows/steps.c \
	workflows/steps.h \
	workflows/syntax.c \
	workflows/syntax.h \
	workflows/values.c \
	workflows/values.h \
	workflows/variables.c \
	workflows/variables.h \
	workflows/workflow.c \
	workflows/workflow.h \
	workflows/yaml_node.c \
	workflows/yaml_node.h

dist_pkgdata_DATA = workflows/workflow.schema.json

check_PROGRAMS += \
	tests/unit/test_config \
	tests/unit/test_document \
	tests/unit/test_listing \
	tests/unit/test_schema \
	tests/unit/test_settings \
	tests/unit/test_workflow \
	tests/unit/test_workflow_errors \
	tests/unit/test_workflow_keys \
	tests/unit/test_workflow_limits \
	tests/unit/test_workflow_lists
tests_unit_test_schema_CPPFLAGS = $(AM_CPPFLAGS) -DSOURCE_FOLDER='"$(abs_top_srcdir)"'
EXTRA_DIST += tests/unit/mutate.h tests/unit/workflow_fixture.h
