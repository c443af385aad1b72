/* The keys that say what runs, and where. */
#pragma once

#include "workflows/reader.h"

key_reader commands_read_run;
key_reader commands_read_ready;
key_reader commands_read_shell;
key_reader commands_read_workdir;
