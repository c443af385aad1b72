#include "runtime/link/account.h"

#include <stdlib.h>

#include "runtime/base/system.h"

void account_transfer_figures(struct wire *wire, struct account *account)
{
    wire_text(wire, &account->cause);
    wire_int(wire, &account->tasks);
    holding_transfer(wire, &account->holding);
    usage_transfer(wire, &account->usage);
    wire_text(wire, &account->values);
}

void account_transfer(struct wire *wire, struct account *account)
{
    wire_int(wire, &account->step);
    wire_int64(wire, &account->index);
    wire_int(wire, &account->attempt);
    WIRE_BOUNDED(wire, account->state, STATE_COUNT);
    wire_int64(wire, &account->run);
    wire_int(wire, &account->exit_code);
    WIRE_BOUNDED(wire, account->started_ms, LATEST_CALENDAR_MS);
    WIRE_BOUNDED(wire, account->ended_ms, LATEST_CALENDAR_MS);
    wire_int64(wire, &account->node);
    wire_idset(wire, &account->other_nodes);
    account_transfer_figures(wire, account);
}

void account_clear(struct account *account)
{
    free(account->cause);
    free(account->values);
    idset_clear(&account->other_nodes);
}
