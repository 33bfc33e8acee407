// CSV with M, N and K columns, or with a permute's lengths and orders.
#pragma once

#include "lists/builder.hpp"
#include "lists/text.hpp"

namespace profiler::lists {

bool is_csv(const Lines& lines);
void read_csv(const Lines& lines, ListBuilder& list);

}  // namespace profiler::lists
