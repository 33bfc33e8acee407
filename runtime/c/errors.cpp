#include "runtime/c/errors.hpp"

#include <cstdio>

#include "runtime/runtime.hpp"

namespace ck::inline v1::runtime::c {
namespace {

// This is no std::string, so that it can report a lack of memory, and outlives a thread's objects.
thread_local char last_error[2048];

ckgemm_status keep(ckgemm_status code, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return code;
}

}  // namespace

void refuse(std::initializer_list<detail::Word> words) {
  throw Error(CKGEMM_INVALID_ARGUMENT, detail::joined(words));
}

void require(const Status& status) {
  if (status) return;
  const bool is_hips = detail::HipFailure::is(status);
  throw Error(is_hips ? CKGEMM_FAILED : CKGEMM_INVALID_ARGUMENT, status.message());
}

const detail::Device& usable_device() {
  const detail::Device& device = detail::current_device();
  if (!device.status) throw Error(CKGEMM_NO_DEVICE, device.status.message());
  return device;
}

ckgemm_status report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(error.code, error.what());
  } catch (const MissingKernels& error) {
    return keep(CKGEMM_MISSING_KERNELS, error.what());
  } catch (const std::invalid_argument& error) {
    return keep(CKGEMM_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return keep(CKGEMM_FAILED, error.what());
  } catch (...) {
    return keep(CKGEMM_FAILED, "an unknown exception was thrown");
  }
}

}  // namespace ck::inline v1::runtime::c

const char* ckgemm_last_error() { return ck::runtime::c::last_error; }
