#include "runtime/link/account.h"

void account_transfer_figures(struct wire *wire, struct account *account)
{
    wire_text(wire, &account->cause);
    wire_int(wire, &account->tasks);
    holding_transfer(wire, &account->holding);
    usage_transfer(wire, &account->usage);
}

void account_transfer(struct wire *wire, struct account *account)
{
    wire_int(wire, &account->step);
    wire_int64(wire, &account->index);
    wire_int(wire, &account->attempt);
    WIRE_BOUNDED(wire, account->state, STATE_COUNT);
    account_transfer_figures(wire, account);
}
