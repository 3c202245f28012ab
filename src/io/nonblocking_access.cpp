#include "io/nonblocking_access.hpp"

#include "io/error_agreement.hpp"
#include "progress/wait_reasons.hpp"

namespace starling::io {
namespace {

/// In bytes. Copying less than this to or from the page cache takes about as long as starting a thread and being woken
/// by it.
constexpr Bytes shortest_in_background = 256 * 1024;

/// In bytes. The I/O thread needs a copy on the host of all of a GPU's buffer, which may be larger than the host can
/// spare.
constexpr Bytes longest_staged = 256 * 1024 * 1024;

class BackgroundAccess final : public BackgroundRequest {
 public:
  BackgroundAccess(File& file, Direction direction, StartPosition start, const Buffer& buffer)
      : BackgroundRequest(&file, false), access_(file, direction, buffer) {
    if (start.positioning != StartPosition::Positioning::shared_pointer) file.require_random_access();
    access_.prepare();
    access_.place(start);
    failure_.attempt([&] { access_.stage_on_host(); });
  }

  void perform() noexcept override {
    failure_.attempt([&] {
      moved_ = transfer_independently(access_.file().storage(), access_.transfer(), access_.settings().atomic);
    });
  }

  void complete() override {
    failure_.attempt([&] { outcome_.status = access_.finish(moved_); });
    outcome_.error = failure_.take_error();
    // The user may have freed the request, and would then never learn that the data is missing.
    if (outcome_.error && access_.transfer().direction == Direction::write) {
      access_.file().background_jobs().note_failed_write(*outcome_.error);
    }
    finish();
  }

  /// The access goes on, and its status says that it was not cancelled.
  void cancel() override {}

  void describe(progress::WaitReasons& reasons) const override {
    reasons.add(base::printable(base::format("the file system of \"{}\"", access_.file().storage().name())));
  }

 private:
  FileAccess access_;
  ErrorAgreement failure_;  ///< It only records an error, since no other rank takes part.
  Bytes moved_ = 0;
};

}  // namespace

Ref<request::Request> start_access(File& file, Direction direction, StartPosition start, const Buffer& buffer) {
  const bool is_short = buffer.size() < shortest_in_background && !file.background_jobs().any();
  if (is_short || (buffer.on_device() && buffer.size() > longest_staged)) {
    return base::make<request::CompleteRequest>(&file, access(file, direction, start, buffer));
  }
  auto request = base::make<BackgroundAccess>(file, direction, start, buffer);
  if (!file.background_jobs().start(*request)) {
    request->perform();
    request->complete();
  }
  return request;
}

}  // namespace starling::io
