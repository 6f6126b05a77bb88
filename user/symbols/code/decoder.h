#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "symbols/code/instruction.h"

struct cs_insn;

namespace rpcscope::symbols::code {

/// One processor's machine code, read with Capstone. It need not be the one that rpcscope runs on.
class Decoder {
  public:
    using ReferenceVisitor = std::function<void(std::uint64_t from, std::uint64_t to)>;

    /// Null for anything but EM_X86_64 and EM_AARCH64.
    static std::unique_ptr<Decoder> for_machine(unsigned elf_machine);

    virtual ~Decoder();
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;

    /// The instruction at the start of `bytes`, which are loaded at `address`.
    std::optional<Instruction> decode(std::span<const std::uint8_t> bytes, std::uint64_t address);

    [[nodiscard]] virtual const CallingConvention& convention() const = 0;

    /// Finds the instructions that put a fixed address in a register, by their bit patterns alone. That is a
    /// hundred times as fast as decoding, and may find some that are not there.
    virtual void find_references(std::span<const std::uint8_t> bytes, std::uint64_t address,
                                 bool is_relocatable, const ReferenceVisitor& visit) const = 0;

  protected:
    Decoder(int capstone_architecture, int capstone_mode);

    [[nodiscard]] std::size_t handle() const { return handle_; }

  private:
    virtual void translate(const cs_insn& decoded, Instruction& into) const = 0;
    /// For an instruction that Capstone does not know. 0 if the length cannot be told.
    [[nodiscard]] virtual std::uint8_t fixed_length() const = 0;

    static std::unique_ptr<Decoder> for_x86_64();
    static std::unique_ptr<Decoder> for_arm64();

    std::size_t handle_ = 0;
    cs_insn* decoded_ = nullptr;
};

}  // namespace rpcscope::symbols::code
