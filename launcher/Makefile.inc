bin_PROGRAMS += muster
muster_SOURCES = \
	launcher/attach.c \
	launcher/attach.h \
	launcher/bindings.c \
	launcher/bindings.h \
	launcher/bridge.c \
	launcher/bridge.h \
	launcher/burst.c \
	launcher/cancel.c \
	launcher/commands.c \
	launcher/commands.h \
	launcher/completion.c \
	launcher/completion_line.c \
	launcher/completion_line.h \
	launcher/completion_names.c \
	launcher/completion_names.h \
	launcher/completion_offers.c \
	launcher/completion_offers.h \
	launcher/completion_values.c \
	launcher/completion_values.h \
	launcher/config.c \
	launcher/console.c \
	launcher/console.h \
	launcher/daemon.c \
	launcher/daemon.h \
	launcher/drain.c \
	launcher/enclosing.c \
	launcher/enclosing.h \
	launcher/exec.c \
	launcher/feeder.c \
	launcher/feeder.h \
	launcher/hand_over.c \
	launcher/hand_over.h \
	launcher/hosts.c \
	launcher/hosts.h \
	launcher/inflow.c \
	launcher/inflow.h \
	launcher/join.c \
	launcher/launch.c \
	launcher/launch.h \
	launcher/launch_foreign.c \
	launcher/launch_map.c \
	launcher/launch_map.h \
	launcher/launch_options.c \
	launcher/launch_placement.c \
	launcher/launch_shape.c \
	launcher/local.c \
	launcher/local.h \
	launcher/logs.c \
	launcher/main.c \
	launcher/manual.c \
	launcher/manual_pages.c \
	launcher/manual_pages.h \
	launcher/nodes.c \
	launcher/options.c \
	launcher/options.h \
	launcher/plan.c \
	launcher/rank_file.c \
	launcher/rank_file.h \
	launcher/report.c \
	launcher/report.h \
	launcher/report_charts.c \
	launcher/report_failures.c \
	launcher/report_graph.c \
	launcher/report_html.c \
	launcher/report_html.h \
	launcher/report_output.c \
	launcher/report_output.h \
	launcher/report_page.c \
	launcher/report_style.c \
	launcher/report_timeline.c \
	launcher/report_timeline.h \
	launcher/report_use.c \
	launcher/resize.c \
	launcher/resources.c \
	launcher/resources.h \
	launcher/resume.c \
	launcher/run.c \
	launcher/session.c \
	launcher/session.h \
	launcher/shell_words.c \
	launcher/shell_words.h \
	launcher/start.c \
	launcher/status.c \
	launcher/stop.c \
	launcher/submit.c \
	launcher/summary.c \
	launcher/summary.h \
	launcher/table.c \
	launcher/table.h \
	launcher/takeover.c \
	launcher/takeover.h \
	launcher/target.c \
	launcher/target.h \
	launcher/ticket.c \
	launcher/usage.c \
	launcher/usage.h \
	launcher/usage_data.c \
	launcher/usage_figures.c \
	launcher/usage_figures.h \
	launcher/usage_table.c \
	launcher/usage_walk.c \
	launcher/usage_walk.h \
	launcher/venue.c \
	launcher/venue.h \
	launcher/wait.c \
	launcher/watch.c \
	launcher/watch.h \
	launcher/watch_canvas.c \
	launcher/watch_canvas.h \
	launcher/watch_gather.c \
	launcher/watch_json.c \
	launcher/watch_picture.c \
	launcher/watch_screen.c \
	launcher/watch_screen.h \
	launcher/watch_table.c \
	launcher/watch_table.h \
	launcher/word_file.c \
	launcher/word_file.h \
	launcher/workflow_file.c \
	launcher/workflow_file.h \
	launcher/writer.c \
	launcher/writer.h

# Under this name, muster is "muster exec" with Open MPI's meanings.
all-local: muster-mpirun
muster-mpirun:
	$(AM_V_GEN)$(LN_S) -f muster $@
install-exec-hook:
	$(LN_S) -f muster $(DESTDIR)$(bindir)/muster-mpirun
uninstall-hook:
	rm -f $(DESTDIR)$(bindir)/muster-mpirun
CLEANFILES += muster-mpirun

include docs/man/Makefile.inc

check_PROGRAMS += tests/unit/test_launch_map
tests_unit_test_launch_map_SOURCES = tests/unit/test_launch_map.c \
	launcher/hosts.c launcher/launch.c launcher/launch_foreign.c launcher/launch_map.c \
	launcher/launch_options.c launcher/launch_placement.c launcher/launch_shape.c launcher/options.c \
	launcher/rank_file.c launcher/resources.c launcher/word_file.c
