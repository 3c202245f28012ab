#include "cli/report/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <limits>
#include <memory>
#include <unordered_map>

#include "base/error.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli {

/// Handles the SAX parser's events. Each handler returns true to continue, and reports an error by throwing.
class JsonFile::Builder {
 public:
  Builder(JsonFile& file, std::FILE* stream) : file_(file), stream_(stream) {}

  bool null() { return add(Type::null, 0); }
  bool boolean(bool value) { return add(Type::boolean, value ? 1 : 0); }
  bool number_unsigned(std::uint64_t value) { return add(Type::count, value); }
  bool number_integer(std::int64_t value) { return add(Type::negative, static_cast<std::uint64_t>(value)); }
  bool number_float(double value, std::string_view) { return add(Type::number, std::bit_cast<std::uint64_t>(value)); }
  bool string(const std::string& value) { return add(Type::text, keep(value)); }
  bool binary(const nlohmann::json::binary_t&) { return null(); }
  bool start_array(std::size_t) { return open(Type::list); }
  bool start_object(std::size_t) { return open(Type::object); }
  bool end_array() { return close(); }
  bool end_object() { return close(); }
  bool key(const std::string& name) {
    name_ = keep(name);
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const std::exception& error) {
    if (std::ferror(stream_) != 0) base::fail_system("read " + file_.path_);
    if (std::feof(stream_) == 0) refuse(base::format("this is not valid JSON ({})", reason(error, position)));
    if (position <= 1) refuse("the file is empty");
    refuse(base::format("the file is cut short after {}", counted(position - 1, "byte")));
  }

 private:
  /// Format version 1 needs 5 levels. The other levels allow for keys that this reader does not know.
  static constexpr std::size_t deepest_nesting = 32;

  /// Returns the parser's message without its error code and its quotation of the file, which may be of any length.
  static std::string reason(const std::exception& error, std::size_t position) {
    const std::string_view words = error.what();
    const std::size_t line = words.find("line ");
    if (line == std::string_view::npos) return base::format("the number that ends at byte {} is too large", position);
    return base::printable(words.substr(line, words.find("; last read") - line));
  }

  [[noreturn]] void refuse(std::string_view complaint) {
    const Value innermost = open_.empty() ? Value::root : Value{open_.back()};
    while (!open_.empty()) close();
    file_.refuse(innermost, complaint);
  }

  std::uint32_t keep(const std::string& text) {
    if (file_.texts_.size() == std::numeric_limits<std::uint32_t>::max()) refuse("there are too many strings");
    const auto [place, is_new] = positions_.try_emplace(text, file_.texts_.size());
    if (is_new) file_.texts_.push_back(text);
    return place->second;
  }

  bool add(Type type, std::uint64_t content) {
    file_.nodes_.push_back({type, name_, content});
    return true;
  }

  bool open(Type type) {
    if (open_.size() == deepest_nesting) refuse(base::format("this is nested more than {} deep", deepest_nesting));
    open_.push_back(file_.nodes_.size());
    return add(type, 0);
  }

  bool close() {
    file_.nodes_[open_.back()].content = file_.nodes_.size();
    open_.pop_back();
    return true;
  }

  JsonFile& file_;
  std::FILE* stream_;
  std::vector<std::size_t> open_;
  std::unordered_map<std::string, std::uint32_t> positions_;  ///< A trace repeats a few strings millions of times.
  std::uint32_t name_ = 0;
};

JsonFile::JsonFile(const std::string& path) : path_(base::printable(path)) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "re"), std::fclose);
  if (!stream) base::fail_system("read " + path_);
  Builder builder(*this, stream.get());
  nlohmann::json::sax_parse(stream.get(), &builder);
  // The parser treats a zero byte as the end of the input.
  if (std::feof(stream.get()) == 0) refuse(Value::root, "this is not valid JSON (more follows its end)");
}

std::vector<JsonFile::Value> JsonFile::elements(Value list) const {
  std::ignore = node(list, Type::list, "a list");
  return children(list);
}

std::vector<JsonFile::Value> JsonFile::members(Value object) const {
  std::ignore = node(object, Type::object, "an object");
  return children(object);
}

JsonFile::Value JsonFile::member(Value object, std::string_view wanted) const {
  Value found = object;
  for (const Value candidate : members(object)) {
    if (name(candidate) != wanted) continue;
    if (found != object) refuse(candidate, "this key appears twice");
    found = candidate;
  }
  if (found == object) refuse(object, base::format("\"{}\" is missing", wanted));
  return found;
}

bool JsonFile::has_member(Value value, std::string_view wanted) const {
  if (node(value).type != Type::object) return false;
  return std::ranges::any_of(children(value), [&](Value candidate) { return name(candidate) == wanted; });
}

const std::string& JsonFile::name(Value member) const { return texts_[node(member).name]; }

const std::string& JsonFile::text(Value value) const { return texts_[node(value, Type::text, "a string").content]; }

std::uint64_t JsonFile::count(Value value) const {
  return node(value, Type::count, "a whole number from 0 to 2^64 - 1").content;
}

double JsonFile::number(Value value) const {
  if (node(value).type == Type::count) return static_cast<double>(node(value).content);
  if (node(value).type == Type::negative) return static_cast<double>(static_cast<std::int64_t>(node(value).content));
  return std::bit_cast<double>(node(value, Type::number, "a number").content);
}

bool JsonFile::boolean(Value value) const { return node(value, Type::boolean, "true or false").content != 0; }

std::vector<JsonFile::Value> JsonFile::tuple(Value list, std::size_t length, std::string_view shape) const {
  std::vector<Value> fields = elements(list);
  if (fields.size() != length) refuse(list, base::format("expected {}, but found a list of {}", shape, fields.size()));
  return fields;
}

double JsonFile::seconds(Value value) const {
  constexpr double most = 1e15;  // This exceeds any job's time, even summed over its threads.
  const double found = number(value);
  if (found < 0 || found > most) refuse(value, base::format("expected 0 to {:g} seconds, but found {}", most, found));
  return found == 0 ? 0 : found;  // This turns -0 into 0.
}

std::size_t JsonFile::index(Value value, std::size_t end, std::string_view noun) const {
  const std::uint64_t found = count(value);
  if (found >= end) refuse(value, base::format("there is no {} {}: the file has {}", noun, found, counted(end, noun)));
  return found;
}

std::uint64_t JsonFile::add(std::uint64_t& total, Value value) const {
  const std::uint64_t found = count(value);
  if (__builtin_add_overflow(total, found, &total)) refuse(value, "this takes the job's total past 2^64 - 1");
  return found;
}

void JsonFile::refuse(Value value, std::string_view complaint) const {
  if (value == Value::root) fail(ErrorClass::other, "{}: {}", path_, complaint);
  fail(ErrorClass::other, "{}: {}: {}", path_, path_to(value), complaint);
}

const JsonFile::Node& JsonFile::node(Value value, Type type, std::string_view expected) const {
  if (node(value).type != type) refuse(value, base::format("expected {}, but found {}", expected, description(value)));
  return node(value);
}

std::vector<JsonFile::Value> JsonFile::children(Value parent) const {
  std::vector<Value> found;
  found.reserve(3);  // Nearly all of a large profile consists of lists of three elements.
  for (std::size_t at = static_cast<std::size_t>(parent) + 1; at < node(parent).content;) {
    found.push_back(Value{at});
    const Node& child = nodes_[at];
    at = child.type == Type::list || child.type == Type::object ? child.content : at + 1;
  }
  return found;
}

std::string JsonFile::path_to(Value value) const {
  std::string steps;
  for (Value at = Value::root; at != value;) {
    const std::vector<Value> inside = children(at);
    const auto holder = std::ranges::upper_bound(inside, value) - 1;
    if (node(at).type == Type::list) {
      steps += base::format("[{}]", holder - inside.begin());
    } else {
      steps += (steps.empty() ? "" : ".") + abridged(name(*holder));
    }
    at = *holder;
  }
  return steps;
}

std::string JsonFile::description(Value value) const {
  const Node& found = node(value);
  switch (found.type) {
    case Type::null:
      return "null";
    case Type::boolean:
      return found.content != 0 ? "true" : "false";
    case Type::count:
      return base::format("{}", found.content);
    case Type::negative:
      return base::format("{}", static_cast<std::int64_t>(found.content));
    case Type::number:
      return base::format("{:#}", std::bit_cast<double>(found.content));
    case Type::text:
      return "a string";
    case Type::list:
      return "a list";
    case Type::object:
      break;
  }
  return "an object";
}

}  // namespace starling::cli
