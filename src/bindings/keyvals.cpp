#include "bindings/keyvals.hpp"

#include <limits>
#include <map>
#include <mutex>

#include "base/singleton.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "progress/engine.hpp"
#include "pt2pt/matching/envelope.hpp"
#include "spawn/spawn.hpp"

namespace starling::bindings {

enum class PredefinedKey : int {
  tag_bound = 501,
  io,
  host,
  time_is_global,
  application,
  last_used_code,
  universe_size,
  tolerates_failures = 599
};

namespace {

constexpr int first_key = static_cast<int>(PredefinedKey::tag_bound);
constexpr int last_key = static_cast<int>(PredefinedKey::universe_size);

std::optional<PredefinedKey> find_predefined(int keyval) {
  const auto key = Abi::decode<PredefinedKey>(keyval);
  if (key == PredefinedKey::tolerates_failures) return key;
  if (key < PredefinedKey{first_key} || key > PredefinedKey{last_key}) return std::nullopt;
  return key;
}

std::optional<int> value_of(PredefinedKey key) {
  switch (key) {
    case PredefinedKey::tag_bound:
      return std::numeric_limits<int>::max();
    case PredefinedKey::io:
      return Abi::encode_rank(pt2pt::any_source);
    case PredefinedKey::host:
      return Abi::encode_rank(pt2pt::no_process);
    case PredefinedKey::time_is_global:
      return progress::engine().transports().hosts().single_host();  // Each host has its own clock.
    case PredefinedKey::application:
      return job::current().application;
    case PredefinedKey::last_used_code:
      return Abi::encode(comm::highest_error_class());
    case PredefinedKey::universe_size:
      return spawn::universe_size();
    case PredefinedKey::tolerates_failures:
      return job::tolerates_failures();
  }
  return std::nullopt;
}

/// In C a predefined attribute is a pointer to its value, which any thread may keep and read at any time. So no value
/// is ever overwritten, and this singleton, which the first query makes, is never destroyed.
class AttributeValues {
 public:
  int* address_of(int value) {
    const base::Lock lock(mutex_);
    return &values_.try_emplace(value, value).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<int, int> values_;
};

}  // namespace

comm::Keyval& to_key(Argument<int> keyval, const HandleInfo& holder) {
  if (keyval.value == Abi::invalid_keyval) fail(ErrorClass::keyval, "{} is MPI_KEYVAL_INVALID", keyval.name().text());
  if (find_predefined(keyval.value)) {
    refuse(ErrorClass::keyval, keyval.name(), keyval.value, "a predefined keyval can only be read, on a communicator");
  }
  auto* key = static_cast<comm::Keyval*>(base::HandleTable::of(base::Kind::key).find(keyval.value));
  if (!key) {
    refuse(ErrorClass::keyval, keyval.name(), keyval.value, "there is no such keyval. It may have been freed");
  }
  if (key->holder_kind() != holder.kind) {
    fail(ErrorClass::keyval, "{} is {}, which was not made for a {}", keyval.name().text(), keyval.value, holder.noun);
  }
  return *key;
}

void free_keyval(Argument<int*> keyval, const HandleInfo& holder) {
  to_key({*not_null(keyval), keyval.parameter}, holder).free_handle();
  *keyval.value = Abi::invalid_keyval;
}

std::optional<void*> find_attribute(const Communicator& communicator, Argument<int> keyval) {
  const std::optional<PredefinedKey> key = find_predefined(keyval.value);
  if (!key) return comm::Attributes(communicator).find(to_key(keyval, Handles<Communicator>::info));
  const std::optional<int> value = value_of(*key);
  if (!value) return std::nullopt;
  return base::singleton<AttributeValues>().address_of(*value);
}

}  // namespace starling::bindings
