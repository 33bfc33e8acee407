// The choices that make a random case.
#pragma once

#include <algorithm>

#include "verify/operands.hpp"

namespace profiler::selftest {

// Any list of numbers replays as a valid case, and 0 is always the simplest choice. So a failing
// case shrinks by making its numbers smaller.
class Draws {
 public:
  Draws(std::uint64_t seed, std::uint64_t index) : state_(scramble(scramble(seed) + index)) {}
  explicit Draws(std::vector<int> replayed) : replayed_(std::move(replayed)) {}

  int below(std::int64_t count) { return record(next() % count, count); }
  bool one_in(int count) { return record(next() % count == 0 ? 1 : 0, 2) == 1; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  [[nodiscard]] const std::vector<int>& made() const { return made_; }

 private:
  std::uint64_t next() { return state_ = scramble(state_); }

  int record(std::uint64_t random, std::int64_t count) {
    auto choice = static_cast<int>(random);
    if (replayed_) choice = made_.size() < replayed_->size() ? (*replayed_)[made_.size()] : 0;
    return made_.emplace_back(std::clamp(choice, 0, static_cast<int>(count - 1)));
  }

  std::uint64_t state_ = 0;
  std::optional<std::vector<int>> replayed_;
  std::vector<int> made_;
};

}  // namespace profiler::selftest
