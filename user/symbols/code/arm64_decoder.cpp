#include <capstone/capstone.h>

#include <array>
#include <cstring>
#include <string_view>

#include "symbols/code/decoder.h"

namespace rpcscope::symbols::code {
namespace {
namespace arm64 {

constexpr Register sp = 31;
constexpr auto argument_registers = std::to_array<Register>({0, 1, 2, 3, 4, 5, 6, 7});
constexpr RegisterSet x19_to_x29 = 0x3ff80000;
constexpr CallingConvention aapcs{argument_registers, 0, sp, x19_to_x29 | set_of(sp)};

RegisterPart part_of(unsigned name) {
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28) return {static_cast<Register>(name - ARM64_REG_X0)};
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30) return {static_cast<Register>(name - ARM64_REG_W0), 4};
    if (name == ARM64_REG_X29) return {29};
    if (name == ARM64_REG_X30) return {30};
    return name == ARM64_REG_SP ? RegisterPart{sp} : RegisterPart{};
}

/// With the operand's extension and shift. Nothing for a vector register, or a shift to the right.
std::optional<RegisterPart> extended(unsigned name, const cs_arm64_op& operand) {
    RegisterPart part = part_of(name);
    const bool shifts_left = operand.shift.type == ARM64_SFT_INVALID || operand.shift.type == ARM64_SFT_LSL;
    if (part.number == no_register || !shifts_left) return std::nullopt;
    part.shift = static_cast<std::uint8_t>(operand.shift.value % 64);
    if (operand.ext != ARM64_EXT_INVALID) {
        part.is_signed = operand.ext >= ARM64_EXT_SXTB;
        const int first = part.is_signed ? ARM64_EXT_SXTB : ARM64_EXT_UXTB;
        part.bytes = static_cast<std::uint8_t>(1U << (operand.ext - first));
    }
    return part;
}

Operand operand_of(const cs_arm64& detail, std::size_t position) {
    if (position >= detail.op_count) return {};
    const cs_arm64_op& operand = detail.operands[position];
    if (operand.type == ARM64_OP_IMM) {
        return Operand::of(static_cast<std::uint64_t>(operand.imm) << (operand.shift.value % 64));
    }
    if (operand.type == ARM64_OP_REG) {
        if (operand.reg == ARM64_REG_XZR || operand.reg == ARM64_REG_WZR) return Operand::of(0);
        const auto part = extended(operand.reg, operand);
        return part ? Operand::of(*part) : Operand{};
    }
    if (operand.type != ARM64_OP_MEM) return {};
    Operand memory = Operand::of(part_of(operand.mem.base), operand.mem.disp);
    memory.kind = Operand::Kind::memory;
    if (operand.mem.index == ARM64_REG_INVALID) return memory;
    const auto index = extended(operand.mem.index, operand);
    if (!index) return {};
    memory.index = *index;
    return memory;
}

Condition condition_of(arm64_cc code) {
    switch (code) {
        case ARM64_CC_EQ: return Condition::equal;
        case ARM64_CC_NE: return Condition::not_equal;
        case ARM64_CC_LT: return Condition::less;
        case ARM64_CC_LE: return Condition::less_or_equal;
        case ARM64_CC_GT: return Condition::greater;
        case ARM64_CC_GE: return Condition::greater_or_equal;
        case ARM64_CC_LO: return Condition::below;
        case ARM64_CC_LS: return Condition::below_or_equal;
        case ARM64_CC_HI: return Condition::above;
        case ARM64_CC_HS: return Condition::above_or_equal;
        default: return Condition::other;
    }
}

/// False if it is not about control.
bool translate_flow(unsigned id, const cs_arm64& detail, Instruction& into) {
    switch (id) {
        case ARM64_INS_B:
            into.flow = detail.cc == ARM64_CC_INVALID ? Flow::jump : Flow::branch;
            into.condition = condition_of(detail.cc);
            break;
        case ARM64_INS_CBZ:
        case ARM64_INS_CBNZ:
            into.flow = Flow::branch;
            into.condition = id == ARM64_INS_CBZ ? Condition::equal : Condition::not_equal;
            into.has_own_comparison = true;
            into.effects.push_back({Operation::compare, {}, operand_of(detail, 0), Operand::of(0)});
            break;
        case ARM64_INS_TBZ:
        case ARM64_INS_TBNZ: into.flow = Flow::branch; break;
        case ARM64_INS_BR: into.flow = Flow::jump; break;
        case ARM64_INS_BL:
        case ARM64_INS_BLR: into.flow = Flow::call; break;
        case ARM64_INS_RET: into.flow = Flow::leave; break;
        case ARM64_INS_BRK: into.flow = Flow::trap; break;
        default: return false;
    }
    into.destination = operand_of(detail, detail.op_count - std::size_t{1});
    return true;
}

/// False if it has effects that are not followed.
bool translate_arithmetic(const cs_insn& decoded, Instruction& into) {
    const cs_arm64& detail = decoded.detail->arm64;
    const Operand first = operand_of(detail, 0);
    const Operand second = operand_of(detail, 1);
    const auto assign = [&](Operation operation, const Operand& left, const Operand& right = {}) {
        into.spoils_flags = detail.update_flags;
        into.effects.push_back({operation, first, left, right});
        return true;
    };
    switch (decoded.id) {
        case ARM64_INS_MOV:
        case ARM64_INS_MOVZ:
        case ARM64_INS_ADR:
        case ARM64_INS_ADRP: return assign(Operation::copy, second);
        case ARM64_INS_MOVN: return assign(Operation::copy, Operand::of(~second.constant));
        case ARM64_INS_MOVK:
            assign(Operation::bit_and, first,
                   Operand::of(~(0xffffULL << (detail.operands[1].shift.value % 64))));
            return assign(Operation::bit_or, first, second);
        case ARM64_INS_ORR: return assign(Operation::bit_or, second, operand_of(detail, 2));
        case ARM64_INS_ADD: return assign(Operation::add, second, operand_of(detail, 2));
        case ARM64_INS_SUB: return assign(Operation::subtract, second, operand_of(detail, 2));
        case ARM64_INS_CMP: return assign(Operation::compare, first, second);
        case ARM64_INS_TST: return assign(Operation::test, first, second);
        case ARM64_INS_NOP: into.is_padding = true; return true;
        default: return false;
    }
}

/// The plain loads and stores: ldr, ldur and ldp, their forms for bytes and with a sign, and the same of st.
bool translate_transfer(const cs_insn& decoded, Instruction& into) {
    const cs_arm64& detail = decoded.detail->arm64;
    std::string_view name = decoded.mnemonic;
    const auto take = [&](std::string_view prefix) {
        if (!name.starts_with(prefix)) return false;
        name.remove_prefix(prefix.size());
        return true;
    };
    const bool is_load = take("ld");
    if (!is_load && !take("st")) return false;
    const std::size_t count = take("p") ? 2 : 1;
    if (count == 1 && !take("r") && !take("ur")) return false;
    Operand memory = operand_of(detail, count);
    if (memory.kind != Operand::Kind::memory) return false;
    memory.is_signed = take("s");
    const unsigned first = detail.operands[0].reg;
    const bool is_general = operand_of(detail, 0).kind != Operand::Kind::unknown;
    memory.bytes = !is_general ? 16 : first == ARM64_REG_WZR ? 4 : part_of(first).bytes;
    if (!name.empty()) memory.bytes = take("b") ? 1 : take("h") ? 2 : take("w") ? 4 : 0;
    if (!name.empty() || memory.bytes == 0) return false;

    for (std::size_t index = 0; index < count; ++index) {
        const Operand value = operand_of(detail, index);
        Operand place = memory;
        place.constant += index * memory.bytes;
        into.effects.push_back({Operation::copy, is_load ? value : place, is_load ? place : value});
    }
    // The first of two loads may have overwritten the address of the second.
    if (is_load && count == 2 && part_of(first).number == memory.base.number) into.effects.back().left = {};
    if (detail.writeback) {
        const Operand base = Operand::of(memory.base);
        const bool is_after = detail.op_count > count + 1;
        into.effects.push_back({Operation::add, base, base,
                                is_after ? operand_of(detail, count + 1) : Operand::of(memory.constant)});
    }
    return true;
}

class Arm64Decoder final : public Decoder {
  public:
    Arm64Decoder() : Decoder(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN) {}

    [[nodiscard]] const CallingConvention& convention() const override { return aapcs; }

    void find_references(std::span<const std::uint8_t> bytes, std::uint64_t address, bool /*is_relocatable*/,
                         const ReferenceVisitor& visit) const override {
        constexpr std::uint32_t ret = 0xd65f03c0;
        constexpr std::uint64_t page_mask = ~std::uint64_t{0xfff};
        std::array<std::uint64_t, register_count> held{};
        RegisterSet holding = 0;
        for (std::size_t at = 0; at + 4 <= bytes.size(); at += 4) {
            std::uint32_t word = 0;
            std::memcpy(&word, &bytes[at], sizeof word);
            const std::uint64_t here = address + at;
            const auto target = static_cast<Register>(word & 31);
            const auto source = static_cast<Register>(word >> 5 & 31);
            const bool is_adr_or_adrp = (word & 0x1f000000) == 0x10000000;
            const bool is_adrp = is_adr_or_adrp && word >> 31 != 0;
            const bool adds_constant = (word & 0xffc00000) == 0x91000000;
            if (is_adr_or_adrp) {
                const std::uint64_t bits = (word >> 3 & 0x1ffffc) | (word >> 29 & 3);
                const std::uint64_t distance = (bits ^ 0x100000) - 0x100000;
                held.at(target) = is_adrp ? (here & page_mask) + (distance << 12) : here + distance;
            } else if (adds_constant && (holding & set_of(source)) != 0) {
                held.at(target) = held.at(source) + (word >> 10 & 0xfff);
            } else {
                if (word == ret) holding &= aapcs.preserved;
                continue;
            }
            holding |= set_of(target);
            if (!is_adrp) visit(here, held.at(target));
        }
    }

  private:
    [[nodiscard]] std::uint8_t fixed_length() const override { return 4; }

    void translate(const cs_insn& decoded, Instruction& into) const override {
        const cs_arm64& detail = decoded.detail->arm64;
        if (translate_flow(decoded.id, detail, into) || translate_arithmetic(decoded, into) ||
            translate_transfer(decoded, into)) {
            return;
        }
        // Capstone's record of which operands are written has gaps. Only a load writes any but the first.
        into.spoils_flags = true;
        const bool is_load = std::string_view(decoded.mnemonic).starts_with("ld");
        for (std::size_t index = 0; index < detail.op_count; ++index) {
            const cs_arm64_op& operand = detail.operands[index];
            if (operand.type == ARM64_OP_REG && (index == 0 || is_load)) {
                into.spoiled |= set_of(part_of(operand.reg).number);
            } else if (operand.type == ARM64_OP_MEM && detail.writeback) {
                into.spoiled |= set_of(part_of(operand.mem.base).number);
            }
        }
    }
};

}  // namespace arm64
}  // namespace

std::unique_ptr<Decoder> Decoder::for_arm64() {
    return std::make_unique<arm64::Arm64Decoder>();
}

}  // namespace rpcscope::symbols::code
