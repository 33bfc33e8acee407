// Splits a script into commands and words. Nothing in it is expanded or run.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "lists/text.hpp"

namespace profiler::lists {

using Words = std::span<const std::string>;

// Visits each command's words, less quotes, comments and redirections, and the line it starts on.
void for_each_command(const Lines& lines, const std::function<void(Words, const Line&)>& visit);

}  // namespace profiler::lists
