#include "inspector/registers.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <cerrno>
#include <iterator>

namespace starling::inspector {
namespace {

std::optional<user_regs_struct> read_registers(pid_t thread) {
  user_regs_struct user{};
  iovec space{&user, sizeof user};
  if (::ptrace(PTRACE_GETREGSET, thread, long{NT_PRSTATUS}, &space) < 0 || space.iov_len != sizeof user) return {};
  return user;
}

}  // namespace

#if defined(__x86_64__)

const int Registers::stack_pointer_number = 7;

Registers Registers::of_context(const mcontext_t& context) {
  const auto value = [&](int name) { return static_cast<std::uint64_t>(context.gregs[name]); };
  Registers registers{value(REG_RIP), value(REG_RSP)};
  for (const int name : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
                         REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15}) {
    registers.general.push_back(value(name));
  }
  return registers;
}

std::optional<Registers> Registers::of_tracee(pid_t thread) {
  const std::optional<user_regs_struct> user = read_registers(thread);
  if (!user) return std::nullopt;
  return Registers{user->rip,
                   user->rsp,
                   {user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi, user->rbp, user->rsp, user->r8,
                    user->r9, user->r10, user->r11, user->r12, user->r13, user->r14, user->r15}};
}

void Registers::undo_call(std::uint64_t top_of_stack) {
  program_counter = top_of_stack - 1;
  stack_pointer += sizeof top_of_stack;
}

void repeat_interrupted_call(pid_t thread) {
  constexpr long long restart_unless_handled = 514;  // The kernel's ERESTARTNOHAND.
  std::optional<user_regs_struct> user = read_registers(thread);
  if (!user || static_cast<long long>(user->rax) != -EINTR) return;
  // Outside a system call the number is negative. An interrupted close has closed its descriptor.
  if (static_cast<long long>(user->orig_rax) < 0 || user->orig_rax == SYS_close) return;
  user->rax = static_cast<unsigned long long>(-restart_unless_handled);
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &*user);
}

#else

const int Registers::stack_pointer_number = 31;

Registers Registers::of_context(const mcontext_t& context) {
  return {context.pc, context.sp, {std::begin(context.regs), std::end(context.regs)}};
}

std::optional<Registers> Registers::of_tracee(pid_t thread) {
  const std::optional<user_regs_struct> user = read_registers(thread);
  if (!user) return std::nullopt;
  return Registers{user->pc, user->sp, {std::begin(user->regs), std::end(user->regs)}};
}

void Registers::undo_call(std::uint64_t /*top_of_stack*/) {
  constexpr std::size_t link_register = 30;
  program_counter = general[link_register] - 1;
}

void repeat_interrupted_call(pid_t /*thread*/) {}

#endif

}  // namespace starling::inspector
