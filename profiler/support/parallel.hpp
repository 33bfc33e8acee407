// Loops that run on all of the host's cores.
#pragma once

#include <cstdint>
#include <functional>

namespace profiler {

// Calls body(0) ... body(count - 1). `elements` is what one call handles: small jobs stay on this
// thread, as starting another would cost more than it saves. An exception reaches the caller.
void parallel_for(std::int64_t count, std::int64_t elements,
                  const std::function<void(std::int64_t)>& body);

// Calls `work` once on each core, or on `most` of them.
void on_each_core(const std::function<void()>& work, std::int64_t most = INT64_MAX);

}  // namespace profiler
