// The traits that MPICH's and Open MPI's ABIs share: those that translate by the generated lists. standard.hpp says
// what each is for.
//
// The handle of a user's object is the engine's handle, tagged so that it cannot equal a predefined one. An int handle
// has its top two bits set. A pointer handle is odd, since the predefined objects in an executable may lie at addresses
// as low as the engine's handles.
#pragma once

#include <numbering.hpp>

#include "comm/error_codes.hpp"

// Declared here, so that no chapter is compiled with the headers of all the others.
// clang-format off
namespace starling {
namespace bindings { enum class MemoryModel : int; enum class PredefinedKey : int; enum class WindowKey : int; }
namespace comm { enum class Comparison : int; enum class ThreadLevel : int; }
namespace datatype { enum class Combiner : int; enum class Distribution : int; enum class ArrayOrder : int; }
namespace datatype { enum class TypeClass : int; }
namespace io { enum class AccessMode : int; enum class Whence : int; }
namespace rma { enum class Assertions : int; enum class Flavor : int; enum class LockType : int; }
namespace tool { enum class Binding : int; enum class PvarClass : int; enum class ReturnCode : int; }
namespace tool { enum class Ordering : int; }
namespace tool { enum class Safety : int; enum class Scope : int; enum class Verbosity : int; }
namespace comm { enum class TopologyType : int; }
namespace topology { enum class SplitType : int; }
}  // namespace starling
// clang-format on

namespace starling::bindings {

namespace numbering {

// The list for each of the engine's enumerations.
constexpr auto& list_of(MemoryModel) { return memory_models; }
constexpr auto& list_of(PredefinedKey) { return keyvals; }
constexpr auto& list_of(WindowKey) { return keyvals; }
constexpr auto& list_of(comm::Comparison) { return comparisons; }
constexpr auto& list_of(comm::ThreadLevel) { return thread_levels; }
constexpr auto& list_of(datatype::Combiner) { return combiners; }
constexpr auto& list_of(datatype::Distribution) { return distributions; }
constexpr auto& list_of(datatype::ArrayOrder) { return orders; }
constexpr auto& list_of(datatype::TypeClass) { return type_classes; }
constexpr auto& list_of(io::AccessMode) { return file_modes; }
constexpr auto& list_of(io::Whence) { return file_positions; }
constexpr auto& list_of(rma::Assertions) { return assertions; }
constexpr auto& list_of(rma::Flavor) { return window_flavors; }
constexpr auto& list_of(rma::LockType) { return lock_types; }
constexpr auto& list_of(tool::Binding) { return bindings; }
constexpr auto& list_of(tool::PvarClass) { return variable_classes; }
constexpr auto& list_of(tool::ReturnCode) { return error_classes; }
constexpr auto& list_of(tool::Ordering) { return orderings; }
constexpr auto& list_of(tool::Safety) { return safeties; }
constexpr auto& list_of(tool::Scope) { return scopes; }
constexpr auto& list_of(tool::Verbosity) { return verbosities; }
constexpr auto& list_of(comm::TopologyType) { return topologies; }
constexpr auto& list_of(topology::SplitType) { return split_types; }

template <typename Enumeration>
concept Flags = std::same_as<Enumeration, io::AccessMode> || std::same_as<Enumeration, rma::Assertions>;

}  // namespace numbering

class ForeignTraits : public HeaderTraits {
  static constexpr std::uint32_t top_bits = 0xc0000000;
  /// The codes that users add follow MPI_ERR_LASTCODE in every ABI.
  static constexpr numbering::ConstantPair last_code = numbering::error_classes.back();
  static_assert(last_code.own == MPI_ERR_LASTCODE);

 public:
  static constexpr bool returns_classes = last_code.own < last_code.standard;
  static constexpr bool tolerates_early_detach = true;

  template <typename CHandle>
  [[gnu::always_inline]] static std::uint64_t decode_handle(CHandle handle) {
    if constexpr (numbering::handles<CHandle>.empty()) {
      return bits_of(handle);
    } else {
      const std::uint64_t made = untagged(handle);
      return made >= base::predefined_handles ? made : numbering::by_handle<CHandle>[handle].standard;
    }
  }
  template <typename CHandle>
  [[gnu::always_inline]] static CHandle encode_handle(base::Handle handle) {
    if constexpr (constexpr auto& rows = numbering::handles<CHandle>; rows.empty()) {
      return reinterpret_cast<CHandle>(std::uintptr_t{handle});
    } else {
      if (handle >= base::predefined_handles) return tagged<CHandle>(handle);
      return handle == rows.front().standard ? rows.front().own : find_predefined<CHandle>(handle);
    }
  }

  template <typename CHandle>
  static int to_integer(CHandle handle) {
    if constexpr (std::is_pointer_v<CHandle>) {
      const std::uint64_t made = untagged(handle);
      if (made >= base::predefined_handles && made <= ~top_bits) return static_cast<int>(made);
      return numbering::by_handle<CHandle>[handle].integer;
    } else {
      return static_cast<int>(handle);
    }
  }
  template <typename CHandle>
  static CHandle from_integer(int integer) {
    if constexpr (std::is_pointer_v<CHandle>) {
      const auto index = static_cast<base::Handle>(integer);
      return index < numbering::by_integer<CHandle>.size() ? numbering::by_integer<CHandle>[index]
                                                           : tagged<CHandle>(index);
    } else {
      return CHandle{integer};
    }
  }

  static constexpr int decode_rank(int rank) { return rank >= 0 ? rank : to_standard(numbering::ranks, rank); }
  static constexpr int encode_rank(int rank) { return rank >= 0 ? rank : to_own(numbering::ranks, rank); }
  static constexpr int decode_tag(int tag) { return tag >= 0 ? tag : to_standard(numbering::tags, tag); }
  static constexpr int encode_tag(int tag) { return tag >= 0 ? tag : to_own(numbering::tags, tag); }

  template <typename Enumeration>
  static constexpr Enumeration decode(int value) {
    using namespace numbering;
    if constexpr (std::same_as<Enumeration, comm::ErrorCode>) {
      return Enumeration{value > last_code.own ? moved(value, last_code.own, last_code.standard)
                                               : to_standard(error_classes, value)};
    } else if constexpr (Flags<Enumeration>) {
      return Enumeration{translate_bits(list_of(Enumeration{}), value, &ConstantPair::own, &ConstantPair::standard)};
    } else {
      return Enumeration{to_standard(list_of(Enumeration{}), value)};
    }
  }
  template <typename Enumeration>
    requires std::is_enum_v<Enumeration>
  static constexpr int encode(Enumeration value) {
    using namespace numbering;
    if constexpr (Flags<Enumeration>) {
      return translate_bits(list_of(value), static_cast<int>(value), &ConstantPair::standard, &ConstantPair::own);
    } else {
      return to_own(list_of(value), static_cast<int>(value));
    }
  }
  static int encode(comm::ErrorCode code) {
    const int value = static_cast<int>(code);
    if (value == success) return success;
    if (value > last_code.standard) return moved(value, last_code.standard, last_code.own);
    if (returns_classes && comm::is_error_code(code)) code = comm::error_class(code);
    return to_own(numbering::error_classes, static_cast<int>(code));
  }

 private:
  template <typename CHandle>
  static CHandle tagged(base::Handle handle) {
    if constexpr (std::is_pointer_v<CHandle>) {
      return reinterpret_cast<CHandle>(std::uintptr_t{handle} << 1 | 1);
    } else {
      return static_cast<CHandle>(handle | top_bits);
    }
  }

  /// Returns zero if the handle is not tagged.
  template <typename CHandle>
  static std::uint64_t untagged(CHandle handle) {
    const std::uint64_t bits = bits_of(handle);
    if constexpr (std::is_pointer_v<CHandle>) {
      return bits & 1 ? bits >> 1 : 0;
    } else {
      return bits >= top_bits ? bits - top_bits : 0;
    }
  }

  template <typename CHandle>
  [[gnu::noinline]] static CHandle find_predefined(base::Handle handle) {
    return std::ranges::find(numbering::handles<CHandle>, handle, &numbering::PredefinedHandle<CHandle>::standard)->own;
  }

  /// The arithmetic is unsigned, so an invalid code wraps around and converts back to its original value.
  static constexpr int moved(unsigned code, unsigned from, unsigned to) { return static_cast<int>(code - from + to); }
};

}  // namespace starling::bindings
