#pragma once

#include "sourcefit/base/ranks.h"
#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// Copies a steady frame's `recovery` from the rank `root` to all others. Its pointers and callbacks are left
/// as they are. Every rank must call it.
void broadcast_recovery(Recovery& recovery, int root, const Ranks& ranks);

}  // namespace sourcefit
