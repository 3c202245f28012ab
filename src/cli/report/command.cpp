#include "cli/report/command.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "cli/report/views.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli {
namespace {

void write_all(int descriptor, std::string_view text, std::string_view action) {
  while (!text.empty()) {
    text.remove_prefix(static_cast<std::size_t>(base::checked(::write(descriptor, text.data(), text.size()), action)));
  }
}

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "write to standard output"); }

/// Leaves either the whole text at the path, or what was there before.
void replace_file(std::string path, std::string_view text, std::string_view action) {
  // If the path is a symbolic link, its target is replaced and the link is kept.
  if (std::array<char, PATH_MAX> real{}; ::realpath(path.c_str(), real.data()) != nullptr) path = real.data();
  const std::string draft = base::format("{}.{}.part", path, ::getpid());
  const base::Descriptor file(
      base::checked(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), action));
  try {
    write_all(file.get(), text, action);
    base::checked(::fsync(file.get()), action);  // A network file system may not report a full disk until fsync.
    base::checked(std::rename(draft.c_str(), path.c_str()), action);
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
}

std::string_view last_component(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string default_page_path(std::string profile_path) {
  if (profile_path.ends_with(".json")) profile_path.resize(profile_path.rfind('.'));
  return profile_path + ".html";
}

void write_page(const std::string& source, const std::string& path) {
  struct stat input{};
  struct stat output{};
  const bool exists = ::stat(path.c_str(), &output) == 0;
  if (exists && ::stat(source.c_str(), &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
    fail(ErrorClass::other, "{} is the profile itself. Give --html another name for the page", base::printable(path));
  }
  // `--html *.json` would otherwise put the second profile's page in place of the first profile.
  if (path.ends_with(".json")) {
    fail(ErrorClass::other, "{} is named like a profile. Give --html another name for the page", base::printable(path));
  }
  const std::string text = page(read_profile(source), last_component(source));
  const std::string action = "write " + base::printable(path);
  if (exists && !S_ISREG(output.st_mode)) {
    // A pipe or a device must not be replaced. It may be standard output, so no "Wrote" line is printed.
    const base::Descriptor stream(base::checked(::open(path.c_str(), O_WRONLY | O_CLOEXEC), action));
    write_all(stream.get(), text, action);
    return;
  }
  replace_file(path, text, action);
  print(base::format("Wrote {}\n", base::printable(path)));
}

}  // namespace

void report(ReportOptions options) {
  if (options.file.empty()) options.file.swap(options.after_html);
  if (options.file.empty())
    fail(ErrorClass::other, "name a profile, as written by mpiexec --profile FILE.json or --trace FILE.json");
  if (options.html) {
    write_page(options.file, options.after_html.empty() ? default_page_path(options.file) : options.after_html);
  } else {
    const Profile profile = read_profile(options.file);
    print(options.csv ? csv(profile) : summary(profile));
  }
}

}  // namespace starling::cli
