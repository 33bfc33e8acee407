// Collects what the readers find, so that each row ends as a problem or as an error.
#pragma once

#include <functional>
#include <set>

#include "ck/host/validate.hpp"
#include "lists/limits.hpp"
#include "lists/row.hpp"

namespace profiler::lists {

class ListBuilder : public List {
 public:
  double expanded = 0;  // Rows are counted before they are made, so that a refusal is quick.

  // Runs `read`, or reports the BadRow that it throws and returns false.
  bool attempt(const Line& line, const std::function<void()>& read) try {
    read();
    return true;
  } catch (const BadRow& bad) {
    report(errors, line, bad.what());
    return false;
  }

  // Adds the problem that was made of a row, with the row's weight and notes. Throws BadRow.
  void add(const Line& line, Problem problem, const Row& row,
           std::shared_ptr<const SearchSpace> space = nullptr) {
    if (const auto* gemm = std::get_if<GemmProblem>(&problem.what)) {
      if (const ck::Status status = validate(*gemm); !status) throw BadRow(status.message());
    }
    const std::int64_t calls = row.integer("call_count", 1);
    if (calls < 0 || __builtin_mul_overflow(problem.calls, calls, &problem.calls)) {
      row.refuse("call_count", "a count");
    }
    max_problems.check(problems.size() + 1, line.origin);
    problem.origin = line.origin;
    problems.push_back(std::move(problem));
    spaces.push_back(std::move(space));
    for (const std::string& cause : row.notes) report(notes, line, cause);
  }

  // A line that expands into many problems makes each complaint once.
  void report(std::vector<ListError>& to, const Line& line, const std::string& cause) {
    if (is_new(line.origin + cause)) to.push_back({line.origin, cause});
  }
  bool is_new(const std::string& complaint) { return said_.insert(complaint).second; }

 private:
  std::set<std::string> said_;
};

}  // namespace profiler::lists
