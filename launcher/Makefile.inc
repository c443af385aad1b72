bin_PROGRAMS += muster
muster_SOURCES = \
	launcher/attach.c \
	launcher/attach.h \
	launcher/commands.h \
	launcher/console.c \
	launcher/console.h \
	launcher/exec.c \
	launcher/local.c \
	launcher/local.h \
	launcher/main.c \
	launcher/options.c \
	launcher/options.h \
	launcher/plan.c \
	launcher/resources.c \
	launcher/resources.h \
	launcher/run.c \
	launcher/summary.c \
	launcher/summary.h \
	launcher/table.c \
	launcher/table.h \
	launcher/workflow_file.c \
	launcher/workflow_file.h \
	launcher/writer.c \
	launcher/writer.h
