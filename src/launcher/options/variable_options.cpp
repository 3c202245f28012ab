#include "launcher/options/variable_options.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/system_file.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

template <typename Item>
void append_all(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

const char* job_variable(const LaunchRequest& request, const char* name) {
  const char* value = std::getenv(name);
  for (const job::Variable& variable : request.variables) {
    if (variable.name == name) value = variable.value.c_str();
  }
  return value;
}

void export_variable(std::string_view text, LaunchRequest& request) {
  const bool for_all = request.plan().applications.empty() && !request.in_config_file;
  const bool has_value = text.find('=') != std::string_view::npos;
  std::string name(base::take_field(text, '='));
  if (name.empty()) fail(ErrorClass::arg, "-x needs a variable's name");
  if (has_value) {
    (for_all ? request.variables : request.exports.variables).push_back({std::move(name), std::string(text)});
  } else {
    (for_all ? request.exported : request.exports.inherited).push_back(std::move(name));
  }
}

void add_names(std::string_view text, std::vector<std::string>& names) {
  while (!text.empty()) names.emplace_back(trimmed(base::take_field(text, ',')));
}

void inherit_only(std::string_view names, Inheritance& inheritance) {
  add_names(names, inheritance.only ? *inheritance.only : inheritance.only.emplace());
}

void extend_variable(Arguments& arguments, VariableEnd end, LaunchRequest& request) {
  const std::string_view target = arguments.value();
  const std::string name(target.substr(0, target.find('[')));
  if (name.empty() || target.size() != name.size() + 3 || !target.ends_with(']')) {
    fail(ErrorClass::arg, "{} needs a name and a separator, as in PATH[:], not {}", arguments.option(),
         in_quotes(target));
  }
  const char separator = target[name.size() + 1];
  std::string value(arguments.second_value());
  if (const char* old = job_variable(request, name.c_str()); old && *old != '\0') {
    value = end == VariableEnd::front ? value + separator + old : old + (separator + value);
  }
  export_variable(base::format("{}={}", name, value), request);
}

void settle_variables(const LaunchRequest& request, const LaunchRequest::Exports& exports, Application& application) {
  // A variable's last value holds, so the job's variables come first and those of -env last.
  std::vector<job::Variable> variables = request.variables;
  std::erase_if(variables, [&](const job::Variable& one) { return std::ranges::count(exports.inherited, one.name); });
  append_all(variables, exports.variables);
  append_all(variables, application.program.variables);
  application.program.variables = std::move(variables);

  Inheritance& inheritance = application.inheritance;
  append_all(inheritance.except, request.inheritance.except);
  if (!inheritance.only) inheritance.only = request.inheritance.only;
  if (!inheritance.only) return;
  append_all(*inheritance.only, request.exported);
  append_all(*inheritance.only, exports.inherited);
}

}  // namespace starling::launcher
