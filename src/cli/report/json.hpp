// A JSON file as a flat list of values, each of which can say where in the file it is.
//
// Nothing here recurses, and a value takes 16 bytes and no allocation: a profile of 1,024 ranks has millions.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace starling::cli {

class JsonFile {
 public:
  /// A position in the flat list. The contents of a JSON list or object come straight after it.
  enum class Value : std::size_t { root };

  /// Fails unless the file holds exactly one JSON value.
  explicit JsonFile(const std::string& path);

  // Each of these accessors throws an Error if the value has another type.
  [[nodiscard]] std::vector<Value> elements(Value list) const;
  [[nodiscard]] std::vector<Value> members(Value object) const;
  [[nodiscard]] Value member(Value object, std::string_view wanted) const;
  [[nodiscard]] const std::string& text(Value value) const;
  [[nodiscard]] std::uint64_t count(Value value) const;
  [[nodiscard]] double number(Value value) const;
  [[nodiscard]] bool boolean(Value value) const;
  /// A list of `length` elements. An error shows its `shape`, such as "[least, count]".
  [[nodiscard]] std::vector<Value> tuple(Value list, std::size_t length, std::string_view shape) const;
  /// A time that is small enough for no sum of times to be infinite.
  [[nodiscard]] double seconds(Value value) const;
  /// A count below `end`, which is the number of things such as "rank".
  [[nodiscard]] std::size_t index(Value value, std::size_t end, std::string_view noun) const;
  /// Adds a count to `total`, and returns the count.
  std::uint64_t add(std::uint64_t& total, Value value) const;

  [[nodiscard]] const std::string& name(Value member) const;
  [[nodiscard]] bool has_member(Value value, std::string_view wanted) const;

  /// Fails with "FILE: ranks[3].host: <complaint>".
  [[noreturn]] void refuse(Value value, std::string_view complaint) const;

 private:
  class Builder;

  enum class Type : std::uint8_t { null, boolean, count, negative, number, text, list, object };

  struct Node {
    Type type;
    std::uint32_t name;     ///< The position in texts_ of the key, if this is a member of an object.
    std::uint64_t content;  ///< A number's bits, a position in texts_, or the end of a list or an object.
  };

  [[nodiscard]] const Node& node(Value value) const { return nodes_[static_cast<std::size_t>(value)]; }
  [[nodiscard]] const Node& node(Value value, Type type, std::string_view expected) const;
  [[nodiscard]] std::vector<Value> children(Value parent) const;
  [[nodiscard]] std::string path_to(Value value) const;
  [[nodiscard]] std::string description(Value value) const;

  std::string path_;
  std::deque<Node> nodes_;
  std::vector<std::string> texts_;
};

}  // namespace starling::cli
