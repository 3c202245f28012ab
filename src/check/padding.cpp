#include "check/padding.hpp"

#include <algorithm>
#include <vector>

#include "base/handle_table.hpp"
#include "base/text.hpp"
#include "check/state.hpp"
#include "datatype/description.hpp"

namespace starling::check {
namespace {

using datatype::Combiner;
using datatype::Datatype;

struct StructField {
  Bytes offset;
  Count count;
  const Datatype* type;

  [[nodiscard]] Bytes start() const { return offset + type->lower_bound(); }
  [[nodiscard]] Bytes length() const { return count * type->extent(); }
  [[nodiscard]] int alignment() const { return type->shape().alignment; }
  [[nodiscard]] bool aligned(Bytes shift = 0) const {
    return (shift + offset + type->true_lower_bound()) % alignment() == 0;
  }
};

/// Returns the fields ordered by offset, or none if the datatype is not a struct.
std::vector<StructField> fields_of(const Datatype& type) {
  if (!type.description() || type.description()->contents.combiner != Combiner::structure) return {};
  const datatype::Contents& given = type.description()->contents;
  const std::size_t count = given.datatypes.size();
  const bool large = !given.large_counts.empty();
  std::vector<StructField> fields;
  for (std::size_t index = 0; index < count; ++index) {
    const StructField field{large ? given.large_counts[1 + count + index] : given.addresses[index],
                            large ? given.large_counts[1 + index] : given.integers[1 + index],
                            given.datatypes[index].get()};
    if (field.count > 0 && field.type->size() > 0) fields.push_back(field);
  }
  std::ranges::sort(fields, {}, &StructField::offset);
  return fields;
}

/// Offsets may be relative to any member. If the fields have gaps between them, it is therefore enough that some shift
/// aligns them all.
bool could_be_padded(const std::vector<StructField>& fields, int alignment) {
  const auto apart = [](const StructField& one, const StructField& next) {
    return next.start() > one.start() + one.length();
  };
  const int shifts = std::ranges::adjacent_find(fields, apart) != fields.end() ? alignment : 1;
  for (int shift = 0; shift < shifts; ++shift) {
    if (std::ranges::all_of(fields, [&](const StructField& field) { return field.aligned(shift); })) return true;
  }
  return false;
}

std::string layout_table(const std::vector<StructField>& fields, const Datatype& type) {
  constexpr std::size_t most_rows = 16;
  std::string table = "\n    offset   bytes";
  const auto row = [&](Bytes offset, Bytes bytes, std::string_view what) {
    table += base::format("\n  {:8} {:7}  {}", offset, bytes, what);
  };
  Bytes end = type.lower_bound();
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (index == most_rows) return table + base::format("\n  and {} more fields", fields.size() - index);
    const StructField& field = fields[index];
    if (field.start() > end) row(end, field.start() - end, "gap");
    const std::string name = base::printable(field.type->name());
    row(field.start(), field.length(),
        base::format("{} x {}{}", field.count, name.empty() ? "a derived datatype" : name,
                     field.aligned() ? "" : base::format(", which C aligns to {} bytes", field.alignment())));
    end = std::max(end, field.start() + field.length());
  }
  if (const Bytes bound = type.lower_bound() + type.extent(); bound > end) row(end, bound - end, "gap");
  return table + base::format("\n    extent {:7}", type.extent());
}

using Suspect = SuspectDatatypes::Suspect;

std::optional<Suspect> examine(const Datatype& type, const CallSite& site) {
  const datatype::Contents& given = type.description()->contents;
  const bool resized = given.combiner == Combiner::resized;
  const std::vector<StructField> fields = fields_of(resized ? *given.datatypes.front() : type);
  if (fields.empty()) return std::nullopt;
  const int alignment = type.shape().alignment;
  if (resized ? type.extent() % alignment == 0 : could_be_padded(fields, alignment)) return std::nullopt;
  const std::string warning =
      resized ? base::format(
                    "the extent ignores C's padding, which makes such a struct's size a multiple of {}. "
                    "Unless the struct is packed, use sizeof",
                    alignment)
              : "the offsets ignore C's padding. Unless the struct is packed, use offsetof";
  return Suspect{type.handle(), site, warning, layout_table(fields, type)};
}

base::Handle slot_of(const Datatype& type) { return type.handle() % base::HandleTable::capacity; }

const Suspect* find_suspect(const SuspectDatatypes& suspects, const Datatype& type) {
  const auto found = suspects.by_slot.find(slot_of(type));
  return found != suspects.by_slot.end() && found->second.handle == type.handle() ? &found->second : nullptr;
}

}  // namespace

void note_padding(const Datatype& type, const CallSite& site) {
  if (!type.description()) return;
  auto& suspects = CheckerState::get().suspect_datatypes;
  const std::lock_guard lock(suspects.mutex);
  suspects.by_slot.erase(slot_of(type));
  std::optional<Suspect> suspect;
  for (const auto& part : type.description()->contents.datatypes) {
    if (const Suspect* inherited = find_suspect(suspects, *part)) suspect = *inherited;
  }
  if (!suspect) suspect = examine(type, site);
  if (!suspect) return;
  suspect->handle = type.handle();
  suspects.by_slot.emplace(slot_of(type), *std::move(suspect));
}

void check_padding(const Datatype& type, const CallSite& use) {
  if (type.predefined()) return;
  auto& suspects = CheckerState::get().suspect_datatypes;
  const std::lock_guard lock(suspects.mutex);
  const Suspect* suspect = find_suspect(suspects, type);
  if (!suspect) return;
  report(FindingKind::padding, suspect->constructor, [&] {
    return base::format("{}. The datatype is used by {}:{}", suspect->warning, describe(use), suspect->layout);
  });
}

}  // namespace starling::check
