// Inside the C API a failure is an exception. At its edge, that becomes a code and a message.
#pragma once

#include <ckgemm.h>

#include <initializer_list>
#include <stdexcept>

#include "ck/arch/device.hpp"

namespace ck::inline v1::runtime::c {

struct Error : std::runtime_error {
  Error(ckgemm_status its_code, const std::string& message)
      : std::runtime_error(message), code(its_code) {}

  ckgemm_status code;
};

[[noreturn]] void refuse(std::initializer_list<detail::Word> words);

// Throws if the status is a failure.
void require(const Status& status);

// The current device. Throws if no kernel can run on it.
const detail::Device& usable_device();

// What a caller's pointer points to.
template <class T>
T& pointee(const char* name, T* pointer) {
  if (pointer == nullptr) refuse({name, " is a null pointer"});
  return *pointer;
}

// Keeps the message of the exception that is being handled, and returns its code.
ckgemm_status report_exception() noexcept;

// The body of every function that returns a ckgemm_status.
template <class F>
ckgemm_status guarded(const F& work) noexcept {
  try {
    work();
    return CKGEMM_SUCCESS;
  } catch (...) {
    return report_exception();
  }
}

}  // namespace ck::inline v1::runtime::c
