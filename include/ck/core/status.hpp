#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ck::inline v1 {

namespace detail {
struct HipFailure;
}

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
    by_hip_ = other.by_hip_;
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
  friend detail::HipFailure;

  bool failed_ = false;
  bool by_hip_ = false;
  std::string message_;
};

namespace detail {

// The C API has one code for a call that was refused, and another for one that HIP could not run.
struct HipFailure {
  static Status from(Status failure) {
    failure.by_hip_ = true;
    return failure;
  }
  static bool is(const Status& status) { return status.by_hip_; }
};

// A piece of a message: some text, or a whole number.
struct Word {
  std::string_view text;
  std::uint64_t magnitude = 0;
  bool is_number = false;

  template <class T>
  Word(const T& piece) {  // NOLINT(*-explicit-*)
    if constexpr (std::is_integral_v<T>) {
      text = std::cmp_less(piece, 0) ? "-" : "";
      magnitude = text.empty() ? piece : -static_cast<std::uint64_t>(piece);
      is_number = true;
    } else {
      text = piece;
    }
  }
};

// Out of line, since optimising each message's concatenations would take seconds in every file.
[[gnu::noinline]] inline std::string joined(std::initializer_list<Word> words) {
  std::string text;
  for (const Word& word : words) {
    text += word.text;
    if (word.is_number) text += std::to_string(word.magnitude);
  }
  return text;
}

[[gnu::noinline, gnu::cold]] inline Status failure(std::initializer_list<Word> words) {
  return Status::error(joined(words));
}

}  // namespace detail
}  // namespace ck::inline v1
