// All that a tool can list: variables, events, their source, enumerations and categories. It never changes.
//
// Enumerators have the standard ABI's values.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/setting.hpp"
#include "datatype/named_types.hpp"
#include "message/observation.hpp"
#include "tool/interface.hpp"

namespace starling::tool {

enum class Verbosity : int { user_basic = 9, tuner_basic = 17 };
enum class Binding : int { none = 1, communicator = 2 };
enum class Scope : int { read_only = 2, local = 3, all_equal = 7 };
enum class Class : int { level = 2, counter = 7, aggregate = 8, timer = 9 };
enum class Ordering : int { ordered = 1, unordered = 2 };

/// Names for the values from 0.
struct Enumeration {
  std::string_view name;
  std::span<const std::string_view> items;
};

/// An enumeration's handle is one more than its index.
inline constexpr base::Handle no_enumeration = 0;

struct ControlVariable {
  std::string_view name;
  const base::AnySetting* setting;
  datatype::Named type;
  base::Handle enumeration;
  Scope scope;
};

struct PerformanceVariable {
  enum class Quantity : std::uint8_t { posted, unexpected, messages, bytes, waiting };

  std::string_view name;
  std::string_view description;
  Quantity quantity;
  message::Tally (*tally)(const message::Traffic&) = nullptr;  ///< For messages and bytes.
  std::atomic<int>* readers = nullptr;                         ///< For what the engine counts only while it has some.

  [[nodiscard]] Class variable_class() const;
  [[nodiscard]] datatype::Named type() const;
  [[nodiscard]] Binding binding() const {
    return quantity == Quantity::waiting ? Binding::none : Binding::communicator;
  }

  /// Whether it counts from zero while it is started. The others are always live, and read-only.
  [[nodiscard]] bool accumulates() const { return variable_class() != Class::level; }
};

/// Every event is bound to a communicator, and carries these elements.
struct EventType {
  static constexpr std::array<std::string_view, 3> element_names{"source", "tag", "bytes"};
  using Elements = std::array<Count, element_names.size()>;
  static constexpr base::Handle enumeration = 1;

  std::string_view name;
  std::string_view description;
  message::Event event;
};

/// Of timestamps.
struct Source {
  static constexpr Count ticks_per_second = 1'000'000'000;

  /// Threads may queue their events in another order than that of their times.
  static constexpr Ordering ordering = Ordering::unordered;

  static Count now() { return std::chrono::nanoseconds(base::Clock::now().time_since_epoch()).count(); }

  std::string_view name;
  std::string_view description;
};

/// Its members, by their indices.
struct Category {
  std::string_view name;
  std::string_view description;
  std::vector<int> controls{};
  std::vector<int> variables{};
  std::vector<int> events{};
  std::vector<int> categories{};
};

template <typename Entry>
class List : public std::vector<Entry> {
 public:
  using std::vector<Entry>::vector;

  [[nodiscard]] const Entry& entry(int index) const {
    require(index >= 0 && index < std::ssize(*this), Fault::invalid_index);
    return (*this)[index];
  }

  [[nodiscard]] int index_of(std::string_view name) const {
    for (int index = 0; index < std::ssize(*this); ++index) {
      if ((*this)[index].name == name) return index;
    }
    throw Refusal(Fault::invalid_name);
  }
};

struct Catalog {
  Catalog();

  [[nodiscard]] const Enumeration& enumeration(std::uint64_t handle) const;
  [[nodiscard]] int variable_index(std::string_view name, Class variable_class) const;

  List<Enumeration> enumerations;
  List<ControlVariable> controls;
  List<PerformanceVariable> variables;
  List<EventType> events;
  List<Source> sources;
  List<Category> categories;
};

const Catalog& catalog();

}  // namespace starling::tool
