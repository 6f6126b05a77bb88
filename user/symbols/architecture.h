#pragma once

#include <elf.h>

#include <cstdint>

/// All that unwinding needs to know about the processor. Register numbers are DWARF's, from each ABI.
namespace rpcscope::symbols::architecture {

#if defined(__x86_64__)

inline constexpr unsigned elf_machine = EM_X86_64;
inline constexpr unsigned frame_pointer = 6;
inline constexpr unsigned stack_pointer = 7;
inline constexpr unsigned return_address = 16;
inline constexpr bool has_link_register = false;

inline std::uint64_t strip_authentication(std::uint64_t address) {
    return address;
}

#elif defined(__aarch64__)

inline constexpr unsigned elf_machine = EM_AARCH64;
inline constexpr unsigned frame_pointer = 29;
inline constexpr unsigned stack_pointer = 31;
inline constexpr unsigned return_address = 30;
inline constexpr bool has_link_register = true;

/// Which bits hold a return address's signature depends on the kernel's configuration, so the processor is
/// asked. Hint 7 is XPACLRI, which does nothing where there is no pointer authentication.
inline std::uint64_t strip_authentication(std::uint64_t address) {
    asm("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
    return address;
}

#else
#error "rpcscope supports x86-64 and arm64"
#endif

}  // namespace rpcscope::symbols::architecture
