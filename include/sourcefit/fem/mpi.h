#pragma once

#include <string>

#include "sourcefit/base/ranks.h"

namespace sourcefit {

/// Returns all ranks if mpirun started the program. Otherwise returns this process alone, without
/// initialising MPI.
Ranks initialise_ranks();

/// Initialises MPI unless it is initialised. Without mpirun it runs as an isolated singleton, with no daemon
/// and no socket.
void require_mpi();

/// Replaces `bytes` on every rank by those of the rank `root`. Every rank must call it.
void broadcast_bytes(std::string& bytes, int root);

}  // namespace sourcefit
