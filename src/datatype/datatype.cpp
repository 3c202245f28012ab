#include "datatype/datatype.hpp"

#include <utility>

#include "datatype/description.hpp"
#include "datatype/device_layout.hpp"

namespace starling::datatype {

Signature::Member Signature::Member::of(Count copies, const Datatype& whole) {
  const auto inner = whole.signature().members;
  return inner.size() == 1 ? Member{copies * inner[0].count, inner[0].type} : Member{copies, &whole};
}

Datatype::Datatype(std::unique_ptr<Description> description, Element element, const Shape& shape,
                   const Signature& signature)
    : Datatype(0, "", element, shape, signature) {
  description_ = description.release();
}

// Deleting a description may destroy the datatypes in it, and theirs in turn. Each nested destructor only queues its
// description for the outermost one to delete, so that the stack does not grow with the depth of nesting.
Datatype::~Datatype() {
  thread_local Description* waiting = nullptr;
  thread_local bool deleting = false;

  DeviceLayout::delete_all(device_layouts_);
  if (!description_) return;
  description_->next_to_delete = std::exchange(waiting, description_);
  if (deleting) return;
  deleting = true;
  while (waiting) delete std::exchange(waiting, waiting->next_to_delete);
  deleting = false;
}

bool Datatype::derived() const {
  if (!description_) return false;
  const Combiner combiner = description_->contents.combiner;
  return combiner != Combiner::f90_integer && combiner != Combiner::f90_real && combiner != Combiner::f90_complex;
}

std::string Datatype::name() const {
  const base::Lock lock(mutex_);
  return given_name_ ? *given_name_ : standard_name_;
}

void Datatype::set_name(std::string_view name) {
  const base::Lock lock(mutex_);
  given_name_ = std::make_unique<std::string>(name);
}

}  // namespace starling::datatype
