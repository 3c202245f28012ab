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

const char* last_value(const std::vector<job::Variable>& variables, std::string_view name, const char* otherwise) {
  for (const job::Variable& variable : variables) {
    if (variable.name == name) otherwise = variable.value.c_str();
  }
  return otherwise;
}

bool is_for_all_programs(const LaunchRequest& request) {
  return request.line.plan.applications.empty() && !request.in_config_file;
}

}  // namespace

const char* given_variable(const LaunchRequest& request, const char* name) {
  return last_value(request.variables, name, nullptr);
}

const char* job_variable(const LaunchRequest& request, const char* name) {
  return last_value(request.variables, name, std::getenv(name));
}

void withhold_variable(std::string_view name, LaunchRequest& request) {
  (is_for_all_programs(request) ? request.inheritance : request.application.inheritance).except.emplace_back(name);
}

void export_variable(std::string_view text, LaunchRequest& request) {
  const bool for_all = is_for_all_programs(request);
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
  while (!text.empty()) names.emplace_back(base::take_field(text, ','));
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
  const char* old = last_value(request.exports.variables, name, job_variable(request, name.c_str()));
  if (old && *old != '\0') {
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
