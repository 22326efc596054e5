#pragma once

#include "json.h"
#include "run_text.h"

namespace sourcefit {

/// What summary.json says of one frame. The written mesh has the given counts over all ranks.
Json summarise_frame(const Recovery& recovery, const SensorTally& tally, Index cells, Index nodes);

/// What the terminal shows of one frame.
std::string terminal_summary(const Recovery& recovery, const SensorTally& tally);

}  // namespace sourcefit
