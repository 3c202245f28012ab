// What a waiting call is waiting for, in the words of an account (job/account.hpp). Ranks are the world's.
#pragma once

#include <string>
#include <vector>

#include "message/scope.hpp"

namespace starling::message {

class Wants {
 public:
  /// The words follow "waiting for".
  void add(std::string words);

  void message(const Scope& scope, Selector selector);

  /// The scope is null for a send that has none.
  void receiver(const Scope* scope, job::Process process, const Envelope& envelope, Bytes size);

  /// Empty, or a comma and the first few.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::string> first_;
  std::size_t count_ = 0;
};

/// Has `describe_arrivals` name the call that sent a collective's message.
void name_collectives_with(std::string (*name)(Mark mark, int tag));

/// For each of the first few messages that no receive has taken, such words as "a message from rank 0 with tag 8 on
/// MPI_COMM_WORLD (4 bytes)", and then how many more there are.
std::vector<std::string> describe_arrivals();

}  // namespace starling::message
