// What tune says about a problem that has a winner.
#pragma once

#include "tune/search.hpp"

namespace profiler::tune {

// Such as "xdl_f16_64x64x64_w2x2_s2 split_k=4, 12.3 us, 1.25 times the untuned speed".
std::string winner_text(const Result& result);

// The problem, that text, the sizes that its row covers, and the peer's time.
std::string standings_line(const Problem& problem, const Standings& standings);

}  // namespace profiler::tune
