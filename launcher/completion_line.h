/* Works out what the last word of an unfinished command line is: a command, an option, a value or an operand.
 */
#pragma once

/* Prints what it may become. No option on the line takes effect. */
void completion_answer(const char *text);
