#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>

// Instructions in a form that is the same for x86-64 and arm64. It has only what following constants and
// comparisons takes: any other instruction just says which registers it overwrites.
namespace rpcscope::symbols::code {

/// A general register, by its number in DWARF.
using Register = std::uint8_t;
inline constexpr Register register_count = 32;
inline constexpr Register no_register = 0xff;

/// A bit for each register.
using RegisterSet = std::uint32_t;

constexpr RegisterSet set_of(Register one) {
    return one < register_count ? RegisterSet{1} << one : 0;
}

struct CallingConvention {
    std::span<const Register> arguments;  ///< Further ones are on the stack, 8 bytes each.
    Register result = 0;
    Register stack_pointer = 0;
    RegisterSet preserved = 0;
};

/// The low bytes of a register, widened and then shifted left.
struct RegisterPart {
    Register number = no_register;
    std::uint8_t bytes = 8;
    bool is_signed = false;
    std::uint8_t shift = 0;
};

/// The sum `base + index + constant`, or the memory at that address. An address that is relative to the
/// instruction has been made a constant.
struct Operand {
    enum class Kind : std::uint8_t { unknown, sum, memory };

    Kind kind = Kind::unknown;
    RegisterPart base;
    RegisterPart index;
    std::uint8_t bytes = 8;  ///< Of the memory.
    bool is_signed = false;  ///< How the memory is widened.
    std::uint64_t constant = 0;

    static Operand of(std::uint64_t number) { return {.kind = Kind::sum, .constant = number}; }
    static Operand of(RegisterPart part, std::int64_t plus = 0) {
        return {.kind = Kind::sum, .base = part, .constant = static_cast<std::uint64_t>(plus)};
    }
    [[nodiscard]] bool is_constant() const {
        return kind == Kind::sum && base.number == no_register && index.number == no_register;
    }
};

enum class Operation : std::uint8_t {
    copy,  ///< Of `left`.
    add,
    subtract,
    bit_and,
    bit_or,
    compare,  ///< Sets the flags from `left - right`.
    test,     ///< Sets the flags from `left & right`.
};

struct Effect {
    Operation operation = Operation::copy;
    Operand target;  ///< A register or memory. A comparison has none, and takes its width from `left`.
    Operand left;
    Operand right;
};

enum class Flow : std::uint8_t { next, branch, jump, call, leave, trap };

/// `below` and `above` are unsigned.
enum class Condition : std::uint8_t {
    other,
    equal,
    not_equal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
    below,
    below_or_equal,
    above,
    above_or_equal,
};

struct Instruction {
    std::uint64_t address = 0;
    std::uint8_t length = 0;
    Flow flow = Flow::next;
    Condition condition = Condition::other;  ///< Of a branch.
    bool has_own_comparison = false;         ///< A branch that compares, and sets no flags.
    bool is_padding = false;
    bool spoils_flags = false;  ///< Before the effects, which may set them again.
    RegisterSet spoiled = 0;    ///< After the effects.
    Operand destination;        ///< Of a branch, jump or call.
    absl::InlinedVector<Effect, 1> effects;

    [[nodiscard]] std::uint64_t end() const { return address + length; }
};

}  // namespace rpcscope::symbols::code
