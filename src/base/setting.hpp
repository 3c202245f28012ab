// A STARLING_* environment variable, declared once beside its use, at namespace scope.
//
// Every declaration enters a registry as the program loads, from which MPI_T makes its control variables. A value that
// is written there takes the place of the environment's, until the library has read the setting.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace starling::base {

/// Which processes must give a setting the same value.
enum class Agreement : std::uint8_t { none, job };

class AnySetting {
 public:
  AnySetting(const AnySetting&) = delete;
  AnySetting& operator=(const AnySetting&) = delete;

  /// The values that it may have. Empty if it is free text.
  [[nodiscard]] virtual std::span<const std::string_view> words() const { return {}; }

  /// The value that the library has read, or would read now. Empty if it is unset.
  [[nodiscard]] std::string peek() const;

  /// Which of the words a value is: the first if it is empty. Any other value is an Error.
  [[nodiscard]] std::size_t choice_of(std::string_view value) const;

  /// False if it is too late.
  [[nodiscard]] bool write(std::string_view value) const;

  const char* name;
  const char* description;
  Agreement agreement;

 protected:
  AnySetting(const char* its_name, const char* its_description, Agreement its_agreement);
  ~AnySetting() = default;

  [[nodiscard]] std::string take() const;
};

/// In the order of their names.
std::vector<const AnySetting*> all_settings();

/// A setting that is one of a few words, which stand for the enumerators in order. The first is the default.
template <typename Value, std::size_t Count>
class Setting final : public AnySetting {
 public:
  Setting(const char* its_name, std::array<std::string_view, Count> its_words, const char* its_description,
          Agreement its_agreement = Agreement::none)
      : AnySetting(its_name, its_description, its_agreement), words_(its_words) {}

  [[nodiscard]] std::span<const std::string_view> words() const override { return words_; }
  [[nodiscard]] Value read() const { return static_cast<Value>(choice_of(take())); }

 private:
  std::array<std::string_view, Count> words_;
};

/// A setting whose value its user makes sense of.
class TextSetting final : public AnySetting {
 public:
  TextSetting(const char* its_name, const char* its_description, Agreement its_agreement = Agreement::none)
      : AnySetting(its_name, its_description, its_agreement) {}

  /// Empty if it is unset.
  [[nodiscard]] std::string read() const { return take(); }
};

}  // namespace starling::base
