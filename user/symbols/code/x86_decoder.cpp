#include <capstone/capstone.h>

#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "symbols/code/decoder.h"

namespace rpcscope::symbols::code {
namespace {
namespace x86 {

constexpr Register rax = 0, rdx = 1, rcx = 2, rbx = 3, rsi = 4, rdi = 5, rbp = 6, rsp = 7;
constexpr auto argument_registers = std::to_array<Register>({rdi, rsi, rdx, rcx, 8, 9});
constexpr RegisterSet r12_to_r15 = 0xf000;
constexpr CallingConvention system_v{argument_registers, rax, rsp,
                                     set_of(rbx) | set_of(rbp) | set_of(rsp) | r12_to_r15};

/// `bytes` is 0 for AH and its like, which are no register's low bytes.
RegisterPart part_of(unsigned name) {
    static const auto parts = [] {
        // The names of each register's low 8, 4, 2 and 1 bytes.
        constexpr std::array<std::array<x86_reg, 4>, 8> first_eight{{
            {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL},
            {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL},
            {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL},
            {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL},
            {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
            {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
            {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
            {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
        }};
        constexpr std::array r8{X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};
        constexpr std::array high_bytes{X86_REG_AH, X86_REG_DH, X86_REG_CH, X86_REG_BH};
        std::vector<RegisterPart> table(X86_REG_ENDING);
        for (Register number = 0; number < 8; ++number) {
            for (std::size_t width = 0; width < r8.size(); ++width) {
                const auto bytes = static_cast<std::uint8_t>(8U >> width);
                table[first_eight[number][width]] = {number, bytes};
                table[r8[width] + number] = {static_cast<Register>(8 + number), bytes};
            }
            if (number < high_bytes.size()) table[high_bytes[number]] = {number, 0};
        }
        return table;
    }();
    return name < parts.size() ? parts[name] : RegisterPart{};
}

Operand memory_operand(const cs_x86_op& operand, std::uint64_t next_instruction) {
    const x86_op_mem& memory = operand.mem;
    Operand result{.kind = Operand::Kind::memory,
                   .base = part_of(memory.base),
                   .index = part_of(memory.index),
                   .bytes = operand.size,
                   .constant = static_cast<std::uint64_t>(memory.disp)};
    result.index.shift = static_cast<std::uint8_t>(std::countr_zero(static_cast<unsigned>(memory.scale)));
    if (memory.base == X86_REG_RIP) {
        result.constant += next_instruction;
    } else if (memory.base != X86_REG_INVALID && result.base.number == no_register) {
        return {};
    }
    const bool has_vector_index = memory.index != X86_REG_INVALID && result.index.number == no_register;
    return has_vector_index || memory.segment == X86_REG_FS || memory.segment == X86_REG_GS ? Operand{}
                                                                                            : result;
}

Operand operand_of(const cs_insn& decoded, std::size_t position) {
    const cs_x86& detail = decoded.detail->x86;
    if (position >= detail.op_count) return {};
    const cs_x86_op& operand = detail.operands[position];
    if (operand.type == X86_OP_IMM) return Operand::of(static_cast<std::uint64_t>(operand.imm));
    if (operand.type == X86_OP_MEM) return memory_operand(operand, decoded.address + decoded.size);
    const RegisterPart part = operand.type == X86_OP_REG ? part_of(operand.reg) : RegisterPart{};
    return part.number != no_register ? Operand::of(part) : Operand{};
}

std::optional<Condition> branch_condition(unsigned id) {
    switch (id) {
        case X86_INS_JE: return Condition::equal;
        case X86_INS_JNE: return Condition::not_equal;
        case X86_INS_JL: return Condition::less;
        case X86_INS_JLE: return Condition::less_or_equal;
        case X86_INS_JG: return Condition::greater;
        case X86_INS_JGE: return Condition::greater_or_equal;
        case X86_INS_JB: return Condition::below;
        case X86_INS_JBE: return Condition::below_or_equal;
        case X86_INS_JA: return Condition::above;
        case X86_INS_JAE: return Condition::above_or_equal;
        case X86_INS_JS:
        case X86_INS_JNS:
        case X86_INS_JO:
        case X86_INS_JNO:
        case X86_INS_JP:
        case X86_INS_JNP:
        case X86_INS_JECXZ:
        case X86_INS_JRCXZ: return Condition::other;
        default: return std::nullopt;
    }
}

/// False if it is not about control.
bool translate_flow(unsigned id, const Operand& first, Instruction& into) {
    if (const auto condition = branch_condition(id)) {
        into.flow = Flow::branch;
        into.condition = *condition;
    }
    if (id == X86_INS_JMP) into.flow = Flow::jump;
    if (id == X86_INS_CALL) into.flow = Flow::call;
    if (id == X86_INS_RET) into.flow = Flow::leave;
    if (id == X86_INS_UD2 || id == X86_INS_HLT || id == X86_INS_INT3) into.flow = Flow::trap;
    if (into.flow == Flow::next) return false;
    into.destination = first;
    return true;
}

/// False if it has effects that are not followed.
bool translate_data(unsigned id, const Operand& first, Operand second, Instruction& into) {
    const auto assign = [&](Operation operation, const Operand& left, const Operand& right = {}) {
        into.spoils_flags = operation != Operation::copy;
        into.effects.push_back({operation, first, left, right});
        return true;
    };
    switch (id) {
        case X86_INS_MOVSX:
        case X86_INS_MOVSXD:
            (second.kind == Operand::Kind::memory ? second.is_signed : second.base.is_signed) = true;
            return assign(Operation::copy, second);
        case X86_INS_MOV:
        case X86_INS_MOVABS:
        case X86_INS_MOVZX: return assign(Operation::copy, second);
        case X86_INS_LEA:
            if (second.kind == Operand::Kind::memory) second.kind = Operand::Kind::sum;
            return assign(Operation::copy, second);
        case X86_INS_ADD: return assign(Operation::add, first, second);
        case X86_INS_SUB: return assign(Operation::subtract, first, second);
        case X86_INS_CMP: return assign(Operation::compare, first, second);
        case X86_INS_TEST: return assign(Operation::test, first, second);
        case X86_INS_XOR:
            return first.kind == Operand::Kind::sum && second.kind == Operand::Kind::sum &&
                   first.base.number == second.base.number &&
                   assign(Operation::bit_and, Operand::of(0), Operand::of(0));
        case X86_INS_PUSH:
            into.effects = {
                {Operation::copy,
                 {.kind = Operand::Kind::memory, .base = {rsp}, .constant = 0 - 8ULL},
                 first},
                {Operation::copy, Operand::of(RegisterPart{rsp}), Operand::of(RegisterPart{rsp}, -8)}};
            return true;
        case X86_INS_POP:
            assign(Operation::copy, {.kind = Operand::Kind::memory, .base = {rsp}});
            into.effects.push_back(
                {Operation::copy, Operand::of(RegisterPart{rsp}), Operand::of(RegisterPart{rsp}, 8)});
            return true;
        case X86_INS_NOP: into.is_padding = true; return true;
        default: return false;
    }
}

class X86Decoder final : public Decoder {
  public:
    X86Decoder() : Decoder(CS_ARCH_X86, CS_MODE_64) {}

    [[nodiscard]] const CallingConvention& convention() const override { return system_v; }

    void find_references(std::span<const std::uint8_t> bytes, std::uint64_t address, bool is_relocatable,
                         const ReferenceVisitor& visit) const override {
        for (std::size_t at = 0; at + 6 <= bytes.size(); ++at) {
            const bool is_relative_lea = bytes[at] == 0x8d && (bytes[at + 1] & 0xc7) == 0x05;
            const bool is_mov_or_push = (bytes[at + 1] & 0xf8) == 0xb8 || bytes[at + 1] == 0x68;
            if (!is_relative_lea && (is_relocatable || !is_mov_or_push)) continue;
            std::int32_t number = 0;
            std::memcpy(&number, &bytes[at + 2], sizeof number);
            visit(address + at + 1, static_cast<std::uint64_t>(std::int64_t{number}) +
                                        (is_relative_lea ? address + at + 6 : 0));
        }
    }

  private:
    [[nodiscard]] std::uint8_t fixed_length() const override { return 0; }

    void translate(const cs_insn& decoded, Instruction& into) const override {
        const Operand first = operand_of(decoded, 0);
        if (translate_flow(decoded.id, first, into)) return;
        if (translate_data(decoded.id, first, operand_of(decoded, 1), into)) return;

        into.spoils_flags = true;
        // Capstone's record of which operands are written has gaps, so the first always counts as written.
        into.effects.push_back({Operation::copy, first});
        cs_regs read{};
        cs_regs written{};
        std::uint8_t reads = 0;
        std::uint8_t writes = 0;
        if (cs_regs_access(handle(), &decoded, read, &reads, written, &writes) != CS_ERR_OK) {
            into.spoiled = ~RegisterSet{0};
        }
        for (const std::uint16_t name : std::span(written, writes))
            into.spoiled |= set_of(part_of(name).number);
        if (decoded.id == X86_INS_CMPXCHG || decoded.id == X86_INS_SYSCALL) into.spoiled |= set_of(rax);
    }
};

}  // namespace x86
}  // namespace

std::unique_ptr<Decoder> Decoder::for_x86_64() {
    return std::make_unique<x86::X86Decoder>();
}

}  // namespace rpcscope::symbols::code
