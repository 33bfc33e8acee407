// What the concepts of tile/ and kernel/ are built from.
#pragma once

#include <type_traits>

namespace ck::inline v1::detail::concepts {

// `{ &T::f } -> Method<T, int(float) const>` requires a member function with that signature.
// Concepts name their functions in this way and do not call them, because clang 15 rejects a call
// to a device function in any concept that host code is the first to check, and the reverse.
template <class Pointer, class Class, class Signature>
concept Method = std::is_convertible_v<Pointer, Signature Class::*>;

// `{ T::x } -> Value<int>` requires a member of that type.
template <class Reference, class T>
concept Value = std::is_same_v<Reference, const T&>;

}  // namespace ck::inline v1::detail::concepts
