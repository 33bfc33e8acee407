// Loads and stores in the emulator, which checked mode inspects.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>

#include "ck/arch/emu/workgroup.hpp"
#include "ck/arch/registers.hpp"

namespace ck::inline v1::detail::emu {

[[gnu::noinline]] inline void check_global(const void* address, int bytes, int alignment,
                                           bool write, Site site) {
  Workgroup& workgroup = *Workgroup::running;
  const char* access = write ? "a global write" : "a global read";
  if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0) {
    workgroup.fail(std::string(access) + " is misaligned", site);
  }
  if (!Allocations::contains(workgroup.launch->allocations, address, bytes)) {
    workgroup.fail(std::string(access) + " is outside every allocation", site);
  }
}

[[gnu::noinline]] inline void check_lds(const std::byte* address, int bytes, int alignment,
                                        bool write, Site site) {
  Workgroup& workgroup = *Workgroup::running;
  if (workgroup.launch->lds_bytes == 0) return;  // A user's __shared__ variables lie elsewhere.
  const std::ptrdiff_t offset = address - workgroup.lds;
  const auto fail = [&](const std::string& fault) {
    workgroup.fail(std::string(write ? "an LDS write" : "an LDS read") + " of byte " +
                       std::to_string(offset) + " " + fault,
                   site);
  };
  if (offset % alignment != 0) fail("is misaligned");
  if (!workgroup.checker.allows({workgroup.thread, offset, bytes, write, site}))
    fail(workgroup.checker.fault());
  if (!workgroup.launch->counts_bank_conflicts) return;
  for (int done = 0; done < bytes; done += alignment) {
    workgroup.bank_conflicts.record(workgroup.launch->target,
                                    {workgroup.thread, offset + done, alignment, write, site});
  }
}

inline bool checked() { return Workgroup::running->launch->checked; }

}  // namespace ck::inline v1::detail::emu

namespace ck::inline v1::detail::arch {

template <class T>
T global_load(const T* from, emu::Site site = emu::Site::current()) {
  if (emu::checked()) emu::check_global(from, sizeof(T), alignof(T), false, site);
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void global_store(T* to, const T& value, emu::Site site = emu::Site::current()) {
  if (emu::checked()) emu::check_global(to, sizeof(T), alignof(T), true, site);
  std::memcpy(to, &value, sizeof(T));
}

template <class T>
const T* read_only(const T* pointer, emu::Site site = emu::Site::current()) {
  // The host asks too, for a kernel's output_of().
  if (emu::Workgroup::running != nullptr && emu::checked()) {
    emu::check_global(static_cast<const void*>(pointer), sizeof(T), alignof(T), false, site);
  }
  return pointer;
}

template <class T>
T lds_load(const std::byte* from, emu::Site site = emu::Site::current()) {
  if (emu::checked()) emu::check_lds(from, sizeof(T), alignof(T), false, site);
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void lds_store(std::byte* to, const T& value, emu::Site site = emu::Site::current()) {
  if (emu::checked()) emu::check_lds(to, sizeof(T), alignof(T), true, site);
  std::memcpy(to, &value, sizeof(T));
}

// tile/transposing_read.hpp draws what the lanes exchange.
template <class T>
T lds_load_transposed(const std::byte* from, emu::Site site = emu::Site::current()) {
  using Elements = Vec<std::uint16_t, 4>;
  struct Exchange {
    Elements read;
    Elements* result;
  };
  emu::Workgroup& workgroup = *emu::Workgroup::running;
  if (!targets::transposing_reads.has(workgroup.launch->target)) {
    workgroup.fail("the chip has no transposing read", site);
  }
  Elements result{};
  const Exchange own{lds_load<Elements>(from, site), &result};
  const auto exchange = [](std::span<const emu::Lane> wave) {
    const auto of = [&](int lane) { return static_cast<const Exchange*>(wave[lane].operands); };
    for (int lane = 0; lane < std::ssize(wave); ++lane) {
      for (int i = 0; i < 4; ++i) {
        (*of(lane)->result)[i] = of(lane / 16 * 16 + 4 * i + lane % 16 / 4)->read[lane % 4];
      }
    }
  };
  workgroup.join_wave(exchange, &own, site);
  return bit_cast<T>(result);
}

inline constexpr bool loads_partial_chunks = true;

// Hardware fills the rest with whatever follows in memory; this fills it with NaN.
inline Chunk load_partial_chunk(Buffer buffer, std::uint32_t offset, int bytes,
                                emu::Site site = emu::Site::current()) {
  Chunk chunk{};
  if (offset >= buffer.size) return chunk;
  if (emu::checked()) emu::check_global(buffer.base + offset, bytes, chunk_bytes, false, site);
  std::memset(&chunk, 0xff, chunk_bytes);
  std::memcpy(&chunk, buffer.base + offset, bytes);
  return chunk;
}

inline Chunk load_chunk(Buffer buffer, std::uint32_t offset,
                        emu::Site site = emu::Site::current()) {
  return load_partial_chunk(buffer, offset, chunk_bytes, site);
}

// The bytes outside the extent are NaN.
template <class F>
void with_chunk_load(Extent extent, const std::byte* end, const F& use,
                     emu::Site site = emu::Site::current()) {
  use([&](const std::byte* from) {
    const std::byte* const first = std::max(from, extent.begin);
    const auto bytes = static_cast<int>(std::min(from + chunk_bytes, extent.end) - first);
    if (bytes <= 0 || first >= end || reinterpret_cast<std::uintptr_t>(from) % chunk_bytes != 0) {
      emu::Workgroup::running->fail("a chunk is misaligned, or lies outside its operand", site);
    }
    if (emu::checked()) emu::check_global(first, bytes, 1, false, site);
    Chunk chunk{~0U, ~0U, ~0U, ~0U};
    std::memcpy(reinterpret_cast<std::byte*>(&chunk) + (first - from), first, bytes);
    return chunk;
  });
}

inline int direct_place(int chunk) { return chunk * chunk_bytes; }

inline void aim_direct_loads(DirectTarget to) {
  emu::Workgroup::running->lane().aim = to.base + to.place;
}

// The chunk lands at some time until the wait. So it counts as written both now and then, and holds
// NaN in between.
inline void start_direct_load(Buffer buffer, std::uint32_t offset, std::byte* to, emu::Site site) {
  emu::Workgroup& workgroup = *emu::Workgroup::running;
  if (!targets::direct_loads.has(workgroup.launch->target)) {
    workgroup.fail("the chip cannot load 16 bytes straight into LDS", site);
  }
  offset += DirectTarget::margin;
  workgroup.lane().in_flight.push_back({to, load_chunk(buffer, offset, site), site});
  lds_store(to, Chunk{~0U, ~0U, ~0U, ~0U}, site);
}

template <int Index>
void load_chunk_to_lds(const SlidingBuffer& buffer, std::uint32_t offset, DirectTarget to,
                       emu::Site site = emu::Site::current()) {
  emu::Workgroup& workgroup = *emu::Workgroup::running;
  if (workgroup.lane().aim != to.base + to.place) {
    workgroup.fail("a direct load was aimed elsewhere", site);
  }
  start_direct_load(buffer, offset, to.base + to.place + Index * DirectTarget::block_bytes, site);
}

inline void end_direct_tile() {}

// As on AMD, this counts loads and not tiles.
template <int Tiles = 0, int Loads = 0>
void wait_for_direct_loads() {
  auto& in_flight = emu::Workgroup::running->lane().in_flight;
  const auto newest = in_flight.end() - min_of(std::ssize(in_flight), Loads);
  for (auto load = in_flight.begin(); load != newest; ++load)
    lds_store(load->to, load->chunk, load->site);
  in_flight.erase(in_flight.begin(), newest);
}

// A workgroup runs on one host thread, so only the counters need to be atomic.
inline void fence_workgroup() {}

inline Counter load_counter(Counter* counter, emu::Site site = emu::Site::current()) {
  if (emu::checked()) emu::check_global(counter, sizeof(Counter), alignof(Counter), true, site);
  return std::atomic_ref(*counter).load(std::memory_order_relaxed);
}

inline void store_counter(Counter* counter, Counter value) {
  std::atomic_ref(*counter).store(value, std::memory_order_relaxed);
}

inline void replace_counter(Counter* counter, Counter old, Counter value) {
  std::atomic_ref(*counter).compare_exchange_strong(old, value, std::memory_order_relaxed);
}

inline Counter increment_counter(Counter* counter) {
  return std::atomic_ref(*counter).fetch_add(1, std::memory_order_acq_rel);
}

// Byte i of the result is the byte of high:low that hex digit i of Selector names.
template <std::uint32_t Selector>
std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high) {
  const std::uint64_t both = std::uint64_t{high} << 32 | low;
  const auto byte = [both](int i) {
    return static_cast<std::uint32_t>(both >> 8 * (Selector >> 4 * i & 7) & 0xff) << 8 * i;
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

}  // namespace ck::inline v1::detail::arch
