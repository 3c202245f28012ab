#include "bindings/windows.hpp"

#include "bindings/keyvals.hpp"
#include "bindings/leniency.hpp"
#include "check/findings.hpp"
#include "check/one_sided/synchronization.hpp"
#include "rma/creation.hpp"

namespace starling::bindings {

enum class WindowKey : int { base = 601, unit, size, flavor, model };
enum class MemoryModel : int { unified = 321 };

namespace {

/// In C the attribute is a pointer to the value, which the user may keep.
template <auto Value>
const int* constant() {
  static constexpr int encoded = Abi::encode(Value);
  return &encoded;
}

const void* predefined_attribute(const Window& window, WindowKey key) {
  using rma::Flavor;
  if (key == WindowKey::base) return reinterpret_cast<const void*>(window.own().remote_base);
  if (key == WindowKey::unit) return &window.narrow_unit();
  if (key == WindowKey::size) return &window.own().size;
  if (key == WindowKey::model) return constant<MemoryModel::unified>();
  if (window.flavor() == Flavor::create) return constant<Flavor::create>();
  if (window.flavor() == Flavor::allocate) return constant<Flavor::allocate>();
  return window.flavor() == Flavor::dynamic ? constant<Flavor::dynamic>() : constant<Flavor::shared>();
}

}  // namespace

void* to_window_base(Argument<void*> base, Bytes size) {
  if (!base.value && size > 0) {
    fail(ErrorClass::arg, "{} is a null pointer, but size is {}", base.parameter, base::grouped(size));
  }
  return base.value;
}

void close_window(Window& window) {
  if (Abi::lenient) leniency::unlock_all(window);
  check::enabled() ? check::prepare_to_free(window) : rma::prepare_to_free(window);
}

std::optional<void*> find_attribute(const Window& window, Argument<int> keyval) {
  const auto key = Abi::decode<WindowKey>(keyval.value);
  if (key >= WindowKey::base && key <= WindowKey::model) return const_cast<void*>(predefined_attribute(window, key));
  return comm::Attributes(window).find(to_key(keyval, Handles<Window>::info));
}

}  // namespace starling::bindings
