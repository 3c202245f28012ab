// One rank's read or write: it turns the user's buffer and offset into a FileTransfer, and the result into a status.
//
// A file pointer moves when the access starts. It moves by the amount requested, even if the file ends sooner.
#pragma once

#include <memory>
#include <vector>

#include "io/file.hpp"
#include "io/transfer.hpp"

namespace starling::io {

/// Where an access starts.
struct StartPosition {
  enum class Positioning : std::uint8_t { offset, individual_pointer, shared_pointer };

  Positioning positioning;
  Count offset = 0;  ///< In etypes.
};

constexpr StartPosition at(Count offset) { return {StartPosition::Positioning::offset, offset}; }
inline constexpr StartPosition individual{StartPosition::Positioning::individual_pointer};
inline constexpr StartPosition shared{StartPosition::Positioning::shared_pointer};

/// The steps of one access, which are called in the order `prepare`, `place`, `finish`. The transfer is empty until
/// `place` has been called.
class FileAccess {
 public:
  FileAccess(File& file, Direction direction, const Buffer& buffer);

  /// Checks the access against the file's mode and view, and converts the data of a write to the file's representation.
  void prepare();
  [[nodiscard]] Count etypes() const { return size_ / settings_.view->etype_size(); }

  /// Sets the positions of the transfer, and advances the file pointer that `start` names, if any.
  void place(StartPosition start);
  [[nodiscard]] const FileTransfer& transfer() const { return transfer_; }

  /// If the transfer's memory is on a GPU, this replaces all of it with memory on the host. It may follow `place`.
  void stage_on_host();

  /// Converts or copies the data of a read into the user's buffer, if it is not there yet, and returns the status.
  request::Status finish(Bytes moved);

  [[nodiscard]] File& file() const { return file_; }
  [[nodiscard]] const File::AccessSettings& settings() const { return settings_; }

 private:
  [[nodiscard]] const Converter* converter() const { return settings_.view->representation().converter.get(); }

  File& file_;
  File::AccessSettings settings_;
  Buffer buffer_;
  Ref<const Datatype> type_;  ///< Keeps the buffer's datatype alive, since the user may free it.
  Bytes size_ = 0;            ///< The size of the data in the file's representation.
  std::vector<std::byte> converted_;
  std::unique_ptr<std::byte[]> staged_;
  FileTransfer transfer_;
};

request::Status access(File& file, Direction direction, StartPosition start, const Buffer& buffer);

}  // namespace starling::io
