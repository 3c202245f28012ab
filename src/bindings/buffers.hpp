// The standard's (address, count, datatype), checked so that the engine can take its size and trust its datatype.
#pragma once

#include <cstddef>
#include <cstdint>

#include "bindings/handles.hpp"
#include "bindings/leniency.hpp"
#include "bindings/locating.hpp"
#include "bindings/outputs.hpp"
#include "datatype/buffer.hpp"
#include "pt2pt/send_buffer.hpp"

namespace starling::bindings {

[[noreturn, gnu::cold]] void refuse_uncommitted(ArgumentName name);
[[noreturn, gnu::cold]] void refuse_count(ArgumentName name, Count count, const Datatype& type);
[[noreturn, gnu::cold]] void refuse_address(ArgumentName name, const void* address, Bytes size);

/// Whether a null address or MPI_IN_PLACE is valid. Either is if the buffer is empty. Null is also MPI_BOTTOM, so it is
/// valid if the datatype and `displacement` lead past the first page of memory, which holds no program's data.
inline bool special_address_allowed(const void* address, Bytes displacement, Bytes size, const Datatype& type) {
  constexpr std::uintptr_t first_page = 4096;
  return size == 0 || (!address && static_cast<std::uintptr_t>(displacement) + type.true_lower_bound() >= first_page);
}

[[gnu::always_inline]] inline void require_committed(ArgumentName name, const Datatype& type) {
  if (type.committed()) [[likely]]
    return;
  if (!Abi::lenient) refuse_uncommitted(name);
  leniency::commit(name, type);
}

[[gnu::always_inline]] inline const Datatype& to_committed(Argument<MPI_Datatype> handle) {
  const Datatype& type = to_object<Datatype>(handle);
  require_committed(handle.name(), type);
  return type;
}

/// The datatype of `count` elements. Throws unless it allows that count. If the count is zero, the handle may be null.
[[gnu::always_inline]] inline const Datatype& to_elements(Argument<Count> count, Argument<MPI_Datatype> handle) {
  const Datatype* type = find_object<Datatype>(handle.value);
  if (!type) [[unlikely]] {
    // Programs that were written for MPICH give no datatype where there is no data.
    if (count.value == 0 && handle.value == null_handle<Datatype>()) return datatype::byte_type();
    refuse_handle<Datatype>(handle);
  }
  if (!type->allows(count.value)) [[unlikely]] {
    require_committed(handle.name(), *type);
    if (!Abi::lenient || !type->allows(count.value)) refuse_count(count.name(), count.value, *type);
  }
  return *type;
}

/// Elements that their datatype allows, which start `displacement` bytes from the address.
[[gnu::always_inline]] inline Buffer elements_at(Argument<const void*> address, Bytes displacement, Count count,
                                                 const Datatype& type) {
  if (!address.value || Abi::in_place(address.value)) [[unlikely]] {
    const Bytes size = count * type.size();
    if (!special_address_allowed(address.value, displacement, size, type))
      refuse_address(address.name(), address.value, size);
  }
  return {reinterpret_cast<std::uintptr_t>(address.value) + displacement, count, &type};
}

/// The same for a committed datatype and a count that has not been checked.
[[gnu::always_inline]] inline Buffer buffer_at(Argument<const void*> address, Bytes displacement, Argument<Count> count,
                                               const Datatype& type) {
  if (!type.allows(count.value)) refuse_count(count.name(), count.value, type);
  return elements_at(address, displacement, count.value, type);
}

[[gnu::always_inline]] inline Buffer to_buffer(Argument<const void*> address, Argument<Count> count,
                                               Argument<MPI_Datatype> type) {
  return elements_at(address, 0, count.value, to_elements(count, type));
}

namespace outlined {

/// None of the three arguments may be an element of an array.
Buffer to_buffer(const void* address, Count count, MPI_Datatype type, const char* address_name, const char* count_name,
                 const char* type_name);

[[gnu::always_inline]] inline Buffer to_buffer(Argument<const void*> address, Argument<Count> count,
                                               Argument<MPI_Datatype> type) {
  return to_buffer(address.value, count.value, type.value, address.parameter, count.parameter, type.parameter);
}

}  // namespace outlined

/// Memory with a size and no datatype, such as packed data.
[[gnu::always_inline]] inline Buffer to_bytes(Argument<const void*> address, Argument<Bytes> size) {
  not_negative(size);
  return elements_at(address, 0, size.value, datatype::byte_type());
}

/// The buffer for buffered sends.
pt2pt::SendBuffer::Attachment to_attachment(Argument<void*> address, Argument<Bytes> size);

template <typename Number>
void write_attachment(const pt2pt::SendBuffer::Attachment& attachment, AddressOutput address, Output<Number> size) {
  address = attachment.automatic ? Abi::automatic_buffer() : attachment.address;
  size = attachment.size;
}

}  // namespace starling::bindings
