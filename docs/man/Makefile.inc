# The man pages and completion scripts, which the built muster writes from its own tables.
# In the build folder the pages lie as man expects them, so "muster manual" works there too.
nodist_man1_MANS = man/man1/muster.1 man/man1/muster-mpirun.1
nodist_man5_MANS = man/man5/muster-workflow.5 man/man5/muster-config.5
bashcompletiondir = $(datadir)/bash-completion/completions
nodist_bashcompletion_DATA = completions/muster completions/muster-mpirun
zshcompletiondir = $(datadir)/zsh/site-functions
nodist_zshcompletion_DATA = completions/_muster

EXTRA_DIST += docs/man/muster.1.in docs/man/muster-workflow.5.in docs/man/muster-config.5.in
CLEANFILES += $(nodist_man1_MANS) $(nodist_man5_MANS) $(nodist_bashcompletion_DATA) $(nodist_zshcompletion_DATA)

# Followed by a command, whose output becomes the target only if it succeeds.
write_target = $(AM_V_GEN)$(MKDIR_P) $(@D) && write() { "$$@" >$@.tmp && mv $@.tmp $@; } && write

man/man1/muster.1: docs/man/muster.1.in muster$(EXEEXT)
	$(write_target) ./muster manual --fill $(srcdir)/docs/man/muster.1.in
man/man1/muster-mpirun.1:
	$(write_target) echo .so man1/muster.1
man/man5/muster-workflow.5: docs/man/muster-workflow.5.in muster$(EXEEXT)
	$(write_target) ./muster manual --fill $(srcdir)/docs/man/muster-workflow.5.in
man/man5/muster-config.5: docs/man/muster-config.5.in muster$(EXEEXT)
	$(write_target) ./muster manual --fill $(srcdir)/docs/man/muster-config.5.in
completions/muster completions/muster-mpirun: muster$(EXEEXT)
	$(write_target) ./muster completion bash
completions/_muster: muster$(EXEEXT)
	$(write_target) ./muster completion zsh
