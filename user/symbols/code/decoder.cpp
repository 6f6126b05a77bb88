#include "symbols/code/decoder.h"

#include <capstone/capstone.h>
#include <elf.h>

namespace rpcscope::symbols::code {

std::unique_ptr<Decoder> Decoder::for_machine(unsigned elf_machine) {
    std::unique_ptr<Decoder> decoder;
    if (elf_machine == EM_X86_64) decoder = for_x86_64();
    if (elf_machine == EM_AARCH64) decoder = for_arm64();
    return decoder && decoder->decoded_ != nullptr ? std::move(decoder) : nullptr;
}

Decoder::Decoder(int capstone_architecture, int capstone_mode) {
    const auto architecture = static_cast<cs_arch>(capstone_architecture);
    if (cs_open(architecture, static_cast<cs_mode>(capstone_mode), &handle_) != CS_ERR_OK) return;
    if (cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON) == CS_ERR_OK) decoded_ = cs_malloc(handle_);
}

Decoder::~Decoder() {
    if (decoded_ != nullptr) cs_free(decoded_, 1);
    if (handle_ != 0) cs_close(&handle_);
}

std::optional<Instruction> Decoder::decode(std::span<const std::uint8_t> bytes, std::uint64_t address) {
    Instruction instruction{.address = address};
    const std::uint8_t* next = bytes.data();
    std::size_t left = bytes.size();
    if (left != 0 && cs_disasm_iter(handle_, &next, &left, &address, decoded_)) {
        instruction.length = static_cast<std::uint8_t>(decoded_->size);
        translate(*decoded_, instruction);
        return instruction;
    }
    if (fixed_length() == 0 || bytes.size() < fixed_length()) return std::nullopt;
    instruction.length = fixed_length();
    instruction.spoils_flags = true;
    instruction.spoiled = ~RegisterSet{0};
    return instruction;
}

}  // namespace rpcscope::symbols::code
