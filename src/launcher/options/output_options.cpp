#include "launcher/options/output_options.hpp"

#include "base/system_file.hpp"
#include "launcher/options/arguments.hpp"

namespace starling::launcher {
namespace {

/// Returns the pattern that stands for exactly this path.
std::string literal_pattern(std::string_view path) {
  if (path.empty()) fail(ErrorClass::arg, "the path for the ranks' output is empty");
  std::string pattern;
  for (const char letter : path) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

struct OutputQualifiers {
  bool copies = true;
  bool names_job = true;
};

/// `raw` asks that partial lines not be held back, which is always so unless another rank is in mid-line.
OutputQualifiers read_output_qualifiers(std::string_view text) {
  OutputQualifiers qualifiers;
  while (!text.empty()) {
    std::string_view group = base::take_field(text, ':');
    while (!group.empty()) {
      const std::string_view name =
          read_choice(base::take_field(group, ','), "nocopy, nojobid, raw", "a qualifier of the output");
      qualifiers.copies &= name != "nocopy";
      qualifiers.names_job &= name != "nojobid";
    }
  }
  return qualifiers;
}

}  // namespace

void read_output_folder(std::string_view text, OutputOptions& output) {
  const std::string folder = literal_pattern(base::take_field(text, ':'));
  const OutputQualifiers qualifiers = read_output_qualifiers(text);
  const std::string stem = base::format("{}/{}rank.%R/", folder, qualifiers.names_job ? "1/" : "");
  output.files = {stem + "stdout", stem + "stderr"};
  output.copies_files = qualifiers.copies;
}

void read_output_directives(std::string_view text, OutputOptions& output) {
  do {
    std::string_view qualifiers = base::take_field(text, ',');
    const std::string_view given = qualifiers.substr(0, qualifiers.find_first_of("=:"));
    qualifiers.remove_prefix(std::min(given.size() + 1, qualifiers.size()));
    const std::string_view name = read_choice(
        given, "tag, rank, tag-fullname, tag-detailed, timestamp, merge-stderr-to-stdout, directory, filename, raw",
        "a directive of --output");
    if (name == "directory") {
      read_output_folder(qualifiers, output);
    } else if (name == "filename") {
      output.files.fill(literal_pattern(base::take_field(qualifiers, ':')) + ".%R");
      output.copies_files = read_output_qualifiers(qualifiers).copies;
    } else {
      read_output_qualifiers(qualifiers);
    }
    if (name.starts_with("tag") || name == "rank") output.prefix = name == "tag-detailed" ? "[%r on %h] " : rank_tag;
    output.time_stamps |= name == "timestamp";
    output.merges_errors |= name == "merge-stderr-to-stdout";
  } while (!text.empty());
}

void read_displays(std::string_view text, Displays& displays) {
  do {
    const std::string_view name =
        read_choice(base::take_field(text, ','), "map, map-devel, allocation, bindings", "a directive of --display");
    (name == "bindings" ? displays.bindings : displays.map) = true;
  } while (!text.empty());
}

}  // namespace starling::launcher
