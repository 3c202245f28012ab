// A datatype: what the user described, its bounds, and the layout by which its data is moved.
//
// Only its name, its attributes and whether it is committed ever change. Everything else is computed at construction,
// from the stored results of its component datatypes, so no depth of nesting leads to recursion.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "base/attribute_store.hpp"
#include "base/object.hpp"
#include "base/pool.hpp"
#include "datatype/element.hpp"
#include "datatype/layout.hpp"
#include "datatype/units.hpp"

namespace starling::datatype {

class Datatype;
class DeviceLayout;
struct Description;

/// A type map without its types. Adding an extent to its lower bound never overflows.
struct Shape {
  Bytes size = 0;
  Bytes true_lower_bound = 0;
  Bytes extent = 0;
  Bytes lower_bound = 0;
  Bytes true_extent = 0;
  int alignment = 1;  ///< The strictest alignment among the basic elements.
  /// Whether the bounds were set explicitly. Such bounds override those of the data in any type map that contains this
  /// one.
  bool resized = false;
  Layout layout;
};

/// A type map without its displacements.
struct Signature {
  struct Member {
    Count count;
    const Datatype* type;

    /// Returns `copies` of `whole`. If `whole` has just one member, the result is expressed as copies of that member.
    static Member of(Count copies, const Datatype& whole);
  };

  /// A named basic datatype has no members, and a pair type has two. No member is empty or has just one member itself.
  std::span<const Member> members;
  Count basic_elements = 0;
  Bytes external_size = 0;  ///< The size in the external32 representation.
};

class Datatype final : public base::Object, public base::Pooled {
 public:
  /// A named predefined datatype.
  constexpr Datatype(base::Handle handle, const char* name, Element element, const Shape& shape,
                     const Signature& signature)
      : Object(base::Kind::datatype, handle),
        element_(element),
        count_limit_(handle != 0 ? count_limit(shape) : 0),
        longest_contiguous_count_(longest_contiguous_count(shape)),
        shape_(shape),
        signature_(signature),
        standard_name_(name) {}

  /// Any other datatype. See constructors.hpp and predefined.hpp.
  Datatype(std::unique_ptr<Description> description, Element element, const Shape& shape, const Signature& signature);
  ~Datatype() override;

  [[nodiscard]] Bytes size() const { return shape_.size; }
  [[nodiscard]] Bytes lower_bound() const { return shape_.lower_bound; }
  [[nodiscard]] Bytes extent() const { return shape_.extent; }
  [[nodiscard]] Bytes true_lower_bound() const { return shape_.true_lower_bound; }
  [[nodiscard]] Bytes true_extent() const { return shape_.true_extent; }

  /// Whether the packed form of `count` elements is just the memory from the true lower bound on.
  [[nodiscard]] bool contiguous(Count count) const { return count <= longest_contiguous_count_; }

  /// The shape's layout repeats at intervals of the extent.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Signature& signature() const { return signature_; }
  /// The element of the one predefined datatype that this one is made of. If there are several, its family is `none`.
  [[nodiscard]] Element element() const { return element_; }
  /// Null for a named datatype.
  [[nodiscard]] const Description* description() const { return description_; }

  [[nodiscard]] bool committed() const { return allows(0); }
  void commit() { count_limit_.store(count_limit(shape_), std::memory_order_relaxed); }

  /// Whether the datatype is committed, the count is not negative, and both the size and the span of so many elements
  /// fit in 63 bits. That is one comparison.
  [[nodiscard]] bool allows(Count count) const {
    return static_cast<std::uint64_t>(count) < count_limit_.load(std::memory_order_relaxed);
  }

  /// False for the predefined datatypes, named or not, which the user may not free.
  [[nodiscard]] bool derived() const;

  /// Empty for a datatype that neither the standard nor the user has named.
  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name);

  /// Only comm::Attributes uses this.
  [[nodiscard]] base::AttributeSlot& attributes() const { return attributes_; }

  /// Only DeviceLayout uses this.
  [[nodiscard]] std::atomic<DeviceLayout*>& device_layouts() const { return device_layouts_; }

 private:
  static constexpr Count longest_contiguous_count(const Shape& shape) {
    if (!shape.layout.is_run()) return 0;
    return shape.size == shape.extent || shape.size == 0 ? std::numeric_limits<Count>::max() : 1;
  }

  static constexpr std::uint64_t count_limit(const Shape& shape) {
    const auto extent = static_cast<std::uint64_t>(shape.extent);
    const std::uint64_t step = std::max(static_cast<std::uint64_t>(shape.size), shape.extent < 0 ? -extent : extent);
    return std::uint64_t{std::numeric_limits<Count>::max()} / std::max<std::uint64_t>(step, 1) + 1;
  }

  // The members that a short send or reduction reads come first.
  Element element_;
  std::atomic<std::uint64_t> count_limit_;  ///< The first count that is not allowed. It is zero until a commit.
  Count longest_contiguous_count_;
  Shape shape_;
  Signature signature_;
  Description* description_ = nullptr;  ///< Owned.
  const char* standard_name_;
  mutable std::mutex mutex_;  ///< Guards the given name.
  std::unique_ptr<std::string> given_name_;
  mutable base::AttributeSlot attributes_;
  mutable std::atomic<DeviceLayout*> device_layouts_ = nullptr;  ///< Owned.
};

/// The standard ABI's handles for datatypes start at MPI_DATATYPE_NULL.
inline constexpr base::Handle null_type_handle = 0x200;
[[gnu::visibility("hidden")]] extern const std::array<Datatype*, 0x100> named_types;

/// Returns the named predefined datatype that has this handle in the standard ABI, or null for any other value.
inline Datatype* find_named_type(std::uint64_t handle) {
  const std::uint64_t index = handle - null_type_handle;
  return index < named_types.size() ? named_types[index] : nullptr;
}

/// MPI_BYTE.
inline const Datatype& byte_type() { return *named_types[0x47]; }

}  // namespace starling::datatype
