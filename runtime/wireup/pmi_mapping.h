/* PMI_process_mapping, from which MPICH learns which ranks share a node. */
#pragma once

#include "runtime/topology/layout.h"

/* "(vector,(first node,nodes,ranks on each),...)", which a reader repeats until every rank has a node.
 * To free. NULL if it is too long for a client, which then groups ranks by host name. */
char *pmi_mapping_format(const struct layout *layout);
