#include "lists/builder.hpp"

#include "lists/limits.hpp"

namespace profiler::lists {

void ListBuilder::add(const std::string& origin, Row row,
                      const std::function<Problem(Row&)>& read) {
  max_problems.check(++rows_, origin);
  try {
    Problem problem = read(row);
    if (const auto* gemm = std::get_if<GemmProblem>(&problem.what)) {
      if (const ck::Status status = validate(*gemm); !status) throw BadRow(status.message());
    }
    problem.calls = row.integer("call_count", 1);
    if (problem.calls < 0) throw BadRow("call_count is negative");
    problem.origin = origin;
    list_.problems.push_back(std::move(problem));
    for (const std::string& cause : row.notes) note(origin, cause);
  } catch (const BadRow& bad) {
    error(origin, bad.what());
  }
}

void ListBuilder::error(const std::string& origin, const std::string& cause) {
  if (said_.emplace(origin, cause).second) list_.errors.push_back({origin, cause});
}

void ListBuilder::note(const std::string& origin, const std::string& cause) {
  if (said_.emplace(origin, cause).second) list_.notes.push_back({origin, cause});
}

}  // namespace profiler::lists
