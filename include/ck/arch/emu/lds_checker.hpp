// Watches one workgroup's LDS accesses for races, stray addresses and bank conflicts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "ck/arch/lds_banks.hpp"
#include "ck/core/math.hpp"

namespace ck::inline v1::detail::emu {

using Site = std::source_location;

inline std::string text_of(Site site) {
  const std::string_view path = site.file_name();
  return std::string(path.substr(path.rfind('/') + 1)) + ":" + std::to_string(site.line());
}

struct LdsAccess {
  int thread;
  std::ptrdiff_t offset;
  int bytes;
  bool write;
  Site site;
};

class LdsChecker {
 public:
  std::map<std::string, std::int64_t> bank_conflicts;

  void begin_workgroup(Target target, int lds_bytes) {
    target_ = target;
    bytes_.resize(lds_bytes);
    first_epoch_ = ++epoch_;
    streams_.clear();
  }

  // An epoch is the time between two barriers.
  void end_epoch() {
    for (Stream& stream : streams_) count_conflicts(stream);
    streams_.clear();
    ++epoch_;
  }

  // What is wrong with the access; empty if nothing.
  std::string record(const LdsAccess& access) {
    if (access.offset < 0 || access.offset + access.bytes > std::ssize(bytes_)) {
      return "is outside the kernel's " + std::to_string(bytes_.size()) + " bytes";
    }
    for (int i = 0; i < access.bytes; ++i) {
      History& byte = bytes_[access.offset + i];
      if (races(byte.write, access.thread)) return race_with("write", byte.write);
      if (access.write && races(byte.read, access.thread)) return race_with("read", byte.read);
      if (!access.write && byte.write.epoch < first_epoch_) return "comes before any write";
      Touch& touch = access.write ? byte.write : byte.read;
      touch = {epoch_, races(touch, access.thread) ? several : access.thread, access.site};
    }
    remember_address(access);
    return {};
  }

 private:
  static constexpr int several = -1;
  static constexpr int inactive = -1;

  struct Touch {
    std::uint32_t epoch = 0;
    int thread = 0;
    Site site;
  };
  struct History {
    Touch write, read;
  };

  // One wave's accesses from one line. The n-th of each lane make one instruction.
  struct Stream {
    int wave;
    LdsAccess kind;
    std::array<int, 64> counts{};
    std::vector<std::array<int, 64>> offsets{};
  };

  [[nodiscard]] bool races(const Touch& earlier, int thread) const {
    return earlier.epoch == epoch_ && earlier.thread != thread;
  }

  static std::string race_with(const char* kind, const Touch& other) {
    return std::string("races with another thread's ") + kind + " at " + text_of(other.site) +
           ": a barrier is missing";
  }

  void remember_address(const LdsAccess& access) {
    const int wave = access.thread / info(target_).wave;
    const int lane = access.thread % info(target_).wave;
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

  // A group takes as many cycles as the most addresses that it sends to one bank.
  void count_conflicts(const Stream& stream) {
    const LdsAccess& kind = stream.kind;
    const int width = max_of(kind.bytes, 4);
    const int slots = lds_bytes_per_cycle(target_, kind.write) / width;
    std::array<int, 64> group_of{};
    for (int lane = 0; lane < 64; ++lane) {
      group_of[lane] = lds_group(target_, kind.write, kind.bytes, lane);
    }

    std::int64_t extra_cycles = 0;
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
      for (const int cycles : extra) extra_cycles += cycles;
    }
    if (extra_cycles != 0) bank_conflicts[text_of(kind.site)] += extra_cycles;
  }

  Target target_ = Target::cdna3;
  std::uint32_t epoch_ = 0;
  std::uint32_t first_epoch_ = 0;
  std::vector<History> bytes_;
  std::vector<Stream> streams_;
};

}  // namespace ck::inline v1::detail::emu
