// One process's agreements and revocations together. The library has one of these, and the simulator one for each rank.
#pragma once

#include "recovery/agreement_table.hpp"
#include "recovery/revocation.hpp"

namespace starling::recovery {

struct Participant {
  AgreementTable agreements;
  RevocationTable revocations;

  void receive(Environment& environment, Process sender, const Message& message) {
    if (is_of_agreement(message.kind)) return agreements.receive(environment, sender, message);
    revocations.receive(environment, sender, message);
  }

  /// Environment::has_ended is true of the process already.
  void on_ended(Environment& environment, Process process) {
    agreements.on_ended(environment, process);
    revocations.on_ended(environment);
  }

  /// Environment::on_decided must call this. A revocation that any contributor knew of then holds at all survivors.
  void on_decided(Environment& environment, Context context, const Value& decision) {
    if (!decision.revoked) return;
    environment.revoke_here(context);
    revocations.on_agreed(context);
  }
};

}  // namespace starling::recovery
