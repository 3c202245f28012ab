#include "bindings/leniency.hpp"

#include "base/text.hpp"
#include "check/findings.hpp"
#include "datatype/named_types.hpp"
#include "datatype/reduction_kernels.hpp"
#include "rma/synchronization.hpp"

namespace starling::bindings::leniency {
namespace {

void report(const auto& describe_mistake) {
  if (!check::enabled()) return;
  check::report(check::FindingKind::tolerated, base::current_call_site(),
                [&] { return describe_mistake() + ". Open MPI lets that pass, but the standard does not"; });
}

/// Returns null for a datatype that Open MPI does not treat as a C integer.
const Datatype* as_c_integer(const Datatype& type) {
  using datatype::Named;
  switch (Named{type.handle()}) {
    case Named::byte:
    case Named::character:
      return &named_type(Named::uint8);
    case Named::integer1:
      return &named_type(Named::int8);
    case Named::integer2:
      return &named_type(Named::int16);
    case Named::integer8:
      return &named_type(Named::int64);
    default:
      return nullptr;
  }
}

}  // namespace

void commit(ArgumentName name, const Datatype& type) {
  report([&] { return base::format("{} has not been committed", name.text()); });
  const_cast<Datatype&>(type).commit();
}

const Datatype* substitute_type(const Operation& operation, const Datatype& type) {
  const Datatype* integer = as_c_integer(type);
  if (!integer || !operation.predefined()) return nullptr;
  const datatype::Operator which{operation.handle()};
  if (find_kernel(which, type.element()) || !find_kernel(which, integer->element())) return nullptr;
  report([&] { return base::format("{} is applied to {}", operation.name(), type.name()); });
  return integer;
}

void unlock_all(rma::Window& window) {
  if (!window.epochs().holds_all_locks()) return;
  report([] { return std::string("the window is freed without MPI_Win_unlock_all"); });
  rma::unlock_all(window);
}

}  // namespace starling::bindings::leniency
