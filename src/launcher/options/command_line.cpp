#include "launcher/options/command_line.hpp"

#include <utility>

#include "launcher/options/config_file.hpp"
#include "launcher/options/launch_variables.hpp"
#include "launcher/options/option_table.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/options/variable_options.hpp"

namespace starling::launcher {
namespace {

class CommandLineParser {
 public:
  CommandLine parse(std::span<const std::string_view> words, const ConfigFileReader& read_file);

 private:
  /// Whether an option such as --help has made the rest of the words irrelevant.
  [[nodiscard]] bool stopped() const { return request_.line.action > CommandLine::Action::map; }
  void read_words(std::span<const std::string_view> words);
  void read_option(Arguments& arguments);
  void read_program(Arguments& arguments);
  void read_config_lines(const std::vector<ConfigLine>& lines);
  void finish();

  LaunchRequest request_;
  Plan& plan_ = request_.plan();
  std::vector<LaunchRequest::Exports> exports_;  ///< There is one for each application of the plan.
  Application defaults_;                         ///< What the command line gives to each program of a file.
};

CommandLine CommandLineParser::parse(std::span<const std::string_view> words, const ConfigFileReader& read_file) {
  read_words(words);
  if (const std::string path = request_.config_file; !stopped() && !path.empty()) {
    if (!plan_.applications.empty()) fail(ErrorClass::arg, "the programs are in {}, so none may be named here", path);
    read_config_lines(parse_config_file(read_file(path), path));
  }
  if (!stopped()) finish();
  return request_.line;
}

/// A file, and the command line that names it, may have options that no program follows.
void CommandLineParser::read_words(std::span<const std::string_view> words) {
  for (Arguments arguments(words, is_never_a_value);; arguments.take_word()) {
    while (arguments.at_option() && !stopped()) read_option(arguments);
    if (stopped() || (arguments.empty() && !request_.config_file.empty())) return;
    if (arguments.at("--")) arguments.take_word();
    read_program(arguments);
    if (arguments.empty()) return;
  }
}

void CommandLineParser::read_option(Arguments& arguments) {
  const Option& option = find_option(arguments.take_option());
  arguments.expect(option.values);
  option.act(arguments, request_);
  if (arguments.attached_value()) fail(ErrorClass::arg, "{} takes no value", arguments.option());
}

void CommandLineParser::read_program(Arguments& arguments) {
  std::vector<std::string>& command = request_.application.program.command;
  const int literal_words = std::exchange(request_.literal_words, 0);
  while (!arguments.empty() && (!arguments.at(":") || std::ssize(command) < literal_words)) {
    command.emplace_back(arguments.take_word());
  }
  if (command.empty()) fail(ErrorClass::arg, "no program is named{}", plan_.applications.empty() ? "" : " after \":\"");
  if (command.front().empty()) fail(ErrorClass::arg, "the program's name is empty");
  plan_.applications.push_back(std::exchange(request_.application, defaults_));
  exports_.push_back(std::exchange(request_.exports, {}));
}

void CommandLineParser::read_config_lines(const std::vector<ConfigLine>& lines) {
  const std::string path = request_.config_file;
  HostList hosts = std::exchange(request_.application.hosts, {});
  std::string hostfile = std::exchange(request_.application.hostfile, {});
  defaults_ = request_.application;
  request_.in_config_file = true;
  bool ends_with_program = false;
  for (const ConfigLine& line : lines) {
    const std::size_t programs = plan_.applications.size();
    try {
      read_words(std::vector<std::string_view>(line.words.begin(), line.words.end()));
    } catch (const base::Error& error) {
      fail_at_line(path, line.number, error.what());
    }
    if (stopped()) return;
    ends_with_program = plan_.applications.size() > programs;
  }
  if (plan_.applications.empty()) fail(ErrorClass::arg, "{} names no program", path);
  if (!ends_with_program) fail_at_line(path, lines.back().number, "no program follows the options");
  if (Application& first = plan_.applications.front(); first.hosts.empty() && first.hostfile.empty()) {
    first.hosts = std::move(hosts);
    first.hostfile = std::move(hostfile);
  }
}

void CommandLineParser::finish() {
  apply_launch_variables(request_);
  int size = 0;
  for (std::size_t index = 0; Application & application : plan_.applications) {
    size += application.ranks;
    if (size > Plan::max_ranks) fail(ErrorClass::arg, "a job has at most {} ranks", base::grouped(Plan::max_ranks));
    settle_variables(request_, exports_[index++], application);
    if (application.program.directory.empty()) application.program.directory = request_.directory;
    if (application.program.search_path.empty()) application.program.search_path = request_.search_path;
  }
}

}  // namespace

std::string read_config_file(const std::string& path) { return read_text_file(path, "file of programs"); }

CommandLine parse_command_line(std::span<const std::string_view> words, const ConfigFileReader& read_file) {
  return CommandLineParser().parse(words, read_file);
}

}  // namespace starling::launcher
