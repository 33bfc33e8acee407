// The built-in list `broad`: families of problems that nothing is tuned for, drawn from a seed.
#pragma once

#include "lists/lists.hpp"

namespace profiler {

// Whether the word is "broad" or starts with "broad:", whatever seed follows.
bool names_broad_list(std::string_view word);

// The list that such a word names. It is the same on every platform. A bad seed is its only error.
List broad_list(const std::string& word);

}  // namespace profiler
