// Writing to a descriptor or to files, which may block for any length of time, without holding up the caller.
//
// The standard streams are shared with other processes, so they cannot be made non-blocking. A thread therefore does
// the writing. It starts with the first byte, and nobody ever waits for it to end.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/descriptor.hpp"

namespace starling::launcher {

class AsyncWriter {
 public:
  struct WriteProgress {
    std::size_t backlog = 0;  ///< Bytes still to be written.
    int error = 0;            ///< The errno of the write that failed. Everything after that write is discarded.
    // These are about the first write to a file that failed. Later writes are still tried.
    int file_error = 0;
    std::string failed_file{};

    /// Whether so much is queued that the ranks are to wait.
    [[nodiscard]] bool congested() const { return backlog > 1 << 20; }
  };

  /// Without a destination, it is only for files.
  explicit AsyncWriter(int destination = -1);
  AsyncWriter(const AsyncWriter&) = delete;
  AsyncWriter& operator=(const AsyncWriter&) = delete;
  ~AsyncWriter();

  void write(const std::string& bytes) { append_to_file("", bytes); }
  /// The file is open only while it is written, so any number of files need one descriptor.
  void append_to_file(const std::string& path, const std::string& bytes);
  /// Has this descriptor used for the path, since closing a FIFO would end its reader. It must precede any writing.
  void keep_open(const std::string& path, base::Descriptor file);

  /// Becomes readable when there has been progress.
  [[nodiscard]] int descriptor() const;
  /// Returns the progress so far, and makes descriptor() unreadable again.
  WriteProgress progress();

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;
  bool started_ = false;
};

}  // namespace starling::launcher
