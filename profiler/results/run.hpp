// A result as it comes back from a database: all that tables, pages and comparisons are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "profile.hpp"

namespace profiler {

// The problem is text, so that a release can read runs of kinds of problem that it does not know.
struct Run {
  std::string finished{};
  std::string list{}, origin{};
  std::string problem{};  // identity_of() it.
  std::string type{}, layout{}, shape{};
  bool is_permute = false;
  std::int64_t calls = 1;
  Work work{};

  std::string verdict{};  // name_of() it, or "too large".
  std::optional<Finalist> best{}, pick{}, peer{}, plain_peer{};
  bool emulated = false;
  std::optional<double> checked{};  // As in Result. The first release did not store it.

  std::string device{}, compiler{}, commit{}, method{};
  std::string json{};

  [[nodiscard]] bool ok() const { return verdict == "verified" || verdict == "unverified"; }
  [[nodiscard]] bool sampled() const { return checked > 0.0 && checked < 1.0; }
  [[nodiscard]] double ms() const { return best ? best->ms : 0; }
  [[nodiscard]] double peer_ms() const { return peer ? peer->ms : 0; }
  [[nodiscard]] double weighted_ms() const { return static_cast<double>(calls) * ms(); }
  [[nodiscard]] std::string setup() const {
    return compiler + "; commit " + commit + "; " + method;
  }
};

}  // namespace profiler
