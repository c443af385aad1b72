/* Open MPI's rank files, whose lines are "rank N=HOST slot=LIST". */
#pragma once

#include "launcher/hosts.h"
#include "runtime/topology/request.h"

/* Fills the pins of a request from the file that it names. With no hosts yet, the file's own are added. */
int rank_file_read(struct place_request *request, struct hosts *hosts, struct error *error);
