#include "launcher/daemons/secret_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "job/control_keys.hpp"
#include "job/environment.hpp"
#include "job/protocol.hpp"

namespace starling::launcher {
namespace {

/// A file with a second name may be one that another user has linked here.
bool is_private_file(const base::Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 && status.st_nlink <= 1;
}

std::string secret_of_host(std::string_view secret, int host) {
  return job::derive_secret(secret, base::format("host {}", host));
}

/// A file system that ignores the mode, as a Windows share may, gets no secret.
bool write_privately(const std::string& path, const std::string& text) {
  const base::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
  if (!file) return false;
  const bool written = is_private_file(file) && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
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

std::string SecretFile::secret_for(int host) const { return secret_of_host(secret_, host); }

std::string read_secret_for(int host, std::span<const std::string_view> paths) {
  std::string_view refused;
  for (const std::string_view path : paths) {
    const std::string name(path);
    const base::Descriptor file(::open(name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file && errno != ELOOP) continue;
    std::array<char, 128> block{};
    const ssize_t size = file && is_private_file(file) ? ::read(file.get(), block.data(), block.size()) : 0;
    const std::string_view secret(block.data(), size > 0 ? size : 0);
    if (job::is_key_text(secret)) return secret_of_host(secret, host);
    refused = path;
  }
  if (!refused.empty()) fail(ErrorClass::other, "{} is not a private file of this user with a secret in it", refused);
  fail(ErrorClass::other, "cannot read {}, so this host shares neither the working folder nor the home folder",
       paths.front());
}

}  // namespace starling::launcher
