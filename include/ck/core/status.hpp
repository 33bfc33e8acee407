#pragma once

#include <string>
#include <utility>

namespace ck::inline v1 {

// Success, or a sentence that says what went wrong. True on success.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(const Status&) = default;
  Status(Status&&) = default;
  ~Status() = default;
  // nvcc would take the usual result, a reference, for a discarded Status.
  void operator=(Status other) {
    failed_ = other.failed_;
    message_ = std::move(other.message_);
  }

  static Status error(std::string message) {
    Status status;
    status.failed_ = true;
    status.message_ = std::move(message);
    return status;
  }

  explicit operator bool() const { return !failed_; }
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  bool failed_ = false;
  std::string message_;
};

}  // namespace ck::inline v1
