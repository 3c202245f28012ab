#include "launcher/stdio/async_writer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace starling::launcher {
namespace {

/// Returns zero, or the errno.
int write_all(int destination, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t written = ::write(destination, bytes.data(), bytes.size()); written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Another process that shares the stream has made it non-blocking.
      pollfd writable{destination, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

int write_to_file(const std::string& path, std::string_view bytes) {
  const base::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file) return errno;
  const int error = write_all(file.get(), bytes);
  // A network file system reports a full disk only when it flushes, which closing any copy of the descriptor does.
  return error == 0 && ::close(::dup(file.get())) < 0 ? errno : error;
}

}  // namespace

struct AsyncWriter::Queue {
  explicit Queue(int number)
      : destination(number), event(base::checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")) {}

  /// The bytes for each file, or under an empty path for the destination.
  using Batch = std::map<std::string, std::string>;

  void run() {
    Batch batch;  // This is swapped with `pending`, so that the destination's bytes need not grow again.
    std::unique_lock lock(mutex);
    while (progress.error == 0) {
      changed.wait(lock, [this] { return closed || progress.backlog > 0; });
      if (closed) return;
      batch.swap(pending);
      WriteProgress next = progress;
      lock.unlock();
      write_batch(batch, next);
      lock.lock();
      next.backlog = next.error == 0 ? progress.backlog - next.backlog : 0;
      progress = std::move(next);
      ::eventfd_write(event.get(), 1);
    }
  }

  /// Empties the batch, and notes any errors.
  void write_batch(Batch& batch, WriteProgress& outcome) const {
    for (auto& [path, bytes] : batch) {
      if (path.empty()) {
        outcome.error = write_all(destination, bytes);
      } else {
        const auto open = open_files.find(path);
        const int error = open == open_files.end() ? write_to_file(path, bytes) : write_all(open->second.get(), bytes);
        if (error != 0 && outcome.file_error == 0) {
          outcome.file_error = error;
          outcome.failed_file = path;
        }
      }
      bytes.clear();
    }
    std::erase_if(batch, [](const auto& entry) { return !entry.first.empty(); });
  }

  const int destination;
  const base::Descriptor event;
  std::map<std::string, base::Descriptor> open_files;

  std::mutex mutex;  ///< Guards the members below.
  std::condition_variable changed;
  Batch pending;
  WriteProgress progress;
  bool closed = false;
};

AsyncWriter::AsyncWriter(int destination) : queue_(std::make_shared<Queue>(destination)) {}

AsyncWriter::~AsyncWriter() {
  const std::lock_guard lock(queue_->mutex);
  queue_->closed = true;
  queue_->changed.notify_one();
}

void AsyncWriter::append_to_file(const std::string& path, const std::string& bytes) {
  if (bytes.empty()) return;
  {
    const std::lock_guard lock(queue_->mutex);
    if (queue_->progress.error != 0) return;
    queue_->pending[path] += bytes;
    queue_->progress.backlog += bytes.size();
  }
  queue_->changed.notify_one();
  if (std::exchange(started_, true)) return;
  try {
    std::thread([queue = queue_] { queue->run(); }).detach();
  } catch (const std::system_error& error) {
    base::fail_system("start a thread to write the job's output", error.code().value());
  }
}

void AsyncWriter::keep_open(const std::string& path, base::Descriptor file) {
  queue_->open_files[path] = std::move(file);
}

int AsyncWriter::descriptor() const { return queue_->event.get(); }

AsyncWriter::WriteProgress AsyncWriter::progress() {
  eventfd_t count = 0;
  ::eventfd_read(descriptor(), &count);
  const std::lock_guard lock(queue_->mutex);
  return queue_->progress;
}

}  // namespace starling::launcher
