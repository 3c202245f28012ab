// The request of an access that fetches through a work queue. It completes when all of the result has arrived.
#pragma once

#include <span>

#include "gpu/driver.hpp"
#include "request/request.hpp"
#include "rma/access.hpp"
#include "rma/access_errors.hpp"

namespace starling::rma {

class FetchRequest final : public request::Request {
 public:
  FetchRequest(base::Object& window, AccessErrors& errors, int target, const RmaAccess& access)
      : Request(&window, false),
        errors_(errors),
        target_(target),
        result_(access.result),
        type_(access.result.type),
        missing_(access.size()) {}

  void deliver(std::span<const std::byte> data, Bytes position) {
    try {
      datatype::unpack(data, result_, position);
    } catch (const gpu::Error& error) {
      note_error(error);
    }
    account_for(std::ssize(data));
  }
  void note_error(const base::Error& error) {
    errors_.note(target_, error);
    outcome_.error = std::make_unique<base::Error>(error);
  }
  void account_for(Bytes size) {
    missing_ -= size;
    if (missing_ == 0) finish();
  }

 private:
  AccessErrors& errors_;
  int target_;
  Buffer result_;
  Ref<const datatype::Datatype> type_;
  Bytes missing_;
};

}  // namespace starling::rma
