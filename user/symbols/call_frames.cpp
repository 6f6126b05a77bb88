#include "symbols/call_frames.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "symbols/architecture.h"

namespace rpcscope::symbols {
namespace {

using Base = Recipe::Base;
using Expression = std::span<const Dwarf_Op>;

Base base_of_register(Dwarf_Word number) {
    if (number == architecture::stack_pointer) return Base::sp;
    if (number == architecture::frame_pointer) return Base::fp;
    if (number == architecture::return_address && architecture::has_link_register) return Base::lr;
    return Base::unknown;
}

Recipe sum(Base base, Dwarf_Word offset) {
    const auto signed_offset = static_cast<std::int64_t>(offset);
    if (!std::in_range<std::int32_t>(signed_offset)) return {};
    return {.offset = static_cast<std::int32_t>(signed_offset), .base = base};
}

Recipe loaded_from(Recipe address) {
    if (address.load) return {};
    address.load = true;
    return address;
}

/// Reduces "a register or the CFA, plus a constant, perhaps dereferenced". Besides ordinary frames, that
/// covers signal frames and functions that realign the stack.
Recipe reduce(Expression expression) {
    Recipe value;
    for (const Dwarf_Op& op : expression) {
        if (op.atom == DW_OP_call_frame_cfa) {
            value = sum(Base::cfa, 0);
        } else if (op.atom == DW_OP_bregx) {
            value = sum(base_of_register(op.number), op.number2);
        } else if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
            value = sum(base_of_register(op.atom - DW_OP_breg0), op.number);
        } else if (op.atom == DW_OP_plus_uconst && !value.load) {
            value = sum(value.base, static_cast<Dwarf_Word>(value.offset) + op.number);
        } else if (op.atom == DW_OP_deref) {
            value = loaded_from(value);
        } else {
            return {};
        }
    }
    return value;
}

/// The linker describes every 16-byte x86-64 PLT entry with one expression, since each pushes a word part
/// of the way through: sp + offset + (((pc & 15) >= threshold) << 3).
std::optional<Recipe> reduce_plt(Expression expression, std::uint64_t address) {
    constexpr std::size_t threshold_index = 4;
    std::array<unsigned, 9> shape = {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, DW_OP_lit0,
                                     DW_OP_ge,    DW_OP_lit3,   DW_OP_shl,   DW_OP_plus};
    if (expression.size() != shape.size()) return std::nullopt;
    const unsigned threshold = expression[threshold_index].atom - DW_OP_lit0;
    shape[threshold_index] += threshold % 16;
    const auto matches = [](unsigned atom, const Dwarf_Op& op) { return op.atom == atom; };
    if (!std::equal(shape.begin(), shape.end(), expression.begin(), matches)) return std::nullopt;
    return sum(Base::sp, expression[0].number + (address % 16 >= threshold ? 8 : 0));
}

Recipe cfa_recipe(Dwarf_Frame* frame, std::uint64_t address) {
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0) return {};
    return reduce_plt({ops, count}, address).value_or(reduce({ops, count}));
}

/// Nothing if the register is declared undefined, which differs from a rule that cannot be followed.
std::optional<Recipe> register_recipe(Dwarf_Frame* frame, unsigned number) {
    std::array<Dwarf_Op, 3> storage{};
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_register(frame, static_cast<int>(number), storage.data(), &ops, &count) != 0) {
        return Recipe{};
    }
    if (count == 0 && ops != nullptr) return std::nullopt;
    if (count == 0) return sum(base_of_register(number), 0);  // The function has not changed it.

    const Expression location(ops, count);
    if (count == 1 && location[0].atom == DW_OP_regx) return sum(base_of_register(location[0].number), 0);
    if (location.back().atom == DW_OP_stack_value) return reduce(location.first(count - 1));
    return loaded_from(reduce(location));
}

std::optional<FrameRule> rule_in(const FrameTable& table, std::uint64_t address) {
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(table.rules(), address, &frame) != 0) return std::nullopt;
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> cleanup(frame, std::free);

    FrameRule rule;
    const int return_column = dwarf_frame_info(frame, nullptr, nullptr, &rule.signal);
    if (return_column < 0) return std::nullopt;
    const auto return_address = register_recipe(frame, static_cast<unsigned>(return_column));
    rule.outermost = !return_address;
    rule.return_address = return_address.value_or(Recipe{});
    rule.frame_pointer = register_recipe(frame, architecture::frame_pointer).value_or(Recipe{});
    rule.cfa = cfa_recipe(frame, address);
    return rule;
}

std::optional<AddressRange> function_among(const std::vector<AddressRange>& functions,
                                           std::uint64_t address) {
    const AddressRange* function = find_range(functions, address);
    return function != nullptr ? std::optional(*function) : std::nullopt;
}

}  // namespace

CallFrames::CallFrames(const ElfFile& file, FrameSection section)
    : index_(section == FrameSection::eh_frame ? FrameIndex::of(file) : std::nullopt),
      whole_(index_ ? nullptr : FrameTable::of(file, section)) {}

std::optional<FrameRule> CallFrames::rule_at(std::uint64_t address) const {
    if (whole_) return rule_in(*whole_, address);
    const auto excerpt = index_ ? index_->excerpt_for(address) : nullptr;
    return excerpt ? rule_in(*excerpt, address) : std::nullopt;
}

std::optional<AddressRange> CallFrames::function_at(std::uint64_t address) {
    if (whole_) {
        if (!functions_) functions_ = whole_->function_ranges();
        return function_among(*functions_, address);
    }
    const auto excerpt = index_ ? index_->excerpt_for(address) : nullptr;
    return excerpt ? function_among(excerpt->function_ranges(), address) : std::nullopt;
}

}  // namespace rpcscope::symbols
