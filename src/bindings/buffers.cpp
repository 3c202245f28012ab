#include "bindings/buffers.hpp"

namespace starling::bindings {

void refuse_uncommitted(ArgumentName name) {
  fail(ErrorClass::type, "{} has not been committed. Call MPI_Type_commit first", name.text());
}

void refuse_count(ArgumentName name, Count count, const Datatype& type) {
  to_count(Argument(count, name.parameter, name.index));
  fail(ErrorClass::count, "{} is {}, and so many elements of size {} and extent {} span more than 2^63 bytes",
       name.text(), base::grouped(count), base::grouped(type.size()), base::grouped(type.extent()));
}

void refuse_address(ArgumentName name, const void* address, Bytes size) {
  if (address) fail(ErrorClass::buffer, "{} is MPI_IN_PLACE, which is not allowed here", name.text());
  fail(ErrorClass::buffer, "{} is a null pointer, but it is to hold {} bytes", name.text(), base::grouped(size));
}

[[gnu::noinline]] Buffer outlined::to_buffer(const void* address, Count count, MPI_Datatype type,
                                             const char* address_name, const char* count_name, const char* type_name) {
  return bindings::to_buffer({address, address_name}, {count, count_name}, {type, type_name});
}

pt2pt::SendBuffer::Attachment to_attachment(Argument<void*> address, Argument<Bytes> size) {
  if (address.value == Abi::automatic_buffer()) return {nullptr, 0, true};
  return {to_bytes(address, size).data(), size.value, false};
}

}  // namespace starling::bindings
