// Counts the cycles that one workgroup's LDS accesses lose to bank conflicts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ck/arch/emu/lds_checker.hpp"
#include "ck/arch/lds_banks.hpp"

namespace ck::inline v1::detail::emu {

class BankConflicts {
 public:
  std::map<std::string, std::int64_t> extra_cycles;  // By "file:line".

  void record(Target target, const LdsAccess& access) {
    const int wave = access.thread / info(target).wave;
    const int lane = access.thread % info(target).wave;
    auto stream = std::find_if(streams_.rbegin(), streams_.rend(), [&](const Stream& s) {
      return s.wave == wave && s.kind.site.line() == access.site.line() &&
             s.kind.bytes == access.bytes && s.kind.write == access.write;
    });
    Stream& found =
        stream != streams_.rend() ? *stream : streams_.emplace_back(Stream{wave, access});
    const int instruction = found.counts[lane]++;
    if (instruction == std::ssize(found.offsets)) found.offsets.emplace_back().fill(inactive);
    found.offsets[instruction][lane] = static_cast<int>(access.offset);
  }

  // At a barrier, all lanes have made the same accesses.
  void count(Target target) {
    for (const Stream& stream : streams_) count(target, stream);
    streams_.clear();
  }

 private:
  static constexpr int inactive = -1;

  // One wave's accesses from one line. The n-th of each lane make one instruction.
  struct Stream {
    int wave;
    LdsAccess kind;
    std::array<int, 64> counts{};
    std::vector<std::array<int, 64>> offsets{};
  };

  // A group takes as many cycles as the most addresses that it sends to one bank.
  void count(Target target, const Stream& stream) {
    const LdsAccess& kind = stream.kind;
    const int width = max_of(kind.bytes, 4);
    const int slots = lds_bytes_per_cycle(target, kind.write) / width;
    std::array<int, 64> group_of{};
    for (int lane = 0; lane < 64; ++lane) {
      group_of[lane] = lds_group(target, kind.write, kind.bytes, lane);
    }

    std::int64_t total = 0;
    for (const auto& offsets : stream.offsets) {
      std::array<std::int64_t, 64> keys{};
      auto* end = keys.data();
      for (int lane = 0; lane < 64; ++lane) {
        if (offsets[lane] == inactive) continue;
        const int unit = offsets[lane] / width;
        *end++ = std::int64_t{group_of[lane] * 64 + unit % slots} << 32 | unit;
      }
      std::sort(keys.data(), end);
      end = std::unique(keys.data(), end);
      std::array<int, 8> extra{};
      int repeats = 0;
      for (const auto* key = keys.data() + 1; key < end; ++key) {
        repeats = key[0] >> 32 == key[-1] >> 32 ? repeats + 1 : 0;
        int& worst = extra[(key[0] >> 32) / 64];
        worst = max_of(worst, repeats);
      }
      for (const int cycles : extra) total += cycles;
    }
    if (total != 0) extra_cycles[text_of(kind.site)] += total;
  }

  std::vector<Stream> streams_;
};

}  // namespace ck::inline v1::detail::emu
