// Runs one workgroup on one host thread. Each lane is a fiber, which runs until it needs the rest
// of its wave (a matrix instruction) or of its workgroup (a barrier).
#pragma once

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ck/arch/emu/allocations.hpp"
#include "ck/arch/emu/bank_conflicts.hpp"
#include "ck/arch/emu/lds_checker.hpp"

namespace ck::inline v1::detail::emu {

struct Launch {
  Target target;
  int threads;
  int lds_bytes;
  bool checked;
  Allocations::Ranges allocations;
  std::function<void()> kernel;
  // Workgroups are numbered along x first. Only a user's grid has more than one row.
  int grid_x = INT32_MAX, grid_y = 1;
  // Independent waves run as so many workgroups of their own, each of `threads`.
  int parts = 1;
  bool counts_bank_conflicts = false;
};

struct DirectLoad {
  std::byte* to;
  Chunk chunk;
  Site site;
};

struct Lane;
using WaveInstruction = void (*)(std::span<const Lane>);

struct Lane {
  enum class State { ready, at_instruction, at_barrier, done };

  boost::context::fiber fiber;
  State state = State::ready;
  Site site;
  WaveInstruction instruction = nullptr;
  const void* operands = nullptr;
  const std::byte* aim = nullptr;  // Of direct loads, as AMD keeps it in M0.
  std::vector<DirectLoad> in_flight;
};

class Workgroup {
 public:
  static inline thread_local Workgroup* running = nullptr;

  const Launch* launch = nullptr;
  int index = 0;
  int thread = 0;
  LdsChecker checker;
  BankConflicts bank_conflicts;
  alignas(256) std::byte lds[320 * 1024];

  Workgroup() = default;
  Workgroup(const Workgroup&) = delete;
  Workgroup& operator=(const Workgroup&) = delete;
  ~Workgroup() {
    for (auto& stack : stacks_) stack_source_.deallocate(stack);
  }

  // Returns the first fault; empty if there was none.
  std::string run(const Launch& what, int workgroup_index) {
    running = this;
    launch = &what;
    index = workgroup_index;
    if (launch->checked) {
      std::memset(lds, 0xff, launch->lds_bytes);  // NaN in every floating-point type.
      checker.begin_workgroup(launch->lds_bytes);
    }
    start_lanes();
    while (run_to_barrier()) {
    }
    lanes_.clear();  // Unwinds the lanes that a fault left waiting.
    running = nullptr;
    return std::exchange(fault_, {});
  }

  // The functions below are called by a lane.

  Lane& lane() { return lanes_[thread]; }

  void barrier(Site site) { wait(Lane::State::at_barrier, site); }

  void join_wave(WaveInstruction instruction, const void* operands, Site site) {
    lanes_[thread].instruction = instruction;
    lanes_[thread].operands = operands;
    wait(Lane::State::at_instruction, site);
  }

  // Does not return.
  void fail(const std::string& what, Site site) {
    report(what, site);
    wait(Lane::State::done, site);
  }

  void report(const std::string& what, Site site) {
    if (!fault_.empty()) return;
    fault_ = text_of(site) + ": " + what + " (workgroup " + std::to_string(index) + ", thread " +
             std::to_string(thread) + ")";
  }

 private:
  // Lends a fiber a stack that outlives it.
  struct Borrowed {
    boost::context::stack_context stack;
    [[nodiscard]] boost::context::stack_context allocate() const { return stack; }
    void deallocate(boost::context::stack_context& /*stack*/) const {}
  };

  void start_lanes() {
    while (std::ssize(stacks_) < launch->threads) stacks_.push_back(stack_source_.allocate());
    lanes_.resize(launch->threads);
    for (int i = 0; i < launch->threads; ++i) {
      // Stacks that all start on a page boundary would fight over the same cache sets.
      Borrowed borrowed{stacks_[i]};
      const std::size_t stagger = static_cast<std::size_t>(i % 16) * 256;
      borrowed.stack.sp = static_cast<char*>(borrowed.stack.sp) - stagger;
      borrowed.stack.size -= stagger;
      lanes_[i].fiber = {std::allocator_arg, borrowed, [this](boost::context::fiber&& caller) {
                           scheduler_ = std::move(caller);
                           launch->kernel();
                           if (!lane().in_flight.empty()) {
                             report("a load into LDS is never waited for",
                                    lane().in_flight[0].site);
                           }
                           lanes_[thread].state = Lane::State::done;
                           return std::move(scheduler_);
                         }};
    }
  }

  void wait(Lane::State state, Site site) {
    lanes_[thread].state = state;
    lanes_[thread].site = site;
    scheduler_ = std::move(scheduler_).resume();
  }

  // Runs one wave until it reaches a barrier or ends.
  void run_wave(std::span<Lane> wave) {
    do {
      for (Lane& lane : wave) {
        thread = static_cast<int>(&lane - lanes_.data());
        lane.fiber = std::move(lane.fiber).resume();
        if (!fault_.empty()) return;
        const bool together =
            lane.state == wave[0].state &&
            (lane.state == Lane::State::done || lane.site.line() == wave[0].site.line());
        if (!together) return report_divergence(wave[0], lane);
      }
      if (wave[0].state == Lane::State::at_instruction) wave[0].instruction(wave);
    } while (wave[0].state == Lane::State::at_instruction && fault_.empty());
  }

  // False once the workgroup has ended or failed.
  bool run_to_barrier() {
    const int wave = info(launch->target).wave;
    for (int first = 0; first < launch->threads && fault_.empty(); first += wave) {
      run_wave(std::span(lanes_).subspan(first, wave));
      if (lanes_[first].state != lanes_[0].state) report_divergence(lanes_[0], lanes_[first]);
    }
    checker.end_epoch();
    bank_conflicts.count(launch->target);
    return fault_.empty() && lanes_[0].state == Lane::State::at_barrier;
  }

  void report_divergence(const Lane& one, const Lane& other) {
    const Lane& waiting = one.state == Lane::State::done ? other : one;
    report(waiting.state == Lane::State::at_barrier
               ? "divergent barrier: not every thread reaches it"
               : "divergent matrix instruction: not every lane reaches it",
           waiting.site);
  }

  boost::context::protected_fixedsize_stack stack_source_{std::size_t{256} * 1024};
  std::vector<boost::context::stack_context> stacks_;
  std::vector<Lane> lanes_;
  boost::context::fiber scheduler_;
  std::string fault_;
};

}  // namespace ck::inline v1::detail::emu
