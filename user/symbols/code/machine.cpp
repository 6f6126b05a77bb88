#include "symbols/code/machine.h"

#include <algorithm>
#include <bit>

namespace rpcscope::symbols::code {
namespace {

constexpr std::size_t most_slots = 32;

/// Its low bytes, widened again.
Value narrowed(Value value, std::uint8_t bytes, bool is_signed = false) {
    if (bytes == 8) return value;
    if (!value.is_constant() || bytes == 0 || bytes > 8) return {};
    const std::uint64_t sign = std::uint64_t{1} << (8 * bytes - 1);
    value.number &= 2 * sign - 1;
    if (is_signed) value.number = (value.number ^ sign) - sign;
    return value;
}

Value combine(Operation operation, Value left, Value right) {
    if (operation == Operation::copy) return left;
    if (operation == Operation::add && left.is_constant()) std::swap(left, right);
    const bool moves = operation == Operation::add || operation == Operation::subtract;
    if (moves && right == Value::of(0)) return left;
    if (!right.is_constant() || !(left.is_constant() || (moves && left.kind == Value::Kind::stack)))
        return {};
    left.is_marked = left.is_marked || right.is_marked;
    switch (operation) {
        case Operation::add: left.number += right.number; break;
        case Operation::subtract: left.number -= right.number; break;
        case Operation::bit_or: left.number |= right.number; break;
        default: left.number &= right.number; break;
    }
    return left;
}

std::optional<bool> holds(Condition condition, const Machine::Flags& flags) {
    if (!flags.left.is_constant() || !flags.right.is_constant()) return std::nullopt;
    const auto with_sign = [&](const Value& value) {
        return static_cast<std::int64_t>(narrowed(value, flags.bytes, true).number);
    };
    const std::uint64_t left = flags.left.number;
    const std::uint64_t right = flags.right.number;
    switch (condition) {
        case Condition::equal: return left == right;
        case Condition::not_equal: return left != right;
        case Condition::less: return with_sign(flags.left) < with_sign(flags.right);
        case Condition::less_or_equal: return with_sign(flags.left) <= with_sign(flags.right);
        case Condition::greater: return with_sign(flags.left) > with_sign(flags.right);
        case Condition::greater_or_equal: return with_sign(flags.left) >= with_sign(flags.right);
        case Condition::below: return left < right;
        case Condition::below_or_equal: return left <= right;
        case Condition::above: return left > right;
        case Condition::above_or_equal: return left >= right;
        case Condition::other: break;
    }
    return std::nullopt;
}

}  // namespace

Machine::Machine(Image& image) : image_(&image) {
    registers_.at(convention().stack_pointer) = {.kind = Value::Kind::stack};
}

Value Machine::read(const RegisterPart& part) const {
    if (part.number == no_register) return Value::of(0);
    Value value = narrowed(registers_.at(part.number), part.bytes, part.is_signed);
    if (part.shift != 0 && !value.is_constant()) return {};
    value.number <<= part.shift;
    return value;
}

Value Machine::address_of(const Operand& operand) const {
    return combine(Operation::add, combine(Operation::add, read(operand.base), read(operand.index)),
                   Value::of(operand.constant));
}

Value Machine::load(const Value& address, std::uint8_t bytes) const {
    if (address.is_constant()) {
        const auto number = image_->number_at(address.number, bytes);
        return number ? Value::of(*number, address.is_marked) : Value{};
    }
    if (address.kind != Value::Kind::stack) return {};
    const auto slot = std::ranges::find(stack_, address.number, &Slot::offset);
    return slot != stack_.end() && slot->bytes >= bytes ? slot->value : Value{};
}

Value Machine::evaluate(const Operand& operand) const {
    if (operand.kind == Operand::Kind::unknown) return {};
    if (operand.kind == Operand::Kind::sum) return address_of(operand);
    return narrowed(load(address_of(operand), operand.bytes), operand.bytes, operand.is_signed);
}

Value Machine::argument(std::size_t position) const {
    const CallingConvention& rules = convention();
    if (position < rules.arguments.size()) return registers_.at(rules.arguments[position]);
    const Value distance = Value::of(8 * (position - rules.arguments.size()));
    // An int fills only half of its place.
    return load(combine(Operation::add, registers_.at(rules.stack_pointer), distance), 4);
}

void Machine::store(const Value& address, std::uint8_t bytes, const Value& value) {
    if (address.kind != Value::Kind::stack) return;
    const auto overlaps = [&](const Slot& slot) {
        return slot.offset - address.number < bytes || address.number - slot.offset < slot.bytes;
    };
    stack_.erase(std::remove_if(stack_.begin(), stack_.end(), overlaps), stack_.end());
    const Value stored = narrowed(value, bytes);
    if (stored.kind != Value::Kind::unknown && stack_.size() < most_slots) {
        stack_.push_back({address.number, bytes, stored});
    }
}

void Machine::apply(const Effect& effect) {
    const Value left = evaluate(effect.left);
    const Value right = evaluate(effect.right);
    if (effect.operation == Operation::compare || effect.operation == Operation::test) {
        const bool is_test = effect.operation == Operation::test;
        const auto bytes =
            effect.left.kind == Operand::Kind::memory ? effect.left.bytes : effect.left.base.bytes;
        flags_ = {narrowed(is_test ? combine(Operation::bit_and, left, right) : left, bytes),
                  is_test ? Value::of(0) : narrowed(right, bytes), bytes};
        return;
    }
    const Value result = combine(effect.operation, left, right);
    const Operand& target = effect.target;
    if (target.kind == Operand::Kind::memory) {
        store(address_of(target), target.bytes, result);
    } else if (target.base.number != no_register) {
        // Writing 4 bytes clears the rest of a register, but writing fewer does not.
        registers_.at(target.base.number) =
            target.base.bytes >= 4 ? narrowed(result, target.base.bytes) : Value{};
    }
}

void Machine::spoil(RegisterSet registers) {
    for (; registers != 0; registers &= registers - 1) registers_.at(std::countr_zero(registers)) = {};
}

std::optional<bool> Machine::execute(const Instruction& instruction) {
    if (instruction.spoils_flags) flags_ = {};
    const Flags before = flags_;
    for (const Effect& effect : instruction.effects) apply(effect);
    spoil(instruction.spoiled);
    if (instruction.flow == Flow::call) {
        spoil(~convention().preserved);
        flags_ = {};
        // The function may have been given the address of a number, but hardly of a saved argument.
        const auto is_number = [](const Slot& slot) { return slot.value.is_constant(); };
        stack_.erase(std::remove_if(stack_.begin(), stack_.end(), is_number), stack_.end());
    }
    if (instruction.flow != Flow::branch) return std::nullopt;
    compared_ = flags_;
    if (instruction.has_own_comparison) flags_ = before;
    return holds(instruction.condition, compared_);
}

}  // namespace rpcscope::symbols::code
