// The calls about the library and the device.
#include "ck/host/scratch.hpp"
#include "runtime/c/errors.hpp"
#include "runtime/runtime.hpp"

namespace ck::inline v1::runtime::c {

extern "C" {

const char* ckgemm_version() { return CK_VERSION; }

ckgemm_status ckgemm_chip(const char** name) {
  return guarded([&] { pointee("`name`", name) = usable_device().chip.c_str(); });
}

ckgemm_status ckgemm_use_tuning_table(const char* path) {
  return guarded([&] { use_tuning_table(&pointee("the path", path)); });
}

ckgemm_status ckgemm_release_scratch() {
  return guarded([] {
    usable_device();
    require(detail::ScratchPool::of_current_device().release());
  });
}

ckgemm_status ckgemm_malloc(void** memory, size_t bytes) {
  return guarded([&] {
    pointee("`memory`", memory) = nullptr;
    usable_device();
    require(detail::check(hipMalloc(memory, bytes), "allocating device memory"));
  });
}

ckgemm_status ckgemm_free(void* memory) {
  return guarded([&] {
    if (memory != nullptr) require(detail::check(hipFree(memory), "freeing device memory"));
  });
}

ckgemm_status ckgemm_copy(void* to, const void* from, size_t bytes) {
  return guarded([&] {
    if (bytes == 0) return;
    if (to == nullptr || from == nullptr)
      refuse({to == nullptr ? "`to`" : "`from`", " is a null pointer"});
    usable_device();
    require(detail::check(hipMemcpy(to, from, bytes, hipMemcpyDefault), "copying"));
    // A copy within the device may return before it has ended.
    require(detail::check(hipStreamSynchronize(nullptr), "copying"));
  });
}
}

}  // namespace ck::inline v1::runtime::c
