// A request for an operation that the user carries out, and describes with three functions. A null one does nothing.
//
// It ends once the user has both declared it complete and let go of it, by a wait, a test or MPI_Request_free.
// Whichever comes second calls the free function, and the handle is valid until then.
#pragma once

#include <atomic>
#include <optional>

#include "bindings/handles.hpp"
#include "bindings/raise.hpp"
#include "bindings/status.hpp"
#include "message/vigil.hpp"

namespace starling::bindings {

class GeneralizedRequest final : public Request {
 public:
  struct Functions {
    MPI_Grequest_query_function* query;
    MPI_Grequest_free_function* free;
    MPI_Grequest_cancel_function* cancel;
    void* extra_state;
  };

  static Ref<Request> make(const Functions& functions);

  /// MPI_Grequest_complete.
  void declare_complete();

  void cancel() override;
  void describe(message::Wants& wants) const override;

  // These return the failure of the user's function, which has the very code that it returned.
  [[nodiscard]] std::optional<Failure> query(StatusOutput status) const;
  [[nodiscard]] std::optional<Failure> let_go(MPI_Request& slot);

 private:
  enum Event : std::uint8_t { declared_complete = 1, let_go_of = 2 };

  explicit GeneralizedRequest(const Functions& functions) : Request(Generalized{}), functions_(functions) {}

  bool record(Event event, const char* if_repeated);
  std::optional<Failure> end();

  Functions functions_;
  std::atomic<unsigned> events_ = 0;
  std::optional<message::OutsideHelp> user_{std::in_place};  ///< Until it is declared complete.
};

GeneralizedRequest& to_generalized(Argument<MPI_Request> handle);

}  // namespace starling::bindings
