// An open MPI file: its view, its file pointers and its modes. Reads and writes are in io/access.hpp.
//
// A file has a private communicator, so it can outlive the communicator that it was opened on. A collective call that
// fails does so with the same error class on every rank, unless the cause is that a rank has failed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "comm/communicator.hpp"
#include "io/aggregators.hpp"
#include "io/hints.hpp"
#include "io/shared_pointer.hpp"
#include "io/view.hpp"
#include "io/view_warning.hpp"
#include "io/worker.hpp"
#include "request/request.hpp"

namespace starling::io {

/// A set of MPI_MODE_ flags. It is unchecked, and may hold any int that the user passed.
enum class AccessMode : int {
  append = 1,
  create = 2,
  delete_on_close = 4,
  exclusive = 8,
  read_only = 16,
  read_write = 32,
  sequential = 64,
  unique_open = 128,
  write_only = 256,
};

/// An MPI_SEEK_ constant. It is unchecked, and may hold any int that the user passed.
enum class Whence : int { current = 401, end = 402, start = 403 };

/// An object that has a file error handler: an open file, or MPI_FILE_NULL.
class FileOrNull : public base::Object, public comm::ErrorSubject {
 public:
  static constexpr base::Handle null_handle = 280;

  /// Returns MPI_FILE_NULL's object, which is created on first use and never destroyed. New files inherit its error
  /// handler, which also handles the errors that belong to no open file.
  static FileOrNull& null();

 protected:
  explicit FileOrNull(Ref<const comm::ErrorHandler> handler, base::Handle predefined_handle = 0)
      : Object(base::Kind::file, predefined_handle), ErrorSubject(base::Kind::file, std::move(handler)) {}
};

class File final : public FileOrNull {
 public:
  /// The settings that govern an access. Each access takes a copy when it starts.
  struct AccessSettings {
    Ref<const FileView> view;
    Hints hints;
    Ref<const Aggregators> aggregators;
    bool atomic = false;
  };

  /// Collective. `info` may be null, both here and in the member functions.
  File(comm::Communicator& communicator, const std::string& name, AccessMode mode, const comm::Info* info);

  // These are collective.
  void close();
  void sync();
  void set_size(Bytes size);
  void preallocate(Bytes size);
  void set_hints(const comm::Info* info);
  void set_atomic(bool atomic);
  void seek_shared(Count offset, Whence whence);
  /// An empty `displacement` stands for MPI_DISPLACEMENT_CURRENT.
  void set_view(std::optional<Bytes> displacement, const Datatype& etype, const Datatype& filetype,
                std::string_view representation, const comm::Info* info);

  [[nodiscard]] AccessMode mode() const { return mode_; }
  [[nodiscard]] Bytes size() const;
  [[nodiscard]] AccessSettings settings() const;
  [[nodiscard]] Ref<comm::Info> hints() const;
  [[nodiscard]] Bytes byte_offset_of(Count offset) const;
  [[nodiscard]] Bytes extent_of(const Datatype& type) const;

  [[nodiscard]] coll::CollectiveComm& comm() const { return *comm_; }
  [[nodiscard]] Storage& storage() const { return *storage_; }
  [[nodiscard]] const FileLayout& layout() const { return layout_; }
  [[nodiscard]] SharedPointer& shared_pointer() const { return *shared_pointer_; }
  [[nodiscard]] ViewWarning& view_warning() { return view_warning_; }
  [[nodiscard]] BackgroundJobs& background_jobs() { return background_jobs_; }

  // These move the individual file pointer, which counts etypes.
  void seek(Count offset, Whence whence);
  /// Returns the pointer's previous value.
  Count advance(Count etypes);

  /// These throw an Error unless the access mode allows the operation.
  void require(Direction direction) const;
  void require_random_access() const;

  /// The split collective access that has begun and not ended.
  struct Split {
    Ref<request::Request> request;
    Direction direction{};
  };
  Split& split() { return split_; }

  [[nodiscard]] const comm::AssertedMemoryKinds& asserted_memory_kinds() const { return asserted_memory_kinds_; }

 private:
  [[nodiscard]] bool has(AccessMode flag) const { return (static_cast<int>(mode_) & static_cast<int>(flag)) != 0; }
  void check_mode() const;
  void open(const std::string& name, const comm::Info* info);
  void examine_file_system();
  [[nodiscard]] bool has_one_client() const;
  void flush();
  void remove_without_others() const;
  void check_new_size(Bytes size);
  Count destination(Count offset, Whence whence, auto current) const;

  Ref<coll::CollectiveComm> comm_;
  AccessMode mode_;
  std::string absolute_name_;
  /// The name with symbolic links resolved. Lock and pointer files go beside this name, because a link may be in a
  /// folder that only one host has.
  std::string real_name_;
  std::unique_ptr<Storage> storage_;
  FileLayout layout_;  ///< This is what rank 0 found at the open.
  std::unique_ptr<SharedPointer> shared_pointer_;
  ViewWarning view_warning_;
  BackgroundJobs background_jobs_;
  comm::AssertedMemoryKinds asserted_memory_kinds_;

  // Only collective calls use these members, and the user must not make two such calls on one file at once.
  Split split_;
  bool single_client_ = false;  ///< No other host has the file open, so this host's NFS cache cannot be stale.
  bool locks_chosen_ = false;

  // Guarded by mutex_.
  AccessSettings settings_;
  Count pointer_ = 0;
};

}  // namespace starling::io
