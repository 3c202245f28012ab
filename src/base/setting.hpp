// A STARLING_* environment variable, declared once beside its use, at namespace scope.
//
// Every declaration enters a registry as the program loads, from which come MPI_T's control variables, `starling info`
// and docs/settings.md. A value that is written there takes the place of the environment's, until the library has read
// the setting. An empty value is the same as none.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace starling::base {

/// Whom a setting is for.
enum class Scope : std::uint8_t {
  process,
  job,       ///< Every rank must give it the same value.
  commands,  ///< The library only knows of it.
};

/// What the value of a setting that is not one of a few words may be.
struct TextForm {
  std::string_view phrase;                         ///< It completes "it must be", as in "a folder".
  bool (*fits)(std::string_view value) = nullptr;  ///< Null if anything does.
  std::string_view fallback{};                     ///< The value when none is given, if that is a fixed one.
};

bool is_positive_number(std::string_view text);

class AnySetting {
 public:
  AnySetting(const AnySetting&) = delete;
  AnySetting& operator=(const AnySetting&) = delete;

  /// The values that it may have. Empty if it is text.
  [[nodiscard]] virtual std::span<const std::string_view> words() const { return {}; }

  /// The value that the library has read, or would read now, good or bad. It is the fallback if none is given.
  [[nodiscard]] std::string peek() const;

  /// The same, and it can no longer be written.
  [[nodiscard]] std::string take() const;

  [[nodiscard]] bool accepts(std::string_view value) const;

  /// An Error that says what it may be, unless it accepts the value.
  void check(std::string_view value) const;

  /// Which of the words a value is: the first if it is empty. Any other value is an Error.
  [[nodiscard]] std::size_t choice_of(std::string_view value) const;

  /// False if it is too late.
  [[nodiscard]] bool write(std::string_view value) const;

  const char* name;
  const char* description;
  TextForm form;
  Scope scope;

 protected:
  AnySetting(const char* its_name, TextForm its_form, const char* its_description, Scope its_scope);
  ~AnySetting() = default;
};

/// In the order of their names.
std::vector<const AnySetting*> all_settings();

/// A setting that is one of a few words, which stand for the enumerators in order. The first is the default.
template <typename Value, std::size_t Count>
class Setting final : public AnySetting {
 public:
  Setting(const char* its_name, std::array<std::string_view, Count> its_words, const char* its_description,
          Scope its_scope = Scope::process)
      : AnySetting(its_name, {.phrase = {}, .fallback = its_words.front()}, its_description, its_scope),
        words_(its_words) {}

  [[nodiscard]] std::span<const std::string_view> words() const override { return words_; }
  [[nodiscard]] Value parse(std::string_view value) const { return static_cast<Value>(choice_of(value)); }
  [[nodiscard]] Value read() const { return parse(take()); }

 private:
  std::array<std::string_view, Count> words_;
};

/// A setting whose value its user makes sense of.
class TextSetting final : public AnySetting {
 public:
  TextSetting(const char* its_name, TextForm its_form, const char* its_description, Scope its_scope = Scope::process)
      : AnySetting(its_name, its_form, its_description, its_scope) {}

  /// An Error unless it fits the form.
  [[nodiscard]] std::string read() const;
};

}  // namespace starling::base
