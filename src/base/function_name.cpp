#include "base/function_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace starling::base {
namespace {

constexpr std::size_t longest_template_arguments = 24;

/// Takes the bracket that the text starts with, up to its partner. Within parentheses, < and > may be operators.
std::string_view take_bracketed(std::string_view& text) {
  int angles = 0;
  int others = 0;
  std::size_t length = 0;
  do {
    const char next = text[length++];
    if (next == '(' || next == '[' || next == '{') ++others;
    if (next == ')' || next == ']' || next == '}') --others;
    if (others == 0) angles += next == '<' ? 1 : next == '>' ? -1 : 0;
  } while (length < text.size() && (angles > 0 || others > 0));
  const std::string_view taken = text.substr(0, length);
  text.remove_prefix(length);
  return taken;
}

/// The length of what follows the word "operator" in its name, as in "()", "<<" or " new[]".
std::size_t operator_length(std::string_view text) {
  if (text.starts_with("()")) return 2;
  return std::min(text.starts_with(' ') ? text.find_first_of("(<") : text.find_first_not_of("+-*/%^&|~!=<>,[]"),
                  text.size());
}

bool ends_with_word_operator(std::string_view name) { return name == "operator" || name.ends_with("::operator"); }

std::string without_signature(std::string_view text) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string name;
  bool after_parameters = false;  // Only qualifiers can follow, or "::" and the name of something local.
  while (!text.empty()) {
    const char next = text.front();
    if (text.starts_with(anonymous)) {
      text.remove_prefix(anonymous.size());
    } else if (next == '(' || next == '[') {
      after_parameters |= next == '(';
      take_bracketed(text);
    } else if (next == '<') {
      const std::string_view arguments = take_bracketed(text);
      name += arguments.size() > longest_template_arguments ? "<...>" : arguments;
    } else if (next == '{') {
      const std::string_view unnamed = take_bracketed(text);
      name += unnamed.starts_with("{lambda") ? "{lambda}" : unnamed;
    } else {
      text.remove_prefix(1);
      // A space ends the return type, unless it only keeps the < of a template from that of an operator.
      if (next == ' ' && !text.starts_with('<') && (!after_parameters || name.ends_with("decltype"))) name.clear();
      if (next == ':' || name.empty()) after_parameters = false;
      if (next != ' ' && !after_parameters) name += next;
      if (next == 'r' && ends_with_word_operator(name)) {
        name += text.substr(0, operator_length(text));
        text.remove_prefix(operator_length(text));
      }
    }
  }
  return name;
}

}  // namespace

std::string function_name(std::string_view symbol) {
  for (const std::string_view suffix : {"@", ".cold", ".constprop.", ".isra.", ".lto_priv.", ".part."}) {
    symbol = symbol.substr(0, symbol.find(suffix));
  }
  std::string name(symbol);
  if (name.starts_with("_Z")) {
    const std::unique_ptr<char, decltype(&std::free)> demangled(
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
    return demangled ? without_signature(demangled.get()) : name;
  }
  constexpr std::string_view in_module = "_MOD_";
  if (const std::size_t at = name.find(in_module, 2); name.starts_with("__") && at != std::string::npos) {
    return name.substr(2, at - 2) + "::" + name.substr(at + in_module.size());
  }
  return name;
}

}  // namespace starling::base
