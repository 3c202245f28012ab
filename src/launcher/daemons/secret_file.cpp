#include "launcher/daemons/secret_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.hpp"
#include "job/control_socket.hpp"
#include "job/environment.hpp"
#include "job/protocol.hpp"

namespace starling::launcher {
namespace {

/// A file system that ignores the mode, as a Windows share may, gets no secret.
bool write_privately(const std::string& path, const std::string& text) {
  const base::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
  if (!file) return false;
  struct stat status{};
  const bool written = ::fstat(file.get(), &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
                       ::write(file.get(), text.data(), text.size()) == std::ssize(text);
  if (!written) ::unlink(path.c_str());
  return written;
}

}  // namespace

SecretFile::SecretFile(const std::string& working_folder) : secret_(job::make_secret()) {
  const std::string name = base::format(".starling-{:016x}", job::random_id());
  for (const std::string_view folder : {std::string_view(working_folder), job::text_in("HOME")}) {
    std::string path = base::format("{}/{}", folder, name);
    if (folder.starts_with('/') && write_privately(path, secret_)) paths_.push_back(std::move(path));
  }
}

SecretFile::~SecretFile() {
  for (const std::string& path : paths_) ::unlink(path.c_str());
}

}  // namespace starling::launcher
