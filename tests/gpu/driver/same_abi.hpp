// Whether two declarations of a function pass the same things, though their types have different names.
#pragma once

#include <type_traits>

template <typename T>
concept Complete = requires { sizeof(T); };

template <typename Ours, typename Theirs>
constexpr bool same_abi() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    return std::is_const_v<OurTarget> == std::is_const_v<TheirTarget> &&
           same_abi<std::remove_const_t<OurTarget>, std::remove_const_t<TheirTarget>>();
  } else if constexpr (std::is_class_v<Ours> && !Complete<Ours>) {
    return std::is_class_v<Theirs>;
  } else if constexpr ((std::is_class_v<Ours> && std::is_class_v<Theirs>) ||
                       (std::is_enum_v<Ours> && std::is_enum_v<Theirs>)) {
    return sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs);
  } else {
    return std::is_same_v<Ours, Theirs>;
  }
}

/// This does not compile if the numbers of parameters differ.
template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool same_abi(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  return same_abi<OurResult, TheirResult>() && (same_abi<Ours, Theirs>() && ...);
}
