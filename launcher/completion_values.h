/* What may stand for a placeholder of the help, such as FILE, ACTION or JOB. */
#pragma once

#include "launcher/completion_offers.h"
#include "launcher/options.h"

/* What the words before the cursor have said. */
struct typed_line {
    const char *state;       /* or NULL */
    const char *operands[2]; /* the first of them; NULL where absent */
    size_t operand_count;
    const char *usage; /* the command's, after its options */
};

void complete_value(struct offers *offers, const struct typed_line *typed, const struct option_spec *option);
void complete_operand(struct offers *offers, const struct typed_line *typed);
