#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>
#include <optional>

#include "symbols/code/image.h"

namespace rpcscope::symbols::code {

struct Value {
    enum class Kind : std::uint8_t {
        unknown,
        constant,
        stack,   ///< An address, `number` bytes from where the stack pointer was at first.
        opaque,  ///< Something that the user of the machine put in, to see where it goes.
    };

    Kind kind = Kind::unknown;
    bool is_marked = false;  ///< Whatever is computed from a marked constant is marked too.
    std::uint64_t number = 0;

    static Value of(std::uint64_t constant, bool marked = false) {
        return {Kind::constant, marked, constant};
    }
    [[nodiscard]] bool is_constant() const { return kind == Kind::constant; }
    bool operator==(const Value&) const = default;
};

/// Follows instructions as far as their results are known without running the program. Of memory it knows
/// the file's constants, and what it has itself seen stored on the stack.
class Machine {
  public:
    /// The operands of a comparison, cut to its width.
    struct Flags {
        Value left;
        Value right;
        std::uint8_t bytes = 8;
    };

    explicit Machine(Image& image);

    [[nodiscard]] const CallingConvention& convention() const { return image_->decoder().convention(); }
    Value& operator[](Register number) { return registers_.at(number); }
    [[nodiscard]] const Value& operator[](Register number) const { return registers_.at(number); }
    /// What the last branch went by.
    [[nodiscard]] const Flags& compared() const { return compared_; }

    /// Just before a call: its argument at this position.
    [[nodiscard]] Value argument(std::size_t position) const;
    [[nodiscard]] Value evaluate(const Operand& operand) const;
    void store(const Value& address, std::uint8_t bytes, const Value& value);

    /// A call is stepped over, and leaves unknown whatever a function may change.
    /// Returns whether a branch is taken, if the instruction is one and that is known.
    std::optional<bool> execute(const Instruction& instruction);

  private:
    struct Slot {
        std::uint64_t offset = 0;
        std::uint8_t bytes = 0;
        Value value;
    };

    [[nodiscard]] Value read(const RegisterPart& part) const;
    [[nodiscard]] Value address_of(const Operand& operand) const;
    [[nodiscard]] Value load(const Value& address, std::uint8_t bytes) const;
    void apply(const Effect& effect);
    void spoil(RegisterSet registers);

    Image* image_;
    std::array<Value, register_count> registers_;
    absl::InlinedVector<Slot, 8> stack_;
    Flags flags_;
    Flags compared_;
};

}  // namespace rpcscope::symbols::code
