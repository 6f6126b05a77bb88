#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbols/address_range.h"
#include "symbols/elf_file.h"

// Finds the functions that OpenAFS's rxgen writes for each service, from their code alone:
//
//     int RXAFS_ExecuteRequest(struct rx_call *call) {
//         xdrrx_create(&xdr, call, XDR_DECODE);
//         if (!xdr_int(&xdr, &opcode)) return RXGEN_DECODE;
//         switch (opcode) { ... }
//     }
//
// Addresses are those of the ELF file, and registers have their numbers in DWARF.
namespace rpcscope::symbols {

namespace code {
class Image;
}

struct RxgenCase {
    std::uint32_t opcode = 0;
    std::uint64_t address = 0;  ///< Where the switch leads, by a table or by comparisons.
    /// The function that only this case passes the call to, such as SRXAFS_StoreData64. 0 if not certain.
    std::uint64_t handler = 0;
};

/// The switch's first conditional branch. Every call whose opcode was decoded passes it once, and the kernel
/// emulates such an instruction under a uprobe. The offsets are from the stack pointer at that point.
struct OpcodeSite {
    std::uint64_t address = 0;
    std::uint64_t file_offset = 0;
    std::int32_t opcode_offset = 0;             ///< Of 4 bytes in the host's order.
    std::int32_t xdr_offset = 0;                ///< Of the XDR itself, whose x_private is the rx_call.
    std::optional<std::uint8_t> call_register;  ///< Holds the rx_call's address, if any does.
};

struct RxgenDispatcher {
    AddressRange function;
    std::vector<RxgenCase> cases;  ///< At least two, by rising opcode. They tell which service it is.
    OpcodeSite site;
};

/// None for a file that has no .eh_frame, or is too large to search. A function that does anything else
/// before its switch is left out, and so is one that calls through an array of functions, as that of rxstats
/// does.
std::vector<RxgenDispatcher> find_rxgen_dispatchers(const ElfFile& file);
/// The same, within the allowance of an image of that file.
std::vector<RxgenDispatcher> find_rxgen_dispatchers(const ElfFile& file, code::Image& image);

}  // namespace rpcscope::symbols
