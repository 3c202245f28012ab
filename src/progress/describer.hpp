// A reference to a function that says what a wait or a test is for (wait_reasons.hpp). It is called only for a report.
#pragma once

namespace starling::progress {

class WaitReasons;

class Describer {
 public:
  template <typename Function>
  explicit Describer(const Function& function)
      : function_(&function),
        call_([](const void* erased, WaitReasons& reasons) { (*static_cast<const Function*>(erased))(reasons); }) {}

  void operator()(WaitReasons& reasons) const { call_(function_, reasons); }

 private:
  const void* function_;
  void (*call_)(const void* erased, WaitReasons& reasons);
};

}  // namespace starling::progress
