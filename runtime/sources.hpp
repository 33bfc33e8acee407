// From what is to be compiled to its C++.
#pragma once

#include <string>
#include <string_view>

#include "runtime/cache.hpp"

namespace ck::inline v1::runtime {

// Of each Family, as C++ spells them.
inline constexpr std::string_view family_names[] = {"automatic", "xdl", "wmma",
                                                    "mma_sync",  "dl",  "wgmma"};

// Such as "{.tile = {64, 64, 64}, .waves = {2, 2}}": the fields that differ from their defaults.
std::string config_text(const GemmConfig& config);

// Both take the chip of a device, which the build must have code for.
Source source_of(const Key& key, std::string_view chip);
Source source_of(const Key& key, const detail::Plan& plan, std::string_view chip);

}  // namespace ck::inline v1::runtime
