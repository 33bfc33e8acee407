// Watches one workgroup's LDS accesses for races and stray addresses.
#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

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

// It remembers the last write and read of each "grain". A grain is a whole 16-byte chunk at first,
// and is split when a narrower access comes. So the verdicts are those of a history for each byte.
class LdsChecker {
 public:
  void begin_workgroup(int lds_bytes) {
    lds_bytes_ = lds_bytes;
    chunks_ = ceil_div(lds_bytes, chunk_bytes);
    grains_.assign(chunks_, chunk_bytes);
    histories_.resize(max_of(std::ssize(histories_), std::ptrdiff_t{chunks_} * chunk_bytes));
    first_epoch_ = ++epoch_;
  }

  // An epoch is the time between two barriers.
  void end_epoch() { ++epoch_; }

  // Records an access. If that is wrong, this returns false, and fault() says why.
  bool allows(const LdsAccess& access) {
    if (access.offset < 0 || access.offset + access.bytes > lds_bytes_) return refuse_as_stray();
    const auto first = static_cast<unsigned>(access.offset), end = first + access.bytes;
    const unsigned needed = largest_pow2_divisor(static_cast<int>(first | end) | chunk_bytes);
    for (unsigned at = first; at < end; at += grains_[at / chunk_bytes]) {
      if (grains_[at / chunk_bytes] > needed) split(at / chunk_bytes, needed);
      History& past = history(at);
      if (races(past.write, access.thread)) return refuse_as_race("write", past.write);
      if (access.write && races(past.read, access.thread)) return refuse_as_race("read", past.read);
      if (!access.write && past.write.epoch < first_epoch_) return refuse_as_early();
      Touch& touch = access.write ? past.write : past.read;
      touch = {epoch_, races(touch, access.thread) ? several : access.thread, access.site};
    }
    return true;
  }

  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  static constexpr int several = -1;

  struct Touch {
    std::uint32_t epoch = 0;
    int thread = 0;
    Site site;
  };
  struct History {
    Touch write, read;
  };

  // The history of the grain that begins at this byte. The chunks' first grains lie side by side,
  // since wide accesses need no others.
  History& history(unsigned offset) {
    return histories_[offset % chunk_bytes * chunks_ + offset / chunk_bytes];
  }

  // Each new grain inherits the history of the one that it was part of.
  void split(unsigned chunk, unsigned grain) {
    const unsigned old_grain = grains_[chunk];
    for (unsigned at = chunk * chunk_bytes; at < (chunk + 1) * chunk_bytes; at += grain)
      history(at) = history(at - at % old_grain);
    grains_[chunk] = static_cast<std::uint8_t>(grain);
  }

  [[nodiscard]] bool races(const Touch& earlier, int thread) const {
    return earlier.epoch == epoch_ && earlier.thread != thread;
  }

  // These keep the strings out of allows(), which runs for every access.
  [[gnu::noinline]] bool refuse_as_stray() {
    fault_ = "is outside the kernel's " + std::to_string(lds_bytes_) + " bytes";
    return false;
  }
  [[gnu::noinline]] bool refuse_as_early() {
    fault_ = "comes before any write";
    return false;
  }
  [[gnu::noinline]] bool refuse_as_race(const char* kind, const Touch& other) {
    fault_ = std::string("races with another thread's ") + kind + " at " + text_of(other.site) +
             ": a barrier is missing";
    return false;
  }

  int lds_bytes_ = 0, chunks_ = 0;
  std::uint32_t epoch_ = 0;
  std::uint32_t first_epoch_ = 0;
  // The size of each chunk's grains, in bytes.
  std::vector<std::uint8_t> grains_;
  std::vector<History> histories_;
  std::string fault_;
};

}  // namespace ck::inline v1::detail::emu
