#include "gpu/failed_device.hpp"

#include <map>
#include <mutex>
#include <string>

#include "base/singleton.hpp"

namespace starling::gpu {
namespace {

class FailedContext final : public Context {
 public:
  explicit FailedContext(const Error& error) : error_class_(error.error_class()), sentence_(error.what()) {}

  [[nodiscard]] int ordinal() const override { return 0; }
  [[nodiscard]] const Uuid& uuid() const override { return uuid_; }

  std::unique_ptr<Stream> make_stream() override { fail_again(); }
  std::byte* allocate_pinned(std::size_t /*size*/) override { fail_again(); }
  std::uintptr_t allocate(std::size_t /*size*/) override { fail_again(); }
  std::optional<Allocation> shareable_allocation(std::uintptr_t /*address*/) override { return std::nullopt; }
  IpcHandle ipc_handle(const Allocation& /*allocation*/) override { fail_again(); }
  std::uintptr_t open(const IpcHandle& /*handle*/) override { fail_again(); }

  // Nothing is ever allocated or opened, so there is nothing to give back.
  void free(std::uintptr_t /*address*/) noexcept override {}
  void close(std::uintptr_t /*address*/) noexcept override {}

 private:
  [[noreturn]] void fail_again() const { throw Error(error_class_, sentence_); }

  ErrorClass error_class_;
  std::string sentence_;
  Uuid uuid_{};
};

}  // namespace

Device& failed_device(Vendor vendor, const Error& error) {
  struct FailedDevices {
    std::mutex mutex;
    std::map<std::string, Device> by_sentence;
  };
  auto& known = base::singleton<FailedDevices>();
  const std::lock_guard lock(known.mutex);
  return known.by_sentence.try_emplace(error.what(), vendor, std::make_unique<FailedContext>(error)).first->second;
}

}  // namespace starling::gpu
