#include "launcher/stdio/stdio_pipe.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "base/error.hpp"

namespace starling::launcher {
namespace {

Destination describe(int stream) {
  winsize size{};
  ::ioctl(stream, TIOCGWINSZ, &size);
  return {::isatty(stream) == 1, size.ws_row, size.ws_col};
}

/// Returns nothing if the system has no pseudo-terminal to spare.
std::optional<StdioPipe> make_terminal(const Destination& model) {
  StdioPipe pipe;
  pipe.reading = base::Descriptor(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 64> name{};
  if (!pipe.reading || ::grantpt(pipe.reading.get()) < 0 || ::unlockpt(pipe.reading.get()) < 0 ||
      ::ptsname_r(pipe.reading.get(), name.data(), name.size()) != 0) {
    return std::nullopt;
  }
  pipe.writing = base::Descriptor(::open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios modes{};
  if (!pipe.writing || ::tcgetattr(pipe.writing.get(), &modes) < 0) return std::nullopt;
  modes.c_oflag &= ~OPOST;  // The real terminal adds the carriage returns.
  ::tcsetattr(pipe.writing.get(), TCSANOW, &modes);
  const winsize size{static_cast<unsigned short>(model.rows), static_cast<unsigned short>(model.columns), 0, 0};
  ::ioctl(pipe.writing.get(), TIOCSWINSZ, &size);
  return pipe;
}

}  // namespace

std::vector<Destination> output_destinations() {
  struct stat output{};
  struct stat error{};
  base::checked(::fstat(STDOUT_FILENO, &output), "examine standard output");
  base::checked(::fstat(STDERR_FILENO, &error), "examine standard error");
  if (output.st_dev == error.st_dev && output.st_ino == error.st_ino) return {describe(STDOUT_FILENO)};
  return {describe(STDOUT_FILENO), describe(STDERR_FILENO)};
}

StdioPipe make_pipe() {
  std::array<int, 2> ends{};
  base::checked(::pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {base::Descriptor(ends[0]), base::Descriptor(ends[1])};
}

void make_nonblocking(int descriptor) { base::checked(::fcntl(descriptor, F_SETFL, O_NONBLOCK), "set up a pipe"); }

base::Descriptor duplicate(int descriptor) {
  return base::Descriptor(base::checked(::fcntl(descriptor, F_DUPFD_CLOEXEC, 3), "duplicate a descriptor"));
}

StdioPipe make_output_pipe(const Destination& destination) {
  if (auto terminal = destination.terminal ? make_terminal(destination) : std::nullopt) return std::move(*terminal);
  StdioPipe pipe = make_pipe();
  make_nonblocking(pipe.reading.get());
  return pipe;
}

}  // namespace starling::launcher
