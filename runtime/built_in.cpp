// Finds a key among the first CK_LINKED_PARTS parts of the package.
#include "runtime/built_in.hpp"

#include <array>
#include <utility>

namespace ck::inline v1::runtime {
namespace {

template <int... Part>
constexpr auto parts(std::integer_sequence<int, Part...> /*linked*/) {
  return std::array<Kernels (*)(int), sizeof...(Part)>{kernels_in_part<Part>...};
}

}  // namespace

std::optional<Kernels> built_in(const Key& key, detail::Target target) {
  constexpr auto linked = parts(std::make_integer_sequence<int, CK_LINKED_PARTS>{});
  for (int i = 0; i < package.size(); ++i) {
    const Packaged& row = package[i];
    if (row.key == key && row.targets.has(target) && part_of(row) < CK_LINKED_PARTS) {
      return linked[part_of(row)](i);
    }
  }
  return {};
}

}  // namespace ck::inline v1::runtime
